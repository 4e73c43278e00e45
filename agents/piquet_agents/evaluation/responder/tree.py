"""A best response over sampled games, searched one of the responder's decisions at a time.

The responder must take one action in all the games that it cannot tell apart, so this is not open-hand play. It tries
every action for as many decisions as its budget allows, and after that follows a guide. If the budget lasts to the end
of the deal, the result is the exact best response to the target over these games.
"""

import math
from typing import NamedTuple

import numpy as np

from piquet_agents.base import digests
from piquet_agents.oracles import Answers, Asking, Oracle
from piquet_agents.positions import joined, legal_counts, legal_moves, move_all, shown_to_movers
from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD
from piquet_env.engine.chance import fold_in, fraction
from piquet_env.engine.state import OVER, Game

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

    def where(self, wanted: np.ndarray) -> "Rows":
        return self.take(np.flatnonzero(wanted))

    def cards_in_hand(self, seat: int) -> np.ndarray:
        return np.bitwise_count(self.games["hands"][:, seat])

    def after(self, rows: np.ndarray, actions: np.ndarray) -> "Rows":
        """Some of these rows, each moved by its action and on to the next unforced decision."""
        moved = self.take(rows)
        move_all(moved.games, actions, True)
        return moved


def stacked(parts: list[Rows]) -> Rows:
    return Rows(*map(joined, zip(*parts, strict=True)))


class _Branches(NamedTuple):
    """The target's moves that are followed: the row that each grows from, its action, and its reach."""

    parents: np.ndarray
    actions: np.ndarray
    reach: np.ndarray

    @staticmethod
    def empty(capacity: int) -> "_Branches":
        return _Branches(np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity))


@kernel
def _luck(game: Game, world: int, key: int) -> float:
    """A world draws the same number whatever the responder has done, so that its choices meet the same luck."""
    moment = ((game.trick * 16 + game.call_round) * 16 + game.phase) * 2 + game.turn
    return fraction(fold_in(fold_in(key, world), moment))


@kernel
def _branch(rows: Rows, answers: Answers, grain: float, key: int, out: _Branches) -> int:
    """Write the branches, and give their number.

    With a `grain` of 0 every action gets one. Otherwise a row takes a systematic sample, of one action for each grain.
    """
    found = 0
    for row in range(len(rows.games)):
        first, end = answers.first[answers.which[row]], answers.first[answers.which[row] + 1]
        samples = max(1, math.ceil(rows.reach[row] / grain - 1e-9)) if grain else 0
        # The chances are laid end to end over `samples` marks, a unit apart. An action gets the marks that it covers.
        position = 1 - _luck(rows.games[row], rows.world[row], key)
        marks_taken = 0
        for place in range(first, end):
            share = answers.chances[place]
            if grain:
                position += share * samples
                marks_passed = samples if place == end - 1 else min(samples, math.ceil(position) - 1)
                share = (marks_passed - marks_taken) / samples
                marks_taken = marks_passed
            if share > 0:
                out.parents[found] = row
                out.actions[found] = answers.actions[place]
                out.reach[found] = rows.reach[row] * share
                found += 1
    return found


def _moved_by_target(rows: Rows, answers: Answers, grain: float, most: float, key: int) -> Rows:
    actions = np.diff(answers.first)[answers.which]
    if actions.sum() <= most:
        grain = 0.0
    else:
        actions = np.minimum(actions, rows.reach / grain + 1)
    branches = _Branches.empty(int(actions.sum()) + 1)
    found = _branch(rows, answers, grain, key, branches)
    return rows.after(branches.parents[:found], branches.actions[:found])._replace(reach=branches.reach[:found])


def let_target_move(rows: Rows, seat: int, target: Oracle, grain: float, most: float, key: int) -> Asking[Rows]:
    """Go on until each game is over or it is `seat`'s turn. Moves are sampled if there are over `most` in all."""
    done: list[Rows] = []
    while True:
        targets_turn = (rows.games["phase"] != OVER) & (rows.games["turn"] != seat)
        if not targets_turn.any():
            return stacked([*done, rows]) if done else rows
        done.append(rows.where(~targets_turn))
        rows = rows.where(targets_turn)
        answers = yield target, rows.games
        rows = _moved_by_target(rows, answers, grain, most, key)


def points_of(games: np.ndarray, seat: int) -> np.ndarray:
    """What a seat has won in each finished deal, before the stake."""
    return games["balances"][np.arange(len(games)), (games["elder"] + seat) % 2].astype(np.float64)


class Level(NamedTuple):
    """The responder's information states at one depth."""

    first: np.ndarray  # each one's first sequence, and one more entry for the end
    parent: np.ndarray  # the sequence that leads to it


def _try_everything(rows: Rows, counts: np.ndarray, start: int, guide: Oracle) -> tuple[Rows, Level]:
    keys = digests(shown_to_movers(rows.games, guide.config, FIRST_DISCARD)[0])
    _, examples, states = np.unique(keys, return_index=True, return_inverse=True)
    first = start + np.concatenate([[0], np.cumsum(counts[examples])])
    parents, places, actions = legal_moves(rows.games)
    moved = rows.after(parents, actions)._replace(sequence=first[states[parents]] + places)
    return moved, Level(first, rows.sequence[examples])


def _best_sequences(levels: list[Level], values: np.ndarray) -> list[np.ndarray]:
    """Backward induction: for each level, the best sequence of each state. Its value is added to its parent's."""
    chosen: list[np.ndarray] = []
    for first, parent in reversed(levels):
        own = values[first[0] : first[-1]]
        best = np.maximum.reduceat(own, first[:-1] - first[0])
        as_good = first[0] + np.flatnonzero(own == np.repeat(best, np.diff(first)))
        chosen.insert(0, as_good[np.searchsorted(as_good, first[:-1])])
        np.add.at(values, parent, best)
    return chosen


def _roots_of_best_play(choices: int, levels: list[Level], values: np.ndarray) -> np.ndarray:
    """For each sequence that best play follows, the choice that it starts with; -1 for the others."""
    roots = np.full(len(values), -1)
    roots[:choices] = np.arange(choices)
    for level, sequences in zip(levels, _best_sequences(levels, values), strict=True):
        roots[sequences] = roots[level.parent]
    return roots


def _cost_of_trying(rows: Rows, counts: np.ndarray, seat: int) -> float:
    """About how many questions it takes to finish the game after every action: one for each card that is not forced."""
    return counts @ np.maximum(0.25, rows.cards_in_hand(seat) - 2.0)


def search(
    worlds: Rows, choices: np.ndarray, target: Oracle, guide: Oracle, budget: float, grain: float, key: int
) -> Asking[np.ndarray]:
    """[choices, worlds]: the points won after each choice.

    `budget` is about how many positions may be asked about, and `grain` the reach that one sampled move stands for.
    """
    size = len(worlds.games)
    seat = int(worlds.games["turn"][0])
    tried = np.repeat(np.arange(len(choices)), size)
    rows = worlds.after(np.tile(np.arange(size), len(choices)), choices[tried])._replace(sequence=tried)
    sequences = len(choices)
    levels: list[Level] = []
    leaves: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    while True:
        decisions_left = max(1, int(rows.cards_in_hand(seat).max()) - 1)
        rows = yield from let_target_move(rows, seat, target, grain, budget / decisions_left, key)
        over = rows.games["phase"] == OVER
        ended = rows.where(over)
        leaves.append((ended.world, ended.sequence, ended.reach * points_of(ended.games, seat)))
        if over.all():
            break
        rows = rows.where(~over)
        counts = legal_counts(rows.games)
        if _cost_of_trying(rows, counts, seat) <= budget:
            rows, level = _try_everything(rows, counts, sequences, guide)
            levels.append(level)
            sequences = level.first[-1]
        else:
            budget = 0  # from here on the guide plays
            answers = yield guide, rows.games
            rows = rows.after(np.arange(len(rows.games)), answers.likeliest())

    world, sequence, points = map(np.concatenate, zip(*leaves, strict=True))
    root = _roots_of_best_play(len(choices), levels, np.bincount(sequence, points, sequences))[sequence]
    followed = root >= 0
    totals = np.bincount(root[followed] * size + world[followed], points[followed], len(choices) * size)
    return totals.reshape(len(choices), size) / worlds.reach
