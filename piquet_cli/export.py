"""`piquet export`"""

import argparse
from pathlib import Path
from typing import Any

from piquet_agents.evaluation.game_files import VERSION, export_game
from piquet_cli.shared import add_json, add_options, options_of, progress_bar
from piquet_env._support.checks import printable, require
from piquet_env.config import Config
from piquet_env.errors import PiquetError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="ending in .npz for sparse matrices, .efg for Gambit's tree, or .onnx for a network",
    )
    parser.add_argument("--agent", metavar="RUN", help="for .onnx: the run whose network to write")
    parser.add_argument(
        "--names",
        action=argparse.BooleanOptionalAction,
        help="name the states and actions in an .npz file (default: if there are 100,000 states at most)",
    )
    add_json(parser)
    add_options(parser, "pack", "rules", "declarations", "reward", "stake", pack="tiny")


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    if (Path(arguments.file).suffix.lower() == ".onnx") != bool(arguments.agent):
        raise PiquetError("a file that ends in .onnx needs --agent, and no other takes it")
    if arguments.agent:
        options = require("piquet_train.onnx", "train").export_onnx(arguments.agent, arguments.file)["options"]
        what = f"the network of {arguments.agent}"
    else:
        config = Config.of(**options_of(arguments))
        with progress_bar("export") as progress:
            export_game(arguments.file, arguments.names, progress, config=config)
        options, what = config.options(), f"the {config.pack} pack's game"
    if not arguments.json:
        print(printable(f"Wrote {what} to {arguments.file}"))
    return {"piquet_export": VERSION, "file": arguments.file, "options": options}
