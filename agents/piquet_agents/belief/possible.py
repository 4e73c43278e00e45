"""Listing the hands that fit an observation."""

import math

import numpy as np

from piquet_agents.belief.deduction import CLUE, open_places, weigh_hands
from piquet_agents.belief.observation import entry
from piquet_env.engine.layout import ROUNDS, SEAT
from piquet_env.engine.state import Game
from piquet_env.errors import PiquetError

_MOST_HANDS = math.comb(20, 12)


class Impossible(PiquetError):
    def __init__(self, *ignored: object) -> None:
        super().__init__("no hand of the opponent's fits this observation; are the options those of its game?")


def possible_hands(observation: np.ndarray, blank: Game, sinks: float, weighted: bool) -> tuple[np.ndarray, np.ndarray]:
    """His hands as they were after the exchange, and their weights, which are not normalised."""
    places, needed = open_places(observation, blank)
    capacity = math.comb(int(places).bit_count(), needed) if needed >= 0 else 0
    if not 0 < capacity <= _MOST_HANDS or not any(entry(observation, who, SEAT.elder) for who in range(2)):
        raise Impossible
    hands, weights = np.empty(capacity, np.int64), np.empty(capacity)
    clues = np.zeros(ROUNDS, CLUE)
    found = weigh_hands(observation, blank, clues, sinks, weighted, np.empty(8), hands, weights)
    if not found:
        raise Impossible
    return hands[:found], weights[:found]
