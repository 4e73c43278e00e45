"""Bring your own agent to the benchmark.

From this folder, `piquet benchmark own_agent:make` runs the whole protocol. This script runs the tiny pack's part.
"""

from typing import Any

import numpy as np

from piquet_agents import benchmark


class CallsEverything:
    """Makes its best call whenever it has one, and otherwise plays at random."""

    def __init__(self, seed: int):
        self.generator = np.random.default_rng(seed)

    def probabilities(self, observations: np.ndarray, action_masks: np.ndarray) -> np.ndarray:
        weights = action_masks.astype(float)
        for row in weights:
            if len(calls := np.flatnonzero(row[33:74])):
                row[:] = 0
                row[33 + calls[-1]] = 1
        return weights / weights.sum(axis=1, keepdims=True)

    def act(self, observations: np.ndarray, action_masks: np.ndarray) -> np.ndarray:
        rows = self.probabilities(observations, action_masks)
        return np.array([self.generator.choice(len(row), p=row) for row in rows])


def make(seed: int, **options: Any) -> CallsEverything:
    return CallsEverything(seed)


if __name__ == "__main__":
    tiny = benchmark("own_agent:make", packs=("tiny",))["packs"]["tiny"]
    print(f"exploitability: {tiny['figures']['exploitability']['mean']:.3f}")
