"""A sweep's file: each algorithm, with each setting, for each seed."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

from piquet_agents.storage import read_header
from piquet_agents.workers import Workers
from piquet_env._support.checks import brief, unknown
from piquet_env.errors import PiquetError
from piquet_env.opponents import Pool
from piquet_train.algorithms import SHIPPED, algorithm_named, new_trainer
from piquet_train.evaluators import named_evaluators
from piquet_train.folder import Plan, merged
from piquet_train.networks import NETWORK_FILES
from piquet_train.run import check_plan
from piquet_train.settings import read_toml

BASELINES_FILE = Path(__file__).with_name("baselines.toml")
MOST_RUNS = 10_000
_PLURALS = {"algorithms": "algorithm", "seeds": "seed"}
_LONGEST_NAME = 200  # bytes, of a folder


def _table(what: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise PiquetError(f"{what} must be a table, not {brief(value)}")
    return {_PLURALS.get(name) or name: each for name, each in value.items()}


def _axis(name: str, value: Any) -> list[Any]:
    if value == []:
        raise PiquetError(f"{name} is an empty list, which would give no runs")
    return value if isinstance(value, list) else [value]


def _word(value: Any) -> str:
    """For a folder's name."""
    text = "-".join(f"{name}-{each}" for name, each in value.items()) if isinstance(value, dict) else str(value)
    return re.sub(r"[^\w.+-]+", "_", text)


def _folder_name(words: list[str]) -> str:
    return ",".join(words).encode()[:_LONGEST_NAME].decode(errors="ignore")


def marked(name: str, plan: Plan) -> str:
    """The name, with a few letters that tell this run from another that would have it too."""
    group, _, seed = name.rpartition("/")
    unseeded = replace(plan, settings=replace(plan.settings, seed=0))
    return f"{group}~{hashlib.sha256(unseeded.identity().encode()).hexdigest()[:6]}/{seed}"


def _runs_in(group: dict[str, Any], folder: Any) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each run's name, algorithm and settings. A name has the settings that vary."""
    if "algorithm" not in group:
        raise PiquetError('a sweep needs its algorithms, as in: algorithms = ["ppo", "mmd"]')
    algorithms = _axis("algorithms", group.pop("algorithm"))
    for each in algorithms:
        algorithm_named(each)
    prefix = f"{_folder_name([_word(folder)]).strip('.')}/".lstrip("/")
    own = {name: _table(f"[{name}]", group.pop(name)) for name in list(group) if name in SHIPPED or ":" in name}
    for name in own.keys() - {*SHIPPED, *algorithms}:
        raise unknown("algorithm of this sweep", name, algorithms)
    for algorithm in algorithms:
        settings = merged({"seed": 0}, group, own.get(algorithm, {}))
        options = settings.pop("environment")
        if "evaluators" in settings:  # every run has them all
            settings["evaluators"] = [settings["evaluators"]]
        axes = {name: _axis(name, each) for name, each in (settings | options).items()}
        if prod(map(len, axes.values())) > MOST_RUNS:
            raise PiquetError(f"a sweep may have {MOST_RUNS:,} runs at most")
        for values in product(*axes.values()):
            given = dict(zip(axes, values, strict=True))
            varied = [f"{name}={_word(each)}" for name, each in given.items() if len(axes[name]) > 1 and name != "seed"]
            environment = {name: given.pop(name) for name in options}
            name = f"{prefix}{_folder_name([_word(algorithm), *varied])}/seed-{_word(given['seed'])}"
            yield name, algorithm, given | {"environment": environment}


def _check_files(plan: Plan, checked: set[str]) -> None:
    """Load the opponent, and open the first weights. `checked` has those already tried."""
    opponent, weights = (getattr(plan.settings, name, "") for name in ("opponent", "initial_weights"))
    if (key := repr([opponent, weights, plan.config])) not in checked:
        if opponent:
            Pool(opponent, plan.config.two_handed())
        if weights:
            read_header(weights, *NETWORK_FILES)
        checked.add(key)


def _check_users_code(plan: Plan, checked: set[str]) -> None:
    """Build its learner, which tries its network."""
    network = getattr(plan.settings, "network", "")
    key = repr([plan.algorithm, network, plan.config, plan.settings.evaluators])
    if key not in checked:
        named_evaluators(plan.settings.evaluators)
        if network or plan.algorithm not in SHIPPED:
            new_trainer(plan.algorithm, plan.settings, plan.config, Workers())
        checked.add(key)


def planned(path: str | PathLike) -> dict[str, Plan]:
    """Every run of a sweep file by name, each checked."""
    top = _table("a sweep", read_toml(BASELINES_FILE if path == "baselines" and not Path(path).is_file() else path))
    runs: dict[str, Plan] = {}
    names: dict[str, str] = {}  # by identity
    checked: set[str] = set()
    for group in _axis("group", top.pop("group", {})):
        group = _table("[[group]]", group)
        folder = group.pop("name", top.get("name", ""))  # a group's name is its folder's, and labels no run
        for name, algorithm, given in _runs_in(merged(top, group), folder):
            if len(runs) == MOST_RUNS:
                raise PiquetError(f"a sweep may have {MOST_RUNS:,} runs at most")
            one_thread = {"threads": 1} if hasattr(algorithm_named(algorithm).Settings, "threads") else {}
            try:
                plan = Plan.of(algorithm, one_thread | given)
                check_plan(plan)
                _check_files(plan, checked)
                _check_users_code(plan, checked)
            except PiquetError as error:
                raise PiquetError(f"{name}: {error}") from None
            if plan.identity() in names:
                raise PiquetError(f"{names[plan.identity()]} and {name} would be the same run: list it once")
            names[plan.identity()] = name
            runs[marked(name, plan) if name in runs else name] = plan
    return runs
