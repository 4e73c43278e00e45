"""Regularised Nash dynamics (Perolat et al. 2022), with one network in every seat.

At each decision the mover pays the opponent for straying from a reference policy. Neural replicator dynamics (Hennes
et al. 2020) approach that game's one equilibrium, which at the end of a round becomes the next reference. A slow
average of the weights gives the values and the references, and is the agent.

Each rollout is played by the present weights. So V-trace's importance weights are all 1, and its targets are λ-returns.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_train.choices import Choices
from piquet_train.learner import Learner, NetworkTrainer, Reference, frozen, new_network
from piquet_train.network import BaseNetwork
from piquet_train.rollout import Columns, Rollout, Turn, advantages, minibatches, play, rows_of
from piquet_train.settings import RnadSettings


@torch.inference_mode()
def _roll(
    config: Config, seed: int, slots: range, networks: dict[str, BaseNetwork], newness: float, regularisation: float
) -> Rollout:
    learner = networks["learner"]

    def policy(turn: Turn) -> Columns:
        inputs = learner.encode(turn.observations, turn.masks, config)
        choices, reference = learner.ask(inputs, config).choices, networks["latest"].ask(inputs, config).scores
        if newness < 1:  # a new reference is faded in
            reference = networks["earlier"].ask(inputs, config).scores.lerp(reference, newness)
        actions = choices.sample(turn.keys)
        noted = {
            "reference": reference,
            "toll": regularisation * choices.divergence(learner.choices_from(reference, inputs, config)),
            "chance": choices.log_prob(learner.tensor(actions)).exp(),
            "value": networks["average"].ask(inputs, config, "observation").value,
        }
        return inputs | {name: each.cpu().numpy() for name, each in noted.items()} | {"action": actions}

    return play(config, seed, slots, policy)


class Rnad(NetworkTrainer):
    settings: RnadSettings

    def __init__(self, settings: RnadSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.learner = Learner(new_network(settings, self.config), settings.gradient_clip)
        self.network = frozen(self.learner.network)
        self.reference = Reference(self.network, settings.rounds)

    def _replicator_loss(self, now: Choices, reference: Choices, actions: Tensor, surprise: Tensor) -> Tensor:
        """Each logit moves by its action's advantage, whatever its probability, but not outwards past a threshold."""
        settings, losses = self.settings, []
        for group, chances, ours, theirs in zip(now.groups, now.probs, now.log_probs, reference.log_probs, strict=True):
            legal = group.legal
            size = legal.sum(dim=1, keepdim=True)
            logits = group.logits * legal
            logits = logits - logits.sum(dim=1, keepdim=True) / size
            with torch.no_grad():
                worth = settings.regularisation * (theirs - ours) * legal
                worth.scatter_add_(1, group.columns(actions), surprise[group.rows, None])
                force = (worth - (chances * worth).sum(dim=1, keepdim=True)).clamp(-settings.clip, settings.clip)
                force *= legal & (logits * force.sign() < settings.threshold)
            losses.append(-(logits * force).sum(dim=1))
        return now.by_row(losses).mean()

    def _step(self, batch: Columns, progress: float) -> dict[str, float]:
        network, actions = self.learner.network, self.tensor(batch["action"])
        now, _, value, _ = network.ask(batch, self.config, "observation", pad=False)
        reference = network.choices_from(self.tensor(batch["reference"]), batch, self.config)
        losses = {
            "policy": self._replicator_loss(now, reference, actions, self.tensor(batch["advantage"] / batch["chance"])),
            "value": (value - self.tensor(batch["value"] + batch["advantage"])).square().mean(),
        }
        self.learner.descend(
            losses["policy"] + self.settings.value_weight * losses["value"], self.learning_rate(progress)
        )
        with torch.no_grad():
            for slow, quick in zip(self.network.parameters(), network.parameters(), strict=True):
                slow.lerp_(quick, self.settings.averaging)
            change = now.log_prob(actions) - self.tensor(batch["chance"]).log()
            losses["kl"] = (change.exp() - 1 - change).mean()
        return {name: each.item() for name, each in losses.items()}

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, reference = self.settings, self.reference
        newness = min(1.0, 2 * reference.follow(self.network, progress))
        networks = {"learner": self.learner.network, "average": self.network}
        networks |= {"latest": reference.latest, "earlier": reference.earlier}
        columns, decisions, _ = self.roll(_roll, iteration, networks, newness, settings.regularisation)
        columns["advantage"] = advantages(columns, settings.gae_lambda)
        if not len(order := np.random.default_rng(self.seed_for(iteration)).permutation(len(columns["next"]))):
            return decisions, {}
        steps = [self._step(rows_of(columns, rows), progress) for rows in minibatches(order, settings.minibatch)]
        return decisions, steps[-1] | {"toll": float(columns["toll"].mean())}

    def parts(self) -> dict[str, Any]:
        return {"learner": self.learner, "average": self.network, "reference": self.reference}
