"""The flags and the progress bar that several commands have."""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from piquet_agents.specs import read_settings
from piquet_agents.workers import Workers
from piquet_env._support import callbacks
from piquet_env._support.checks import printable
from piquet_env.errors import PiquetError
from piquet_env.rules import Rules


def _rules(text: str) -> Any:
    text = text.strip().lower()
    preset, _, changes = text.rpartition(":") if "=" in text else (text, "", "")
    if not changes:
        return preset
    return (vars(Rules.of(preset)) if preset else {}) | read_settings(changes)


def _pack(text: str) -> Any:
    """A name, or the four fields as settings or as JSON."""
    if "=" not in text and ":" not in text:
        return text.strip().upper() if text.strip()[:1].isdecimal() else _word(text)
    fields = read_settings(text.lower().translate(str.maketrans(":", "=", "{}\"'")))
    return fields | ({"ranks": str(fields["ranks"]).upper()} if "ranks" in fields else {})


def number(text: str) -> int | float:
    """So that `--steps 1e6` reads as it is meant."""
    return int(text) if text.isdecimal() else float(text)


def _word(text: str) -> str:
    return re.sub(r"[ -]", "_", text.strip().lower())


def _number_or_word(text: str) -> int | str:
    return int(text) if text.isdecimal() else _word(text)


_OPTIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    "rules": (str, "regency (default) or club; or changes, as in proof=challenge or club:melds=pairwise"),
    "match": (_word, "deal (default), hundred or rubicon"),
    "pack": (
        str,
        "full (default), twenty, small, eight or tiny; or any, as in suits=2,ranks=9TJQ,hand=2,elder_draws=1",
    ),
    "discard": (_word, "set (default) or cards"),
    "declarations": (_word, "choose (default) or auto"),
    "reward": (_word, "points (default), dense or win"),
    "elder": (_number_or_word, "who is elder first: a player (default 0) or random"),
    "stake": (float, "multiplies points (default 1)"),
    "on_illegal": (_word, "raise (default) or forfeit"),
    "variant": (_word, "piquet (default), normand, voleur or round_table"),
    "players": (int, "at the round table, 3 to 7"),
    "tours": (int, "times round the round table (default 1)"),
}


def add_options(parser: argparse.ArgumentParser, *only: str, **defaults: str) -> None:
    group = parser.add_argument_group("the game")
    for name in only or _OPTIONS:
        kind, summary = _OPTIONS[name]
        if default := defaults.get(name):
            summary = summary.replace(" (default)", "").replace(default, f"{default} (default)", 1)
        group.add_argument(f"--{name.replace('_', '-')}", type=kind, default=default, help=summary, metavar="X")


def options_of(arguments: argparse.Namespace) -> dict[str, Any]:
    options = {name: value for name in _OPTIONS if (value := getattr(arguments, name, None)) is not None}
    return options | {
        name: read(options[name]) for name, read in (("rules", _rules), ("pack", _pack)) if name in options
    }


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document, and nothing else")


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="reproduces a run (default 0)")


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, default=0, metavar="N", help="work on N local Ray workers")
    parser.add_argument("--ray-address", metavar="ADDRESS", help="work on this Ray cluster")


def workers_of(arguments: argparse.Namespace) -> Workers:
    return Workers(arguments.workers, arguments.ray_address)


def console() -> Console:
    """Markup is off, so that a user's names stay text."""
    out = Console(markup=False, highlight=False, emoji=False)
    out.width = out.width if out.is_terminal else 160
    return out


def table_of(headings: Sequence[str], *rows: Sequence[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(printable(heading), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    return table


@contextmanager
def progress_bar(title: str) -> Iterator[callbacks.Progress]:
    """A function of the fraction done and a status. The bar shows only on a terminal."""
    errors = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    with Progress(
        *columns, console=errors, disable=not errors.is_terminal, transient=True, refresh_per_second=2
    ) as bar:
        task = bar.add_task(title, total=1, status="")
        yield lambda done, status="": bar.update(task, completed=done, status=status)


@contextmanager
def saving(result: dict[str, Any]) -> Iterator[None]:
    """If a result's files cannot be written, the work is kept elsewhere."""
    try:
        yield
    except (PiquetError, OSError) as error:
        text = json.dumps(result, indent=1)
        try:
            with tempfile.NamedTemporaryFile("w", prefix="piquet-", suffix=".json", delete=False) as file:
                file.write(text)
            where = f"in {file.name}"
        except OSError:
            print(text, file=sys.stderr)
            where = "printed above"
        raise PiquetError(f"{error}; the result is {where}") from None
