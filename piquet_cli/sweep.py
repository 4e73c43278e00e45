"""`piquet sweep`"""

import argparse
import shlex
from pathlib import Path
from typing import Any

from piquet_agents.workers import Processes
from piquet_cli.shared import add_json, add_workers, progress_bar, workers_of
from piquet_env._support.checks import printable
from piquet_env.opponents import spec_of
from piquet_train.sweep import sweep
from piquet_train.sweep_file import planned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a TOML file, or baselines for the shipped results")
    parser.add_argument("--out", metavar="DIR", help="the same one resumes (default: runs/ and the file's name)")
    parser.add_argument("--only", nargs="+", default=(), metavar="PATTERN", help="runs to take, as in 'tiny-*/ppo/*'")
    parser.add_argument("--list", action="store_true", help="check the file, name its runs, and train nothing")
    parser.add_argument("--processes", type=int, default=0, metavar="N", help="runs at once (default: one a core)")
    add_workers(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.list:
        names = list(planned(arguments.file))
        if not arguments.json:
            print("\n".join(names))
        return {"piquet_sweep": 1, "runs": names}
    out = arguments.out or Path("runs", Path(arguments.file).stem)
    on_ray = arguments.workers or arguments.ray_address
    with (
        workers_of(arguments) if on_ray else Processes(arguments.processes) as workers,
        progress_bar("sweep") as progress,
    ):
        result = sweep(arguments.file, out, arguments.only, workers, progress)
    if not arguments.json:
        for name, reason in result["failed"].items():
            print(printable(f"{name} failed: {reason}"))
        trained, skipped, failed = (len(result[key]) for key in ("trained", "skipped", "failed"))
        command = shlex.join(["piquet", "compare", spec_of(Path(out))])
        print(f"{trained} trained, {skipped} already finished, {failed} failed. See them with: {command}")
    return result
