"""Two-player Piquet for PettingZoo."""

from typing import Any

from piquet_env.aec import PiquetEnv

raw_env = PiquetEnv


def env(**options: Any) -> PiquetEnv:
    """Two-player Piquet. It needs no wrapper, as it checks actions and the order of calls itself.

    Args:
        **options: The game's [options](../environment.md#options) or `config=`, and `record`.

    Returns:
        A PettingZoo AEC environment.

    Raises:
        PiquetError: An option is unknown, or does not apply.
    """
    return raw_env(**options)
