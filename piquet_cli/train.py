"""`piquet train`"""

import argparse
import json
import os
import sys
import time
from dataclasses import fields
from typing import Any

from piquet_agents.evaluation.arena import Estimate
from piquet_agents.loading import read_settings
from piquet_cli.arena import show
from piquet_cli.shared import add_json, add_options, number, options_of, progress_bar
from piquet_env.errors import PiquetError
from piquet_train.run import train
from piquet_train.settings import SETTINGS

_SUMMARIES = {
    "sb3": "MaskablePPO against a pool of its past versions",
    "ppo": "PPO, with one network in every seat",
    "mmd": "magnetic mirror descent",
    "nashpg": "Nash policy gradient",
    "rnad": "regularised Nash dynamics",
    "nfsp": "neural fictitious self-play",
    "psro": "policy-space response oracles, with exact or learned responses",
    "escher": "ESCHER: regret minimisation with a critic of histories",
    "judge": "a judge of discards, added to a trained network",
    "coach": "the solver's coaching of a trained network's calls and cards",
    "cfr": "counterfactual regret minimisation, on a reduced pack",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    algorithms = parser.add_subparsers(dest="algorithm", required=True, metavar="ALGORITHM")
    for name, settings in SETTINGS.items():
        each = algorithms.add_parser(name, help=_SUMMARIES[name], description=_SUMMARIES[name])
        each.add_argument("--out", metavar="DIR", help="the run's folder (default: a new one under runs/)")
        each.add_argument("--config", metavar="FILE", help="a TOML file of settings, which flags override")
        each.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")
        add_json(each)
        group = each.add_argument_group("settings")
        for setting in fields(settings):
            choices = setting.metadata["limits"] if setting.type is str else ()
            summary = setting.metadata["help"] + (f": {', '.join(choices)}" if choices else "")
            how: dict[str, Any] = {"type": {int: number}.get(setting.type, setting.type), "metavar": "X"}  # type: ignore[arg-type]
            if setting.name == "opponent":
                how = {"action": "append", "metavar": "AGENT"}
            group.add_argument(
                f"--{setting.name.replace('_', '-')}",
                help=summary + (f" (default {setting.default})" if setting.default else ""),
                **({"action": argparse.BooleanOptionalAction} if setting.type is bool else how),
            )
        add_options(each)


def _opponent(flags: list[str]) -> Any:
    """One agent, or a pool: the flag repeated, `a,b`, `a=3,b=1`, or JSON. An agent's own settings follow a colon."""
    if len(flags) > 1:
        return flags
    if (text := flags[0].strip()).startswith(("{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise PiquetError(f"--opponent is not JSON: {error}") from None
    if ":" in text or os.path.exists(text) or not set(text) & set(",="):
        return text
    return read_settings(",".join(each if "=" in each else f"{each}=1" for each in text.split(",") if each.strip()))


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.resume and arguments.out is None:
        raise PiquetError("--resume needs --out, the folder of the run")
    out = arguments.out or f"runs/{arguments.algorithm}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = [setting.name for setting in fields(SETTINGS[arguments.algorithm])]
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if "opponent" in given:
        given["opponent"] = _opponent(given["opponent"])
    with progress_bar(arguments.algorithm) as watch:
        environment = options_of(arguments)
        report = train(
            arguments.algorithm, out, arguments.config, arguments.resume, watch, environment=environment, **given
        )
    if report["interrupted"]:
        print(f"Stopped. Go on with: piquet train {arguments.algorithm} --out {out} --resume", file=sys.stderr)
    if not arguments.json:
        print(f"{report['steps']:,} steps in {report['seconds']:.0f} s. The agent is {report['agent']}")
        for key in ("exploitability", "value"):
            if key in report:
                print(f"{key.capitalize()}: {report[key]:.6f}" + " for elder" * (key == "value"))
        if "lower_bound" in report:
            print(f"A searching response won {Estimate(report['lower_bound'], report['lower_bound_ci95'])} a deal")
        if "arena" in report:
            show(report["arena"])
    return report
