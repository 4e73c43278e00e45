"""An algorithm's settings as flags, for `train` and `tune`."""

import argparse
import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, get_type_hints

from piquet_cli.shared import add_json, add_options, number
from piquet_train.algorithms import SHIPPED, algorithm_named


def _flag_for(setting: Field, kind: Any) -> dict[str, Any]:
    """The keywords of `add_argument`."""
    summary = setting.metadata.get("help", "")
    if kind is str and setting.metadata.get("limits"):
        summary += f": {', '.join(setting.metadata['limits'])}"
    if setting.default:
        summary += f" (default {setting.default})"
    flag = {"help": summary.replace("%", "%%"), "dest": f"setting_{setting.name}"}
    if kind is bool:
        return flag | {"action": argparse.BooleanOptionalAction}
    if setting.name in ("opponent", "evaluators"):
        return flag | {"action": "append", "metavar": "X"}
    return flag | {"type": number if kind is int else kind, "metavar": "X"}


def add_algorithms(parser: argparse.ArgumentParser, add_own: Callable[[argparse.ArgumentParser], None]) -> None:
    """A subcommand for each, with the flags of `add_own`, its settings, and the game's options."""
    parser.epilog = "Your own algorithm is named as module:Class."
    algorithms = parser.add_subparsers(dest="algorithm", required=True, metavar="ALGORITHM")
    named = parser.get_default("words")[1:2]
    # Only the list of them all needs every algorithm to be imported.
    for name in named if named and not named[0].startswith("-") else SHIPPED:
        kind = algorithm_named(name)
        summary = (inspect.getdoc(kind) or name).splitlines()[0].replace("%", "%%")
        subcommand = algorithms.add_parser(name, help=summary, description=summary)
        add_own(subcommand)
        add_json(subcommand)
        group, kinds = subcommand.add_argument_group("settings"), get_type_hints(kind.Settings)
        if hasattr(kind.Settings, "tuned_as"):
            group.description = (
                "On the plain track and on the smallest packs, tuning has replaced some of these defaults."
            )
        for setting in fields(kind.Settings):
            group.add_argument(f"--{setting.name.replace('_', '-')}", **_flag_for(setting, kinds[setting.name]))
        add_options(subcommand)


def settings_of(arguments: argparse.Namespace) -> dict[str, Any]:
    flags = {name: value for name, value in vars(arguments).items() if name.startswith("setting_")}
    given = {name.removeprefix("setting_"): value for name, value in flags.items() if value is not None}
    if len(given.get("opponent", ())) == 1:  # a repeated flag is a pool
        given["opponent"] = given["opponent"][0]
    return given
