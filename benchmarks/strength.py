"""The shipped agents against each other, on seeds that no training or tuning used."""

import numpy as np
from common import IMAGES, PRESETS, main, margins, row

from piquet_agents import Estimate, arena
from piquet_agents.evaluation.reports.plots import band, new_figure, save_figure

SEED = 41_001
# The agent, its opponent, the duplicate deals and the seed.
Match = tuple[str, str, int, int]
UNTRAINED = [
    ("heuristic", "random", 20_000, SEED),
    ("ismcts", "heuristic", 2000, SEED),
    ("pimc", "heuristic", 2000, SEED),
]
FIRST = [
    ("selfplay-1", "heuristic", 20_000, 41_005),
    ("selfplay-1", "pimc", 2000, 41_005),
    ("expert-1", "pimc", 4000, 41_007),
    ("expert-1", "selfplay-1", 2000, 41_007),
]
SECOND = [
    ("selfplay-2", "heuristic", 20_000, 41_023),
    ("selfplay-2", "selfplay-1", 20_000, 41_023),
    ("selfplay-2", "pimc", 2000, 41_023),
]
EXPERTS = [("expert-2", "pimc", 1000, 41_015), ("expert-2", "expert-1", 1000, 41_009)]
BUDGETS = {"pimc:samples": (1, 4, 16, 64), "ismcts:iterations": (16, 64, 250, 1000)}


def _meet(matches: list[Match]) -> None:
    for agent, opponent, deals, seed in matches:
        found = (Estimate.of(np.array(margins(agent, opponent, deals, seed, rules))) for rules in PRESETS)
        row(f"`{agent}`", f"`{opponent}`", f"{deals:,}", *found)


def untrained() -> None:
    """duplicate deals, and points a deal for the first agent under each preset"""
    _meet(UNTRAINED)


def first() -> None:
    """the same for selfplay-1 and expert-1"""
    _meet(FIRST)


def second() -> None:
    """for selfplay-2"""
    _meet(SECOND)


def experts() -> None:
    """and for expert-2"""
    _meet(EXPERTS)


def budgets() -> None:
    """against heuristic by budget, in 500 duplicate deals under club rules"""
    figure, panels = new_figure(2, 4, 3.4)
    for axes, (setting, sizes) in zip(panels, BUDGETS.items(), strict=True):
        results = [arena([f"{setting}={size}", "heuristic"], 500, SEED + 1, rules="club").versus() for size in sizes]
        row(setting, *(f"{size}: {result}" for size, result in zip(sizes, results, strict=True)))
        means, widths = zip(*results, strict=True)
        band(axes, sizes, means, widths, setting)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(xscale="log", title=setting.split(":")[0], xlabel=setting.split(":")[1])
        axes.set_xticks(sizes, map(str, sizes))
    panels[1].sharey(panels[0])
    panels[0].autoscale()
    panels[0].set_ylabel("points a deal against heuristic")
    save_figure(figure, IMAGES / "budgets.png")


if __name__ == "__main__":
    main(untrained, first, second, experts, budgets)
