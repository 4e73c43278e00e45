"""The rows that each protocol's report shows, but for the learners of protocol 2, which are in learners.py."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from common import ROOT, RUNS, main, row, trained

from piquet_agents.evaluation import protocol_2
from piquet_agents.evaluation.protocol import PACKS, benchmark
from piquet_agents.evaluation.report import table_rows
from piquet_agents.evaluation.report_2 import ranking
from piquet_env.files import write_text

FIXED = {"random": "random", "heuristic": "heuristic", "PIMC": "pimc", "ISMCTS": "ismcts"}
SHIPPED = {"selfplay": "selfplay-1"}
FOLDER = ROOT / "agents/piquet_agents/evaluation"
NARROW = {"suit_width": 32, "table_width": 64, "threads": 1}
LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "CFR+": ("cfr", {"method": "cfr+"}),
    "MCCFR": ("cfr", {"method": "mccfr"}),
    "NFSP": ("nfsp", NARROW),
    "PPO": ("ppo", NARROW),
    "MMD": ("mmd", NARROW),
}
SECONDS = {"tiny": 15, "small": 90}


def learner_run(name: str, pack: str) -> Path:
    algorithm, settings = LEARNERS[name]
    if pack == "full":
        return trained(f"full-{algorithm}-1", algorithm, seed=1, minutes=3, threads=1, checkpoint_seconds=20)
    settings = settings | {"minutes": SECONDS[pack] / 60, "curve_deals": 0, "report_deals": 0}
    settings |= {"exploitability": pack == "tiny", "checkpoint_seconds": 1.5 if pack == "tiny" else 90}
    return trained(f"{pack}-{name}-1", algorithm, seed=1, environment={"pack": pack}, **settings)


def _results(pack: str) -> list[dict[str, Any]]:
    """Each is kept, so that a stopped run goes on where it was."""
    learners = [name for name, (algorithm, _) in LEARNERS.items() if pack != "full" or algorithm != "cfr"]
    results = []
    for name in [*FIXED, *learners, *(SHIPPED if pack == "full" else ())]:
        path = RUNS / f"{pack}-{name}.json"
        if not path.exists():
            agent = learner_run(name, pack) if name in LEARNERS else (FIXED | SHIPPED)[name]
            write_text(path, json.dumps(benchmark(agent, name, (pack,))))
        results.append(json.loads(path.read_text()))
    return results


def _ship(name: str, results: Iterable[dict[str, Any]]) -> None:
    write_text(FOLDER / name, "[\n" + ",\n".join(map(json.dumps, results)) + "\n]\n")


def version_1() -> None:
    """one short run of each learner, and the fixed agents"""
    merged: dict[str, dict[str, Any]] = {}
    for pack in reversed(PACKS):
        for result in _results(pack):
            merged.setdefault(result["name"], result)["packs"] |= result["packs"]
        for cells in table_rows(_results(pack), pack):
            row(*cells)
    _ship("baselines.json", merged.values())


def version_2() -> None:
    """the pinned opponents themselves"""
    results = [protocol_2.benchmark(each) for each in protocol_2.PROTOCOL["opponents"]["full"]]
    for pack in protocol_2.PACKS:
        for cells in ranking(None, results, pack).rows:
            row(pack, *cells)
    _ship("baselines-2.json", results)


if __name__ == "__main__":
    main(version_1, version_2)
