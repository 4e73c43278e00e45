"""What a review tells of an agent, beside what its results tell."""

import math
import tempfile
from pathlib import Path

from common import main, row

from piquet_agents import Estimate, Processes, arena, review_all

SEED, DEALS = 71_001, 250


def _deals_needed(mean: float, ci95: float | None, deals: int) -> str:
    """For a 95% interval that just leaves out zero."""
    return f"{deals * ((ci95 or 0) / mean) ** 2:,.0f}"


def reviews() -> None:
    """heuristic against selfplay: each measure, and the duplicate deals that it needs to tell them apart"""
    names, deals = ["heuristic", "selfplay"], 5000
    for reward, measure in (("win", "wins less losses"), ("points", "points")):
        margin = arena(names[::-1], deals, SEED, reward=reward).versus()
        row(measure, f"{deals:,}", f"{margin.mean:+.3f} ± {margin.ci95:.3f}", _deals_needed(*margin, deals))
    with tempfile.TemporaryDirectory() as folder, Processes() as workers:
        arena(names, DEALS, SEED + 1, record=Path(folder, "games"))
        costs = [Estimate(**review_all(Path(folder, "games"), name, workers=workers)["cost"]) for name in names]
    gap = Estimate(costs[0].mean - costs[1].mean, math.hypot(*(each.ci95 or 0 for each in costs)))
    row(f"reviews: {costs[0]} and {costs[1]}", DEALS, gap, _deals_needed(*gap, DEALS))


if __name__ == "__main__":
    main(reviews)
