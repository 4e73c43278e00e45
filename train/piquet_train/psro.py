"""Policy-space response oracles (Lanctot et al. 2017).

Each round solves the game between the policies found so far, and adds a best response to that equilibrium.
With exact responses this is the double oracle (McMahan et al. 2003), and the agent is a table.

A learned response is PPO, going on from the last one, and each member plays every seat. A mixture of networks has no
probabilities of its own. So one more network, the agent, learns them from the mixture's side of the response's games.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import linprog

from piquet_agents.evaluation.arena import arena
from piquet_agents.storage import Tensors
from piquet_agents.tabular.agent import TabularAgent
from piquet_agents.tabular.size import exact_config
from piquet_agents.tabular.values import best_actions, best_response, payoffs, realise
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.engine.state import ELDER, YOUNGER
from piquet_train.learner import Learner, NetworkTrainer, frozen, new_network, scheduled
from piquet_train.network import BaseNetwork
from piquet_train.ppo import Ppo, decide
from piquet_train.rollout import Columns, Rollout, Turn, advantages, minibatches, play, rows_of
from piquet_train.settings import PsroSettings
from piquet_train.trainer import Trainer

_RESPONDER = -1  # beside the numbers of the members
_TREMBLE = 1e-6  # of uniform play, so that a response is sensible where the mixture never goes
_SOLVED = 1e-4  # of NashConv: about what the tremble can hide


def equilibrium(payoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mixtures of a matrix game: of the rows, who get the payoff, and of the columns."""
    shifted = payoff - payoff.min() + 1
    solved = linprog(np.ones(len(payoff)), A_ub=-shifted.T, b_ub=-np.ones(payoff.shape[1]))
    rows, columns = np.maximum(solved.x, 0), np.maximum(-solved.ineqlin.marginals, 0)
    return rows / rows.sum(), columns / columns.sum()


class ExactPsro(Trainer):
    """A member is a row of a sparse matrix, which marks the sequences that one seat's pure policy plays."""

    def __init__(self, settings: PsroSettings, config: Config, workers: Workers):
        super().__init__(settings, exact_config(config), workers)
        self.form, self.size = self.exact_game.form, self.exact_game.sequences
        self.members = [sparse.csr_array((0, self.size)) for _ in (ELDER, YOUNGER)]
        self.payoff = np.zeros((0, 0))
        self.mixture = self.uniform = self.exact_game.reach(self.exact_game.behaviour("random"))

    def _worth(self, seat: int, reach: np.ndarray) -> np.ndarray:
        payoffs(self.form, seat, reach, worth := np.empty(self.size))
        return worth

    def _response(self, seat: int) -> tuple[float, np.ndarray]:
        worth = self._worth(seat, self.mixture + _TREMBLE * self.uniform)
        won, (behaviour, reach) = best_response(self.form, seat, worth), np.zeros((2, self.size))
        best_actions(self.form, seat, worth, behaviour)
        realise(self.form, seat, behaviour, reach)
        return won, reach

    def _mix(self) -> None:
        elder, younger = equilibrium(self.payoff)
        self.mixture = self.members[0].T @ elder + self.members[1].T @ younger

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        won, plans = zip(*map(self._response, (ELDER, YOUNGER)), strict=True)
        self.members = [
            sparse.vstack([each, sparse.csr_array(plan[None])], "csr")
            for each, plan in zip(self.members, plans, strict=True)
        ]
        self.payoff = np.pad(self.payoff, (0, 1))
        self.payoff[:, -1] = self.members[ELDER] @ self._worth(ELDER, plans[YOUNGER])
        self.payoff[-1] = -(self.members[YOUNGER] @ self._worth(YOUNGER, plans[ELDER]))
        self._mix()
        self.finished = sum(won) < _SOLVED
        return 1, {"nash_conv": sum(won)}

    def state(self) -> Tensors:
        state = {"payoff": self.payoff}
        for seat, each in enumerate(self.members):
            state |= {f"sequences{seat}": each.indices, f"starts{seat}": each.indptr}
        return state

    def restore(self, state: Tensors) -> None:
        self.payoff = state["payoff"]
        for seat in (ELDER, YOUNGER):
            marks = np.ones(len(state[f"sequences{seat}"])), state[f"sequences{seat}"], state[f"starts{seat}"]
            self.members[seat] = sparse.csr_array(marks, (len(self.payoff), self.size))
            self.members[seat].check_format()
        if len(self.payoff):
            self._mix()

    def agent(self) -> TabularAgent:
        return self.exact_game.table(self.mixture.astype(np.float32))

    def export(self, path: Path, about: dict[str, Any]) -> None:
        self.agent().save(path, **about)


@torch.inference_mode()
def _roll(
    config: Config, seed: int, slots: range, networks: dict[int, BaseNetwork], drawn: np.ndarray, settings: PsroSettings
) -> Rollout:
    """The responder has one side of each game, and the member drawn for that game has the rest."""

    def policy(turn: Turn) -> Columns:
        who = np.where(turn.sides == turn.slots % config.sides, _RESPONDER, drawn[turn.slots])
        parts = [
            decide(networks[each], settings, config, turn.take(np.flatnonzero(who == each))) for each in np.unique(who)
        ]
        in_order = np.argsort(np.argsort(who, kind="stable"))
        return rows_of({name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, in_order) | {
            "who": who
        }

    return play(config, seed, slots, policy)


class LearnedPsro(NetworkTrainer):
    settings: PsroSettings

    def __init__(self, settings: PsroSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.responder = Ppo(settings, config, workers)
        self.network = new_network(settings, self.config)
        self.imitator = Learner(self.network, settings.gradient_clip)
        self.members, self.payoff, self.mixture = [frozen(self.network)], np.zeros((1, 1)), np.ones(1)
        self.games = 0  # in this round

    def _add_member(self, seed: int) -> int:
        """The decisions of its games against the other members count towards the budget."""
        self.members.append(frozen(self.responder.network))
        self.payoff, decisions = np.pad(self.payoff, (0, 1)), 0
        *others, new = (each.agent(self.config) for each in self.members)
        deals, self.games = max(1, round(self.settings.meta_share * self.games / (2 * len(others)))), 0
        for number, other in enumerate(others):
            results = arena([new, other], deals, seed, batch_size=2000, workers=self.workers, config=self.config)
            self.payoff[-1, number] = results.ratings()[0].mean - results.ratings()[1].mean
            self.payoff[number, -1] = -self.payoff[-1, number]
            decisions += int(results.decisions.sum())
        self.mixture = equilibrium(self.payoff)[0]
        return decisions

    def _imitate(self, theirs: Columns, generator: np.random.Generator, progress: float) -> float:
        for rows in minibatches(generator.permutation(len(theirs["who"])), self.settings.minibatch):
            batch = rows_of(theirs, rows)
            member = self.network.choices_from(self.tensor(batch["scores"]), batch, self.config)
            loss = member.divergence(self.network.ask(batch, self.config, pad=False).choices).mean()
            # A rate of its own: one that suits the responses can kill all its units.
            self.imitator.descend(loss, scheduled(self.settings.imitation_rate, progress))
        return loss.item()

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        settings, seed = self.settings, self.seed_for(iteration)
        if progress * settings.rounds >= len(self.members):
            return self._add_member(seed), {"members": len(self.members), "support": (self.mixture > 0).sum()}
        generator, self.games = np.random.default_rng(seed), self.games + settings.games
        drawn = generator.choice(len(self.members), settings.games, p=self.mixture)
        networks = {_RESPONDER: self.responder.network} | {each: self.members[each] for each in np.unique(drawn)}
        columns, decisions, _ = self.roll(_roll, iteration, networks, drawn, settings)
        if not len(advantage := advantages(columns, settings.gae_lambda)):
            return decisions, {}
        own, theirs = np.flatnonzero(columns["who"] == _RESPONDER), np.flatnonzero(columns["who"] != _RESPONDER)
        # Each response learns at the full rate at first.
        within = progress * settings.rounds - (len(self.members) - 1)
        figures = self.responder.learn(rows_of(columns, own), advantage[own], iteration, max(0.0, within))
        if len(theirs):
            figures["imitation"] = self._imitate(rows_of(columns, theirs), generator, progress)
        return decisions, figures

    def parts(self) -> dict[str, Any]:
        members = {f"member{number}": each for number, each in enumerate(self.members)}
        return {"responder": self.responder, "imitator": self.imitator} | members

    def state(self) -> Tensors:
        return super().state() | {"payoff": self.payoff, "mixture": self.mixture, "games": np.array([self.games])}

    def restore(self, state: Tensors) -> None:
        self.payoff, self.mixture, self.games = state["payoff"], state["mixture"], int(state["games"][0])
        self.members = [frozen(self.network) for _ in self.mixture]
        super().restore(state)


def psro(settings: PsroSettings, config: Config, workers: Workers) -> Trainer:
    return (ExactPsro if settings.response == "exact" else LearnedPsro)(settings, config, workers)
