"""Rows kept from earlier rollouts."""

import numpy as np

from piquet_agents.storage import Tensors
from piquet_train.rollout import Columns, rows_of


class Memory:
    """The latest rows or, as a reservoir, a uniform sample of all that it was ever given."""

    def __init__(self, capacity: int, reservoir: bool):
        self.capacity, self.reservoir, self.given = capacity, reservoir, 0
        self.columns: Columns = {}

    def __len__(self) -> int:
        return min(self.given, self.capacity)

    def _store(self, rows: Columns, places: np.ndarray) -> None:
        kept = places < self.capacity
        for name, column in rows.items():
            if name not in self.columns:
                self.columns[name] = np.zeros((self.capacity, *column.shape[1:]), column.dtype)
            self.columns[name][places[kept]] = column[kept]

    def add(self, rows: Columns, generator: np.random.Generator) -> None:
        order = self.given + np.arange(len(rows["position"]))
        late = generator.integers(order + 1) if self.reservoir else order % self.capacity
        self._store(rows, np.where(order < self.capacity, order, late))
        self.given += len(order)

    def sample(self, size: int, generator: np.random.Generator) -> Columns:
        return rows_of(self.columns, generator.integers(len(self), size=size))

    def state(self) -> Tensors:
        return {name: column[: len(self)] for name, column in self.columns.items()} | {"given": np.array([self.given])}

    def restore(self, state: Tensors) -> None:
        self.given = int(state.pop("given")[0])
        self._store(state, np.arange(len(self)))
