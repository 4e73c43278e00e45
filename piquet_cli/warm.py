"""`piquet warm`"""

import argparse
from typing import Any

from piquet_cli.shared import add_json, progress_bar
from piquet_train.warm import warm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--processes", type=int, default=0, metavar="N", help="how many compile (default: one a core)")
    add_json(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    with progress_bar("compiling") as progress:
        files = warm(arguments.processes, progress)
    if not arguments.json:
        print(f"{len(files)} kernels are ready in {', '.join(sorted({str(path.parent) for path in files}))}")
    return {"piquet_warm": 1, "files": [str(path) for path in files]}
