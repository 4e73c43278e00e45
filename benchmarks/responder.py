"""The searching response: beside the exact figures on the small pack, and on the full pack."""

import time
from typing import Any

from common import IMAGES, kept, main, row, trained

from piquet_agents import Entrant, Estimate, ExactGame, Processes, exploit, exploitability, load
from piquet_agents.evaluation.checked_policy import by_sets
from piquet_agents.evaluation.exploit import SAMPLES
from piquet_agents.evaluation.reports.plots import new_figure, save_figure
from piquet_agents.evaluation.responder.actor import Actor
from piquet_agents.evaluation.responder.agent import Responder
from piquet_agents.evaluation.responder.referee import score
from piquet_env import Config
from piquet_train import imitate

SEED = 61_001
SMALL_DEALS = {"random": 1500, "heuristic": 12_000, "ppo": 4000, "mmd": 7000}
FULL_DEALS = {"selfplay-1": 1200, "selfplay-2": 400, "heuristic": 1900}
BUDGETS = {2: 300, 8: 300, 64: 120}


def _small_agents() -> dict[str, str]:
    settings = {"seed": 1, "steps": 2_000_000, "suit_width": 32, "table_width": 64, "threads": 1}
    quiet = {"curve_deals": 0, "report_deals": 0, "environment": {"pack": "small"}}
    networks = {name: str(trained(f"responder-{name}", name, **settings, **quiet)) for name in ("ppo", "mmd")}
    return {"random": "random", "heuristic": "heuristic"} | networks


def _exact(name: str, agent: str) -> float:
    return kept(f"responder-exact-{name}", lambda: exploitability(agent, pack="small").exploitability)


def _searched(name: str, agent: str, **named: Any) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        started = time.perf_counter()
        with Processes() as workers:
            found = exploit(agent, seed=SEED, imitate=imitate, workers=workers, **named)
        return found.report() | {"minutes": (time.perf_counter() - started) / 60}

    return kept(f"responder-{name}", measure)


def _bound(found: dict[str, Any]) -> Estimate:
    return Estimate(found["lower_bound"], found["ci95"])


def small() -> None:
    """the exact figure, then the deals, the bound and its share: with exact endings, and without"""
    for name, agent in _small_agents().items():
        exact, cells = _exact(name, agent), list[object]()
        for endings in (True, False):
            deals = SMALL_DEALS[name] if endings else 1500
            found = _searched(f"small-{name}-{endings}", agent, deals=deals, endings=endings, pack="small")
            cells += [f"{deals:,}", _bound(found), f"{found['lower_bound'] / exact:.0%}"]
        row(f"`{name}`", f"{exact:.2f}", *cells)


def _full(agent: str) -> dict[str, Any]:
    return _searched(agent, agent, deals=FULL_DEALS[agent])


def full() -> None:
    """regency rules: deals, minutes, the bound, and the gains by the agent's seat and by phase"""
    for agent in FULL_DEALS:
        found = _full(agent)
        parts = [Estimate(**each) for each in (found["seats"] | found["phases"]).values()]
        row(f"`{agent}`", f"{found['deals']:,}", f"{found['minutes']:.0f}", _bound(found), *parts)
        print(
            f"responder {found['responder']}, guide {found['guide']}, raw {Estimate(**found['raw'])}, trials",
            found["trials"],
        )


def budgets() -> None:
    """the bound on selfplay-1 by the search's samples: deals, seconds a deal, and the bound"""
    runs = [_searched(f"budget-{each}", "selfplay-1", deals=deals, samples=each) for each, deals in BUDGETS.items()]
    runs = sorted([*runs, _full("selfplay-1")], key=lambda found: found["samples"])
    for found in runs:
        row(found["samples"], found["deals"], f"{60 * found['minutes'] / found['deals']:.2f}", _bound(found))
    figure, (axes,) = new_figure(width=7, height=3.8)
    samples, means, widths = ([found[key] for found in runs] for key in ("samples", "lower_bound", "ci95"))
    axes.errorbar(samples, means, widths, marker="o", capsize=4, color="#2f7d5b")
    axes.set_xscale("log", base=2)
    axes.set_xticks(samples, map(str, samples))
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="--samples", ylabel="points a deal won from selfplay-1")
    save_figure(figure, IMAGES / "bound.png")


def coverage() -> None:
    """how many of 200 intervals, each of 40 deals of the tiny pack, hold the responder's exact value"""
    config, game = Config(pack="tiny"), ExactGame(pack="tiny")
    for name in ("random", "heuristic"):
        target = by_sets(load(name, config=config), config)
        responder, actor = Responder(target, target, 0, SAMPLES), Actor(target, config)
        truth = (game.value(responder, target) - game.value(target, responder)) / 2
        found = score(
            Entrant("responder", responder), [Entrant(name, actor.player)] * 2, actor, False, SEED, range(200 * 40)
        )
        intervals = map(Estimate.of, (found.won - found.luck).mean(axis=1).reshape(200, 40))
        row(f"`{name}`", f"{truth:.3f}", sum(abs(mean - truth) <= (ci95 or 0) for mean, ci95 in intervals))


if __name__ == "__main__":
    main(small, full, budgets, coverage)
