"""Train the baselines, run the protocol on each, and write the shipped results and their curves."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from common import IMAGES, ROOT, RUNS, main, read, row, trained
from training import full_pack_run

from piquet_agents.evaluation.plots import new_figure, save_figure
from piquet_agents.evaluation.protocol import PACKS, benchmark
from piquet_agents.evaluation.report import table_rows
from piquet_env.files import write_text

FIXED = {"random": "random", "heuristic": "heuristic", "PIMC": "pimc", "ISMCTS": "ismcts"}
SHIPPED = ("selfplay",)
NARROW = {"suit_width": 32, "table_width": 64, "threads": 1}
LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "CFR+": ("cfr", {"method": "cfr+"}),
    "MCCFR": ("cfr", {"method": "mccfr"}),
    "NFSP": ("nfsp", NARROW),
    "PPO": ("ppo", NARROW),
    "MMD": ("mmd", NARROW),
}
SECONDS = {"tiny": 15, "small": 90}


def learner_run(name: str, pack: str, seed: int = 1) -> Path:
    algorithm, settings = LEARNERS[name]
    if pack == "full":
        return full_pack_run(algorithm)
    settings = settings | {"minutes": SECONDS[pack] / 60, "curve_deals": 0, "report_deals": 0}
    settings |= {"exploitability": pack == "tiny", "checkpoint_seconds": 1.5 if pack == "tiny" else 90}
    return trained(f"{pack}-{name}-{seed}", algorithm, seed=seed, environment={"pack": pack}, **settings)


def curves() -> None:
    """exact exploitability on the tiny pack at the end of each of three seeds"""
    figure, (axes,) = new_figure(width=7.5, height=4.2)
    for colour, name in enumerate(LEARNERS):
        runs = [read(learner_run(name, "tiny", seed), "curve")["points"] for seed in (1, 2, 3)]
        row(name, *(f"{points[-1]['exploitability']:.2g}" for points in runs))
        for points in runs:
            times, figures = np.transpose([(at["seconds"], at["exploitability"]) for at in points])
            axes.semilogy(times, figures, color=f"C{colour}", alpha=0.8, label=name if points is runs[0] else None)
    axes.set(xlabel="seconds of training on one core", ylabel="exploitability on the tiny pack, points")
    figure.legend(frameon=False, loc="outside right center")
    save_figure(figure, IMAGES / "exploitability.png")


def _results(pack: str) -> list[dict[str, Any]]:
    """Each is kept, so that a stopped run goes on where it was."""
    learners = [name for name, (algorithm, _) in LEARNERS.items() if pack != "full" or algorithm != "cfr"]
    results = []
    for name in [*FIXED, *learners, *SHIPPED * (pack == "full")]:
        path = RUNS / f"{pack}-{name}.json"
        if not path.exists():
            agent = learner_run(name, pack) if name in LEARNERS else FIXED.get(name, name)
            write_text(path, json.dumps(benchmark(agent, name, (pack,))))
        results.append(json.loads(path.read_text()))
    return results


def _show(pack: str) -> None:
    for cells in table_rows(_results(pack), pack):
        row(*cells)


def tiny() -> None:
    """the protocol on the tiny pack"""
    _show("tiny")


def small() -> None:
    """on the small pack"""
    _show("small")


def full() -> None:
    """on the full pack"""
    _show("full")


def ship() -> None:
    """put the results in the package"""
    merged: dict[str, dict[str, Any]] = {}
    for pack in reversed(PACKS):
        for result in _results(pack):
            merged.setdefault(result["name"], result)["packs"] |= result["packs"]
    lines = ",\n".join(json.dumps(result) for result in merged.values())
    write_text(ROOT / "agents/piquet_agents/evaluation/baselines.json", f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main(curves, tiny, small, full, ship)
