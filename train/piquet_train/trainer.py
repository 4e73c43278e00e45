"""What a run asks of an algorithm."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from piquet_agents.evaluation.exact import ExactGame
from piquet_agents.storage import Tensors
from piquet_agents.threads import cores, in_threads
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import SupportsAct
from piquet_train.rollout import split
from piquet_train.settings import Settings as RunSettings
from piquet_train.settings import declare

Figures = dict[str, float]
AVERAGE_FILE = "average.safetensors"


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(f"{prefix}/"): each for name, each in tensors.items() if name.startswith(f"{prefix}/")}


class Stateful(Protocol):
    """A part of a checkpoint."""

    def state(self) -> Tensors: ...

    def restore(self, state: Tensors) -> None: ...


class Composite:
    """Its state is that of its named parts."""

    def parts(self) -> dict[str, Stateful]:
        return {}

    def state(self) -> Tensors:
        state: Tensors = {}
        for name, part in self.parts().items():
            state |= prefixed(name, part.state())
        return state

    def restore(self, state: Tensors) -> None:
        for name, part in self.parts().items():
            part.restore(under(name, state))


class Trainer(Composite):
    """An iteration depends only on the settings, its number and `state()`, so a resumed run repeats it exactly."""

    Settings: ClassVar[type[RunSettings]] = RunSettings
    finished = False  # set when there is nothing left to learn
    history_critic = False  # a part of the algorithm sees every card, which tables mark
    decisions_a_step = 1  # about how many one step of its budget is worth

    def __init_subclass__(cls) -> None:
        if "Settings" in vars(cls):
            parent = super(cls, cls).Settings  # type: ignore[misc]
            if not issubclass(cls.Settings, parent):
                raise PiquetError(f"{cls.__name__}.Settings must be a subclass of {parent.__qualname__}")
            declare(cls.Settings)

    def __init__(self, settings: Any, config: Config, workers: Workers):
        self.settings = settings
        self.config = config
        self.workers = workers

    @classmethod
    def build(cls, settings: Any, config: Config, workers: Workers) -> "Trainer":
        return cls(settings, config, workers)

    def running(self) -> AbstractContextManager:
        """What the process needs while this trains. It is undone afterwards."""
        return nullcontext()

    def iterate(self, iteration: int, progress: float) -> tuple[int, Figures]:
        """Learn a little; give the steps taken and figures to log. `progress` runs from 0 to 1."""
        raise NotImplementedError

    def require_memory(self) -> None:
        """Refuse settings that cannot fit."""

    def check(self) -> None:
        """Raise `Diverged` if the agent has become unfit to save."""

    def agent(self) -> SupportsAct:
        """The agent as it now is."""
        raise NotImplementedError

    def export(self, path: Path, about: dict[str, Any]) -> None:
        """Write the agent to a file that `piquet_agents.load` reads."""
        raise NotImplementedError

    def in_chunks(self, job: Callable[..., Any], iteration: int, *shared: Any) -> list[Any]:
        """`job(config, seed, slots, *shared)` for each chunk of this iteration's games."""
        settings, seed = self.settings, self.seed_for(iteration)
        calls = [(self.config, seed, slots, *shared) for slots in split(settings.games, settings.chunks)]
        if self.workers.remote or settings.device == "cpu":
            return list(self.workers.map(job, calls))
        results: list[Any] = [None] * len(calls)

        def work(place: int) -> None:
            results[place] = job(*calls[place])

        in_threads(work, len(calls), settings.threads or cores())  # the cores are free to feed the accelerator
        return results

    @cached_property
    def exact_game(self) -> ExactGame:
        return ExactGame(config=self.config)

    def seed_for(self, iteration: int) -> int:
        """Of 128 bits, so no training deal comes from a seed that anyone would type for a test."""
        words = np.random.SeedSequence([self.settings.seed, iteration]).generate_state(2, np.uint64)
        return int(words[0]) << 64 | int(words[1])
