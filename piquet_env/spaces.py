"""The Gymnasium spaces that every API shares."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from piquet_env.config import Config


def vector_space(highs: np.ndarray) -> Box:
    return Box(np.zeros_like(highs), highs, dtype=np.int8)


def action_space(config: Config) -> Discrete:
    return Discrete(config.num_actions)


def mask_space(config: Config) -> Box:
    return Box(0, 1, (config.num_actions,), np.int8)
