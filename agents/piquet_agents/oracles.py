"""Asking agents about imagined games, many at a time.

A search is a generator that yields an oracle and some games, and is sent the oracle's answers. `together` runs several,
and puts their questions into one batch.
"""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from piquet_agents.base import Policy, digests
from piquet_agents.discard_modes import SetsFromCards
from piquet_agents.heuristic import HeuristicAgent
from piquet_agents.neural.agent import NetworkAgent
from piquet_agents.neural.features import featurize
from piquet_agents.positions import joined, shown_to_movers
from piquet_agents.random import RandomAgent
from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD
from piquet_env.engine.state import EXCHANGE

Result = TypeVar("Result")
Asking: TypeAlias = Generator[tuple["Oracle", np.ndarray], "Answers", Result]
_OURS = (NetworkAgent, HeuristicAgent, RandomAgent)  # they need no checks, and take masks without the discard sets
_ENTRIES_AT_ONCE = 2**21
_ROWS_AT_ONCE = 30_000  # a search waits while earlier ones ask this much, which bounds the memory that all hold


class Answers(NamedTuple):
    """Game `i` has the `actions` and `chances` from `first[which[i]]` to `first[which[i] + 1]`."""

    which: np.ndarray
    first: np.ndarray
    actions: np.ndarray
    chances: np.ndarray

    def likeliest(self) -> np.ndarray:
        out = np.empty(len(self.which), np.int64)
        _likeliest(self, out)
        return out

    def chance_of(self, actions: np.ndarray) -> np.ndarray:
        out = np.zeros(len(self.which))
        _chance_of(self, actions, out)
        return out


@kernel
def _likeliest(answers: Answers, out: np.ndarray) -> None:
    for row in range(len(out)):
        best = answers.first[answers.which[row]]
        for place in range(best + 1, answers.first[answers.which[row] + 1]):
            best = place if answers.chances[place] > answers.chances[best] else best
        out[row] = answers.actions[best]


@kernel
def _chance_of(answers: Answers, actions: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        for place in range(answers.first[answers.which[row]], answers.first[answers.which[row] + 1]):
            out[row] += answers.chances[place] if answers.actions[place] == actions[row] else 0.0


class Oracle:
    """An agent's probabilities. Positions that it cannot tell apart are asked once.

    Suits are never swapped to save a question: even our own agents break ties by suit.
    """

    def __init__(self, agent: Policy):
        inner = getattr(agent, "agent", None)
        self.config, self.agent = agent.config, inner if isinstance(inner, _OURS) and type(inner) in _OURS else agent

    def _keys(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if not isinstance(self.agent, NetworkAgent):
            return digests(observations)
        # A network is not told the order of earlier tricks, nor which of its cards it drew.
        suits, globals_, legal, _ = featurize(observations, masks, self.agent.blank)
        return digests(suits.reshape(len(suits), -1)) ^ digests(globals_) >> 1 ^ digests(legal.view(np.int8)) >> 2

    def chances_of(self, games: np.ndarray, actions: np.ndarray) -> Asking[np.ndarray]:
        if isinstance(self.agent, SetsFromCards) and (games["phase"] == EXCHANGE).all():
            return self.agent.chances_of_sets(shown_to_movers(games, self.config, FIRST_DISCARD)[0], actions)
        return (yield self, games).chance_of(actions)

    def ask(self, games: np.ndarray) -> Answers:
        keys = self._keys(*shown_to_movers(games, self.config, FIRST_DISCARD))
        _, distinct, which = np.unique(keys, return_index=True, return_inverse=True)
        narrow = (games["phase"][distinct] != EXCHANGE) & isinstance(self.agent, _OURS)
        found = []
        for wanted, width in ((narrow, FIRST_DISCARD), (~narrow, self.config.num_actions)):
            asked, size = np.flatnonzero(wanted), min(8192, _ENTRIES_AT_ONCE // width)
            for part in (asked[at : at + size] for at in range(0, len(asked), size)):
                chances = self.agent.policy(*shown_to_movers(games.take(distinct[part]), self.config, width))
                rows, actions = np.divmod(np.flatnonzero(chances > 0), width)
                found.append((part[rows], actions, chances[rows, actions]))
        rows, actions, chances = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(rows, kind="stable")
        return Answers(
            which, np.searchsorted(rows[order], np.arange(len(distinct) + 1)), actions[order], chances[order]
        )


def together(searches: Sequence[Asking[Result]]) -> list[Result]:
    results: list[Any] = [None] * len(searches)
    waiting: dict[int, tuple[Oracle, np.ndarray]] = {}

    def resume(place: int, answers: Any) -> None:
        try:
            waiting[place] = searches[place].send(answers)
        except StopIteration as stop:
            results[place] = stop.value
            waiting.pop(place, None)

    for place in range(len(searches)):
        resume(place, None)
    while waiting:
        oracle, served, ends = next(iter(waiting.values()))[0], [], [0]
        for place, (wanted, games) in waiting.items():
            if ends[-1] >= _ROWS_AT_ONCE:
                break
            if wanted is oracle:
                served.append(place)
                ends.append(ends[-1] + len(games))
        answers = oracle.ask(joined([waiting[place][1] for place in served]))
        for place, first, end in zip(served, ends, ends[1:], strict=False):
            resume(place, answers._replace(which=answers.which[first:end]))
    return results
