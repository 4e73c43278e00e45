"""The settings that algorithms share, their limits, and their TOML file. It imports no torch."""

import json
import os
import tomllib
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from piquet_agents.specs import read_settings
from piquet_env._support.checks import brief, check_bool, check_choice, check_count, check_float, check_int, unknown
from piquet_env._support.files import encoding_of
from piquet_env.errors import PiquetError
from piquet_env.opponents import is_pool, spec_of, weighted

VERSION = 1
_ON_THE_PLAIN_TRACK = {
    "suit_width": 64, "table_width": 128, "blocks": 2,
    "critic": "observation", "hand_loss": 0.0, "optimizer": "adam",
}  # fmt: skip
_LARGEST_FILE = 2**20
ABOVE_ZERO = 1e-12
Opponent = str | dict[str, float]


def setting(default: Any, help: str, *limits: Any) -> Any:
    """`limits` is the least and the most of a number, or the choices of a word."""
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


@dataclass(frozen=True)
class Settings:
    seed: int = setting(0, "fixes the deals and all other randomness")
    steps: int = setting(0, "stop after this many decisions (iterations, for CFR and exact PSRO); 0 for no limit")
    minutes: float = setting(0.0, "stop after this long; with no budget at all, 5 minutes")
    checkpoint_seconds: float = setting(30.0, "time between checkpoints")
    eval_every: int = setting(0, "decisions between points of the curve; 0 for one at each checkpoint")
    curve_deals: int = setting(300, "duplicate deals for each point of the curve, unless it is exact; 0 for none")
    report_deals: int = setting(2000, "duplicate deals for the closing arena report; 0 for none")
    exploitability: bool = setting(False, "add exact exploitability to the curve (on a pack that is small enough)")
    responder_minutes: float = setting(0.0, "closing search for a lower bound on exploitability; 0 for none")
    workers: int = setting(0, "local Ray workers for rollouts and arena games")
    ray_address: str = setting("", "a Ray cluster to join instead")

    def __post_init__(self) -> None:
        for each in fields(self):
            value, limits = getattr(self, each.name), each.metadata["limits"]
            if each.type is bool:
                value = check_bool(each.name, value)
            elif each.type is int:
                value = check_count(each.name, value, *limits)
            elif each.type is float:
                value = check_float(each.name, value, *limits)
            elif each.type is Opponent:
                value = _opponent(value)
            elif limits:
                check_choice(each.name, value, limits)
            elif isinstance(value, PathLike):
                value = os.fspath(value)
            elif not isinstance(value, str):
                raise PiquetError(f"{each.name} must be text, not {brief(value)}")
            object.__setattr__(self, each.name, value)
        if not self.steps and not self.minutes:
            object.__setattr__(self, "minutes", 5.0)

    @property
    def picks_cards(self) -> bool:
        """Whether it has an output for each action, and so is better off without thousands of discard sets."""
        return False

    @classmethod
    def of(cls, **given: Any) -> Self:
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
    plain_defaults: ClassVar[dict[str, Any]] = {}  # the plain track's, which tuning found

    track: str = setting("open", "plain is one MLP on the raw observation, with its own defaults", "open", "plain")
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
        return self.track == "plain"

    @classmethod
    def of(cls, **given: Any) -> Self:
        if given.get("track") == "plain":
            names = {each.name for each in fields(cls)}
            given = (
                {name: each for name, each in _ON_THE_PLAIN_TRACK.items() if name in names} | cls.plain_defaults | given
            )
        return super().of(**given)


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
        keyed = {key.lower().replace("-", "_"): each for key, each in value.items()}
        # The keys of a pool are specs.
        return {key: each if key == "opponent" else _normalised_keys(each) for key, each in keyed.items()}
    return [_normalised_keys(each) for each in value] if isinstance(value, list) else value
