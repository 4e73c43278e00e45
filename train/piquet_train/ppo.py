"""Proximal policy optimisation (Schulman et al. 2017), with one network in every seat."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from piquet_agents.base import draw, forks
from piquet_agents.storage import Tensors
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.engine.state import EXCHANGE, PLAY
from piquet_env.opponents import Pool
from piquet_train.choices import Choices
from piquet_train.folder import AVERAGE_FILE
from piquet_train.learner import Learner, NetworkTrainer, follow, frozen, new_network
from piquet_train.network import Answer, BaseNetwork
from piquet_train.privileged import forecasts, hidden_cards
from piquet_train.rollout import Columns, Rollout, Turn, advantages, minibatches, play, rows_of
from piquet_train.settings import ClippedSettings, PpoSettings
from piquet_train.trainer import prefixed, under

_GIVEN_UP = 5e-3  # a probability below which a random call's bad result lowers it no further


def decide(network: BaseNetwork, settings: ClippedSettings, config: Config, turn: Turn) -> Columns:
    """Draw an action for each row, and note all that the loss will need."""
    inputs = network.encode(turn.observations, turn.masks, config)
    if settings.critic != "observation" or settings.hand_loss:
        inputs["hidden"] = hidden_cards(turn.games, config)
    if settings.critic == "playout":
        inputs["forecast"] = forecasts(turn.games, config)
    choices, scores, value, _ = network.ask(inputs, config, settings.critic)
    return inputs | {"scores": scores.cpu().numpy(), "value": value.cpu().numpy(), "action": choices.sample(turn.keys)}


def _trembling(decided: Columns, turn: Turn, settings: PpoSettings) -> Columns:
    """With a share of the calls, and one of the cards, drawn anew and uniformly.

    They are learned from without an importance weight, so that a move the policy has given up can come back quickly.
    """
    phase = turn.games["phase"]
    shares = np.select([phase == PLAY, phase > EXCHANGE], [settings.tremble_cards, settings.tremble])
    rows = draw(np.stack([1 - shares, shares], axis=1), forks(turn.keys, 1)) == 1
    decided["action"][rows] = draw(turn.masks[rows].astype(np.float64), forks(turn.keys[rows], 2))
    return decided | {"trembled": rows}


@torch.inference_mode()
def _roll(
    config: Config, seed: int, slots: range, network: BaseNetwork, settings: PpoSettings, opponent: Any
) -> Rollout:
    def policy(turn: Turn) -> Columns:
        decided = decide(network, settings, config, turn)
        return _trembling(decided, turn, settings) if settings.tremble or settings.tremble_cards else decided

    return play(config, seed, slots, policy, opponent)


class Ppo(NetworkTrainer):
    def __init__(self, settings: ClippedSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.network = new_network(settings, self.config)
        self.learner = Learner(self.network, settings.gradient_clip, muon=settings.optimizer == "muon")
        opponent = getattr(settings, "opponent", "")
        self.opponent = Pool(opponent, self.config, settings.seed) if opponent else None
        self.average = frozen(self.network) if getattr(settings, "averaging", 0) else None

    def policy_loss(self, batch: Columns, now: Choices, before: Choices, ratio: Tensor, advantage: Tensor) -> Tensor:
        clipped = ratio.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        return -torch.min(ratio * advantage, clipped * advantage).mean()

    def _hand_loss(self, answer: Answer, batch: Columns) -> Tensor:
        guess = self.network.hands(answer.output)  # type: ignore[operator]
        truth = self.tensor(batch["hidden"])[:, :, : guess.shape[2]].float()
        return torch.nn.functional.binary_cross_entropy_with_logits(guess, truth)

    def _step(self, batch: Columns, progress: float) -> dict[str, float]:
        settings, actions = self.settings, self.tensor(batch["action"])
        answer = self.network.ask(batch, self.config, settings.critic, pad=False)
        now, before = answer.choices, self.network.choices_from(self.tensor(batch["scores"]), batch, self.config)
        change = now.log_prob(actions) - before.log_prob(actions)
        ratio, advantage = change.exp(), self.tensor(batch["advantage"])
        if "trembled" in batch:
            given_up = self.tensor(batch["trembled"]) & (before.log_prob(actions) < np.log(_GIVEN_UP))
            advantage = torch.where(given_up, advantage.relu(), advantage)
        losses = {
            "policy": self.policy_loss(batch, now, before, ratio, advantage),
            "value": (answer.value - self.tensor(batch["target"])).square().mean(),
            "entropy": now.entropy().mean(),
        }
        if settings.hand_loss:
            losses["hands"] = self._hand_loss(answer, batch)
        entropy = settings.entropy + progress * (settings.final_entropy - settings.entropy)
        weights = {"policy": 1.0, "value": settings.value_weight, "entropy": -entropy, "hands": settings.hand_loss}
        total = torch.stack([weights[name] * loss for name, loss in losses.items()]).sum()
        self.learner.descend(total, self.learning_rate(progress))
        moved = ratio.detach() - 1
        # KL(before, now), by an estimate that is never negative (Schulman 2020).
        losses |= {
            "kl": (moved - change.detach()).mean(),
            "clipped_share": (moved.abs() > settings.clip).float().mean(),
        }
        return {name: each.item() for name, each in losses.items()}

    def learn(self, columns: Columns, advantage: np.ndarray, iteration: int, progress: float) -> dict[str, float]:
        """Take this iteration's gradient steps, and give the means of their figures."""
        if not len(advantage):
            return {}
        columns = columns | {"target": columns["value"] + advantage, "advantage": advantage / (advantage.std() + 1e-6)}
        shuffler = np.random.default_rng(self.seed_for(iteration))
        steps = [
            self._step(rows_of(columns, rows), progress)
            for _ in range(self.settings.epochs)
            for rows in minibatches(shuffler.permutation(len(advantage)), self.settings.minibatch)
        ]
        return {name: float(np.mean([each[name] for each in steps])) for name in steps[0]}

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        started = time.perf_counter()
        columns, decisions, env_seconds = self.roll(_roll, iteration, self.network, self.settings, self.opponent)
        # The result of a random call is not laid on the choices before it.
        decay = np.where(columns.get("trembled", False), 0, self.settings.gae_lambda)
        figures = self.learn(columns, advantages(columns, decay), iteration, progress)
        if self.average is not None:
            follow(self.average, self.network, self.settings.averaging)
        return decisions, figures | {"env_share": env_seconds / (time.perf_counter() - started)}

    def state(self) -> Tensors:
        return self.learner.state() | ({} if self.average is None else prefixed("average", self.average.weights()))

    def restore(self, state: Tensors) -> None:
        self.learner.restore(state)
        if self.average is not None:
            self.average.set_weights(under("average", state))

    def export(self, path: Path, about: dict[str, Any]) -> None:
        super().export(path, about)
        if self.average is not None:
            self.average.export(path.with_name(AVERAGE_FILE), self.config, about)
