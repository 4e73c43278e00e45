"""The loop that every trainer runs in: budget, checkpoints, curve, logs and the closing report."""

import json
import signal
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.evaluation.arena import arena
from piquet_agents.evaluation.curves import EARLIER, OPPONENTS, Curve, measure
from piquet_agents.evaluation.exploit import exploit, require_one_deal
from piquet_agents.evaluation.reports.plots import learning_curve
from piquet_agents.specs import WEIGHTS_FILE, shipped
from piquet_agents.storage import read_tensors, write_tensors
from piquet_agents.tabular.size import exact_config
from piquet_agents.workers import Workers
from piquet_env._support.callbacks import Progress, ProgressCallback, as_progress
from piquet_env._support.checks import brief, require
from piquet_env._support.files import FileHeld, write_text
from piquet_env.config import Config
from piquet_env.errors import Diverged, PiquetError
from piquet_train.algorithms import SHIPPED, algorithm_name, new_trainer
from piquet_train.evaluators import Evaluator, Evaluators, evaluate, named_evaluators
from piquet_train.folder import (
    CHECKPOINT_FILE,
    REPORT_FILE,
    Plan,
    amendments,
    locked,
    merged,
    plan_for,
    remove_run,
    save_plan,
    with_environment,
)
from piquet_train.settings import Settings, read_toml
from piquet_train.trainer import Figures, Trainer, prefixed, under

REPORT_SEED, RESPONDER_SEED = 1_000_002, 2_000_000
_GAMES_FOR_VALUES = 32, 50_000  # the fewest and the most
RESPONDER_SAMPLES = 8  # few, as a search of some minutes is short of deals


class TrainingDiverged(PiquetError):
    """The run has stopped, and keeps its last good checkpoint."""


@dataclass
class Totals:
    """How far a run has come. `seconds` is time spent learning, without checkpoints and the curve."""

    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)

    def share_of(self, budget: Settings) -> float:
        by_steps = self.steps / budget.steps if budget.steps else 0
        return max(by_steps, self.seconds / (60 * budget.minutes) if budget.minutes else 0)

    def advance(self, trainer: Trainer) -> dict[str, float]:
        """Run one iteration, and give its figures."""
        started = time.perf_counter()
        steps, figures = trainer.iterate(self.iteration, self.share_of(trainer.settings))
        took = time.perf_counter() - started
        self.iteration, self.steps, self.seconds = self.iteration + 1, self.steps + steps, self.seconds + took
        return figures | {"steps_a_second": steps / took}


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, so that the iteration can finish and be saved; a second stops at once."""
    asked = threading.Event()

    def handle(*ignored: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    if threading.current_thread() is not threading.main_thread():
        yield asked
        return
    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, previous)


def check_plan(plan: Plan) -> None:
    """Refuse now what could not be trained, or measured at the end."""
    if plan.settings.exploitability:
        exact_config(plan.config)
    if plan.settings.has_responder:
        require_one_deal(plan.config)


def lacks_a_figure(points: list[dict[str, Any]], settings: Settings, own: Iterable[str] = ()) -> bool:
    """Whether the settings ask for a figure that the last point does not have."""
    asked = {
        "exploitability": settings.exploitability,
        "heuristic": settings.curve_deals,
        "lower_bound": settings.has_responder,
    } | dict.fromkeys(own, True)
    last = points[-1] if points else {}
    deals = 0 if settings.responder_minutes else settings.responder_deals  # with a time limit it may play fewer
    if deals and last.get("responder_deals") != deals:
        return True
    return any(wanted and name not in last for name, wanted in asked.items())


def _status(steps: int, figures: Figures) -> str:
    means = [f"{name} {value:.3g}" for name, value in figures.items() if not name.endswith("ci95")]
    return ", ".join([f"{steps:,} steps", *means])


class Run:
    def __init__(self, plan: Plan, folder: Path, workers: Workers, evaluators: dict[str, Evaluator]):
        self.plan, self.settings, self.folder, self.workers = plan, plan.settings, folder, workers
        check_plan(plan)
        settings: Any = plan.settings
        begun = (folder / CHECKPOINT_FILE).exists() and (folder / WEIGHTS_FILE).exists()
        if begun and asdict(settings).get("initial_weights"):
            # The file that the run started from may have moved since.
            settings = replace(settings, initial_weights=str(folder / WEIGHTS_FILE))
        self.trainer = new_trainer(plan.algorithm, settings, plan.config, workers)
        self.trainer.require_memory()
        self.evaluators = named_evaluators(plan.settings.evaluators) | evaluators
        self.own_figures = list(evaluate(self.evaluators, self.trainer.agent())) if self.evaluators else []
        self.totals = Totals()
        self._held: FileHeld | None = None
        self.amendments: list[str] = []
        self._saved_at = 0.0  # in seconds of learning
        self._on_target = False

    @property
    def progress(self) -> float:
        return 1.0 if self.trainer.finished else self.totals.share_of(self.settings)

    def _refuse_a_spent_budget(self, then: dict[str, Any]) -> None:
        for name, done in (("steps", self.totals.steps), ("minutes", self.totals.seconds / 60)):
            budget = getattr(self.settings, name)
            if budget != then[name] and 0 < budget < done:
                raise PiquetError(
                    f"the run in {self.folder} has already had {done:,.9g} {name}, so its budget cannot become "
                    f"{budget:,}: train a new run into another --out"
                )

    def restore(self) -> None:
        path = self.folder / CHECKPOINT_FILE
        if not path.exists():
            return
        header, tensors = read_tensors(path, "checkpoint")
        try:
            self.trainer.restore(tensors)
            if self.plan.algorithm not in SHIPPED:
                require("piquet_train.own_state", "train").restore_own_state(self.trainer, under("own", tensors))
            self.totals = Totals(**header["position"])
            self.amendments = amendments(header, self.plan)
            self._refuse_a_spent_budget(header["run"])
        except PiquetError:
            raise
        except (KeyError, ValueError, TypeError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise PiquetError(
                f"{path} does not fit the settings in {self.folder}, or its classes have changed: {cause}"
            ) from None

    @contextmanager
    def _even_if_held(self, needed: bool = True) -> Iterator[None]:
        """A file that is open elsewhere stops no training, as the next save tries again."""
        try:
            yield
        except FileHeld as error:
            self._held = error if needed else self._held
            warnings.warn(str(error), stacklevel=1)

    def save(self) -> None:
        state, at = self.trainer.state(), self.totals
        if not all(np.isfinite(each).all() for each in state.values() if each.dtype.kind == "f"):
            raise Diverged("a weight")
        about = {"run": self.plan.to_dict(), "steps": at.steps, "seconds": at.seconds}
        if self.plan.algorithm not in SHIPPED:
            state |= prefixed("own", require("piquet_train.own_state", "train").own_state(self.trainer))
        self._held = None
        self._saved_at = at.seconds
        with self._even_if_held():
            write_tensors(
                self.folder / CHECKPOINT_FILE,
                "checkpoint",
                about | {"position": asdict(at), "amendments": self.amendments},
                state,
            )
        with self._even_if_held():
            self.trainer.export(self.folder / WEIGHTS_FILE, about)

    def save_curve(self, finished: bool) -> None:
        plan, settings, points = self.plan, self.settings, self.totals.curve
        if points:
            labels = {
                "name": settings.name,
                "history_critic": self.trainer.history_critic and plan.algorithm not in SHIPPED,
                EARLIER: " and ".join(self.amendments),
            }
            curve = Curve(
                algorithm=plan.algorithm,
                seed=settings.seed,
                options=plan.config.options(),
                steps=settings.steps,
                minutes=settings.minutes,
                settings=plan.distinctive() | {name: each for name, each in labels.items() if each},
                finished=finished,
                points=points,
            )
            with self._even_if_held():
                curve.write(self.folder)
            with self._even_if_held(needed=False):
                learning_curve(points, plan.label, self.folder / "curve.png")

    def measure(self) -> dict[str, float]:
        """Add a point to the curve, and give its figures."""
        at, settings, config = self.totals, self.settings, self.trainer.config
        agent, game = self.trainer.agent(), self.trainer.exact_game if settings.exploitability else None
        figures = measure(agent, config, settings.seed, settings.curve_deals, game, self.workers)
        figures |= evaluate(self.evaluators, agent)
        if settings.has_responder and self.progress >= 1:
            budget = settings.responder_deals or None, settings.responder_minutes, RESPONDER_SAMPLES
            found = exploit(agent, *budget, RESPONDER_SEED + settings.seed, workers=self.workers, config=config)
            if found.interrupted:
                raise KeyboardInterrupt
            figures |= {"lower_bound": found.bound.mean, "lower_bound_ci95": found.bound.ci95 or 0.0}
            figures |= {"responder_deals": found.deals}
        where = {"steps": at.steps, "seconds": at.seconds}
        if every := settings.eval_every:
            # A rollout ends a little past the mark, by a number that differs from seed to seed.
            last = settings.steps if 0 < settings.steps <= at.steps else at.steps
            where |= {"steps": last if self.progress >= 1 else last - last % every, "decisions": at.steps}
        if figures:
            at.curve = [point for point in at.curve if point["steps"] < where["steps"]] + [where | figures]
        return figures

    def _is_stale(self) -> bool:
        return self.totals.seconds - self._saved_at >= self.settings.checkpoint_seconds

    def _is_point_due(self, steps_before: int) -> bool:
        every = self.settings.eval_every
        if self.progress >= 1:
            return True
        return self.totals.steps // every > steps_before // every if every else self._is_stale()

    def _checkpoint(self, with_point: bool) -> Figures:
        """Save the run, and give the figures of any new point of its curve."""
        self.trainer.check()
        measured = self.measure() if with_point else {}
        self.save()
        if measured:
            self._on_target = measured.get("exploitability", np.inf) <= getattr(self.settings, "target", -1)
            self.save_curve(self.progress >= 1 or self._on_target)
        return measured

    def _fit_values(self, progress: Progress) -> None:
        values, config = require("piquet_train.values", "train"), self.trainer.config
        decisions = self.settings.value_share * self.totals.steps * self.trainer.decisions_a_step
        if decisions:
            games = int(np.clip(decisions / values.decisions_in_a_game(config), *_GAMES_FOR_VALUES))
            with self._even_if_held(needed=False):
                values.fit_values(self.folder, games, self.settings.seed, lambda done, status: progress(1, status))

    def learn(self, progress: Progress) -> bool:
        """Train to the end of the budget, or until Ctrl-C; say whether it was interrupted."""
        latest: Figures = {}
        log = require("tensorboard.summary", "train").Writer(str(self.folder / "tensorboard"))
        with closing(log), self.trainer.running(), _deferred_interrupt() as interrupted:
            self.save()
            self.save_curve(self.progress >= 1)
            if self.progress >= 1 and lacks_a_figure(self.totals.curve, self.settings, self.own_figures):
                self._checkpoint(with_point=True)
            while self.progress < 1 and not self._on_target and not interrupted.is_set():
                steps_before = self.totals.steps
                for name, value in self.totals.advance(self.trainer).items():
                    log.add_scalar(f"train/{name}", value, self.totals.steps)
                point_due = self._is_point_due(steps_before)
                if point_due or self._is_stale() or interrupted.is_set():
                    measured = self._checkpoint(point_due)
                    for name, value in measured.items():
                        log.add_scalar(f"arena/{name}", value, self.totals.steps)
                    latest = measured or latest
                progress(min(1.0, self.progress), _status(self.totals.steps, latest))
            if not interrupted.is_set() and not self._held:
                self._fit_values(progress)
        if self._held:  # at the last save, so the folder's agent may not be the one trained
            raise self._held
        return interrupted.is_set()

    def report(self, interrupted: bool) -> dict[str, Any]:
        at, weights = self.totals, self.folder / WEIGHTS_FILE
        report = {"piquet_run": 1, "algorithm": self.plan.algorithm, "agent": str(weights), "steps": at.steps}
        report |= {"seconds": at.seconds, "interrupted": interrupted, "options": self.plan.config.options()}
        if at.curve and at.curve[-1].get("decisions", at.curve[-1]["steps"]) == at.steps:
            keys = "exploitability", "value", "lower_bound", "lower_bound_ci95", *self.own_figures
            report |= {key: at.curve[-1][key] for key in keys if key in at.curve[-1]}
        if self.settings.report_deals and not interrupted:
            label = f"{self.plan.label} (this run)" if self.plan.label in OPPONENTS else self.plan.label
            entrants: dict[str, Any] = {label: weights} | {name: shipped(name) for name in OPPONENTS}
            if self.workers.remote:
                entrants[label] = self.trainer.agent()  # a cluster need not share this disk
            config = self.trainer.config if self.workers.remote else self.plan.config
            results = arena(entrants, self.settings.report_deals, REPORT_SEED, workers=self.workers, config=config)
            report["arena"] = results.report()
        write_text(self.folder / REPORT_FILE, json.dumps(report, indent=1))
        return report


def _settings_in(config: Config | str | PathLike | None) -> dict[str, Any]:
    if isinstance(config, str | PathLike):
        return read_toml(config)
    if config is not None and not isinstance(config, Config):
        raise PiquetError(f"config must be a Config or a file of settings, not {brief(config)}")
    return {} if config is None else {"environment": config}


def train(
    algorithm: str | type[Trainer],
    out: str | PathLike,
    config: Config | str | PathLike | None = None,
    resume: bool = False,
    watch: ProgressCallback = None,
    evaluators: Evaluators | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Train an agent, as `piquet train` does.

    Args:
        algorithm: A [trainer](../training.md), or [your own](../own-algorithm.md) as a class or `module:Class`.
        out: The run's folder.
        config: The game, as a `Config`; or a TOML file of settings.
        resume: Whether to go on from the checkpoint in `out`.
        watch: Called with the fraction done and a line of status.
        evaluators: Functions of the agent, or a dict of them by name. Each gives a number or a dict of numbers, for
            every point of the curve. A resumed run remembers only those that are listed as `module:function`.
        **settings: These override the file. The game's [options](../environment.md#options) can be among them.

    Returns:
        The closing report, as in `report.json`.

    Raises:
        PiquetError: A setting is unknown, the folder holds another run, or training has diverged.
    """
    folder = Path(out)
    algorithm = algorithm_name(algorithm)
    listed = [evaluators] if isinstance(evaluators, str) else evaluators
    if isinstance(listed, list | tuple) and all(isinstance(each, str) for each in listed):
        settings, evaluators = settings | {"evaluators": listed}, None
    layers = _settings_in(config), with_environment(settings)
    given = merged(*layers)
    if any(isinstance(each.get("environment"), Config) for each in layers):
        given["environment"] = Config.of(**given["environment"])  # it leaves nothing to a resumed run's own options
    plan = plan_for(algorithm, folder, given, resume)
    for module in ("tensorboard", "tomli_w", "matplotlib"):
        require(module, "train")
    with Workers(plan.settings.workers, plan.settings.ray_address) as workers:
        run = Run(plan, folder, workers, named_evaluators(evaluators or ()))
        with locked(folder):
            plan_for(algorithm, folder, given, resume)  # another run may have begun meanwhile
            run.restore()
            save_plan(folder, plan)
            try:
                return run.report(run.learn(as_progress(watch)))
            except Diverged as error:
                raise TrainingDiverged(
                    f"{error}, at iteration {run.totals.iteration}; the last good "
                    f"checkpoint is kept in {folder}. Try a lower learning rate"
                ) from None
            except Exception:
                if not resume and not run.totals.iteration:  # so that it can be run again once the fault is mended
                    remove_run(folder)
                raise
