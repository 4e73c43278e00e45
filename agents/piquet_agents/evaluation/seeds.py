"""One figure over an algorithm's seeds. A seed in five may fail badly, so it is told by its median and its range."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.evaluation.arena import Estimate
from piquet_env._support.checks import require

_LEVEL = 0.05


class OverSeeds(NamedTuple):
    mean: float
    ci95: float | None  # Student's; None for one seed, or if it would reach below the least that the figure can be
    median: float
    least: float
    most: float

    @staticmethod
    def of(values: Sequence[float], figure: str) -> "OverSeeds":
        mean, ci95 = Estimate.of(np.array(values, float))
        if figure == "exploitability" and ci95 is not None and ci95 > mean:
            ci95 = None
        return OverSeeds(mean, ci95, float(np.median(values)), float(min(values)), float(max(values)))

    @staticmethod
    def stored(figure: dict[str, Any]) -> "OverSeeds":
        return OverSeeds(*(figure[name] for name in OverSeeds._fields))

    def text(self, places: int, sign: str = "") -> str:
        median, least, most = (f"{each:{sign}.{places}f}" for each in (self.median, self.least, self.most))
        return median if self.least == self.most else f"{median} ({least} to {most})"


def is_lower(first: Sequence[float], second: Sequence[float]) -> bool:
    """By a one-sided Mann-Whitney test at 5%. Three seeds each pass it only if their ranges do not meet."""
    if math.comb(len(first) + len(second), len(first)) * _LEVEL < 1:
        return False  # no order of so few could
    return bool(require("scipy.stats", "plots").mannwhitneyu(first, second, alternative="less").pvalue <= _LEVEL + 1e-9)
