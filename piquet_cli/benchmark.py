"""`piquet benchmark`"""

import argparse
import importlib.util
import json
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from piquet_agents.evaluation.benchmark import PACKS, baselines, benchmark
from piquet_agents.evaluation.reports.benchmark import explanation, html_report, ranking
from piquet_agents.workers import Processes
from piquet_cli.shared import add_json, console, progress_bar, saving, table_of
from piquet_env._support.checks import printable, require
from piquet_env._support.files import check_writable, write_text
from piquet_env.errors import PiquetError

_REDUCED = PACKS[:-1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", nargs="+", metavar="AGENT", help="a name, a file or module:factory; one for each seed")
    parser.add_argument("--name", help="what the report calls it")
    parser.add_argument(
        "--out", default="benchmark", metavar="DIR", help="for benchmark.json and report.html (default benchmark)"
    )
    parser.add_argument("--packs", nargs="+", metavar="PACK", help=f"only these of {', '.join(PACKS)}")
    for pack in _REDUCED:
        parser.add_argument(f"--{pack}", action="append", metavar="AGENT", help=f"another agent for the {pack} pack")
    parser.add_argument("--seed", type=int, help="reproduces a result (default: a fresh one, which the result records)")
    parser.add_argument("--discard", default="set", metavar="X", help="set (default) or cards, for a module:factory")
    parser.add_argument("--no-bound", action="store_true", help="run no responder, which is most of the time taken")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result in --out")
    add_json(parser)


def _measured(arguments: argparse.Namespace) -> dict[str, Any]:
    others = {pack: getattr(arguments, pack) for pack in _REDUCED if getattr(arguments, pack)}
    packs = [*(arguments.packs or PACKS), *others]
    can_imitate = not arguments.no_bound and importlib.util.find_spec("torch")
    with Processes() as workers, progress_bar("benchmark") as progress:
        return benchmark(
            dict.fromkeys(packs, arguments.agent) | others,
            name=arguments.name,
            packs=packs,
            seed=arguments.seed,
            discard=arguments.discard,
            bound=not arguments.no_bound,
            imitate=require("piquet_train.imitation", "train").imitate if can_imitate else None,
            workers=workers,
            progress=progress,
        )


def _show(result: dict[str, Any]) -> None:
    for pack in result["packs"]:
        ranked = ranking(result, baselines(), pack)
        print(f"The {pack} pack")
        console().print(table_of(*ranked.rows))
        print(*map(printable, ranked.notes), sep="\n", end="\n\n")
    for pack, reason in result["skipped"].items():
        print(f"The {pack} pack is skipped: {printable(reason)}")
    for pack, reason in result["failed"].items():
        print(f"The {pack} pack failed: {printable(reason)}")
    print(explanation(result))


def _claimed(folder: Path) -> tuple[Path, Path]:
    """Names for the result and its page, which another benchmark that began meanwhile has not taken."""
    folder.mkdir(parents=True, exist_ok=True)
    for ending in chain([""], (f"-{number}" for number in count(2))):
        with suppress(FileExistsError):
            (folder / f"benchmark{ending}.json").touch(exist_ok=False)
            break
    return folder / f"benchmark{ending}.json", folder / f"report{ending}.html"


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    data, page = Path(arguments.out, "benchmark.json"), Path(arguments.out, "report.html")
    if (data.exists() or page.exists()) and not arguments.overwrite:
        raise PiquetError(f"{arguments.out} already holds a result: pass --overwrite, or another --out")
    check_writable(data, page)
    require("matplotlib", "plots")
    replaced = data.stat().st_mtime_ns if data.exists() else None
    result = _measured(arguments)
    if not arguments.json:
        _show(result)
    with saving(result):
        if not data.exists() or data.stat().st_mtime_ns != replaced:
            data, page = _claimed(data.parent)
        try:
            write_text(data, json.dumps(result, indent=1))
        finally:
            if not data.stat().st_size:
                data.unlink()
        write_text(page, html_report(result, baselines()))
    print(f"Wrote {data} and {page}")
    return result
