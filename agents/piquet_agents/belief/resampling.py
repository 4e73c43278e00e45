"""Choosing a few weighted entries to stand for many."""

import numpy as np

from piquet_env.engine.chance import fold_in, fraction


def systematic_sample(weights: np.ndarray, n: int, key: int) -> np.ndarray:
    """Systematic resampling: `n` indices, in order."""
    marks = (np.arange(n) + fraction(fold_in(key, 0))) / n
    return np.minimum(np.searchsorted(np.cumsum(weights), marks, side="right"), len(weights) - 1)


def resampled(weights: np.ndarray, most: int, key: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices of at most `most` entries, and weights by which they stand for all. The weights sum to one."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    which, repeats = np.unique(systematic_sample(weights, most, key), return_counts=True)
    return which, repeats / most
