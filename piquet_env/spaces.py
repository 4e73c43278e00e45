"""The Gymnasium spaces that every API shares."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.spaces import Box

from piquet_env._compile.jit import atomic
from piquet_env.config import Config
from piquet_env.engine.bits import count, gather, nth

_INT8 = np.dtype(np.int8)


@atomic
def _count_ones(mask: np.ndarray) -> int:
    """0 if any entry is not 0 or 1."""
    bits = np.int8(0)
    for at in range(len(mask)):
        bits = np.int8(bits | mask[at])
    ones, rounded = 0, len(mask) & -32
    for at in range(0, rounded, 32):
        ones += count(gather(mask, at))
    for at in range(rounded, len(mask)):
        ones += mask[at] != 0
    return ones if bits == 1 else 0


@atomic
def _nth_one(mask: np.ndarray, place: int) -> int:
    rounded = len(mask) & -32
    for at in range(0, rounded, 32):
        ones = gather(mask, at)
        if place < count(ones):
            return at + nth(ones, place)
        place -= count(ones)
    for at in range(rounded, len(mask)):
        place -= mask[at] != 0
        if place < 0:
            return at
    return 0


@atomic
def _survey(mask: np.ndarray) -> int:
    """`_count_ones`; but for a single one, the complement of its place, which spares a second call."""
    ones = _count_ones(mask)
    return ~_nth_one(mask, 0) if ones == 1 else ones


def _below(generator: np.random.Generator, limit: int) -> int:
    """The number that `generator.integers(limit)` draws, by Lemire's method, in a third of the time."""
    source = generator.bit_generator.ctypes
    while True:
        product = source.next_uint32(source.state) * limit
        if product & 0xFFFFFFFF >= 0x100000000 % limit:
            return product >> 32


class Discrete(spaces.Discrete):
    """Gymnasium's, with a faster `sample(mask)` that draws the same actions.

    It has that name because some libraries look at the name. `options` are its game's, for a policy to read.
    """

    options: dict[str, Any] | None = None

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        usual = type(mask) is np.ndarray and mask.dtype is _INT8 and mask.shape == (int(self.n),) and mask.flags.carray
        if usual and probability is None and (found := _survey(mask)):
            # `Generator.choice` draws just this number, and draws nothing to choose among one.
            return self.start + (~found if found < 0 else _nth_one(mask, _below(self.np_random, found)))
        return super().sample(mask, probability)


def vector_space(highs: np.ndarray) -> Box:
    return Box(np.zeros_like(highs), highs, dtype=np.int8)


def action_space(config: Config) -> Discrete:
    space = Discrete(config.num_actions)
    space.options = config.options()
    return space


def mask_space(config: Config) -> Box:
    return Box(0, 1, (config.num_actions,), np.int8)
