"""Counter-based randomness: every draw is a function of its key, so no generator is shared."""

import secrets

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env._support.checks import check_int

# SplitMix64's constants (Steele, Lea and Flood 2014).
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def seed_key(seed: int | None) -> int:
    """The key for a user's seed, which may be of any size; a fresh one for None."""
    if seed is None:
        return secrets.randbits(63)
    return int(np.random.SeedSequence(check_int("seed", seed)).generate_state(1, np.uint64)[0]) >> 1


@kernel
def fold_in(key: int, index: int) -> int:
    """A non-negative key for the `index`th use of this one."""
    # Ufuncs wrap round silently when the engine runs uncompiled; the operators would warn.
    word = np.add(np.uint64(key), np.multiply(np.uint64(index + 1), _GOLDEN))
    word = np.multiply(word ^ word >> np.uint64(30), _FIRST)
    word = np.multiply(word ^ word >> np.uint64(27), _SECOND)
    return int(np.int64((word ^ word >> np.uint64(31)) >> np.uint64(1)))


@kernel
def below(key: int, limit: int) -> int:
    """Uniform on 0 to `limit` - 1 (at most 2**15), to within one part in 2**33."""
    return (key >> 15) * limit >> 48


@kernel
def fraction(key: int) -> float:
    """Uniform on [0, 1)."""
    return (key >> 10) / 2.0**53
