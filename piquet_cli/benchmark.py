"""`piquet benchmark`"""

import argparse
import json
from pathlib import Path
from typing import Any

from piquet_agents.evaluation.protocol import PACKS, baselines, benchmark
from piquet_agents.evaluation.report import html_report, table_rows
from piquet_cli.shared import add_json, console, progress_bar, table_of
from piquet_env.errors import PiquetError, printable, require
from piquet_env.files import check_writable, write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help="a name, a file or module:factory")
    parser.add_argument("--name", help="what the report calls it")
    parser.add_argument(
        "--out", default="benchmark", metavar="DIR", help="for benchmark.json and report.html (default benchmark)"
    )
    parser.add_argument("--packs", nargs="+", default=PACKS, metavar="PACK", help="only these of full, small and tiny")
    for pack in PACKS[1:]:
        parser.add_argument(f"--{pack}", metavar="AGENT", help=f"another agent for the {pack} pack")
    parser.add_argument("--no-bound", action="store_true", help="train no response, which needs torch")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result in --out")
    add_json(parser)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    data, page = Path(arguments.out, "benchmark.json"), Path(arguments.out, "report.html")
    if (data.exists() or page.exists()) and not arguments.overwrite:
        raise PiquetError(f"{arguments.out} already holds a result: pass --overwrite, or another --out")
    check_writable(data, page)
    require("matplotlib", "plots")
    for_pack = {pack: spec for pack in PACKS[1:] if (spec := getattr(arguments, pack))}
    responder = not arguments.no_bound and require("piquet_train.response", "train").lower_bound
    with progress_bar("benchmark") as watch:
        result = benchmark(arguments.agent, arguments.name, arguments.packs, for_pack, responder, watch)
    write_text(data, json.dumps(result, indent=1))
    write_text(page, html_report(result, baselines()))
    if not arguments.json:
        for pack in result["packs"]:
            print(f"The {pack} pack")
            console().print(table_of(*table_rows([result, *baselines()], pack)))
        for pack, reason in result["skipped"].items():
            print(f"The {pack} pack is skipped: {printable(reason)}")
        print(f"Wrote {data} and {page}")
    return result
