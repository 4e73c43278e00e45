"""A best response over sampled games, searched one of the responder's decisions at a time.

The responder must take one action in all the games that it cannot tell apart, so this is not open-hand play. It tries
every action for as many decisions as its budget allows, and after that follows a guide. If the budget lasts to the end
of the deal, the result is the exact best response to the target over these games.
"""

import math
from typing import NamedTuple

import numpy as np

from piquet_agents.base import digests
from piquet_agents.evaluation.responder.oracles import Answers, Asking, Oracle
from piquet_agents.positions import joined, move_all, shown_to_movers
from piquet_env.actions import FIRST_DISCARD
from piquet_env.engine.chance import fork, fraction
from piquet_env.engine.drive import count_many
from piquet_env.engine.jit import kernel
from piquet_env.engine.state import OVER
from piquet_env.engine.step import count_legal, nth_legal

NOBODY = -1  # as the responder's seat, it leaves both to the target


class Rows(NamedTuple):
    games: np.ndarray
    reach: np.ndarray  # the chance of the cards and of the target's moves
    world: np.ndarray  # the sampled game that it grew from
    sequence: np.ndarray  # the responder's last choice in the tree

    @staticmethod
    def of(games: np.ndarray, reach: np.ndarray | None = None) -> "Rows":
        size = len(games)
        return Rows(games, np.ones(size) if reach is None else reach, np.arange(size), np.zeros(size, np.int64))

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(*(each.take(rows) for each in self))

    def after(self, rows: np.ndarray, actions: np.ndarray) -> "Rows":
        """Some of these rows, each moved by its action and on to the next unforced decision."""
        moved = self.take(rows)
        move_all(moved.games, actions, True)
        return moved


def stacked(parts: list[Rows]) -> Rows:
    return Rows(*map(joined, zip(*parts, strict=True)))


@kernel
def _branch(
    rows: Rows, answers: Answers, grain: float, key: int, parents: np.ndarray, actions: np.ndarray, reach: np.ndarray
) -> int:
    """With a `grain` of 0 every action gets a row. Otherwise a row takes one evenly spaced sample for each grain."""
    found = 0
    for row in range(len(rows.games)):
        game, which = rows.games[row], answers.which[row]
        samples = math.ceil(rows.reach[row] / grain - 1e-9) if grain else 0
        # A world draws the same numbers whatever the responder has done, so that its choices meet the same luck.
        moment = (game.trick * 16 + game.call_round) * 16 + game.phase
        passed, below, last = 1 - fraction(fork(fork(key, rows.world[row]), moment)), 0, answers.first[which + 1] - 1
        for place in range(answers.first[which], last + 1):
            share = answers.chances[place]
            if grain:
                samples = max(1, samples)
                passed += share * samples
                hits = (samples if place == last else min(samples, math.ceil(passed) - 1)) - below
                share, below = hits / samples, below + hits
            if share > 0:
                parents[found], actions[found], reach[found] = row, answers.actions[place], rows.reach[row] * share
                found += 1
    return found


def let_target_move(rows: Rows, seat: int, target: Oracle, grain: float, most: float, key: int) -> Asking[Rows]:
    """Go on until each game is over or it is `seat`'s turn. Moves are sampled if there are over `most` in all."""
    done = []
    while (his := (rows.games["phase"] != OVER) & (rows.games["turn"] != seat)).any():
        done.append(rows.take(np.flatnonzero(~his)))
        rows = rows.take(np.flatnonzero(his))
        answers = yield target, rows.games
        counts = np.diff(answers.first)[answers.which]
        listing = counts.sum() <= most
        capacity = int(counts.sum() if listing else np.minimum(counts, rows.reach / grain + 1).sum()) + 1
        (parents, actions), reach = np.empty((2, capacity), np.int64), np.empty(capacity)
        found = _branch(rows, answers, 0.0 if listing else grain, key, parents, actions, reach)
        rows = rows.after(parents[:found], actions[:found])._replace(reach=reach[:found])
    return stacked([*done, rows]) if done else rows


def points_of(games: np.ndarray, seat: int) -> np.ndarray:
    """What a seat has won in each finished deal, before the stake."""
    return games["balances"][np.arange(len(games)), (games["elder"] + seat) % 2].astype(np.float64)


@kernel
def _list_legal(games: np.ndarray, parents: np.ndarray, places: np.ndarray, actions: np.ndarray) -> None:
    found = 0
    for row in range(len(games)):
        for place in range(count_legal(games[row])):
            parents[found], places[found], actions[found] = row, place, nth_legal(games[row], place)
            found += 1


class Level(NamedTuple):
    """The responder's information states at one depth."""

    first: np.ndarray  # each one's first sequence, and one more entry for the end
    parent: np.ndarray  # the sequence that leads to it


def _try_everything(rows: Rows, counts: np.ndarray, start: int, guide: Oracle) -> tuple[Rows, Level]:
    keys = digests(shown_to_movers(rows.games, guide.config, FIRST_DISCARD)[0])
    _, examples, states = np.unique(keys, return_index=True, return_inverse=True)
    first = start + np.concatenate([[0], np.cumsum(counts[examples])])
    parents, places, actions = np.empty((3, counts.sum()), np.int64)
    _list_legal(rows.games, parents, places, actions)
    moved = rows.after(parents, actions)._replace(sequence=first[states[parents]] + places)
    return moved, Level(first, rows.sequence[examples])


def _roots_of_best_play(levels: list[Level], worth: np.ndarray) -> np.ndarray:
    """For each sequence that best play follows, the choice that it starts with; -1 for the others."""
    chosen = []
    for first, parent in reversed(levels):
        own = worth[first[0] : first[-1]]
        best = np.maximum.reduceat(own, first[:-1] - first[0])
        ties = first[0] + np.flatnonzero(own == np.repeat(best, np.diff(first)))
        chosen.append(ties[np.searchsorted(ties, first[:-1])])
        np.add.at(worth, parent, best)
    roots = np.arange(len(worth))
    roots[levels[0].first[0] if levels else len(worth) :] = -1
    for level, sequences in zip(levels, reversed(chosen), strict=True):
        roots[sequences] = roots[level.parent]
    return roots


def search(
    worlds: Rows, choices: np.ndarray, target: Oracle, guide: Oracle, budget: float, grain: float, key: int
) -> Asking[np.ndarray]:
    """[choices, worlds]: the points won after each choice.

    `budget` is about how many positions may be asked about, and `grain` the reach that one sampled move stands for.
    """
    size, seat = len(worlds.games), int(worlds.games["turn"][0])
    tried = np.repeat(np.arange(len(choices)), size)
    rows = worlds.after(np.tile(np.arange(size), len(choices)), choices[tried])._replace(sequence=tried)
    levels: list[Level] = []
    leaves, sequences = [], len(choices)
    while len(rows.games):
        cards = int(np.bitwise_count(rows.games["hands"][:, seat]).max())
        rows = yield from let_target_move(rows, seat, target, grain, budget / max(1, cards - 1), key)
        over = rows.games["phase"] == OVER
        ended = rows.take(np.flatnonzero(over))
        leaves.append((ended.world, ended.sequence, ended.reach * points_of(ended.games, seat)))
        if not len((rows := rows.take(np.flatnonzero(~over))).games):
            break
        counts = np.empty(len(rows.games), np.int64)
        count_many(rows.games, counts)
        # Finishing a game asks about each card but the last, less those that are forced.
        if counts @ np.maximum(0.25, np.bitwise_count(rows.games["hands"][:, seat]) - 2.0) <= budget:
            rows, level = _try_everything(rows, counts, sequences, guide)
            levels.append(level)
            sequences = level.first[-1]
        else:
            budget = 0
            rows = rows.after(np.arange(len(rows.games)), (yield guide, rows.games).likeliest())
    world, sequence, points = map(np.concatenate, zip(*leaves, strict=True))
    roots = _roots_of_best_play(levels, np.bincount(sequence, points, sequences))[sequence]
    totals = np.bincount((roots * size + world)[roots >= 0], points[roots >= 0], len(choices) * size)
    return totals.reshape(len(choices), size) / worlds.reach
