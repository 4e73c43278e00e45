"""`piquet tune`"""

import argparse
import shlex
from pathlib import Path
from typing import Any

from piquet_agents.specs import read_settings
from piquet_cli.settings import add_algorithms, settings_of
from piquet_cli.shared import console, options_of, progress_bar, table_of
from piquet_env._support.checks import brief
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.text.games import game_name
from piquet_train.settings import SearchSpace
from piquet_train.tuning import BEST_FILE, TRIALS, tune


def _add_own(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Unless flags say otherwise, a trial is a million steps of the eight pack, on the plain track."
    parser.add_argument("--out", metavar="DIR", help="the same one resumes (default: runs/tune-ALGORITHM)")
    parser.add_argument("--trials", type=int, default=TRIALS, metavar="N", help=f"how many (default {TRIALS})")
    parser.add_argument(
        "--space",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=RANGE",
        help="also search this, as in clip=0.1:0.4 or epochs=1,2,4. A setting that is given a value is not searched",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_algorithms(parser, _add_own)


def _space(words: list[str]) -> SearchSpace:
    space: SearchSpace = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise PiquetError(f"--space takes NAME=LEAST:MOST or NAME=A,B,C, not {brief(word)}")
        values = [read_settings(f"value={each}")["value"] for each in text.replace(":", ",").split(",")]
        space[name.strip().replace("-", "_")] = tuple(values) if ":" in text else values  # type: ignore[assignment]
    return space


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    out = arguments.out or f"runs/tune-{arguments.algorithm.replace(':', '-')}"
    given = settings_of(arguments) | options_of(arguments)
    with progress_bar("tune") as progress:
        result = tune(arguments.algorithm, out, _space(arguments.space), arguments.trials, progress, **given)
    if not arguments.json:
        trials = sorted(result["trials"], key=lambda each: (each["loss"] is None, each["loss"]))
        rows = [
            ["diverged" if each["loss"] is None else f"{each['loss']:.3f}", *map(str, each["settings"].values())]
            for each in trials
        ]
        print(f"With {game_name(Config.of(**result['options']))}. The best trial's figure is lucky, so train it again.")
        console().print(table_of([result["loss"], *trials[0]["settings"]], *rows))
        if result["at_an_edge"]:
            print(f"At the edge of its range, which may be too narrow: {', '.join(result['at_an_edge'])}")
        command = ["piquet", "train", arguments.algorithm, "--config", str(Path(out, BEST_FILE))]
        print(f"Use it with: {shlex.join(command)}")
    return result
