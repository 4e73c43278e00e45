"""`piquet train`"""

import argparse
import inspect
import shlex
import sys
import time
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from piquet_agents.evaluation.arena import Estimate
from piquet_cli.arena import show
from piquet_cli.shared import add_json, add_options, number, options_of, progress_bar
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import spec_of
from piquet_env.text.games import game_name
from piquet_train.algorithms import SHIPPED, algorithm_named
from piquet_train.run import train
from piquet_train.trainer import Trainer


def _flag_for(setting: Field) -> dict[str, Any]:
    """The keywords of `add_argument`."""
    summary = setting.metadata["help"]
    if setting.type is str and setting.metadata["limits"]:
        summary += f": {', '.join(setting.metadata['limits'])}"
    if setting.default:
        summary += f" (default {setting.default})"
    if setting.type is bool:
        return {"help": summary, "action": argparse.BooleanOptionalAction}
    if setting.name == "opponent":
        return {"help": summary, "action": "append", "metavar": "AGENT"}
    return {"help": summary, "type": number if setting.type is int else setting.type, "metavar": "X"}


def _add_algorithm(algorithms: Any, name: str, kind: type[Trainer]) -> None:
    summary = (inspect.getdoc(kind) or name).splitlines()[0]
    parser = algorithms.add_parser(name, help=summary, description=summary)
    parser.add_argument("--out", metavar="DIR", help="the run's folder (default: a new one under runs/)")
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings, which flags override")
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")
    add_json(parser)
    group = parser.add_argument_group("settings")
    for setting in fields(kind.Settings):
        group.add_argument(f"--{setting.name.replace('_', '-')}", **_flag_for(setting))
    add_options(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    algorithms = parser.add_subparsers(dest="algorithm", required=True, metavar="ALGORITHM")
    named = parser.get_default("words")[1:2]
    # Only the list of them all needs every algorithm to be imported.
    for name in named if named and not named[0].startswith("-") else SHIPPED:
        _add_algorithm(algorithms, name, algorithm_named(name))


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
    out = arguments.out or f"runs/{arguments.algorithm}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = [setting.name for setting in fields(algorithm_named(arguments.algorithm).Settings)]
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if len(given.get("opponent", ())) == 1:  # a repeated flag is a pool
        given["opponent"] = given["opponent"][0]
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
