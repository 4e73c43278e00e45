"""The policy network, written once for numpy and torch: `layer(name, x)` and `relu` are the caller's.

The four suits pass through the same weights, and trade a pooled summary with a stream for the table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.features import CALLS, SIZES, suit_inputs, table_inputs
from piquet_env.actions import discard_sets
from piquet_env.rules import PACKS

Layer = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Shape:
    seats: int = 2
    suit_width: int = 64
    table_width: int = 128
    blocks: int = 2

    def layers(self) -> dict[str, tuple[int, int]]:
        """Each linear layer's inputs and outputs."""
        suit, table = self.suit_width, self.table_width
        layers = {"suit_in": (suit_inputs(self.seats), suit), "table_in": (table_inputs(self.seats), table)}
        for block in range(self.blocks):
            layers |= {
                f"pool{block}": (suit, table),
                f"table{block}": (table, table),
                f"tell{block}": (table, suit),
                f"suit{block}": (suit, suit),
            }
        return layers | {"cards_out": (suit, 8), "calls_out": (table, CALLS + 1 + SIZES)}


class Output(NamedTuple):
    cards: Any  # [n, 32]
    calls: Any  # [n, CALLS]
    sizes: Any  # [n, SIZES]
    suits: Any  # the two streams, for heads that only training has
    table: Any


def forward(shape: Shape, layer: Layer, relu: Callable[[Any], Any], suit_rows: Any, table_row: Any) -> Output:
    suits, table = relu(layer("suit_in", suit_rows)), relu(layer("table_in", table_row))
    for block in range(shape.blocks):
        table = table + relu(layer(f"table{block}", table) + layer(f"pool{block}", suits.sum(1) * 0.5))
        suits = suits + relu(layer(f"suit{block}", suits) + layer(f"tell{block}", table)[:, None])
    head = layer("calls_out", table)
    # One output lifts whichever call is the best, so that calling in full is one lesson and not forty.
    calls = head[:, :CALLS] + head[:, CALLS : CALLS + 1] * table_row[:, :CALLS]
    return Output(layer("cards_out", suits).reshape(-1, 32), calls, head[:, CALLS + 1 :], suits, table)


@cache
def set_matrix(pack: str) -> np.ndarray:
    """[12 + SIZES, sets]: a discard set's logit is the sum of those of its slots and of its size."""
    sets = discard_sets(pack)
    matrix = np.zeros((PACKS["full"].hand + SIZES, len(sets)), np.float32)
    for column, slots in enumerate(sets):
        matrix[[*slots, PACKS["full"].hand + len(slots)], column] = 1
    return matrix
