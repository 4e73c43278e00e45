"""Learning curves: how a point is measured, and the file that our trainers and a user's own loop both write."""

import json
import math
import tomllib
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from piquet_agents.base import is_cheap
from piquet_agents.evaluation.arena import MOST_DEALS, arena
from piquet_agents.evaluation.exact import ExactGame, with_opponents
from piquet_agents.loading import as_agent
from piquet_agents.tabular.size import is_exact
from piquet_agents.workers import Workers
from piquet_env._support.checks import brief, check_float, check_int
from piquet_env._support.files import write_text
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, AgentOrSpec

VERSION = 1
CURVE_FILE = "curve.json"
OPPONENTS = ("random", "heuristic")
CURVE_SEED = 1_000_001
SHIPPED = Path(__file__).with_name("results")
_LARGEST_FILE = 2**26
Point = dict[str, Any]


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
        vars(self).update(seed=check_int("seed", self.seed), steps=check_int("budget", self.steps))
        vars(self).update(minutes=check_float("minutes", self.minutes), settings=dict(self.settings))
        vars(self).update(options=Config.of(**self.options).options())
        for point in self.points:
            check_int("a point's steps", point["steps"])
            for name, value in point.items():
                check_float(f"a point's {name}", value, -math.inf)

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


def read_curves(path: Path) -> list[Curve]:
    """A file has one curve, or a list of them."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise PiquetError("a file of curves may be 64 MB at most")
        stored, curves = json.loads(path.read_bytes()), []
        for each in stored if isinstance(stored, list) else [stored]:
            if check_int("its version", each.pop("piquet_curve"), 1) > VERSION:
                raise PiquetError("it is from a newer release: upgrade piquet-env")
            curves.append(Curve(**each if "seed" in each else each | _from_settings(path.parent, each["points"][-1])))
        return curves
    except OSError as error:
        raise PiquetError(f"cannot read {error.filename}: {error.strerror}") from None
    except PiquetError as error:
        raise PiquetError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise PiquetError(f"{path} is damaged, or is not a curve from `piquet train` or `log_curve`") from None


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
        result = arena([agent, name], deals, CURVE_SEED, first, workers=workers, config=config).versus()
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
        steps: How many decisions it has learned from: those of all players, forced or not. Points that were logged
            with as many or more are dropped, so a loop that starts again replaces its curve.
        name: What the comparison calls the algorithm.
        seed: The run's seed. Runs that differ only in this are averaged.
        budget: How many decisions the whole run is for.
        deals: Duplicate deals against each of `random` and `heuristic`, where that cannot be exact; 0 for neither.
        **options: The game's [options](../environment.md#options), or `config=`.

    Returns:
        The point: `steps`, `random`, `heuristic` and, where the exact tools take the game, `exploitability`.

    Raises:
        PiquetError: The folder holds the curve of another run, or the agent cannot play this game.
    """
    config, path, steps = Config.of(**options), Path(folder, CURVE_FILE), check_int("steps", steps)
    curve = Curve(name, seed, config.options(), check_int("budget", budget, 1))
    (before,) = read_curves(path)[:1] if path.exists() else [curve]
    if replace(before, finished=False, points=[]) != curve:
        raise PiquetError(f"{folder} holds the curve of another run: {before.algorithm} with seed {before.seed}")
    agent = as_agent(agent, 0, config=config)
    game = _exact_game(config) if is_exact(config) and is_cheap(agent) else None
    point = {"steps": steps} | measure(agent, config, curve.seed, check_int("deals", deals), game)
    points = [each for each in before.points if each["steps"] < steps] + [point]
    replace(curve, finished=steps >= budget, points=points).write(Path(folder))
    return point
