"""The last tricks as a game of hidden information: each player has a range of hands, and knows only his own."""

from typing import NamedTuple

import numpy as np

from piquet_agents.tabular.information_states import Index
from piquet_agents.tabular.regrets import Regrets
from piquet_agents.tabular.sequence_form import (
    FRAME,
    Leaves,
    SequenceForm,
    empty_form,
    finished_form,
    new_leaves,
    used_entries,
    walk,
)
from piquet_env._compile.jit import kernel
from piquet_env.engine.state import ELDER
from piquet_env.engine.step import ask

ITERATIONS = 60
_LARGEST_ENTRY = 2**30


class Range(NamedTuple):
    hands: np.ndarray  # the cards still held, as masks
    weights: np.ndarray


@kernel
def _walk_pairs(
    start: np.ndarray,
    pairs: np.ndarray,
    form: SequenceForm,
    index: Index,
    games: np.ndarray,
    stack: np.ndarray,
    scratch: np.ndarray,
    leaves: Leaves,
    utility: np.ndarray,
) -> bool:
    """Each of `pairs` is the mover's hand, the other's, and their weight."""
    game = games[0]
    for pair in range(len(pairs)):
        games[0] = start[0]
        game.hands[game.turn], game.hands[1 - game.turn] = pairs[pair, 0], pairs[pair, 1]
        game.blanche[0] = game.blanche[1] = 0  # or its proof would show the new hand
        ask(game)
        if not walk(pair, form, index, games, stack, scratch, leaves, utility, pairs[pair, 2]):
            return False
    return True


def _form(start: np.ndarray, pairs: np.ndarray, utility: np.ndarray, observation_size: int) -> SequenceForm:
    slots, longest = 2**13, int(np.bitwise_count(start["hands"]).sum())
    buffers = np.empty(longest + 1, start.dtype), np.zeros(longest + 1, FRAME), np.empty(observation_size, np.int8)
    while True:
        index, leaves = Index.new(slots), new_leaves(2 * slots)
        form = empty_form(index, np.zeros((1, 32), np.int8), 0)
        if _walk_pairs(start, pairs, form, index, *buffers, leaves, utility):
            return finished_form(form, index, used_entries(leaves))
        slots *= 4


def equilibrium(start: np.ndarray, own: Range, other: Range, utility: np.ndarray, observation_size: int) -> np.ndarray:
    """The chance of each legal card, in rising order, for a mover who holds the first hand of his range.

    `start` is one game, whose hands do not matter. `utility` is the mover's, by the points that he and the other go on
    to score. Some hand of the other's must have no card of that first hand.
    """
    mine, theirs = np.nonzero(own.hands[:, None] & other.hands == 0)
    utility = utility - utility[0, 0]
    utility = np.ascontiguousarray(utility if start["turn"].item() == ELDER else -utility.T, np.int32)
    weights = own.weights[mine] * other.weights[theirs]
    weights *= _LARGEST_ENTRY / weights.sum() / max(1, np.abs(utility).max())
    pairs = np.stack([own.hands[mine], other.hands[theirs], np.maximum(1, weights).astype(np.int64)], axis=1)
    solver = Regrets(form := _form(start, pairs, utility, observation_size), discounted=True)
    for iteration in range(ITERATIONS):
        solver.iterate(iteration)
    chances = solver.average[form.first[0] : form.first[1]]  # the first state that the walk met
    return chances / chances.sum()
