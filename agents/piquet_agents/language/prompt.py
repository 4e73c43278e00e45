"""What every language model is asked. It is one message from the user, as some models have no system role."""

import numpy as np

from piquet_env import text
from piquet_env.config import Config

Message = dict[str, str]


def preamble(config: Config) -> str:
    return f"{text.rules(config)}\n\nYou are playing this game.\n"


def question(observation: np.ndarray, mask: np.ndarray, config: Config) -> Message:
    return {"role": "user", "content": preamble(config) + text.describe(observation, mask, config)}
