"""Two-player Piquet for PettingZoo."""

from typing import Any

from piquet_env.aec import PiquetEnv

raw_env = PiquetEnv


def env(**options: Any) -> PiquetEnv:
    """The environment. It needs no wrapper: it checks actions and the order of calls itself."""
    return raw_env(**options)
