"""Proximal policy optimisation (Schulman et al. 2017), with one network in every seat."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from piquet_agents.base import draw, fold_in_each
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.engine.state import EXCHANGE, PLAY
from piquet_env.opponents import Pool
from piquet_train import losses
from piquet_train.algorithms.base import NetworkTrainer
from piquet_train.networks.building import new_network
from piquet_train.networks.contract import Inputs, Network
from piquet_train.networks.distribution import MaskedDistribution
from piquet_train.networks.privileged import Privileged, hidden_cards
from piquet_train.optimizers import Optimizer
from piquet_train.rollout import Decided, Rollout, Turn, advantages, play
from piquet_train.rows import rows_of
from piquet_train.settings import ABOVE_ZERO, Opponent, SelfPlaySettings, setting
from piquet_train.trainer import AVERAGE_FILE, Figures, Stateful

_GIVEN_UP = 5e-3  # a probability below which a random move's bad result lowers it no further


@dataclass(frozen=True)
class PolicyGradientSettings(SelfPlaySettings):
    """Those that PSRO's responses have too."""

    learning_rate: float = setting(1e-2, "at the start; it falls in a line to nothing", ABOVE_ZERO)
    optimizer: str = setting("muon", "for the hidden layers; the rest use Adam", "muon", "adam")
    games: int = setting(1024, "whole games in each rollout", 1, 2**20)
    minibatch: int = setting(4096, "decisions in each gradient step", 1)
    epochs: float = setting(1.0, "passes over each rollout", 1)
    gae_lambda: float = setting(0.8, "over a player's own decisions", 0, 1)
    clip: float = setting(0.2, "PPO's limit on the change of a probability", ABOVE_ZERO)
    entropy: float = setting(0.03, "weight of the entropy bonus at the start")
    final_entropy: float = setting(0.005, "and at the end")
    value_weight: float = setting(2.0, "weight of the critic's error")
    critic: str = setting("playout", "what the critic sees", "playout", "state", "observation")
    hand_loss: float = setting(0.0, "weight of predicting the other hands; 0 for none")

    search_space = {
        "learning_rate": (5e-4, 1e-2),
        "epochs": (1, 4),
        "gae_lambda": (0.3, 1),
        "entropy": (0.01, 0.4),
        "final_entropy": (0.003, 0.2),
        "value_weight": (0.25, 4),
    }


class Notes(NamedTuple):
    """What is kept of each decision."""

    inputs: Inputs
    privileged: Privileged
    scores: np.ndarray
    values: np.ndarray
    trembled: np.ndarray  # the action was drawn at random
    hands: np.ndarray | None  # the truth, for `hand_loss`


class Samples(NamedTuple):
    actions: np.ndarray
    notes: Notes
    advantages: np.ndarray  # scaled to a standard deviation of 1
    returns: np.ndarray


class Minibatch(NamedTuple):
    """What a policy loss is made from. Each has a row for each decision."""

    inputs: Inputs  # for any network's `policy`
    policy: MaskedDistribution  # as it is now
    old_policy: MaskedDistribution  # as it was in the rollout
    actions: Tensor
    ratio: Tensor  # the action's probability now, over that in the rollout
    advantages: Tensor


def decide(network: Network, settings: PolicyGradientSettings, turn: Turn) -> Decided[Notes]:
    inputs = network.encode(turn.observations, turn.masks)
    privileged = Privileged.of(turn.games, network.config, settings.critic)
    output = network.forward(inputs, privileged)
    notes = Notes(
        inputs,
        privileged,
        scores=output.scores.cpu().numpy(),
        values=output.values.cpu().numpy(),
        trembled=np.zeros(len(turn.keys), bool),
        hands=hidden_cards(turn.games, network.config) if settings.hand_loss else None,
    )
    return Decided(output.policy.sample(turn.keys), notes)


def tremble(actions: np.ndarray, turn: Turn, calls: float, cards: float) -> np.ndarray:
    """Draw these shares of the calls and of the cards anew, uniformly, and say which.

    They are learned from without an importance weight, so that a move the policy has given up can come back quickly.
    """
    phase = turn.games["phase"]
    shares = np.select([phase == PLAY, phase > EXCHANGE], [cards, calls])
    rows = draw(np.stack([1 - shares, shares], axis=1), fold_in_each(turn.keys, 1)) == 1
    actions[rows] = draw(turn.masks[rows].astype(np.float64), fold_in_each(turn.keys[rows], 2))
    return rows


@torch.inference_mode()
def _roll(
    config: Config, seed: int, slots: range, network: Network, settings: "PPO.Settings", opponent: Pool | None
) -> Rollout[Notes]:
    def policy(turn: Turn) -> Decided[Notes]:
        decided = decide(network, settings, turn)
        if settings.tremble or settings.tremble_cards:
            decided.notes.trembled[:] = tremble(decided.actions, turn, settings.tremble, settings.tremble_cards)
        return decided

    return play(config, seed, slots, policy, opponent)


class PPO(NetworkTrainer):
    """PPO, with one network in every seat."""

    @dataclass(frozen=True)
    class Settings(PolicyGradientSettings):
        opponent: Opponent = setting("", "an agent to play instead of itself, or a pool, as in heuristic=3,random=1")
        tremble: float = setting(0.0, "share of calls made at random in training, to be harder to exploit", 0, 0.5)
        tremble_cards: float = setting(0.0, "the same for the cards played", 0, 0.5)
        averaging: float = setting(0.0, "how far a moving average follows the weights after each rollout", 0, 1)

        tuned_as = "ppo"

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.network = new_network(settings, self.config)
        self.optimizer = Optimizer(self.network, settings.gradient_clip, muon=settings.optimizer == "muon")
        self.opponent = Pool(settings.opponent, self.config, settings.seed) if settings.opponent else None
        self.average = self.network.frozen() if settings.averaging else None

    def policy_loss(self, batch: Minibatch) -> Tensor:
        """One number. The entropy bonus and the critic's error are added to it.

        Args:
            batch: Some of the rollout's decisions.
        """
        return losses.clipped_surrogate(batch.ratio, batch.advantages, self.settings.clip).mean()

    def _step(self, samples: Samples, progress: float) -> dict[str, Tensor]:
        settings, notes = self.settings, samples.notes
        output = self.network.forward(notes.inputs, notes.privileged, pad=False)
        old_policy = self.network.distribution(self.tensor(notes.scores), notes.inputs)
        actions = self.tensor(samples.actions)
        old_log_prob = old_policy.log_prob(actions)
        log_ratio = output.policy.log_prob(actions) - old_log_prob
        advantage = self.tensor(samples.advantages)
        given_up = self.tensor(notes.trembled) & (old_log_prob < np.log(_GIVEN_UP))
        advantage = torch.where(given_up, advantage.relu(), advantage)
        batch = Minibatch(notes.inputs, output.policy, old_policy, actions, log_ratio.exp(), advantage)

        terms = {
            "policy": self.policy_loss(batch),
            "value": losses.squared_error(output.values, self.tensor(samples.returns)).mean(),
            "entropy": output.policy.entropy().mean(),
        }
        if notes.hands is not None and output.hands is not None:
            truth = self.tensor(notes.hands)[:, :, : output.hands.shape[2]].float()
            terms["hands"] = torch.nn.functional.binary_cross_entropy_with_logits(output.hands, truth)
        entropy = settings.entropy + progress * (settings.final_entropy - settings.entropy)
        weights = {"policy": 1.0, "value": settings.value_weight, "entropy": -entropy, "hands": settings.hand_loss}
        total = torch.stack([weights[name] * term for name, term in terms.items()]).sum()
        self.optimizer.step(total, self.learning_rate(progress))

        clipped = (batch.ratio.detach() - 1).abs() > settings.clip
        return terms | {"kl": losses.approximate_kl(log_ratio.detach()).mean(), "clipped_share": clipped.float().mean()}

    def collect(self, iteration: int, progress: float) -> Rollout[Notes]:
        return self.roll(_roll, iteration, self.network, self.settings, self.opponent)

    def learn(
        self, rollout: Rollout[Notes], generator: np.random.Generator, progress: float, rows: np.ndarray | None = None
    ) -> Figures:
        """From all of the rollout, or only from these rows."""
        # The result of a random move is not laid on the choices before it.
        decay = np.where(rollout.notes.trembled, 0, self.settings.gae_lambda)
        advantage = advantages(rollout.rewards, rollout.notes.values, rollout.following, decay)
        samples = Samples(rollout.actions, rollout.notes, advantage, rollout.notes.values + advantage)
        if rows is not None:
            samples = rows_of(samples, rows)
        samples = samples._replace(advantages=samples.advantages / (samples.advantages.std() + 1e-6))
        figures = self.fit(partial(self._step, progress=progress), samples, generator, self.settings.epochs)
        if self.average:
            self.average.follow(self.network, self.settings.averaging)
        return figures

    def parts(self) -> dict[str, Stateful]:
        return self.optimizer.parts() | ({"average": self.average} if self.average else {})

    def export(self, path: Path, about: dict[str, Any]) -> None:
        super().export(path, about)
        if self.average:
            self.average.export(path.with_name(AVERAGE_FILE), about)
