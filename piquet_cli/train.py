"""`piquet train`"""

import argparse
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from piquet_agents.evaluation.arena import Estimate
from piquet_cli.arena import show
from piquet_cli.settings import add_algorithms, settings_of
from piquet_cli.shared import options_of, progress_bar
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import spec_of
from piquet_env.text.games import game_name
from piquet_train.run import train


def _add_own(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the run's folder (default: a new one under runs/)")
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings, which flags override")
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_algorithms(parser, _add_own)


def _show(report: dict[str, Any], out: str) -> None:
    print(f"{report['steps']:,} steps in {report['seconds']:.0f} s. The agent is {report['agent']}")
    if "exploitability" in report:
        print(f"With {game_name(Config.of(**report['options']))}:")
        print(f"Exploitability: {report['exploitability']:.6f}\nValue: {report['value']:.6f} for elder")
    if "lower_bound" in report:
        print(f"A searching response won {Estimate(report['lower_bound'], report['lower_bound_ci95'])} a deal")
    if "arena" not in report:
        return
    show(report["arena"])
    config = Config.of(**report["arena"]["options"])
    suggestions = {"compare": "its curve beside the baselines'"}
    if config.variant == "piquet":
        suggestions |= {"exploit": "what a best response wins from it", "play": "play against it"}
    print("Next, try:")
    for command, what in suggestions.items():
        print(f"  {shlex.join(['piquet', command, spec_of(Path(out))])}  # {what}")


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.resume and arguments.out is None:
        raise PiquetError("--resume needs --out, the folder of the run")
    out = arguments.out or f"runs/{arguments.algorithm.replace(':', '-')}-{time.strftime('%Y%m%d-%H%M%S')}"
    given = settings_of(arguments)
    with progress_bar(arguments.algorithm) as progress:
        environment = options_of(arguments)
        report = train(
            arguments.algorithm, out, arguments.config, arguments.resume, progress, environment=environment, **given
        )
    if report["interrupted"]:
        command = shlex.join(["piquet", "train", arguments.algorithm, "--out", out, "--resume"])
        print(f"Stopped. Go on with: {command}", file=sys.stderr)
    if not arguments.json:
        _show(report, out)
    return report
