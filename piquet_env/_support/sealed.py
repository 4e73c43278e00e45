"""Games that are kept outside, as JAX's arrays. A seal on each shows that the engine wrote it, and nobody since."""

import numpy as np

from piquet_env._compile.jit import kernel

_ODD = np.random.default_rng(0).integers(2**31, size=128).astype(np.uint32) * np.uint32(2) + np.uint32(1)


@kernel
def _seal(words: np.ndarray, salt: int) -> int:
    total = np.uint32(salt)
    for at in range(len(words)):
        total = np.uint32(np.add(total, np.multiply(words[at] ^ words[at] >> np.uint32(15), _ODD[at])))
    return int(total)


@kernel
def write_seals(words: np.ndarray, salt: int, seals: np.ndarray) -> None:
    """`words` has each game's record as uint32."""
    for slot in range(len(seals)):
        seals[slot] = _seal(words[slot], salt)


@kernel
def are_sealed(words: np.ndarray, salt: int, seals: np.ndarray) -> bool:
    for slot in range(len(seals)):
        if seals[slot] != _seal(words[slot], salt):
            return False
    return True
