"""Piquet for two partnerships, partners opposite. docs/variants.md has the rules."""

from typing import Any

from piquet_env.aec import PiquetEnv


class raw_env(PiquetEnv):
    variant = "voleur"
    metadata = PiquetEnv.metadata | {"name": "piquet_voleur_v0"}


def env(**options: Any) -> PiquetEnv:
    """Piquet for two partnerships. It needs no wrapper, as it checks actions and the order of calls itself.

    Args:
        **options: The game's [options](../environment.md#options) or `config=`, and `record`.

    Returns:
        A PettingZoo AEC environment.

    Raises:
        PiquetError: An option is unknown, or does not apply.
    """
    return raw_env(**options)
