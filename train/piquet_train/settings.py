"""Every trainer's settings: their defaults, their limits, and their TOML file. It imports no torch."""

import tomllib
from dataclasses import dataclass, field, fields
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from piquet_env.errors import PiquetError, brief, flag, one_of, real, unknown, whole
from piquet_env.files import encoding_of
from piquet_env.opponents import is_pool, weighted

VERSION = 1
PLAIN_FILE = Path(__file__).with_name("plain.toml")
_ON_THE_PLAIN_TRACK = {
    "suit_width": 64, "table_width": 128, "blocks": 2,
    "critic": "observation", "hand_loss": 0.0, "optimizer": "adam",
}  # fmt: skip
_LARGEST_FILE = 2**20
_SMALLEST = 1e-12
Opponent = str | dict[str, float]


def setting(default: Any, help: str, *limits: Any) -> Any:
    """`limits` is the least and the most of a number, or the choices of a word."""
    return field(default=default, metadata={"help": help, "limits": limits})


def _opponent(given: Any) -> Opponent:
    """A pool is kept as a table of weights."""
    pool: dict[str, float] = {}
    for spec, weight in weighted(given):
        if not isinstance(spec, str | PathLike):
            raise PiquetError(f"a trainer's opponent is a name, a file or module:factory, not {brief(spec)}")
        pool[fspath(spec)] = pool.get(fspath(spec), 0) + weight
    return pool if is_pool(given) else fspath(given)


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
                value = flag(each.name, value)
            elif each.type is int:
                value = whole(each.name, int(value) if isinstance(value, float) and value % 1 == 0 else value, *limits)
            elif each.type is float:
                value = real(each.name, value, *limits)
            elif each.type is Opponent:
                value = _opponent(value)
            elif limits:
                one_of(each.name, value, limits)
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
    threads: int = setting(0, "torch's threads; 0 for one a core")
    gradient_clip: float = setting(1.0, "the greatest norm of a gradient", _SMALLEST)


@dataclass(frozen=True)
class NetworkSettings(TorchSettings):
    precision: str = setting("auto", "auto is bfloat16 where the hardware has it", "auto", "float32", "bfloat16")
    suit_width: int = setting(64, "width of each suit's vector", 8, 4096)
    table_width: int = setting(128, "width of the global vector", 8, 4096)
    blocks: int = setting(2, "residual blocks", 1, 32)
    learning_rate: float = setting(3e-3, "at the start; it falls in a line to nothing", _SMALLEST)
    initial_weights: str = setting("", "a weights file to start from")


@dataclass(frozen=True)
class SelfPlaySettings(NetworkSettings):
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
            tuned = read_toml(PLAIN_FILE)[next(name for name, kind in SETTINGS.items() if kind is cls)]
            given = {name: each for name, each in _ON_THE_PLAIN_TRACK.items() if name in names} | tuned | given
        return super().of(**given)


@dataclass(frozen=True)
class ClippedSettings(SelfPlaySettings):
    learning_rate: float = setting(1e-2, "at the start; it falls in a line to nothing", _SMALLEST)
    optimizer: str = setting("muon", "for the hidden layers; the rest use Adam", "muon", "adam")
    games: int = setting(1024, "whole games in each rollout", 1, 2**20)
    minibatch: int = setting(4096, "decisions in each gradient step", 1)
    epochs: int = setting(1, "passes over each rollout", 1)
    gae_lambda: float = setting(0.8, "over a player's own decisions", 0, 1)
    clip: float = setting(0.2, "PPO's limit on the change of a probability", _SMALLEST)
    entropy: float = setting(0.03, "weight of the entropy bonus at the start")
    final_entropy: float = setting(0.005, "and at the end")
    value_weight: float = setting(2.0, "weight of the critic's error")
    critic: str = setting("playout", "what the critic sees", "playout", "state", "observation")
    hand_loss: float = setting(0.0, "weight of predicting the other hands; 0 for none")


@dataclass(frozen=True)
class PpoSettings(ClippedSettings):
    opponent: Opponent = setting("", "a fixed agent to play instead of itself, or a pool, as in heuristic=3,random=1")
    tremble: float = setting(0.0, "share of calls made at random in training, which makes it harder to exploit", 0, 0.5)
    tremble_cards: float = setting(0.0, "the same for the cards played", 0, 0.5)
    averaging: float = setting(0.0, "how far a moving average follows the weights after each rollout; 0 for none", 0, 1)


@dataclass(frozen=True)
class MmdSettings(PpoSettings):
    entropy: float = setting(0.1, "pull of the uniform magnet at the start")
    final_entropy: float = setting(0.02, "and at the end")
    proximity: float = setting(0.5, "weight of the divergence from the last policy")


@dataclass(frozen=True)
class NashPgSettings(PpoSettings):
    regularisation: float = setting(0.2, "weight of the divergence from the reference policy")
    rounds: int = setting(25, "how many references there are in the course of the run", 1)


@dataclass(frozen=True)
class PsroSettings(ClippedSettings):
    response: str = setting("learned", "exact needs a pack that the exact tools take", "learned", "exact")
    rounds: int = setting(16, "how many responses are learned in the course of the run", 1, 1000)
    meta_share: float = setting(
        0.2, "games between the members, for each game of learning; they count as steps", 0, 100
    )
    games: int = setting(512, "whole games in each rollout", 1, 2**20)
    minibatch: int = setting(1024, "decisions in each gradient step", 1)
    learning_rate: float = setting(3e-3, "at the start of each response; it falls in a line to nothing", _SMALLEST)
    imitation_rate: float = setting(2e-3, "learning rate of the network that imitates the mixture", _SMALLEST)
    target: float = setting(0.0, "stop at the first point of the curve with this exploitability or less")


@dataclass(frozen=True)
class RnadSettings(SelfPlaySettings):
    learning_rate: float = setting(1e-3, "at the start; it falls in a line to nothing", _SMALLEST)
    regularisation: float = setting(0.1, "what a nat of divergence from the reference costs, in typical deals")
    rounds: int = setting(10, "how many references there are in the course of the run", 1)
    averaging: float = setting(0.05, "how far the average weights follow each gradient step", _SMALLEST, 1)
    threshold: float = setting(3.0, "how far a logit may be pushed from the mean of its row", _SMALLEST)
    clip: float = setting(10.0, "the greatest advantage of an action", _SMALLEST)
    gae_lambda: float = setting(0.8, "over a player's own decisions", 0, 1)
    value_weight: float = setting(1.0, "weight of the critic's error")


@dataclass(frozen=True)
class NfspSettings(SelfPlaySettings):
    updates: int = setting(16, "gradient steps of each network after each rollout", 1)
    anticipation: float = setting(0.1, "share of games in which a player follows the best response", _SMALLEST, 1)
    exploration: float = setting(0.1, "the best response's epsilon at the start; it falls to nothing", 0, 1)
    replay: int = setting(100_000, "transitions kept for the best response", 1, 10**8)
    reservoir: int = setting(200_000, "decisions kept for the average policy", 1, 10**8)


@dataclass(frozen=True)
class EscherSettings(SelfPlaySettings):
    updates: int = setting(4, "gradient steps of the regrets and of the average policy after each rollout", 1)
    reservoir: int = setting(200_000, "decisions kept for the regrets, and as many for the average policy", 1, 10**8)
    gae_lambda: float = setting(0.9, "for the history critic, over the explorer's own decisions", 0, 1)

    @property
    def picks_cards(self) -> bool:
        return True


@dataclass(frozen=True)
class Sb3Settings(NetworkSettings):
    envs: int = setting(256, "games at once", 1, 2**16)
    n_steps: int = setting(32, "decisions of each game in a rollout", 2, 2**16)
    minibatch: int = setting(512, "decisions in each gradient step", 2)
    epochs: int = setting(1, "passes over each rollout", 1)
    gae_lambda: float = setting(0.9, "over the learner's decisions", 0, 1)
    entropy: float = setting(0.02, "weight of the entropy bonus")
    value_weight: float = setting(0.5, "weight of the critic's error")
    gradient_clip: float = setting(0.5, "the greatest norm of a gradient", _SMALLEST)
    pool: int = setting(4, "past versions kept as opponents", 1, 100)
    pool_every: int = setting(5, "rollouts between additions to the pool", 1)


@dataclass(frozen=True)
class JudgeSettings(TorchSettings):
    initial_weights: str = setting("", "the weights file of the network that gets the judge")
    learning_rate: float = setting(1e-2, "at the start; it falls in a line to nothing", _SMALLEST)
    width: int = setting(96, "width of the judge's embedding", 2, 4096)
    games: int = setting(512, "deals in each gradient step", 1, 2**14)
    chunks: int = setting(1, "parts of those, for Ray's workers or, with a GPU, for the threads", 1, 2**14)
    keep_judge: bool = setting(False, "go on from the judge that is in the initial weights, and keep its width")


@dataclass(frozen=True)
class CoachSettings(NetworkSettings):
    initial_weights: str = setting("", "the weights file of the network to coach, which may be made wider or deeper")
    learning_rate: float = setting(2e-3, "at the start; it falls in a line to nothing", _SMALLEST)
    games: int = setting(1024, "whole games in each rollout", 1, 2**20)
    chunks: int = setting(1, "parts of a rollout, for Ray's workers or, with a GPU, for the threads", 1, 2**16)
    minibatch: int = setting(2048, "decisions in each gradient step", 1)
    epochs: int = setting(2, "passes over each rollout", 1)
    temperature: float = setting(0.1, "the points that a nat of entropy is worth at the start")
    final_temperature: float = setting(0.05, "and at the end")
    foresight: float = setting(0.5, "weight of what both players give away later, beside what a choice does at once")
    gae_lambda: float = setting(0.7, "over a player's own decisions", 0, 1)


@dataclass(frozen=True)
class CfrSettings(Settings):
    method: str = setting("dcfr", "CFR+, discounted CFR or external sampling", "cfr+", "dcfr", "mccfr")
    target: float = setting(0.0, "stop at the first checkpoint with this exploitability or less")
    exploitability: bool = setting(True, "add exact exploitability to the curve")


SETTINGS: dict[str, type[Settings]] = {
    "sb3": Sb3Settings,
    "ppo": PpoSettings,
    "mmd": MmdSettings,
    "nashpg": NashPgSettings,
    "rnad": RnadSettings,
    "nfsp": NfspSettings,
    "psro": PsroSettings,
    "escher": EscherSettings,
    "judge": JudgeSettings,
    "coach": CoachSettings,
    "cfr": CfrSettings,
}


def read_toml(path: str | PathLike) -> dict[str, Any]:
    """A settings file. Keys may be spelled as the flags are, with hyphens."""
    try:
        with Path(path).open("rb") as file:
            raw = file.read(_LARGEST_FILE + 1)
        if len(raw) > _LARGEST_FILE:
            raise ValueError("a settings file may be 1 MB at most")
        data = _plain_keys(tomllib.loads(raw.decode(encoding_of(raw)).replace("\r\n", "\n").replace("\r", "\n")))
    except OSError as error:
        raise PiquetError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise PiquetError(f"{path}: {error}") from None
    if whole("version", data.pop("version", VERSION), 1) > VERSION:
        raise PiquetError(f"{path} is from a newer release: upgrade piquet-env")
    return data


def _plain_keys(value: Any) -> Any:
    if isinstance(value, dict):
        plain = {key.lower().replace("-", "_"): each for key, each in value.items()}
        # The keys of a pool are specs.
        return {key: each if key == "opponent" else _plain_keys(each) for key, each in plain.items()}
    return [_plain_keys(each) for each in value] if isinstance(value, list) else value
