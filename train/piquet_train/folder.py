"""A run's folder: its settings, its checkpoint, and the lock that keeps a second run out."""

import json
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from piquet_agents.evaluation.curves import CURVE_FILE
from piquet_agents.neural.values import values_file
from piquet_agents.specs import WEIGHTS_FILE
from piquet_env._support.checks import brief, require
from piquet_env._support.files import remove_drafts, write_text
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_train.algorithms import algorithm_named
from piquet_train.settings import VERSION, Settings, has_few_actions, read_toml
from piquet_train.trainer import AVERAGE_FILE

SETTINGS_FILE, CHECKPOINT_FILE, REPORT_FILE = "settings.toml", "checkpoint.safetensors", "report.json"
VALUES_FILE = values_file(Path(WEIGHTS_FILE)).name
_RESULTS = (WEIGHTS_FILE, VALUES_FILE, AVERAGE_FILE, "model.zip", CURVE_FILE, "curve.png", REPORT_FILE)
_RUN_FILES = (SETTINGS_FILE, CHECKPOINT_FILE, *_RESULTS)
_MAY_CHANGE = (
    "name", "evaluators", "value_share",
    "steps", "minutes", "checkpoint_seconds", "curve_deals", "report_deals", "exploitability",
    "eval_every", "responder_deals", "responder_minutes", "workers", "ray_address", "device", "threads",
)  # fmt: skip
_NAMED_IF_ON = (
    "network",
    "target",
    "tremble",
    "tremble_cards",
    "averaging",
    "keep_judge",
)  # stored curves may lack these names


@dataclass(frozen=True)
class Plan:
    algorithm: str
    settings: Settings
    config: Config

    @staticmethod
    def of(algorithm: str, given: dict[str, Any]) -> "Plan":
        """`given` is laid out as the settings file is: the settings, and the options under `environment`."""
        given = dict(given)
        kind = algorithm_named(algorithm)
        if (named := given.pop("algorithm", algorithm)) != algorithm:
            raise PiquetError(f"these settings are for {brief(named)}, not for {algorithm}")
        options = given.pop("environment", {})
        config = Config.of(**options)
        settings = kind.Settings.of(config, **given)
        if settings.picks_cards and "discard" not in options and not has_few_actions(config):
            config = config.but(discard="cards")
        return Plan(algorithm, settings, config)

    def to_dict(self) -> dict[str, Any]:
        options = self.config.options() | ({"discard": self.config.discard} if self.settings.picks_cards else {})
        return {
            "algorithm": self.algorithm,
            **asdict(self.settings),
            "evaluators": list(self.settings.evaluators),
            "environment": options,
        }

    @property
    def label(self) -> str:
        return self.settings.name or self.algorithm

    def identity(self) -> str:
        """Equal for plans that train the same agent."""
        budget = self.settings.seed, self.settings.steps, self.settings.minutes
        return json.dumps([self.algorithm, self.config.options(), *budget, self.distinctive()], sort_keys=True)

    def distinctive(self) -> dict[str, Any]:
        """The settings that change what is learned, but for the seed and the budget."""
        found = {name: each for name, each in asdict(self.settings).items() if name not in (*_MAY_CHANGE, "seed")}
        return {name: each for name, each in found.items() if each or name not in _NAMED_IF_ON}


def amendments(checkpoint: dict[str, Any], plan: Plan) -> list[str]:
    """What makes a run that goes on from this checkpoint's header unlike one that had this plan from the start."""
    then, earlier = checkpoint["run"], checkpoint.get("amendments", [])
    now = plan.to_dict()
    changed = [f"{name} {then[name]:.15g}" for name in ("steps", "minutes") if then[name] != now[name] and then[name]]
    if then.get("opponent", "") != now.get("opponent", ""):
        changed.append(f"opponent {then.get('opponent') or 'itself'} to step {checkpoint['steps']}")
    return earlier + changed if checkpoint["steps"] else earlier


def with_environment(settings: dict[str, Any]) -> dict[str, Any]:
    """With any of the game's options moved under `environment`."""
    names = [each.name for each in fields(Config)]
    options = {name: value for name, value in settings.items() if name in names}
    rest = {name: value for name, value in settings.items() if name not in names}
    environment = rest.get("environment", {})
    if isinstance(environment, Config):
        return rest | {"environment": environment.but(**options)}
    return merged(rest, {"environment": options})


def merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers win. A budget replaces the whole of an earlier one, in steps or in minutes."""
    result: dict[str, Any] = {"environment": {}}
    for layer in layers:
        options = layer.get("environment", {})
        if isinstance(options, Config):  # it is a whole game, so nothing of an earlier one is kept
            result["environment"], options = {}, options.options()
        if not isinstance(options, dict):
            raise PiquetError(f"environment must be a table of options, not {brief(options)}")
        if "steps" in layer or "minutes" in layer:
            result |= {"steps": 0, "minutes": 0}
        result |= layer | {"environment": result["environment"] | options}
    return result


def _stored_settings(folder: Path) -> dict[str, Any]:
    """A setting that is newer than the run has the value that changes nothing, and not the one that tuning found."""
    saved = read_toml(folder / SETTINGS_FILE)
    kind = algorithm_named(str(saved.get("algorithm"))).Settings
    return {each.name: each.default for each in fields(kind) if each.default is not MISSING} | kind.when_missing | saved


def stored_plan(folder: Path) -> Plan:
    saved = _stored_settings(folder)
    return Plan.of(str(saved.get("algorithm")), merged(saved))


def plan_for(algorithm: str, folder: Path, given: dict[str, Any], resume: bool) -> Plan:
    if not resume:
        if any((folder / name).exists() for name in _RUN_FILES):
            raise PiquetError(f"{folder} already holds a run: pass --resume to go on with it, or another --out")
        return Plan.of(algorithm, merged(given))
    if not (folder / SETTINGS_FILE).exists():
        raise PiquetError(f"{folder} holds no run to resume")
    if not (folder / CHECKPOINT_FILE).exists() and any((folder / name).exists() for name in _RESULTS):
        raise PiquetError(
            f"{folder} has lost its {CHECKPOINT_FILE}, and starting again would overwrite its agent: train into "
            f"another --out, for a network with --initial-weights {shlex.quote(str(folder / WEIGHTS_FILE))}"
        )
    saved = _stored_settings(folder)
    before, plan = Plan.of(algorithm, merged(saved)).to_dict(), Plan.of(algorithm, merged(saved, given))
    for name, value in plan.to_dict().items():
        if value != before[name] and name not in (*_MAY_CHANGE, "opponent", "target"):
            raise PiquetError(f"the run in {folder} has {name} = {before[name]!r}, which cannot become {value!r}")
    return plan


def remove_run(folder: Path) -> None:
    for name in _RUN_FILES:
        (folder / name).unlink(missing_ok=True)


def save_plan(folder: Path, plan: Plan) -> None:
    write_text(folder / SETTINGS_FILE, require("tomli_w", "train").dumps({"version": VERSION} | plan.to_dict()))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so a killed run can be resumed at once."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / ".piquet-run.lock", timeout=0))
        except Timeout:
            raise PiquetError(f"another run is writing to {folder}") from None
        except OSError as error:
            raise PiquetError(f"cannot write to {folder}: {error.strerror}") from None
        for name in _RUN_FILES:
            remove_drafts(folder / name)
        yield
