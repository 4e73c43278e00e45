"""`piquet compare`"""

import argparse
from typing import Any

from piquet_agents.evaluation.compare import write_comparison
from piquet_agents.evaluation.entries import panels
from piquet_cli.shared import add_json, console, table_of
from piquet_env._support.checks import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", metavar="RUN", help="a run's folder, or one that holds many")
    parser.add_argument("--out", default="comparison", metavar="DIR", help="for the files (default comparison)")
    parser.add_argument("--no-baselines", action="store_true", help="leave the shipped results out")
    add_json(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    found = panels(arguments.runs, not arguments.no_baselines)
    result = write_comparison(found, arguments.out)
    if not arguments.json:
        for panel in found:
            print(f"{panel.title}. {panel.note}")
            console().print(table_of(*panel.rows()))
        print(printable(f"Wrote {', '.join(result['files'])}"))
    return result
