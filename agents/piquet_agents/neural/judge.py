"""The discard judge: a small network that puts a price, in points, on each of a policy's likeliest discards.

A policy's logit for a set is a sum over its cards, and is learned from one noisy deal at a time. The judge sees what is
kept as a whole. Stored weights depend on every row of its embedding.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from piquet_agents.belief.observation import own_seat
from piquet_agents.neural.architecture import Layer
from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD
from piquet_env.cards import TEN
from piquet_env.engine.bits import count, gather, rank_of, ranks_held
from piquet_env.engine.exchange import discarded_by
from piquet_env.engine.layout import OWN
from piquet_env.engine.state import Game

SHORTLIST = 24
LOGITS_A_POINT = 30.0  # so the policy's own leaning decides only between discards that are priced nearly alike

# The embedding has a row for each way that a suit's cards can be absent, kept or put out; then for each counting rank,
# by the numbers kept and put out; then for each seat and size of discard.
SUIT_ROWS = 3**8
_SIZE_ROWS = SUIT_ROWS + 25 * (8 - TEN)
ROWS = _SIZE_ROWS + 2 * 8
EMBEDDING = "judge_table"
NAMES = {EMBEDDING, "judge_hidden.weight", "judge_hidden.bias", "judge_out.weight", "judge_out.bias"}
_IN_BASE_3 = np.array([int(f"{cards:b}", 3) for cards in range(256)])


def layers(width: int) -> dict[str, tuple[int, int]]:
    """Each linear layer's inputs and outputs, after an embedding of this width."""
    return {"judge_hidden": (width, width // 2), "judge_out": (width // 2, 2)}


@kernel
def _shortlist(logits: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        scores, listed, size, bar = logits[row], out[row], 0, -np.inf
        for action in range(np.uint64(FIRST_DISCARD), np.uint64(len(scores))):
            if scores[action] > bar:
                size = min(size + 1, len(listed))
                place = size - 1
                while place and scores[listed[place - 1]] < scores[action]:
                    listed[place] = listed[place - 1]
                    place -= 1
                listed[place] = action
                bar = scores[listed[-1]] if size == len(listed) else -np.inf
        for place in range(size, len(listed)):
            listed[place] = listed[0]


def shortlist(logits: np.ndarray) -> np.ndarray:
    """[n, SHORTLIST]: the likeliest discard actions, best first. The best fills in where too few are legal."""
    actions = np.full((len(logits), min(SHORTLIST, logits.shape[1] - FIRST_DISCARD)), FIRST_DISCARD)
    _shortlist(logits, actions)
    return actions


@kernel
def _look_up(observations: np.ndarray, actions: np.ndarray, blank: Game, rows: np.ndarray, seats: np.ndarray) -> None:
    for game in range(len(actions)):
        hand, seats[game] = gather(observations[game], OWN.hand), own_seat(observations[game], blank)
        for choice in range(actions.shape[1]):
            gone, out = discarded_by(blank.hand_size, hand, actions[game, choice]), rows[game, choice]
            kept = hand & ~gone
            for suit in range(4):
                out[suit] = _IN_BASE_3[ranks_held(kept, suit)] + 2 * _IN_BASE_3[ranks_held(gone, suit)]
            for step in range(8 - TEN):
                cards = rank_of(TEN + step)
                out[4 + step] = SUIT_ROWS + 25 * step + 5 * count(kept & cards) + count(gone & cards)
            out[-1] = _SIZE_ROWS + 8 * seats[game] + count(gone)


def look_up(observations: np.ndarray, actions: np.ndarray, blank: Game) -> tuple[np.ndarray, np.ndarray]:
    """The embedding's rows for each action, and the seat for each observation."""
    rows, seats = np.empty((*actions.shape, 4 + 8 - TEN + 1), np.int32), np.empty(len(actions), np.int64)
    _look_up(observations, actions, blank, rows, seats)
    return rows, seats


def prices(layer: Layer, relu: Callable[[Any], Any], summed_rows: Any, seats: np.ndarray) -> Any:
    """[n, actions], for numpy or torch. Only the differences within a hand mean anything."""
    by_seat = layer("judge_out", relu(layer("judge_hidden", relu(summed_rows))))
    return 10 * by_seat[np.arange(len(seats)), :, seats]
