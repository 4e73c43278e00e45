"""Piquet for two partnerships, partners opposite. docs/variants.md has the rules."""

from typing import Any

from piquet_env.aec import PiquetEnv
from piquet_env.parallel import PiquetParallelEnv


class raw_env(PiquetEnv):
    variant = "voleur"
    metadata = PiquetEnv.metadata | {"name": "piquet_voleur_v0"}


def env(**options: Any) -> PiquetEnv:
    """Piquet for two partnerships. It needs no wrapper, as it checks actions and the order of calls itself.

    Args:
        **options: The game's [options](../environment.md#options) or `config=`, `record` and `fixed_turns`.

    Returns:
        A PettingZoo AEC environment.

    Raises:
        PiquetError: An option is unknown, or does not apply.
    """
    return raw_env(**options)


def parallel_env(**options: Any) -> PiquetParallelEnv:
    """Piquet for two partnerships, for a library that takes only the parallel API.

    Args:
        **options: As for `env`.

    Returns:
        A PettingZoo parallel environment.

    Raises:
        PiquetError: An option is unknown, or does not apply.
    """
    return PiquetParallelEnv(raw_env, **options)
