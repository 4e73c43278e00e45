"""What the benchmarks share: timing, the machine's name, and output that can be pasted into the docs."""

import argparse
import json
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from piquet_agents import arena
from piquet_agents.threads import cores
from piquet_env._support.files import write_text
from piquet_train import train

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs" / "images"
RUNS = Path("runs", "benchmarks")
PRESETS = ("regency", "club")
_BLOCK = 250


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def best_rates(jobs: Mapping[str, Callable[[], int]], seconds: float = 0.5, rounds: int = 5) -> dict[str, float]:
    """Units of work a second. The jobs take turns, so that a slow spell of the machine falls on all alike."""
    rates = dict.fromkeys(jobs, 0.0)
    for job in jobs.values():
        job()
    for _ in range(rounds):
        for name, job in jobs.items():
            started, done = time.perf_counter(), 0
            while (took := time.perf_counter() - started) < seconds:
                done += job()
            rates[name] = max(rates[name], done / took)
    return rates


def kept(name: str, measure: Callable[[], Any]) -> Any:
    """Each result is kept, so that a stopped run goes on where it was."""
    if not (path := RUNS / (re.sub(r"[^\w.]+", "-", name) + ".json")).exists():
        write_text(path, json.dumps(measure()))
    return json.loads(path.read_text())


def margins(agent: str, opponent: str, deals: int, seed: int, rules: str) -> list[float]:
    """The first agent's points in each duplicate deal."""

    def block(first: int) -> list[float]:
        return arena([agent, opponent], _BLOCK, seed, first, rules=rules).margins[0, 1].tolist()

    name, starts = f"{agent} {opponent} {rules} {seed}", range(0, deals, _BLOCK)
    return [each for first in starts for each in kept(f"{name} {first}", partial(block, first))][:deals]


def trained(name: str, algorithm: str, **settings: Any) -> Path:
    """The folder of a finished run. One that is already there is used again, or else resumed."""
    folder = RUNS / name
    if not (folder / "report.json").exists() or read(folder, "report")["interrupted"]:
        briefly: dict[str, Any] = {"steps": 1, "minutes": 0, "curve_deals": 0, "report_deals": 0}
        with tempfile.TemporaryDirectory() as scratch:  # so that compiling takes none of the budget
            train(algorithm, scratch, **settings | briefly)
        train(algorithm, folder, resume=(folder / "settings.toml").exists(), **settings)
    return folder


def read(folder: Path, name: str) -> Any:
    return json.loads((folder / f"{name}.json").read_text())


def python(code: str, **named: Any) -> subprocess.CompletedProcess:
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, **named)


def main(*parts: Callable[[], None]) -> None:
    """Run the parts that the command line names, or all of them."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(named)}")
    chosen = parser.parse_args().parts or named
    if strays := set(chosen) - set(named):
        parser.error(f"there is no part {strays.pop()}")
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    print(f"{model[1] if model else platform.processor()}, {cores()} cores, Python {platform.python_version()}")
    for name in chosen:
        print(f"\n{name}: {named[name].__doc__}", flush=True)
        named[name]()
