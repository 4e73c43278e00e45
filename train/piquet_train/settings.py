"""The settings that algorithms share, their limits, and their TOML file. It imports no torch."""

import inspect
import json
import math
import os
import tomllib
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields, is_dataclass
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, get_type_hints

from piquet_agents.specs import read_settings, split_spec
from piquet_env._support.checks import brief, check_bool, check_choice, check_count, check_float, check_int, unknown
from piquet_env._support.files import encoding_of
from piquet_env._support.plugins import path_of, users_object
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import is_pool, spec_of, weighted

VERSION = 1
_ON_THE_PLAIN_TRACK = {
    "suit_width": 64, "table_width": 128, "blocks": 2,
    "critic": "observation", "hand_loss": 0.0, "optimizer": "adam",
}  # fmt: skip
TUNED_FILE = Path(__file__).with_name("tuned.toml")
_LARGEST_FILE = 2**20
TRACKS = ("open", "plain")
ABOVE_ZERO = 1e-12
Opponent = str | dict[str, float]
SearchSpace = dict[str, tuple[float, float] | list[Any]]


def has_few_actions(config: Config) -> bool:
    """As every pack has that the exact tools take."""
    return config.but(discard="set").num_actions <= 128


@cache
def _tuned() -> dict[str, Any]:
    return tomllib.loads(TUNED_FILE.read_text("utf-8"))


def setting(default: Any, help: str, *limits: Any) -> Any:
    """Declare a field of an algorithm's `Settings`. It becomes a flag, a TOML key and a keyword of `train`.

    Args:
        default: Its value if none is given.
        help: What `--help` says of it.
        *limits: The least and the most of a number, by default 0 and none; or the choices of a word.
    """
    return field(default=default, metadata={"help": help, "limits": limits})


def _pool_in(text: str) -> Any:
    """`a,b`, `a=3,b=1` or JSON as a pool; any other text is one agent, whose own settings follow a colon."""
    if text.startswith(("{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise PiquetError(f"opponent is not JSON: {error}") from None
    if ":" in text or os.path.exists(text) or not set(text) & set(",="):
        return text
    return read_settings(",".join(each if "=" in each else f"{each}=1" for each in text.split(",") if each.strip()))


def _opponent(given: Any) -> Opponent:
    """A pool is kept as a table of weights."""
    if isinstance(given, str):
        given = _pool_in(given.strip())
    pool: dict[str, float] = {}
    for spec, weight in weighted(given):
        if not isinstance(spec, str | PathLike):
            raise PiquetError(f"a trainer's opponent is a name, a file or module:factory, not {brief(spec)}")
        pool[spec_of(spec)] = pool.get(spec_of(spec), 0) + weight
    return pool if is_pool(given) else spec_of(given)


def _network(given: Any) -> str:
    """As text, with its arguments in order."""
    if isinstance(given, str):
        path, arguments = split_spec(given)
    else:
        kind, arguments = (given.func, given.keywords) if isinstance(given, partial) else (given, {})
        if not isinstance(kind, type):
            raise PiquetError(
                f"network must be a class, a functools.partial of one, or module:Class, not {brief(given)}"
            )
        path = path_of(kind)
    words = [
        f"{name}={each if isinstance(each, str) else json.dumps(each, default=repr)}"
        for name, each in sorted(arguments.items())
    ]
    text = f"{path}:{','.join(words)}" if words else path
    with suppress(PiquetError):
        if split_spec(text) == (path, arguments):
            return text
    raise PiquetError(f"a network's arguments must be numbers, booleans or words, not {brief(arguments)}")


def _checked(each: Field, kind: Any, value: Any) -> Any:
    name, limits = each.name, each.metadata.get("limits", (-math.inf,) if kind in (int, float) else ())
    if name == "network":
        return _network(value)
    if name == "evaluators":
        return tuple(value.split() if isinstance(value, str) else map(str, value))
    if kind is bool:
        return check_bool(name, value)
    if kind is int:
        return check_count(name, value, *limits)
    if kind is float:
        return check_float(name, value, *limits)
    if kind == Opponent:
        return _opponent(value)
    if limits:
        return check_choice(name, value, limits)
    if not isinstance(value, str | PathLike):
        raise PiquetError(f"{name} must be text, not {brief(value)}")
    return os.fspath(value)


@dataclass(frozen=True)
class Settings:
    # What `tune` searches, beside what the base classes say: the least and the most of a number, or a list of choices.
    search_space: ClassVar[SearchSpace] = {}
    # For a stored run that lacks a setting: the value that it ran with, if that is not the field's default.
    when_missing: ClassVar[dict[str, Any]] = {}

    name: str = setting("", "what comparisons call this run (default: its algorithm)")
    seed: int = setting(0, "fixes the deals and all other randomness")
    steps: int = setting(0, "stop after this many decisions (iterations, for CFR and exact PSRO); 0 for no limit")
    minutes: float = setting(0.0, "stop after this long; with no budget at all, 5 minutes")
    checkpoint_seconds: float = setting(30.0, "time between checkpoints")
    eval_every: int = setting(0, "decisions between points of the curve; 0 for one at each checkpoint")
    curve_deals: int = setting(300, "duplicate deals for each point of the curve, unless it is exact; 0 for none")
    report_deals: int = setting(2000, "duplicate deals for the closing arena report; 0 for none")
    exploitability: bool = setting(False, "add exact exploitability to the curve (on a pack that is small enough)")
    responder_deals: int = setting(0, "deals of a closing search for a lower bound on exploitability; 0 for none")
    responder_minutes: float = setting(0.0, "or its time, which no seed reproduces")
    evaluators: tuple[str, ...] = setting((), "module:function of the agent, whose figures are added to the curve")
    value_share: float = setting(0.05, "closing self-play to fit the agent's values, as a share of the steps", 0, 1)
    workers: int = setting(0, "local Ray workers for rollouts and arena games")
    ray_address: str = setting("", "a Ray cluster to join instead")

    def __post_init__(self) -> None:
        kinds = get_type_hints(type(self))
        for each in fields(self):
            object.__setattr__(self, each.name, _checked(each, kinds[each.name], getattr(self, each.name)))
        if not self.steps and not self.minutes:
            object.__setattr__(self, "minutes", 5.0)

    @property
    def has_responder(self) -> bool:
        return bool(self.responder_deals or self.responder_minutes)

    @property
    def picks_cards(self) -> bool:
        """Whether it has an output for each action, and so is better off without thousands of discard sets."""
        return False

    @classmethod
    def of(cls, config: Config, /, **given: Any) -> Self:
        """With the defaults for this game."""
        names = [each.name for each in fields(cls)]
        for name in given:
            if name not in names:
                raise unknown("setting", name, names)
        return cls(**given)


@dataclass(frozen=True)
class TorchSettings(Settings):
    device: str = setting("cpu", "a torch device: cpu, cuda, mps, or auto")
    threads: int = setting(0, "torch's threads; 0 for its own choice, which is one a core")
    gradient_clip: float = setting(1.0, "the greatest norm of a gradient", ABOVE_ZERO)


@dataclass(frozen=True)
class NetworkSettings(TorchSettings):
    precision: str = setting("auto", "auto is bfloat16 where the hardware has it", "auto", "float32", "bfloat16")
    suit_width: int = setting(64, "width of each suit's vector", 8, 4096)
    table_width: int = setting(128, "width of the global vector", 8, 4096)
    blocks: int = setting(2, "residual blocks", 1, 32)
    learning_rate: float = setting(3e-3, "at the start; it falls in a line to nothing", ABOVE_ZERO)
    initial_weights: str = setting("", "a weights file to start from")


@dataclass(frozen=True)
class SelfPlaySettings(NetworkSettings):
    tuned_as: ClassVar[str]  # its name in tuned.toml

    track: str = setting("open", "plain is one MLP on the raw observation, with its own defaults", *TRACKS)
    network: str = setting("", "module:Class of your own network, with any arguments, as in mine:Mine:width=32")
    games: int = setting(512, "whole games in each rollout", 1, 2**20)
    chunks: int = setting(1, "parts of a rollout, for Ray's workers or, with a GPU, for the threads", 1, 2**16)
    minibatch: int = setting(512, "decisions in each gradient step", 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, fixed in _ON_THE_PLAIN_TRACK.items() if self.track == "plain" else ():
            if getattr(self, name, fixed) != fixed:
                raise PiquetError(
                    f"{name} cannot be set on the plain track, where all have one network and no privileges"
                )

    @property
    def picks_cards(self) -> bool:
        if self.network:
            return not getattr(users_object(split_spec(self.network)[0], "the network"), "scores_cards", False)
        return self.track == "plain"

    @classmethod
    def tuned(cls, pack: str, track: str) -> dict[str, Any]:
        """What tuning on this pack found for the nearest shipped algorithm, but for the fields that a subclass sets."""
        own: set[str] = set()
        for base in cls.__mro__:
            if "tuned_as" in vars(base):
                found = _tuned()[pack].get(track, {}).get(vars(base)["tuned_as"], {})
                return {name: each for name, each in found.items() if name not in own}
            own |= inspect.get_annotations(base).keys()
        return {}

    @classmethod
    def of(cls, config: Config, /, **given: Any) -> Self:
        if given.get("network"):
            # Your own network starts from the plain track's defaults, and has no privileges unless you say so.
            given = {"track": "plain"} | given
            given = ({"critic": "observation"} if hasattr(cls, "critic") else {}) | given
        track = check_choice("track", given.get("track", cls.track), TRACKS)
        defaults = cls.tuned("eight" if has_few_actions(config) else "twenty", track)
        if track == "plain":
            defaults = {name: each for name, each in _ON_THE_PLAIN_TRACK.items() if hasattr(cls, name)} | defaults
        return super().of(config, **defaults | given)


def declare(kind: type[Settings]) -> None:
    """Make a dataclass of a user's subclass. A field needs only its default, and keeps its parent's help and limits."""
    inherited = {each.name: each for each in fields(kind.__mro__[1])} if is_dataclass(kind.__mro__[1]) else {}  # type: ignore[arg-type]
    if "__dataclass_fields__" not in vars(kind):
        annotations = dict(inspect.get_annotations(kind))
        for name, default in list(vars(kind).items()):
            if name.startswith("_") or not isinstance(default, bool | int | float | str | Field):
                continue
            if name in inherited and not isinstance(default, Field):
                setattr(kind, name, field(default=default, metadata=inherited[name].metadata))
            plain = default.default if isinstance(default, Field) else default
            annotations.setdefault(name, inherited[name].type if name in inherited else type(plain))
        kind.__annotations__ = annotations
        dataclass(frozen=True)(kind)
    own = inspect.get_annotations(kind).keys() & {each.name for each in fields(kind)}
    kinds = get_type_hints(kind)
    for name in own - inherited.keys():
        if name in (*(each.name for each in fields(Config)), "algorithm", "out", "config", "resume", "watch", "json"):
            raise PiquetError(f"a setting cannot be called {name}, which is an option of the game or of `train`")
        if kinds[name] not in (bool, int, float, str, Opponent):
            raise PiquetError(f"the setting {name} must be a bool, an int, a float or a str")


def read_toml(path: str | PathLike) -> dict[str, Any]:
    """A settings file. Keys may be spelled as the flags are, with hyphens."""
    try:
        with Path(path).open("rb") as file:
            raw = file.read(_LARGEST_FILE + 1)
        if len(raw) > _LARGEST_FILE:
            raise ValueError("a settings file may be 1 MB at most")
        data = _normalised_keys(tomllib.loads(raw.decode(encoding_of(raw)).replace("\r\n", "\n").replace("\r", "\n")))
    except OSError as error:
        raise PiquetError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise PiquetError(f"{path}: {error}") from None
    if check_int("version", data.pop("version", VERSION), 1) > VERSION:
        raise PiquetError(f"{path} is from a newer release: upgrade piquet-env")
    return data


def _normalised_keys(value: Any) -> Any:
    if isinstance(value, dict):
        keyed = {key if ":" in key else key.lower().replace("-", "_"): each for key, each in value.items()}
        # The keys of a pool are specs.
        return {key: each if key == "opponent" else _normalised_keys(each) for key, each in keyed.items()}
    return [_normalised_keys(each) for each in value] if isinstance(value, list) else value
