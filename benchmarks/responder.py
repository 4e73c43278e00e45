"""The searching response: beside the exact figures on the small pack, and on the full pack."""

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from common import IMAGES, kept, main, row, trained

from piquet_agents import Entrant, Estimate, ExactGame, Processes, exploit, exploitability, load
from piquet_agents.evaluation.exploit import SAMPLES
from piquet_agents.evaluation.reports.plots import new_figure, save_figure
from piquet_agents.evaluation.responder.agent import Responder
from piquet_agents.evaluation.responder.intervals import after_stopping, deals_needed, mean_of
from piquet_agents.evaluation.responder.model import Model
from piquet_agents.evaluation.responder.referee import Scored, score
from piquet_env import Config
from piquet_train import imitate

SEED, FULL_SEED = 61_002, 62_003
SMALL_DEALS, REAL_DEALS = 1536, 5000
FULL_DEALS = {"selfplay-2": 400, "selfplay-1": 400, "heuristic": 400}
BUDGETS = {2: REAL_DEALS, 8: 400}


def _small_agents() -> dict[str, str]:
    """The networks' settings are spelt out, so that these targets stay the same if the defaults change."""
    both: dict[str, Any] = {"seed": 1, "steps": 2_000_000, "suit_width": 32, "table_width": 64, "threads": 1}
    both |= {"games": 1024, "minibatch": 4096, "epochs": 1, "learning_rate": 0.01, "gae_lambda": 0.8, "tremble": 0}
    both |= {"value_weight": 2, "curve_deals": 0, "report_deals": 0, "pack": "small"}
    own = {
        "ppo": {"entropy": 0.03, "final_entropy": 0.005},
        "mmd": {"entropy": 0.1, "final_entropy": 0.02, "proximity": 0.5},
    }
    networks = {name: str(trained(f"responder-{name}", name, **both, **own[name])) for name in own}
    return {"random": "random", "heuristic": "heuristic"} | networks


def _exact(name: str, agent: str) -> float:
    return kept(f"responder-exact-{name}", lambda: exploitability(agent, pack="small").exploitability)


def _searched(name: str, agent: str, **named: Any) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        started = time.perf_counter()
        with Processes() as workers:
            found = exploit(agent, imitate=imitate, workers=workers, **named)
        return found.report() | {"minutes": (time.perf_counter() - started) / 60}

    return kept(f"responder-{name}", measure)


def _bound(found: dict[str, Any]) -> Estimate:
    return mean_of(np.array(found["values"]))


def small() -> None:
    """the exact figure, the bound, and its share of the exact figure"""
    for name, agent in _small_agents().items():
        exact, found = (
            _exact(name, agent),
            _searched(f"small-{name}", agent, deals=SMALL_DEALS, pack="small", seed=SEED),
        )
        row(f"`{name}`", f"{exact:.2f}", _bound(found), f"{found['lower_bound'] / exact:.0%}")


def _full(agent: str) -> dict[str, Any]:
    return _searched(agent, agent, deals=FULL_DEALS[agent], seed=FULL_SEED)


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
    first, second = (np.array(_full(agent)["values"]) for agent in ("selfplay-1", "selfplay-2"))
    print(f"selfplay-1 less selfplay-2, paired: {mean_of(first - second)}")


def _budget(samples: int) -> dict[str, Any]:
    return _searched(f"budget-{samples}", "selfplay-2", deals=BUDGETS[samples], samples=samples, seed=FULL_SEED)


def budgets() -> None:
    """the bound on selfplay-2 by the search's samples: deals, and the bound"""
    runs = sorted([*map(_budget, BUDGETS), _full("selfplay-2")], key=lambda found: found["samples"])
    for found in runs:
        row(found["samples"], found["deals"], _bound(found))
    figure, (axes,) = new_figure(width=7, height=3.8)
    samples, means, widths = ([found[key] for found in runs] for key in ("samples", "lower_bound", "ci95"))
    axes.errorbar(samples, means, widths, marker="o", capsize=4, color="#2f7d5b")
    axes.set_xscale("log", base=2)
    axes.set_xticks(samples, map(str, samples))
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="--samples", ylabel="points a deal won from selfplay-2")
    save_figure(figure, IMAGES / "bound.png")


def real() -> None:
    """on selfplay-2, with 2 samples: the estimate, and the result of the same real games"""
    found = _budget(2)
    row(f"{found['deals']:,}", _bound(found), Estimate(**found["raw"]))


def _on_tiny(name: str) -> dict[str, Any]:
    config, game = Config(pack="tiny"), ExactGame(pack="tiny")
    model = Model(agent := load(name, config=config), config)
    responder = Responder(model.policy, model.policy, 0, SAMPLES)
    players = Entrant("responder", responder), [Entrant(name, agent)] * 2
    parts = [score(*players, model, False, SAMPLES, SEED, range(at, at + 200)) for at in range(0, 200 * 200, 200)]
    truth = (game.value(responder, agent) - game.value(agent, responder)) / 2
    return {"truth": truth, "values": [Scored.of([part]).beyond.mean(axis=1).tolist() for part in parts]}


def _held(runs: Iterable[np.ndarray], truth: float, interval: float | None = None) -> int:
    return sum(abs(mean - truth) <= (ci95 or 0) for mean, ci95 in (after_stopping(run, interval) for run in runs))


def coverage() -> None:
    """how many of 200 intervals, each of 200 deals of the tiny pack, hold the responder's exact value"""
    for name in ("random", "heuristic"):
        found = kept(f"responder-tiny-{name}", partial(_on_tiny, name))
        row(f"`{name}`", f"{found['truth']:.3f}", _held(np.array(found["values"]), found["truth"]))


def stopping() -> None:
    """runs drawn from selfplay-2's deals: the interval asked for, the mean deals, and the share that hold the mean"""
    values, generator, runs = np.array(_full("selfplay-2")["values"]), np.random.default_rng(SEED), 2000
    for interval in (0.5, 0.3, 0.2):
        stopped = []
        for _ in range(runs):
            run = generator.choice(values, 10_000)
            stopped.append(next(run[:n] for n in range(200, len(run), 4) if n >= deals_needed(run[:n], interval)))
        row(
            interval,
            f"{np.mean([len(each) for each in stopped]):.0f}",
            f"{_held(stopped, values.mean(), interval) / runs:.1%}",
        )


if __name__ == "__main__":
    main(small, full, budgets, real, coverage, stopping)
