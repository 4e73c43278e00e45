"""Rows kept from earlier rollouts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from piquet_agents.storage import Tensors
from piquet_train.rows import Record, rows_of
from piquet_train.settings import ABOVE_ZERO, SelfPlaySettings, setting


class Buffer(Generic[Record]):
    """The latest rows or, as a reservoir, a uniform sample of all that it was ever given.

    `kind` is a named tuple of arrays, whose names are those in a checkpoint.
    """

    def __init__(self, kind: Callable[..., Record], capacity: int, reservoir: bool):
        self.kind = kind
        self.capacity = capacity
        self.reservoir = reservoir
        self.given = 0
        self._columns: Tensors = {}

    def __len__(self) -> int:
        return min(self.given, self.capacity)

    def _store(self, columns: Tensors, places: np.ndarray) -> None:
        kept = places < self.capacity
        for name, column in columns.items():
            if name not in self._columns:
                self._columns[name] = np.zeros((self.capacity, *column.shape[1:]), column.dtype)
            self._columns[name][places[kept]] = column[kept]

    def add(self, rows: Any, generator: np.random.Generator) -> None:
        if not self.reservoir:  # rows come in the order of their moves, in which the discards would be the first to go
            rows = rows_of(rows, generator.permutation(len(rows[0])))
        order = self.given + np.arange(len(rows[0]))
        once_full = generator.integers(order + 1) if self.reservoir else order % self.capacity
        self._store(rows._asdict(), np.where(order < self.capacity, order, once_full))
        self.given += len(order)

    def sample(self, size: int, generator: np.random.Generator) -> Record:
        rows = generator.integers(len(self), size=size)
        return self.kind(**{name: column.take(rows, 0) for name, column in self._columns.items()})

    def state(self) -> Tensors:
        return {name: column[: len(self)] for name, column in self._columns.items()} | {"given": np.array([self.given])}

    def restore(self, state: Tensors) -> None:
        self.given = int(state.pop("given")[0])
        self._store(state, np.arange(len(self)))


@dataclass(frozen=True)
class ReplaySettings(SelfPlaySettings):
    samples: float = setting(2.0, "rows that each network learns from, for each unforced decision", ABOVE_ZERO)
    updates: int = setting(0, "or a fixed number of gradient steps after each rollout")

    search_space = {"learning_rate": (3e-4, 1e-2), "samples": (0.5, 4)}

    def steps_after(self, rows: int) -> int:
        """Gradient steps, after a rollout with so many rows."""
        return self.updates or max(1, round(self.samples * rows / self.minibatch))
