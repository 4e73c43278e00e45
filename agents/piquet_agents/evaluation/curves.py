"""Learning curves: how a point is measured, and the file that our trainers and a user's own loop both write."""

import difflib
import json
import math
import tomllib
from dataclasses import asdict, dataclass, field, fields, replace
from functools import lru_cache
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from piquet_agents.base import is_cheap
from piquet_agents.evaluation.arena import MOST_DEALS, arena
from piquet_agents.evaluation.exact import ExactGame, with_opponents
from piquet_agents.loading import as_agent, game_for
from piquet_agents.specs import shipped
from piquet_agents.tabular.size import is_exact
from piquet_agents.workers import Workers
from piquet_env._support.checks import brief, check_bool, check_count, check_float, check_int, unknown
from piquet_env._support.files import write_text
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, AgentOrSpec

VERSION = 1
CURVE_FILE = "curve.json"
OPPONENTS = ("random", "heuristic")
EARLIER = "earlier"  # among the settings of a run that was changed on the way: what it had before
CURVE_SEED = 1_000_001
SHIPPED = Path(__file__).with_name("results")
_LARGEST_FILE = 2**26
_OVERRUN = 1.1  # a last rollout may end this far past the budget
POINT_KEYS = (
    "steps",
    "decisions",
    "seconds",
    "exploitability",
    "value",
    "responder_deals",
    *(name + end for name in (*OPPONENTS, "lower_bound") for end in ("", "_ci95")),
)
Point = dict[str, Any]


def _checked_point(point: Any, number: int) -> Point:
    if not isinstance(point, dict):
        raise PiquetError(f"point {number} must be a table of figures, not {brief(point)}")
    for name, value in point.items():
        # Any other name is a figure of the user's own.
        if name not in POINT_KEYS and difflib.get_close_matches(name.lower(), POINT_KEYS, cutoff=0.88):
            raise unknown(f"key of point {number}", name, POINT_KEYS)
        check_float(f"{name} of point {number}", value, -math.inf)
    return point | {"steps": check_count(f"steps of point {number}", point.get("steps"))}


@dataclass(frozen=True)
class Curve:
    """One run. Its budget is `steps` or, if that is 0, `minutes`. `settings` are those that change what is learned."""

    algorithm: str
    seed: int
    options: dict[str, Any]
    steps: int
    minutes: float = 0.0
    settings: dict[str, Any] = field(default_factory=dict)
    finished: bool = False
    points: list[Point] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not isinstance(self.algorithm, str) or not self.algorithm.strip():
            raise PiquetError(f"a curve's name must be text, not {brief(self.algorithm)}")
        for name, kind in (("options", dict), ("settings", dict), ("points", list)):
            if not isinstance(getattr(self, name), kind):
                raise PiquetError(f"{name} must be a {kind.__name__}, not {brief(getattr(self, name))}")
        points = [_checked_point(point, number) for number, point in enumerate(self.points, start=1)]
        points.sort(key=lambda point: point["steps"])
        for earlier, later in pairwise(points):
            if earlier["steps"] == later["steps"]:
                raise PiquetError(f"two points have steps = {later['steps']}")
        vars(self).update(
            seed=check_int("seed", self.seed),
            options=Config.of(**self.options).options(),
            steps=check_count("the budget in steps", self.steps),
            minutes=check_float("minutes", self.minutes),
            finished=check_bool("finished", self.finished),
            points=points,
        )

    def to_dict(self) -> dict[str, Any]:
        return {"piquet_curve": VERSION} | asdict(self)

    def write(self, folder: Path) -> None:
        write_text(folder / CURVE_FILE, json.dumps(self.to_dict(), indent=1))


def _from_settings(folder: Path, last: Point) -> dict[str, Any]:
    """What release 0.1.0 kept in a run's settings file, and not in its curve."""
    settings = tomllib.loads((folder / "settings.toml").read_text("utf-8"))
    about = {name: settings.pop(name) for name in ("seed", "steps", "minutes")}
    finished = 0 < about["steps"] <= last["steps"] or 0 < 60 * about["minutes"] <= last["seconds"]
    return about | {"options": settings.pop("environment", {}), "settings": settings, "finished": finished}


def _curve_from(stored: Any, folder: Path) -> Curve:
    if not isinstance(stored, dict) or "piquet_curve" not in stored:
        raise PiquetError("it is not a curve from `piquet train` or `log_curve`: it has no 'piquet_curve' version")
    if check_int("piquet_curve", stored.pop("piquet_curve"), 1) > VERSION:
        raise PiquetError("it is from a newer release: upgrade piquet-env")
    if stored.keys() == {"algorithm", "points"} and stored["points"] and (folder / "settings.toml").exists():
        stored |= _from_settings(folder, stored["points"][-1])
    names = [each.name for each in fields(Curve)]
    for name in stored:
        if name not in names:
            raise unknown("key", name, names)
    for name in ("algorithm", "seed", "options", "steps", "points"):
        if name not in stored:
            raise PiquetError(f"it lacks the key {name!r}")
    curve = Curve(**stored)
    if "finished" in stored or not curve.points:
        return curve
    return replace(curve, finished=0 < curve.steps <= curve.points[-1]["steps"])


def read_curves(path: Path) -> list[Curve]:
    """A file has one curve, or a list of them."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise PiquetError("a file of curves may be 64 MB at most")
        stored = json.loads(path.read_bytes())
        return [_curve_from(each, path.parent) for each in (stored if isinstance(stored, list) else [stored])]
    except OSError as error:
        raise PiquetError(f"cannot read {error.filename}: {error.strerror}") from None
    except PiquetError as error:
        raise PiquetError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise PiquetError(f"{path} is damaged: {error}") from None


def shipped_curves() -> list[Curve]:
    return [curve for path in sorted(SHIPPED.glob("*.json")) for curve in read_curves(path)]


def measure(
    agent: AgentLike, config: Config, seed: int, deals: int, game: ExactGame | None, workers: Workers | None = None
) -> Point:
    """The figures of one point: against each opponent if there are `deals`. With a `game` they are exact."""
    opponents, figures = OPPONENTS if deals else (), dict[str, float]()
    if game:
        exact, won = with_opponents(game, agent, opponents)
        for name in opponents:
            figures |= {name: sum(won[name]) / 2, f"{name}_ci95": 0.0}
        return figures | {"exploitability": exact.exploitability, "value": exact.value}
    for name in opponents:
        # Each run has deals of its own, so that an interval over seeds covers the luck of the cards too.
        first = seed % 2**20 * MOST_DEALS
        result = arena([agent, shipped(name)], deals, CURVE_SEED, first, workers=workers, config=config).versus()
        figures |= {name: result.mean, f"{name}_ci95": result.ci95 or 0.0}
    return figures


@lru_cache(maxsize=1)
def _exact_game(config: Config) -> ExactGame:
    return ExactGame(config=config)


def log_curve(
    folder: str | PathLike,
    agent: AgentOrSpec,
    steps: int,
    *,
    name: str,
    seed: int,
    budget: int,
    deals: int = 300,
    **options: Any,
) -> Point:
    """Measure an agent as our trainers do, and add that point to a curve for `piquet compare`.

    Args:
        folder: One for each run. The curve is kept there in `curve.json`.
        agent: The agent as it now is. It needs `probabilities` for its exploitability to be measured.
        steps: How many decisions it has learned from: those of all players, forced or not. Points may come in any
            order. One that contradicts a logged point shows a loop that has started again, and drops the later ones.
        name: What the comparison calls the algorithm.
        seed: The run's seed. Runs that differ only in this are averaged.
        budget: How many decisions the whole run is for.
        deals: Duplicate deals against each of `random` and `heuristic`, where that cannot be exact; 0 for neither.
        **options: The game's [options](../environment.md#options), or `config=`.

    Returns:
        The point: `steps`, `random`, `heuristic` and, where the exact tools take the game, `exploitability`.

    Raises:
        PiquetError: The folder holds the curve of another run, `steps` is over a tenth past the budget, or the agent
            cannot play this game.
    """
    config, path = game_for([agent], options), Path(folder, CURVE_FILE)
    steps, budget = check_count("steps", steps), check_count("budget", budget, 1)
    if steps > _OVERRUN * budget:
        raise PiquetError(f"{steps:,} steps are past this run's budget of {budget:,}")
    curve = Curve(name, seed, config.options(), budget)
    (before,) = read_curves(path)[:1] if path.exists() else [curve]
    if replace(before, finished=False, points=[]) != curve:
        raise PiquetError(f"{folder} holds the curve of another run: {before.algorithm} with seed {before.seed}")
    agent = as_agent(agent, 0, config=config)
    game = _exact_game(config) if is_exact(config) and is_cheap(agent) else None
    point = {"steps": steps} | measure(agent, config, curve.seed, check_int("deals", deals), game)
    points = {each["steps"]: each for each in before.points}
    if steps in points and points[steps] != point:
        points = {at: each for at, each in points.items() if at < steps}
    points[steps] = point
    replace(curve, finished=max(points) >= budget, points=list(points.values())).write(Path(folder))
    return point
