"""The policy network, written once for numpy and torch: `layer(name, x)` and `relu` are the caller's.

The four suits share one set of weights. In each block they are pooled into a global vector, which is fed back to each.
Stored files and settings call that vector `table`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.neural.features import CALLS, SIZES, global_inputs, suit_inputs
from piquet_env.actions import discard_sets
from piquet_env.engine.packs import LARGEST_HAND

Layer = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Shape:
    seats: int = 2
    suit_width: int = 64
    table_width: int = 128
    blocks: int = 2

    def layers(self) -> dict[str, tuple[int, int]]:
        """Each linear layer's inputs and outputs."""
        suit, width = self.suit_width, self.table_width
        layers = {"suit_in": (suit_inputs(self.seats), suit), "table_in": (global_inputs(self.seats), width)}
        for block in range(self.blocks):
            layers |= {
                f"pool{block}": (suit, width),
                f"table{block}": (width, width),
                f"tell{block}": (width, suit),
                f"suit{block}": (suit, suit),
            }
        return layers | {"cards_out": (suit, 8), "calls_out": (width, CALLS + 1 + SIZES)}


class Output(NamedTuple):
    cards: Any  # [n, 32]
    calls: Any  # [n, CALLS]
    sizes: Any  # [n, SIZES]
    suits: Any  # the two streams, for heads that only training has
    globals_: Any


def forward(shape: Shape, layer: Layer, relu: Callable[[Any], Any], suit_rows: Any, global_row: Any) -> Output:
    suits, globals_ = relu(layer("suit_in", suit_rows)), relu(layer("table_in", global_row))
    for block in range(shape.blocks):
        globals_ = globals_ + relu(layer(f"table{block}", globals_) + layer(f"pool{block}", suits.sum(1) * 0.5))
        suits = suits + relu(layer(f"suit{block}", suits) + layer(f"tell{block}", globals_)[:, None])
    head = layer("calls_out", globals_)
    # One output lifts whichever call is the best, so that calling in full is one lesson and not forty.
    calls = head[:, :CALLS] + head[:, CALLS : CALLS + 1] * global_row[:, :CALLS]
    return Output(layer("cards_out", suits).reshape(-1, 32), calls, head[:, CALLS + 1 :], suits, globals_)


def critic_layers(shape: Shape) -> dict[str, tuple[int, int]]:
    suit, width = shape.suit_width, shape.table_width
    return {
        "critic_suit": (suit, suit),
        "critic_pool": (suit, width),
        "critic_table": (width, width),
        "value_out": (width, 2),
    }


def critic(layer: Layer, relu: Callable[[Any], Any], output: Output, privileged: Any = None) -> Any:
    """[n, 2]: the value, and how far to trust a forecast. `privileged` is added to each suit's vector."""
    suits = layer("critic_suit", output.suits)
    if privileged is not None:
        suits = suits + privileged
    globals_ = layer("critic_table", output.globals_) + layer("critic_pool", relu(suits).sum(1) * 0.5)
    return layer("value_out", relu(globals_))


@cache
def set_matrix(pack: str) -> np.ndarray:
    """[12 + SIZES, sets]: a discard set's logit is the sum of those of its slots and of its size."""
    sets = discard_sets(pack)
    matrix = np.zeros((LARGEST_HAND + SIZES, len(sets)), np.float32)
    for column, slots in enumerate(sets):
        matrix[[*slots, LARGEST_HAND + len(slots)], column] = 1
    return matrix
