"""`piquet benchmark`"""

import argparse
import importlib.util
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from piquet_agents.evaluation import protocol, protocol_2, report, report_2
from piquet_agents.workers import Processes
from piquet_cli.shared import add_json, console, progress_bar, table_of
from piquet_env.errors import PiquetError, printable, require
from piquet_env.files import check_writable, write_text

_REDUCED = ("tiny", "eight", "small")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agent", nargs="+", metavar="AGENT", help="a name, a file or module:factory; for protocol 2, one for each seed"
    )
    parser.add_argument("--protocol", type=int, choices=(1, 2), default=1, help="its version (default 1)")
    parser.add_argument("--name", help="what the report calls it")
    parser.add_argument(
        "--out", default="benchmark", metavar="DIR", help="for benchmark.json and report.html (default benchmark)"
    )
    parser.add_argument(
        "--packs", nargs="+", metavar="PACK", help="only these of tiny, eight (protocol 2), small, full"
    )
    for pack in _REDUCED:
        parser.add_argument(f"--{pack}", action="append", metavar="AGENT", help=f"another agent for the {pack} pack")
    parser.add_argument("--seed", type=int, help="protocol 2: a referee's own, in place of the public one")
    parser.add_argument("--discard", metavar="X", help="protocol 2: set (default) or cards, for a module:factory")
    parser.add_argument("--no-bound", action="store_true", help="run no responder, which is most of the time taken")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result in --out")
    add_json(parser)


def _version_1(arguments: argparse.Namespace, watch: Any) -> dict[str, Any]:
    later = {"several agents": arguments.agent[1:] or None}
    for what, given in (
        later | {f"--{name}": getattr(arguments, name) for name in ("seed", "discard", "eight")}
    ).items():
        if given is not None:
            raise PiquetError(f"protocol 1 does not take {what}: pass --protocol 2")
    for_pack = {pack: specs[-1] for pack in protocol.PACKS[1:] if (specs := getattr(arguments, pack))}
    responder = not arguments.no_bound and require("piquet_train.response", "train").lower_bound
    packs = arguments.packs or protocol.PACKS
    return protocol.benchmark(arguments.agent[0], arguments.name, packs, for_pack, responder, watch)


def _version_2(arguments: argparse.Namespace, watch: Any) -> dict[str, Any]:
    others = {pack: specs for pack in _REDUCED if (specs := getattr(arguments, pack))}
    packs = [*(arguments.packs or protocol_2.PACKS), *others]
    can_imitate = not arguments.no_bound and importlib.util.find_spec("torch")
    imitate = require("piquet_train.imitation", "train").imitate if can_imitate else None
    how = arguments.seed, arguments.discard or "set", not arguments.no_bound, imitate
    with Processes() as workers:
        agents = dict.fromkeys(packs, arguments.agent) | others
        return protocol_2.benchmark(agents, arguments.name, packs, *how, workers, watch)


def _tables(result: dict[str, Any]) -> Iterator[tuple[str, list[list[str]], list[str]]]:
    for pack in result["packs"]:
        if result["piquet_benchmark"] == 1:
            yield pack, report.table_rows([result, *protocol.baselines()], pack), []
        else:
            ranked = report_2.ranking(result, protocol_2.baselines(), pack)
            yield pack, ranked.rows, ranked.notes


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    data, page = Path(arguments.out, "benchmark.json"), Path(arguments.out, "report.html")
    if (data.exists() or page.exists()) and not arguments.overwrite:
        raise PiquetError(f"{arguments.out} already holds a result: pass --overwrite, or another --out")
    check_writable(data, page)
    require("matplotlib", "plots")
    first = arguments.protocol == 1
    with progress_bar("benchmark") as watch:
        result = (_version_1 if first else _version_2)(arguments, watch)
    write_text(data, json.dumps(result, indent=1))
    shipped = (protocol.baselines if first else protocol_2.baselines)()
    write_text(page, (report.html_report if first else report_2.html_report)(result, shipped))
    if not arguments.json:
        for pack, rows, notes in _tables(result):
            print(f"The {pack} pack")
            console().print(table_of(*rows))
            print(*map(printable, notes), sep="\n", end="\n\n" * bool(notes))
        for pack, reason in result["skipped"].items():
            print(f"The {pack} pack is skipped: {printable(reason)}")
        print(*[] if first else [report_2.explanation(result)], f"Wrote {data} and {page}", sep="\n")
    return result
