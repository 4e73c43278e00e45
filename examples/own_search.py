"""A search agent in plain Python: try each action in sampled games, and finish them at random."""

import random
from typing import Any

import numpy as np

from piquet_agents import arena, sample_states
from piquet_env import State


class MonteCarlo:
    def __init__(self, seed: int = 0, samples: int = 10, **options: Any):
        self.random, self.samples, self.options = random.Random(seed), samples, options

    def outcome(self, state: State, action: int) -> float:
        me, state = state.player, state.clone()
        state.step(action)
        while not state.is_over():
            state.step(self.random.choice(state.legal_actions()))
        return state.returns()[me]

    def choose(self, observation: np.ndarray) -> int:
        states = sample_states(observation, self.samples, seed=self.random.getrandbits(32), **self.options)
        legal = states[0].legal_actions()
        tried = self.random.sample(legal, min(len(legal), 20))
        return max(tried, key=lambda action: sum(self.outcome(state, action) for state in states))

    def act(self, observations: np.ndarray, action_masks: np.ndarray) -> np.ndarray:
        return np.array([self.choose(observation) for observation in observations])


if __name__ == "__main__":
    print("against random:", arena([MonteCarlo(pack="small"), "random"], deals=100, pack="small").versus())
