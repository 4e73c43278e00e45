"""Uniform over the legal actions."""

import numpy as np

from piquet_agents.base import Policy, draw


class RandomAgent(Policy):
    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return masks / masks.sum(axis=1, keepdims=True)

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        return draw(masks, keys)
