"""Training the runs of a sweep's file. A folder's runs are known by their settings, whatever they are called."""

import json
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

from piquet_agents.evaluation.curves import CURVE_FILE, read_curves
from piquet_agents.specs import WEIGHTS_FILE
from piquet_agents.storage import read_header
from piquet_agents.workers import Processes, Workers
from piquet_env._support.callbacks import ProgressCallback, as_progress
from piquet_env._support.files import replacing, write_text
from piquet_env.errors import PiquetError
from piquet_train.folder import CHECKPOINT_FILE, REPORT_FILE, SETTINGS_FILE, VALUES_FILE, Plan, amendments, stored_plan
from piquet_train.run import lacks_a_figure, train
from piquet_train.sweep_file import marked, planned

ERROR_FILE = "error.txt"
_SENT_BACK = (SETTINGS_FILE, WEIGHTS_FILE, VALUES_FILE, CURVE_FILE, "curve.png", REPORT_FILE)


def _runs_under(out: Path) -> dict[str, Path]:
    """By identity. One that was changed on the way is no run of any plan."""
    found: dict[str, Path] = {}
    for path in sorted(out.rglob(SETTINGS_FILE)):
        with suppress(PiquetError):  # another program's file, or an algorithm that is not installed here
            plan, checkpoint = stored_plan(path.parent), path.with_name(CHECKPOINT_FILE)
            if not (checkpoint.exists() and amendments(read_header(checkpoint, "checkpoint"), plan)):
                found.setdefault(plan.identity(), path.parent)
    return found


def _folders(runs: dict[str, Plan], out: Path) -> dict[str, Path]:
    """For each run, the folder that has it, or else one that has no other."""
    found, folders = _runs_under(out), {}
    for name, plan in runs.items():
        candidates = chain([name, marked(name, plan)], (f"{marked(name, plan)}~{number}" for number in count(2)))
        free = (out / each for each in candidates if not (out / each / SETTINGS_FILE).exists())
        folders[name] = found.get(plan.identity()) or next(free)
    return folders


def _is_finished(folder: Path, plan: Plan) -> bool:
    if not (folder / REPORT_FILE).exists():
        return False
    report = json.loads((folder / REPORT_FILE).read_bytes())
    points = read_curves(folder / CURVE_FILE)[0].points if (folder / CURVE_FILE).exists() else []
    lacks_the_arena = plan.settings.report_deals and "arena" not in report
    stored = stored_plan(folder).settings
    relabelled = (stored.name, stored.evaluators) != (plan.settings.name, plan.settings.evaluators)
    return not (report["interrupted"] or lacks_the_arena or relabelled or lacks_a_figure(points, plan.settings))


def _run(folder: Path, settings: dict[str, Any]) -> dict[str, bytes]:
    """It gives back the results, as a cluster need not share the disk."""
    resume = (folder / SETTINGS_FILE).exists()
    if train(settings.pop("algorithm"), folder, resume=resume, **settings)["interrupted"]:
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

    Finished runs are skipped, and the rest go on from their checkpoints. Another budget or setting is another run.

    Args:
        file: The TOML file, or `"baselines"` for the one that gives the shipped results.
        out: The folder that gets a folder for each run.
        only: Patterns such as `tiny/ppo/*`. If there are any, a run's name must match one.
        workers: Where to run; by default in a process for each core.
        watch: Called with the fraction done and a line of status.

    Returns:
        The names of the runs that were `trained` and `skipped`, the reason for each that `failed`, and the
            `folders` of them all.

    Raises:
        PiquetError: The file is wrong. Nothing has been started.
    """
    every, progress = planned(file), as_progress(watch)
    runs = {name: each for name, each in every.items() if any(fnmatchcase(name, pattern) for pattern in only or "*")}
    if not runs:
        raise PiquetError(f"no run's name matches {' or '.join(only)}: they are like {next(iter(every))}")
    folders = _folders(runs, Path(out))
    skipped = [name for name, plan in runs.items() if _is_finished(folders[name], plan)]
    left = [name for name in runs if name not in skipped]
    trained: list[str] = []
    failed: dict[str, str] = {}
    progress(len(skipped) / len(runs), f"{len(left)} runs to go")
    jobs = [(folders[name].absolute(), runs[name].to_dict()) for name in left]
    with Processes() as local:
        for number, outcome in (workers or local).outcomes(_run, jobs):
            name = left[number]
            if reason := _keep(folders[name], outcome):
                failed[name] = reason
            else:
                trained.append(name)
            to_go = len(left) - len(trained) - len(failed)
            progress(1 - to_go / len(runs), f"{to_go} runs to go, {len(failed)} failed")
    result = {"piquet_sweep": 1, "out": str(out), "trained": trained, "skipped": skipped, "failed": failed}
    return result | {"folders": {name: str(folder) for name, folder in folders.items()}}
