"""Numbering information states and their actions as a tree walk meets them."""

from typing import NamedTuple

import numpy as np

from piquet_agents.base import digest
from piquet_env._compile.jit import kernel
from piquet_env.engine.bits import wide
from piquet_env.engine.observe import observe_seat
from piquet_env.engine.state import Game
from piquet_env.engine.step import count_legal

EMPTY_SEQUENCES = 2  # sequences 0 and 1 are elder's and younger's before either has chosen


class Index(NamedTuple):
    """State `i` has the key `keys[i]`, and one sequence for each legal action, from `first[i]` to `first[i + 1]`."""

    slots: np.ndarray  # open addressing: 1 + the state's number
    keys: np.ndarray
    first: np.ndarray
    size: np.ndarray  # [1]

    @staticmethod
    def new(slots: int = 2**19) -> "Index":
        capacity = slots * 3 // 4
        index = Index(
            np.zeros(slots, np.int32),
            np.empty(capacity, np.int64),
            np.empty(capacity + 1, np.int32),
            np.zeros(1, np.int64),
        )
        index.first[0] = EMPTY_SEQUENCES
        return index

    def doubled(self) -> "Index":
        larger = Index.new(2 * len(self.slots))
        refill(larger, self.keys[: self.size[0]], self.first)
        return larger


def lengthened(array: np.ndarray, length: int) -> np.ndarray:
    """With rows of zeros added, which take no memory until they are written."""
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


@kernel
def number_of(index: Index, key: int, actions: int) -> int:
    """The state's number, which is added if it is new; -1 if the index is full."""
    slot = key & len(index.slots) - 1
    while index.slots[slot]:
        if index.keys[index.slots[slot] - 1] == key:
            return wide(index.slots[slot]) - 1
        slot = slot + 1 & len(index.slots) - 1
    state = index.size[0]
    if state == len(index.keys):
        return -1
    index.keys[state], index.first[state + 1] = key, index.first[state] + actions
    index.slots[slot] = index.size[0] = state + 1
    return state


@kernel
def state_of(index: Index, game: Game, scratch: np.ndarray) -> int:
    observe_seat(game, game.turn, scratch)
    return number_of(index, digest(scratch), count_legal(game))


@kernel
def refill(index: Index, keys: np.ndarray, first: np.ndarray) -> None:
    for state in range(len(keys)):
        number_of(index, keys[state], first[state + 1] - first[state])
