"""The search for settings that every baseline had: a few random trials, and then TPE (Bergstra et al. 2011)."""

import json
import math
import shutil
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, get_type_hints

from piquet_agents.evaluation.curves import CURVE_FILE, read_curves
from piquet_agents.tabular.size import is_exact
from piquet_env._support.callbacks import ProgressCallback, as_progress
from piquet_env._support.checks import brief, check_int, require, unknown
from piquet_env._support.files import write_text
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_train.algorithms import algorithm_name, algorithm_named
from piquet_train.folder import SETTINGS_FILE, Plan, locked, merged, with_environment
from piquet_train.run import TrainingDiverged, train
from piquet_train.settings import SearchSpace, Settings
from piquet_train.trainer import Trainer

VERSION = 1
TRIALS_FILE, BEST_FILE = "trials.json", "best.toml"
TRIALS, _RANDOM_TRIALS = 12, 6
_USUAL = {"steps": 1_000_000, "seed": 1000, "environment": {"pack": "eight"}}  # results use seeds from 1
_DEALS = 2000  # against heuristic, where exploitability cannot be exact
_DIVERGED = 100.0  # what the sampler is told of such a trial
_EDGE, _WIDENING = 0.05, 0.3  # of a range


def _space_of(kind: type[Settings], given: SearchSpace, fixed: dict[str, Any]) -> SearchSpace:
    space: SearchSpace = {}
    for base in reversed(kind.__mro__):
        space |= vars(base).get("search_space", {})
    names = [each.name for each in fields(kind)]
    for name, values in given.items():
        if name not in names:
            raise unknown("setting", name, names)
        if name in fixed:
            raise PiquetError(f"{name} is both searched and given a value")
        is_range = (
            isinstance(values, tuple) and len(values) == 2 and all(isinstance(each, int | float) for each in values)
        )
        if not (values[0] < values[1] if is_range else isinstance(values, list) and values):
            raise PiquetError(f"{name} is searched over (least, most) or a list of choices, not {brief(values)}")
    space = {name: values for name, values in (space | given).items() if name not in fixed}
    if not space:
        raise PiquetError("there is nothing to search: give a space")
    return space


def _is_logarithmic(low: float, high: float) -> bool:
    return 0 < 5 * low <= high


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _distributions(space: SearchSpace, kind: type[Settings]) -> dict[str, Any]:
    found, kinds, known = {}, get_type_hints(kind), require("optuna.distributions", "train")
    for name, values in space.items():
        if isinstance(values, list):
            found[name] = known.CategoricalDistribution(values)
        else:
            distribution = known.IntDistribution if kinds[name] is int else known.FloatDistribution
            found[name] = distribution(*map(kinds[name], values), log=_is_logarithmic(*values))
    return found


def _next_settings(distributions: dict[str, Any], trials: list[dict[str, Any]]) -> dict[str, Any]:
    """A new study is told the earlier trials, so that stopping and resuming changes nothing."""
    optuna = require("optuna", "train")
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=len(trials)))
    optuna.logging.set_verbosity(verbosity)
    for each in trials:
        loss = _DIVERGED if each["loss"] is None else each["loss"]
        study.add_trial(optuna.create_trial(params=each["settings"], distributions=distributions, value=loss))
    asked = study.ask(distributions).params
    for name, each in distributions.items():
        if isinstance(each, optuna.distributions.FloatDistribution):
            asked[name] = min(each.high, max(each.low, _rounded(asked[name])))
    return asked


def _loss(algorithm: str, folder: Path, settings: dict[str, Any], progress: ProgressCallback) -> float | None:
    """Of one trial, which goes on from its checkpoint. None if it diverges."""
    try:
        report = train(algorithm, folder, resume=(folder / SETTINGS_FILE).exists(), watch=progress, **settings)
    except TrainingDiverged:
        return None
    if report["interrupted"]:
        raise KeyboardInterrupt
    last = read_curves(folder / CURVE_FILE)[0].points[-1]
    return last["exploitability"] if settings["exploitability"] else -last["heuristic"]


def _stored_trials(path: Path, search: dict[str, Any]) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    try:
        stored = json.loads(path.read_bytes())
        if stored["piquet_tune"] > VERSION:
            raise PiquetError(f"{path} is from a newer release: upgrade piquet-env")
        for name, value in json.loads(json.dumps(search)).items():
            if stored[name] != value:
                raise PiquetError(f"the search in {path.parent} has {name} = {stored[name]}: use another --out")
        return stored["trials"]
    except (json.JSONDecodeError, UnicodeError, LookupError, TypeError) as error:
        raise PiquetError(f"{path} is damaged: {error!r}") from None


def _edges(settings: dict[str, Any], space: SearchSpace, kind: type[Settings]) -> dict[str, tuple[float, float]]:
    """A wider range for each setting that lies at the edge of its own, unless that is the limit of the setting."""
    limits = {each.name: (*each.metadata.get("limits", ()), None, None) for each in fields(kind)}
    wider = {}
    for name, values in space.items():
        if isinstance(values, list):
            continue
        (low, high), (least, most, *_) = values, limits[name]
        scale = math.log if _is_logarithmic(low, high) else float
        place = (scale(settings[name]) - scale(low)) / (scale(high) - scale(low))
        if place < _EDGE:
            low = max(least or 0, _rounded(low * (low / high) ** _WIDENING)) if low > 0 else low
        elif place > 1 - _EDGE:
            high = min(
                most or math.inf, _rounded(high * (high / low) ** _WIDENING) if low > 0 else high + (high - low) / 2
            )
        if get_type_hints(kind)[name] is int:
            low, high = math.floor(low), math.ceil(high)
        if (low, high) != values:
            wider[name] = low, high
    return wider


def _best(trials: list[dict[str, Any]]) -> dict[str, Any] | None:
    return min((each for each in trials if each["loss"] is not None), key=lambda each: each["loss"], default=None)


def _widened(space: SearchSpace, trials: list[dict[str, Any]], kind: type[Settings], given: SearchSpace) -> SearchSpace:
    """After the random trials, a range grows whenever the best trial so far is at its edge. Those `given` do not."""
    for count in range(_RANDOM_TRIALS, len(trials) + 1):
        if best := _best(trials[:count]):
            space = space | _edges(best["settings"], space, kind) | given
    return space


def tune(
    algorithm: str | type[Trainer],
    out: str | PathLike,
    space: SearchSpace | None = None,
    trials: int = TRIALS,
    progress: ProgressCallback = None,
    **settings: Any,
) -> dict[str, Any]:
    """Run [the search that the baselines had](../own-algorithm.md#equal-tuning), as `piquet tune` does. It resumes.

    Args:
        algorithm: As for `train`.
        out: The folder for `trials.json`, and for `best.toml`, which `train` reads as `config`.
        space: Settings to search beside the algorithm's own, each with `(least, most)` or a list of choices.
        trials: How many.
        progress: Called with the fraction done and a line of status.
        **settings: Those of every trial, which are then not searched; and the game's options, or `config=`. The
            baselines had the defaults: the plain track, a million steps of the `eight` pack, and seeds from 1000.

    Returns:
        What `trials.json` holds: the `trials`, each with its `loss`; the `best`; the ranges `searched` in the
            end; and the settings `at_an_edge` of those.

    Raises:
        PiquetError: A setting is unknown, the folder holds another search, or every trial diverged.
    """
    algorithm, folder, report = algorithm_name(algorithm), Path(out), as_progress(progress)
    kind, trials = algorithm_named(algorithm).Settings, check_int("trials", trials, 1, 10_000)
    if isinstance(settings.get("config"), Config):
        settings["environment"] = settings.pop("config")
    own = with_environment(settings)
    usual = {name: value for name, value in {"track": "plain", "threads": 1}.items() if hasattr(kind, name)}
    fixed = merged(
        _USUAL | usual,
        own,
        {"environment": settings["environment"]} if isinstance(settings.get("environment"), Config) else {},
    )
    given = space or {}
    space = _space_of(kind, given, own)
    plan = Plan.of(algorithm, fixed)
    for name, values in space.items():
        for value in values:
            Plan.of(algorithm, fixed | {name: value})
    exact = is_exact(plan.config)
    measures = {"exploitability": exact, "curve_deals": 0 if exact else _DEALS, "report_deals": 0, "value_share": 0}
    fixed |= measures | {"eval_every": 2**62} | ({"network": plan.to_dict()["network"]} if "network" in fixed else {})
    *about, distinctive = json.loads(plan.identity())
    not_searched = {name: value for name, value in distinctive.items() if name not in space}
    search = {"algorithm": algorithm, "space": space, "fixed": [*about, not_searched]}
    loss = "exploitability" if exact else "points lost to heuristic"
    with locked(folder):
        done = _stored_trials(folder / TRIALS_FILE, search)
        while True:
            best, searched = _best(done), _widened(space, done[:-1], kind, given)
            result = {"piquet_tune": VERSION, **search, "options": plan.config.options(), "loss": loss, "trials": done}
            result |= {"best": best, "searched": searched}
            result |= {"at_an_edge": list(_edges(best["settings"], searched, kind)) if best else []}
            write_text(folder / TRIALS_FILE, json.dumps(result, indent=1))
            shutil.rmtree(folder / f"trial-{len(done)}", ignore_errors=True)
            if len(done) >= trials:
                break
            distributions = _distributions(_widened(space, done, kind, given), kind)
            tried, seed = _next_settings(distributions, done), plan.settings.seed + len(done)

            def show(share: float, status: str = "") -> None:
                report((len(done) + share) / trials, f"trial {len(done) + 1} of {trials}")

            found = _loss(algorithm, folder / f"trial-{len(done) + 1}", fixed | tried | {"seed": seed}, show)
            done.append({"seed": seed, "loss": found, "settings": tried})
        if best is None:
            raise PiquetError("every trial diverged: search lower learning rates")
        of_the_trials = ("environment", "steps", "minutes", "seed", "threads", "eval_every", *measures)
        kept = {name: value for name, value in fixed.items() if name not in of_the_trials}
        write_text(folder / BEST_FILE, require("tomli_w", "train").dumps(kept | best["settings"]))
    return result
