"""Two-player Piquet for PettingZoo."""

from typing import Any

from piquet_env.aec import PiquetEnv
from piquet_env.parallel import PiquetParallelEnv

raw_env = PiquetEnv


def env(**options: Any) -> PiquetEnv:
    """Two-player Piquet. It needs no wrapper, as it checks actions and the order of calls itself.

    The wrapper in PettingZoo's SB3 tutorial runs on it but learns nothing: use
    [the Gymnasium environment](../training.md#stable-baselines3) instead.

    Args:
        **options: The game's [options](../environment.md#options) or `config=`, `record` and `fixed_turns`.

    Returns:
        A PettingZoo AEC environment.

    Raises:
        PiquetError: An option is unknown, or does not apply.
    """
    return raw_env(**options)


def parallel_env(**options: Any) -> PiquetParallelEnv:
    """Two-player Piquet, for a library that takes only the parallel API.

    Args:
        **options: As for `env`.

    Returns:
        A PettingZoo parallel environment.

    Raises:
        PiquetError: An option is unknown, or does not apply.
    """
    return PiquetParallelEnv(raw_env, **options)
