"""The fixed agents' rows of the benchmark's report. The learners' are in learners.py."""

import json

from common import ROOT, main, row

from piquet_agents import benchmark
from piquet_agents.evaluation.benchmark import PACKS, PROTOCOL
from piquet_agents.evaluation.reports.benchmark import ranking
from piquet_env._support.files import write_text

SEED = 20_261_230


def opponents() -> None:
    """the protocol's own opponents; it ships the results"""
    results = [benchmark(each, seed=SEED) for each in PROTOCOL["opponents"]["full"]]
    for pack in PACKS:
        for cells in ranking(None, results, pack).rows:
            row(pack, *cells)
    lines = ",\n".join(map(json.dumps, results))
    write_text(ROOT / "agents/piquet_agents/evaluation/baselines.json", f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main(opponents)
