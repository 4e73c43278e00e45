"""Numbering information states and their actions as a tree walk meets them."""

from typing import NamedTuple

import numpy as np

from piquet_agents.base import digest
from piquet_env.config import Config
from piquet_env.engine.bits import wide
from piquet_env.engine.jit import kernel
from piquet_env.engine.observe import observe_seat
from piquet_env.engine.state import Game
from piquet_env.engine.step import count_legal
from piquet_env.errors import PiquetError

EMPTY_SEQUENCES = 2  # sequences 0 and 1 are elder's and younger's before either has chosen
LONGEST_GAME = 24  # decisions, in a reduced pack
_BITS = {"tiny": 19, "small": 25}


class Index(NamedTuple):
    """State `i` has the key `keys[i]`, and one sequence for each legal action, from `first[i]` to `first[i + 1]`."""

    slots: np.ndarray  # open addressing: 1 + the state's number
    keys: np.ndarray
    first: np.ndarray
    size: np.ndarray  # [1]

    @staticmethod
    def new(pack: str) -> "Index":
        capacity = 3 << _BITS[pack] - 2
        index = Index(
            np.zeros(1 << _BITS[pack], np.int32),
            np.empty(capacity, np.int64),
            np.empty(capacity + 1, np.int32),
            np.zeros(1, np.int64),
        )
        index.first[0] = EMPTY_SEQUENCES
        return index


def exact_config(config: Config) -> Config:
    """The game that the exact tools work on for these options: one deal, in which recall is perfect."""
    config.require_two_players("exact evaluation")
    if config.pack == "full":
        raise PiquetError(
            "the full pack is too large to treat exactly: use the tiny or the small pack, "
            "or `piquet exploit AGENT` without --exact for a lower bound"
        )
    if config.match != "deal" or config.reward == "win":
        raise PiquetError("exact tools work on the points of one deal: leave match and reward at their defaults")
    return Config.of(rules=config.rules, pack=config.pack, declarations=config.declarations)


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
