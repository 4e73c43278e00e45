"""`piquet export`"""

import argparse
from typing import Any

from piquet_agents.evaluation.game_files import VERSION, export_game
from piquet_cli.shared import add_json, add_options, options_of, progress_bar
from piquet_env._support.checks import printable
from piquet_env.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="ending in .npz for sparse matrices, or .efg for Gambit's tree")
    parser.add_argument(
        "--names",
        action=argparse.BooleanOptionalAction,
        help="name the states and actions in an .npz file (default: if there are 100,000 states at most)",
    )
    add_json(parser)
    add_options(parser, "pack", "rules", "declarations", "reward", "stake", pack="tiny")


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    config = Config.of(**options_of(arguments))
    with progress_bar("export") as progress:
        export_game(arguments.file, arguments.names, progress, config=config)
    if not arguments.json:
        print(printable(f"Wrote the {config.pack} pack's game to {arguments.file}"))
    return {"piquet_export": VERSION, "file": arguments.file, "options": config.options()}
