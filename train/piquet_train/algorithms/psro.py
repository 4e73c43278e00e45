"""Policy-space response oracles (Lanctot et al. 2017).

Each round solves the game between the policies found so far, and adds a best response to that equilibrium.

A learned response is PPO, going on from the last one, and each member plays every seat. A mixture of networks has no
probabilities of its own. So one more network, the agent, learns them from the mixture's side of the response's games,
and at the end from games of the last mixture against itself.
"""

from dataclasses import dataclass, fields
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from piquet_agents.evaluation.arena import arena
from piquet_agents.storage import Tensors
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_train.algorithms import ppo
from piquet_train.algorithms.base import NetworkTrainer
from piquet_train.algorithms.double_oracle import DoubleOracle, equilibrium
from piquet_train.networks.building import new_network
from piquet_train.networks.contract import Network
from piquet_train.optimizers import Optimizer, scheduled
from piquet_train.rollout import Decided, Rollout, Turn, play
from piquet_train.rows import rows_of, stacked
from piquet_train.settings import ABOVE_ZERO, setting
from piquet_train.trainer import Figures, Stateful, Trainer

_RESPONDER = -1  # beside the numbers of the members
_CLOSING = 0.1  # the share of the budget, after the last round, in which the agent learns the last mixture
_CLOSING_EPOCHS = 3


class Notes(NamedTuple):
    who: np.ndarray  # a member's number, or `_RESPONDER`
    decision: ppo.Notes


@torch.inference_mode()
def _roll(
    config: Config,
    seed: int,
    slots: range,
    networks: dict[int, Network],
    drawn: np.ndarray,
    settings: ppo.PolicyGradientSettings,
) -> Rollout[Notes]:
    """`drawn` has, for each game, who plays one side of it and who plays the rest."""

    def policy(turn: Turn) -> Decided[Notes]:
        who = drawn[turn.slots, (turn.players % config.sides != turn.slots % config.sides).astype(np.int64)]
        by_network = [
            ppo.decide(networks[each], settings, rows_of(turn, np.flatnonzero(who == each))) for each in np.unique(who)
        ]
        decided = rows_of(stacked(by_network), np.argsort(np.argsort(who, kind="stable")))
        return Decided(decided.actions, Notes(who, decided.notes))

    return play(config, seed, slots, policy)


class PSRO(NetworkTrainer):
    """Policy-space response oracles, with exact or learned responses."""

    @dataclass(frozen=True)
    class Settings(ppo.PolicyGradientSettings):
        response: str = setting("learned", "exact needs a pack that the exact tools take", "learned", "exact")
        rounds: int = setting(16, "how many responses are learned in the course of the run", 1, 1000)
        meta_share: float = setting(0.2, "games between members, for each of learning; they count as steps", 0, 100)
        games: int = setting(512, "whole games in each rollout", 1, 2**20)
        minibatch: int = setting(1024, "decisions in each gradient step", 1)
        learning_rate: float = setting(3e-3, "at the start of each response; it falls in a line to nothing", ABOVE_ZERO)
        imitation_rate: float = setting(2e-3, "learning rate of the network that imitates the mixture", ABOVE_ZERO)
        target: float = setting(0.0, "stop at the first point of the curve with this exploitability or less")

        search_space = {"rounds": (1, 30), "meta_share": (0.02, 0.5), "imitation_rate": (5e-4, 1e-2)}
        tuned_as = "psro"

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        shared = {each.name: getattr(settings, each.name) for each in fields(ppo.PolicyGradientSettings)}
        self.responder = ppo.PPO(ppo.PPO.Settings(**shared), config, workers)
        self.network = new_network(settings, self.config)
        self.optimizer = Optimizer(self.network, settings.gradient_clip)
        self.members = [self.network.frozen()]
        self.payoff = np.zeros((1, 1))
        self.mixture = np.ones(1)
        self.games = 0  # in this round

    @classmethod
    def build(cls, settings: Settings, config: Config, workers: Workers) -> Trainer:
        return (DoubleOracle if settings.response == "exact" else cls)(settings, config, workers)

    def meta_solver(self, payoff: np.ndarray) -> np.ndarray:
        """The mixture of members to respond to next, given what each wins from each."""
        return equilibrium(payoff)[0]

    def _add_member(self, seed: int) -> int:
        """Gives the decisions of its games against the other members, which count towards the budget."""
        self.members.append(self.responder.network.frozen())
        self.payoff = np.pad(self.payoff, (0, 1))
        *others, new = (each.agent() for each in self.members)
        deals = max(1, round(self.settings.meta_share * self.games / (2 * len(others))))
        self.games = decisions = 0
        for number, other in enumerate(others):
            results = arena([new, other], deals, seed, batch_size=2000, workers=self.workers, config=self.config)
            self.payoff[-1, number] = results.ratings()[0].mean - results.ratings()[1].mean
            self.payoff[number, -1] = -self.payoff[-1, number]
            decisions += int(results.decisions.sum())
        self.mixture = self.meta_solver(self.payoff)
        if self.mixture.max() > 0.5:  # that member is then nearer to the mixture than the last one's imitation is
            self.network.restore(self.members[self.mixture.argmax()].state())
        return decisions

    def _imitation_step(self, samples: Notes, progress: float) -> dict[str, Tensor]:
        inputs = samples.decision.inputs
        member = self.network.distribution(self.tensor(samples.decision.scores), inputs)
        loss = member.divergence(self.network.forward(inputs, pad=False).policy).mean()
        # A rate of its own: one that suits the responses can kill all its units.
        self.optimizer.step(loss, scheduled(self.settings.imitation_rate, progress))
        return {"imitation": loss}

    @property
    def _is_closing(self) -> bool:
        return len(self.members) > self.settings.rounds

    def _within(self, progress: float) -> float:
        """How much is over of the present response's learning, or of the closing."""
        if self._is_closing:
            return max(0.0, 1 - (1 - progress) / _CLOSING)
        of_the_round = progress / (1 - _CLOSING) * self.settings.rounds - (len(self.members) - 1)
        return max(0.0, of_the_round * (1 + self.settings.meta_share))  # it ends with the games between members

    def iterate(self, iteration: int, progress: float) -> tuple[int, Figures]:
        if self._is_closing or self._within(progress) < 1:
            return super().iterate(iteration, progress)
        decisions = self._add_member(self.seed_for(iteration))
        return decisions, {"members": len(self.members), "support": int((self.mixture > 0).sum())}

    def collect(self, iteration: int, progress: float) -> Rollout[Notes]:
        self.games += self.settings.games
        generator = np.random.default_rng(self.seed_for(iteration))
        drawn = generator.choice(len(self.members), (self.settings.games, 2), p=self.mixture)
        if not self._is_closing:
            drawn[:, 0] = _RESPONDER
        every = dict(enumerate(self.members)) | {_RESPONDER: self.responder.network}
        return self.roll(_roll, iteration, {each: every[each] for each in np.unique(drawn)}, drawn, self.settings)

    def learn(self, rollout: Rollout[Notes], generator: np.random.Generator, progress: float) -> Figures:
        """Both networks learn at their full rates at the start of each round."""
        responding, within = rollout.notes.who == _RESPONDER, self._within(progress)
        figures: Figures = {}
        if responding.any():
            as_ppo = Rollout(rollout.actions, rollout.notes.decision, *rollout[2:])
            figures = self.responder.learn(as_ppo, generator, within, np.flatnonzero(responding))
        by_members = rows_of(rollout.notes, np.flatnonzero(~responding))
        epochs = _CLOSING_EPOCHS if self._is_closing else 1
        return figures | self.fit(partial(self._imitation_step, progress=within), by_members, generator, epochs)

    def watched(self) -> dict[str, Network]:
        return super().watched() | {"alive_in_response": self.responder.network}

    def parts(self) -> dict[str, Stateful]:
        members = {f"member{number}": each for number, each in enumerate(self.members)}
        return {"responder": self.responder, "imitator": self.optimizer, **members}

    def state(self) -> Tensors:
        return super().state() | {"payoff": self.payoff, "mixture": self.mixture, "games": np.array([self.games])}

    def restore(self, state: Tensors) -> None:
        self.payoff, self.mixture, self.games = state["payoff"], state["mixture"], int(state["games"][0])
        self.members = [self.network.frozen() for _ in self.mixture]
        super().restore(state)
