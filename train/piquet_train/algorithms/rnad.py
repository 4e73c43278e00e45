"""Regularised Nash dynamics (Perolat et al. 2022), with one network in every seat.

At each decision the mover pays the opponent for straying from a reference policy. Neural replicator dynamics (Hennes
et al. 2020) approach that game's one equilibrium, which at the end of a round becomes the next reference. A slow
average of the weights gives the values and the references. The agent is that average, less its unlikeliest actions.

Each rollout is played by the present weights. So V-trace's importance weights are all 1, and its targets are λ-returns.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_train import losses
from piquet_train.algorithms.base import NetworkTrainer, Reference
from piquet_train.networks.building import new_network
from piquet_train.networks.contract import Inputs, Network
from piquet_train.networks.distribution import MaskedDistribution
from piquet_train.optimizers import Optimizer
from piquet_train.rollout import Decided, Rollout, Turn, advantages, play
from piquet_train.settings import ABOVE_ZERO, SelfPlaySettings, setting
from piquet_train.trainer import Figures, Stateful


class Notes(NamedTuple):
    inputs: Inputs
    reference: np.ndarray  # the reference policy's scores
    chances: np.ndarray  # of the action taken
    values: np.ndarray
    kl_penalty: np.ndarray


class Samples(NamedTuple):
    actions: np.ndarray
    notes: Notes
    advantages: np.ndarray


@torch.inference_mode()
def _roll(
    config: Config,
    seed: int,
    slots: range,
    learner: Network,
    average: Network,
    latest: Network,
    earlier: Network,
    newness: float,
    regularisation: float,
) -> Rollout[Notes]:
    def policy(turn: Turn) -> Decided[Notes]:
        inputs = learner.encode(turn.observations, turn.masks)
        distribution = learner.policy(inputs)
        reference = latest.forward(inputs).scores
        if newness < 1:  # a new reference is faded in
            reference = earlier.forward(inputs).scores.lerp(reference, newness)
        actions = distribution.sample(turn.keys)
        kl_penalty = regularisation * distribution.divergence(learner.distribution(reference, inputs))
        notes = Notes(
            inputs,
            reference=reference.cpu().numpy(),
            chances=distribution.log_prob(learner.tensor(actions)).exp().cpu().numpy(),
            values=average.forward(inputs).values.cpu().numpy(),
            kl_penalty=kl_penalty.cpu().numpy(),
        )
        return Decided(actions, notes, notes.kl_penalty)

    return play(config, seed, slots, policy)


class RNaD(NetworkTrainer):
    """Regularised Nash dynamics."""

    @dataclass(frozen=True)
    class Settings(SelfPlaySettings):
        learning_rate: float = setting(1e-3, "at the start; it falls in a line to nothing", ABOVE_ZERO)
        regularisation: float = setting(0.1, "what a nat of divergence from the reference costs, in typical deals")
        rounds: int = setting(10, "how many references there are in the course of the run", 1)
        averaging: float = setting(0.05, "how far the average weights follow each gradient step", ABOVE_ZERO, 1)
        threshold: float = setting(3.0, "how far a logit may be pushed from the mean of its row", ABOVE_ZERO)
        clip: float = setting(100.0, "the greatest advantage of an action", ABOVE_ZERO)
        gae_lambda: float = setting(0.8, "over a player's own decisions", 0, 1)
        value_weight: float = setting(1.0, "weight of the critic's error")
        epochs: float = setting(1.0, "passes over each rollout", 1)
        cutoff: float = setting(0.03, "the agent drops actions with a lower probability; training does not", 0, 1)

        search_space = {
            "learning_rate": (3e-4, 1e-2),
            "epochs": (1, 4),
            "gae_lambda": (0.3, 1),
            "regularisation": (0.003, 0.5),
            "rounds": (1, 40),
            "threshold": (2, 6),
            "value_weight": (0.25, 4),
        }
        tuned_as = "rnad"
        when_missing = {"cutoff": 0}

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.learner = new_network(settings, self.config)
        self.optimizer = Optimizer(self.learner, settings.gradient_clip)
        self.network = self.learner.frozen()
        self.network.cutoff = settings.cutoff
        self.reference = Reference(self.network, settings.rounds)

    def policy_loss(
        self, policy: MaskedDistribution, reference: MaskedDistribution, actions: Tensor, weighted_advantages: Tensor
    ) -> Tensor:
        """`weighted_advantages` are those of the actions taken, over their chances."""
        settings, parts = self.settings, []
        groups = zip(policy.groups, policy.probs, policy.log_probs, reference.log_probs, strict=True)
        for group, probs, log_probs, reference_log_probs in groups:
            with torch.no_grad():
                values = settings.regularisation * (reference_log_probs - log_probs) * group.legal
                values.scatter_add_(1, group.columns(actions), weighted_advantages[group.rows, None])
                advantage = (values - (probs * values).sum(dim=1, keepdim=True)).clamp(-settings.clip, settings.clip)
            parts.append(losses.neurd(group.logits, group.legal, advantage, settings.threshold))
        return policy.by_row(parts).mean()

    def _step(self, samples: Samples, progress: float) -> dict[str, Tensor]:
        notes, actions = samples.notes, self.tensor(samples.actions)
        output = self.learner.forward(notes.inputs, pad=False)
        reference = self.learner.distribution(self.tensor(notes.reference), notes.inputs)
        policy_loss = self.policy_loss(
            output.policy, reference, actions, self.tensor(samples.advantages / notes.chances)
        )
        value_loss = losses.squared_error(output.values, self.tensor(notes.values + samples.advantages)).mean()
        self.optimizer.step(policy_loss + self.settings.value_weight * value_loss, self.learning_rate(progress))
        self.network.follow(self.learner, self.settings.averaging)
        log_ratio = output.policy.log_prob(actions).detach() - self.tensor(notes.chances).log()
        return {"policy": policy_loss, "value": value_loss, "kl": losses.approximate_kl(log_ratio).mean()}

    def collect(self, iteration: int, progress: float) -> Rollout[Notes]:
        newness = min(1.0, 2 * self.reference.follow(self.network, progress))
        networks = self.learner, self.network, self.reference.latest, self.reference.earlier
        return self.roll(_roll, iteration, *networks, newness, self.settings.regularisation)

    def learn(self, rollout: Rollout[Notes], generator: np.random.Generator, progress: float) -> Figures:
        advantage = advantages(rollout.rewards, rollout.notes.values, rollout.following, self.settings.gae_lambda)
        samples = Samples(rollout.actions, rollout.notes, advantage)
        figures = self.fit(partial(self._step, progress=progress), samples, generator, self.settings.epochs)
        return figures | {"kl_penalty": float(rollout.notes.kl_penalty.mean())}

    def parts(self) -> dict[str, Stateful]:
        return {"learner": self.optimizer, "average": self.network, "reference": self.reference}
