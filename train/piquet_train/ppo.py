"""Proximal policy optimisation (Schulman et al. 2017), with one network in every seat."""

import time
from typing import Any

import numpy as np
import torch
from torch import Tensor

from piquet_agents.loading import load
from piquet_agents.neural.features import Features
from piquet_agents.storage import Tensors
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_train.learner import Learner, NetworkTrainer, for_worker
from piquet_train.model import Choices, Network, new_network, on_device, padded, scores_of
from piquet_train.privileged import forecasts, hidden_cards
from piquet_train.rollout import Columns, Rollout, Turn, advantages, joined, minibatches, play, split
from piquet_train.settings import PpoSettings

_CRITIC_INPUTS = {"observation": (), "state": ("hidden",), "playout": ("hidden", "forecast")}


def _roll(network: Network, critic: str, config: Config, seed: int, slots: range, opponent: Any) -> Rollout:
    def policy(turn: Turn) -> Columns:
        rows, device = len(turn.keys), network.device
        output = network(padded(turn.features.suits, device), padded(turn.features.globals_, device))
        truth = {"hidden": hidden_cards(turn.games, config)}
        if critic == "playout":
            truth["forecast"] = forecasts(turn.games, config)
        told = [padded(truth[name], device) for name in _CRITIC_INPUTS[critic]]
        value = network.value(output, *told)[:rows]
        scores = scores_of(output)[:rows]
        return (
            turn.features._asdict()
            | truth
            | {
                "scores": scores.cpu().numpy(),
                "value": value.cpu().numpy(),
                "action": Choices(scores, on_device(turn.features, device), config.pack_name).sample(turn.keys),
            }
        )

    with torch.inference_mode():
        return play(config, seed, slots, policy, opponent)


class Ppo(NetworkTrainer):
    settings: PpoSettings

    def __init__(self, settings: PpoSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.network = new_network(settings, self.config)
        self.learner = Learner(self.network, muon=settings.optimizer == "muon")
        self.opponent = load(settings.opponent, settings.seed, config=self.config) if settings.opponent else None

    def policy_loss(self, now: Choices, before: Choices, ratio: Tensor, advantage: Tensor) -> Tensor:
        clipped = ratio.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        return -torch.min(ratio * advantage, clipped * advantage).mean()

    def _losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        features = Features(*(batch[name] for name in Features._fields))  # type: ignore[arg-type]
        output = self.network(features.suits, features.globals_)
        now = Choices(scores_of(output), features, self.config.pack_name)
        before = Choices(batch["scores"], features, self.config.pack_name)
        ratio = (now.log_prob(batch["action"]) - before.log_prob(batch["action"])).exp()
        value = self.network.value(output, *(batch[name] for name in _CRITIC_INPUTS[self.settings.critic]))
        losses = {
            "policy": self.policy_loss(now, before, ratio, batch["advantage"]),
            "value": (value - batch["target"]).square().mean(),
            "entropy": now.entropy().mean(),
        }
        if self.settings.hand_loss:
            guess = self.network.hands(output)
            truth = batch["hidden"][:, :, : guess.shape[2]].float()
            losses["hands"] = torch.nn.functional.binary_cross_entropy_with_logits(guess, truth)
        return losses

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, seed, started = self.settings, self.seed_for(iteration), time.perf_counter()
        shared = (for_worker(self.network, self.workers), settings.critic, self.config, seed)
        jobs = [(*shared, slots, self.opponent) for slots in split(settings.games, settings.chunks)]
        columns, decisions, env_seconds = joined(list(self.workers.map(_roll, jobs)))
        advantage = advantages(columns, settings.gae_lambda)
        if not len(advantage):
            return decisions, {}
        columns |= {"target": columns["value"] + advantage, "advantage": advantage / (advantage.std() + 1e-6)}
        entropy = settings.entropy + progress * (settings.final_entropy - settings.entropy)
        weights = {"policy": 1.0, "value": 2.0, "entropy": -entropy, "hands": settings.hand_loss}
        shuffler = np.random.default_rng(seed)
        for _ in range(settings.epochs):
            order = shuffler.permutation(len(advantage))
            for rows in minibatches(order, settings.minibatch):
                losses = self._losses({name: self.tensor(column.take(rows, 0)) for name, column in columns.items()})
                total = torch.stack([weights[name] * loss for name, loss in losses.items()]).sum()
                self.learner.descend(total, self.learning_rate(progress))
        figures = {name: loss.item() for name, loss in losses.items()}
        return decisions, figures | {"env_share": env_seconds / (time.perf_counter() - started)}

    def state(self) -> Tensors:
        return self.learner.state()

    def restore(self, state: Tensors) -> None:
        self.learner.restore(state)
