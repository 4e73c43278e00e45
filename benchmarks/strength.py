"""The shipped agents against each other, on a seed that no training or tuning used."""

from typing import Any

import numpy as np
from common import IMAGES, main, row

from piquet_agents import load
from piquet_agents.evaluation.arena import arena
from piquet_agents.evaluation.plots import band, new_figure, save_figure
from piquet_env.actions import FIRST_DISCARD, FIRST_POINT

SEED = 41_001
TRAINED_SEEDS = {"selfplay-1": 41_005, "expert-1": 41_007}
DEALS, CLOSE_DEALS = 2000, 4000
UNTRAINED = [("heuristic", "random"), ("ismcts", "heuristic"), ("pimc", "heuristic")]
TRAINED = [("selfplay-1", "heuristic"), ("selfplay-1", "pimc"), ("expert-1", "pimc"), ("expert-1", "selfplay-1")]
BUDGETS = {"pimc:samples": (1, 4, 16, 64), "ismcts:iterations": (16, 64, 250, 1000)}


def _meet(pairs: list[tuple[str, str]], rules: str) -> None:
    for pair in pairs:
        searches = {"ismcts", "pimc", "expert-1"} & set(pair)
        deals = DEALS if searches else 10 * DEALS
        seed = TRAINED_SEEDS.get(pair[0], SEED)
        deals = CLOSE_DEALS if pair == ("expert-1", "pimc") else deals
        row(rules, *pair, deals, arena(pair, deals, seed, rules=rules).versus())


def untrained() -> None:
    """duplicate deals, and points a deal for the first agent"""
    for rules in ("regency", "club"):
        _meet(UNTRAINED, rules)


def regency() -> None:
    """the same for the agents with a network, under regency rules"""
    _meet(TRAINED, "regency")


def club() -> None:
    """and under club rules"""
    _meet(TRAINED, "club")


def experts() -> None:
    """expert against expert-1, under regency rules"""
    row(DEALS // 2, arena(["expert:threads=1", "expert-1:threads=1"], DEALS // 2, 41_009).versus())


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


class Caller:
    """Counts how often an agent sinks and, if `forced`, makes its best call instead."""

    def __init__(self, agent: Any, forced: bool):
        self.agent, self.forced, self.calls, self.sunk = agent, forced, 0, 0

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        actions = self.agent.act(observations, masks)
        calling = masks[:, FIRST_POINT:FIRST_DISCARD].any(axis=1)
        best = FIRST_DISCARD - 1 - masks[:, :FIRST_DISCARD][:, ::-1].argmax(axis=1)
        self.calls += calling.sum()
        self.sunk += (calling & (actions != best)).sum()
        return np.where(calling & self.forced, best, actions)


def sinking() -> None:
    """the share of selfplay's calls that are sunk, and what it wins from itself when forced to call everything"""
    for rules in ("regency", "club"):
        agent = load("selfplay", rules=rules)
        free = Caller(agent, forced=False)
        result = arena({"forced": Caller(agent, forced=True), "free": free}, 10 * DEALS, SEED, rules=rules).versus()
        row(rules, f"{free.sunk / free.calls:.1%}", f"{result.mean:+.3f} ± {result.ci95:.3f}")


if __name__ == "__main__":
    main(untrained, regency, club, experts, budgets, sinking)
