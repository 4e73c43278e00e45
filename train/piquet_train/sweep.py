"""Many runs from one file: each algorithm, with each setting, for each seed."""

import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

from piquet_agents.evaluation.curves import CURVE_FILE
from piquet_agents.loading import WEIGHTS_FILE
from piquet_agents.workers import Processes, Workers
from piquet_env._support.callbacks import ProgressCallback, as_progress
from piquet_env._support.checks import brief, check_choice
from piquet_env._support.files import replacing, write_text
from piquet_env.errors import PiquetError
from piquet_train.algorithms import SHIPPED, algorithm_named
from piquet_train.folder import REPORT_FILE, SETTINGS_FILE, Plan, merged, plan_for
from piquet_train.run import check_measures, train
from piquet_train.settings import read_toml

BASELINES_FILE = Path(__file__).with_name("baselines.toml")
ERROR_FILE = "error.txt"
MOST_RUNS = 10_000
_PLURALS = {"algorithms": "algorithm", "seeds": "seed"}
_SENT_BACK = (SETTINGS_FILE, WEIGHTS_FILE, CURVE_FILE, "curve.png", REPORT_FILE)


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
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", text)[-80:]


def _runs_in(group: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each run's name, algorithm and settings. A name has the settings that vary."""
    if "algorithm" not in group:
        raise PiquetError('a sweep needs its algorithms, as in: algorithms = ["ppo", "mmd"]')
    algorithms = [check_choice("algorithm", each, SHIPPED) for each in _axis("algorithms", group.pop("algorithm"))]
    prefix = f"{_word(group.pop('name')).strip('.')}/".lstrip("/") if "name" in group else ""
    own = {name: _table(f"[{name}]", group.pop(name)) for name in SHIPPED if name in group}
    for algorithm in algorithms:
        settings = merged({"seed": 0}, group, own.get(algorithm, {}))
        options = settings.pop("environment")
        axes = {name: _axis(name, each) for name, each in (settings | options).items()}
        if prod(map(len, axes.values())) > MOST_RUNS:
            raise PiquetError(f"a sweep may have {MOST_RUNS:,} runs at most")
        for values in product(*axes.values()):
            given = dict(zip(axes, values, strict=True))
            varied = [f"{name}={_word(each)}" for name, each in given.items() if len(axes[name]) > 1 and name != "seed"]
            environment = {name: given.pop(name) for name in options}
            name = f"{prefix}{','.join([algorithm, *varied])}/seed-{_word(given['seed'])}"
            yield name, algorithm, given | {"environment": environment}


def planned(path: str | PathLike) -> dict[str, tuple[str, dict[str, Any]]]:
    """Every run of a sweep file by name, each checked."""
    top = _table("a sweep", read_toml(BASELINES_FILE if path == "baselines" and not Path(path).is_file() else path))
    runs: dict[str, tuple[str, dict[str, Any]]] = {}
    for group in _axis("group", top.pop("group", {})):
        for name, algorithm, given in _runs_in(merged(top, _table("[[group]]", group))):
            if name in runs:
                raise PiquetError(f"two runs would be called {name}: give each group a name, and list a value once")
            if len(runs) == MOST_RUNS:
                raise PiquetError(f"a sweep may have {MOST_RUNS:,} runs at most")
            runs[name] = (
                algorithm,
                ({"threads": 1} if hasattr(algorithm_named(algorithm).Settings, "threads") else {}) | given,
            )
            try:
                check_measures(Plan.of(algorithm, given))
            except PiquetError as error:
                raise PiquetError(f"{name}: {error}") from None
    return runs


def _is_finished(folder: Path, algorithm: str, given: dict[str, Any]) -> bool:
    if not (folder / REPORT_FILE).exists():
        return False
    before = Plan.of(algorithm, merged(read_toml(folder / SETTINGS_FILE)))
    now = Plan.of(algorithm, given)
    same = (before.distinctive(), before.config) == (now.distinctive(), now.config)
    if not same:
        plan_for(algorithm, folder, given, resume=True)  # which names the setting, if the file gives it
        raise PiquetError(f"the run in {folder} has other settings: sweep into another folder")
    budgets = {(each.settings.steps, each.settings.minutes) for each in (before, now)}
    return len(budgets) == 1 and not json.loads((folder / REPORT_FILE).read_bytes())["interrupted"]


def _run(folder: Path, algorithm: str, given: dict[str, Any]) -> dict[str, bytes]:
    """It gives back the results, as a cluster need not share the disk."""
    resume = (folder / SETTINGS_FILE).exists()
    if resume and not _is_finished(folder, algorithm, given):
        (folder / REPORT_FILE).unlink(missing_ok=True)
    if train(algorithm, folder, resume=resume, **given)["interrupted"]:
        raise PiquetError("it was interrupted")
    return {name: (folder / name).read_bytes() for name in _SENT_BACK if (folder / name).exists()}


def _keep(folder: Path, outcome: Any) -> str | None:
    """Store what a run gave, and say why if it failed."""
    if isinstance(outcome, Exception):
        reason = str(outcome) if isinstance(outcome, PiquetError) else f"{type(outcome).__name__}: {outcome}"
        reason = "its process died, perhaps for want of memory" if isinstance(outcome, BrokenExecutor) else reason
        write_text(folder / ERROR_FILE, f"{reason}\n{outcome.__cause__ or ''}")
        return reason
    (folder / ERROR_FILE).unlink(missing_ok=True)
    for name, contents in outcome.items():
        if not (folder / name).exists() or (folder / name).read_bytes() != contents:
            with replacing(folder / name) as draft:
                draft.write_bytes(contents)
    return None


def sweep(
    file: str | PathLike,
    out: str | PathLike,
    only: Sequence[str] = (),
    workers: Workers | None = None,
    watch: ProgressCallback = None,
) -> dict[str, Any]:
    """Train every run of a [sweep file](../comparing.md#many-runs), as `piquet sweep` does.

    Finished runs are skipped, and the rest go on from their checkpoints.

    Args:
        file: The TOML file, or `"baselines"` for the one that gives the shipped results.
        out: The folder that gets a folder for each run.
        only: Patterns such as `tiny/ppo/*`. If there are any, a run's name must match one.
        workers: Where to run; by default in a process for each core.
        watch: Called with the fraction done and a line of status.

    Returns:
        The names of the runs that were `trained` and `skipped`, and the reason for each that `failed`.

    Raises:
        PiquetError: The file is wrong, or the folder holds runs with other settings. Nothing has been started.
    """
    every, progress = planned(file), as_progress(watch)
    runs = {name: each for name, each in every.items() if any(fnmatchcase(name, pattern) for pattern in only or "*")}
    if not runs:
        raise PiquetError(f"no run's name matches {' or '.join(only)}: they are like {next(iter(every))}")
    skipped = [name for name, each in runs.items() if _is_finished(Path(out, name), *each)]
    left = [name for name in runs if name not in skipped]
    result: dict[str, Any] = {"piquet_sweep": 1, "out": str(out), "trained": [], "skipped": skipped, "failed": {}}
    progress(len(skipped) / len(runs), f"{len(left)} runs to go")
    with Processes() as local:
        for number, outcome in (workers or local).outcomes(
            _run, [(Path(out, name).absolute(), *runs[name]) for name in left]
        ):
            if reason := _keep(Path(out, left[number]), outcome):
                result["failed"][left[number]] = reason
            else:
                result["trained"].append(left[number])
            done = len(skipped) + len(result["trained"]) + len(result["failed"])
            progress(done / len(runs), f"{len(runs) - done} runs to go, {len(result['failed'])} failed")
    return result
