"""`piquet compare`"""

import argparse
from typing import Any

from piquet_agents.evaluation.compare import look_for, write_comparison
from piquet_agents.evaluation.entries import panels
from piquet_cli.shared import add_json, console, table_of
from piquet_env._support.checks import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", metavar="RUN", help="a run's folder, or one that holds many")
    parser.add_argument("--out", default="comparison", metavar="DIR", help="for the files (default comparison)")
    shipped = parser.add_mutually_exclusive_group()
    shipped.add_argument("--baselines", nargs="+", metavar="NAME", help="only these algorithms or tracks (plain, open)")
    shipped.add_argument("--no-baselines", action="store_true", help="leave the shipped results out")
    parser.add_argument("--figure", metavar="NAME", help="what to draw: heuristic, say, or an evaluator's figure")
    parser.add_argument("--seeds", action="store_true", help="draw each seed too")
    add_json(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    baselines = arguments.baselines or not arguments.no_baselines
    found = panels(arguments.runs, baselines)
    result = write_comparison(found, arguments.out, look_for(baselines, arguments.figure, arguments.seeds))
    if not arguments.json:
        for panel in found:
            print(f"{panel.title}. {panel.note}")
            console().print(table_of(*panel.rows()))
        print(printable(f"Wrote {', '.join(result['files'])}"))
    return result
