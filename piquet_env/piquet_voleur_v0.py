"""Piquet for two partnerships, partners opposite. docs/variants.md has the rules."""

from typing import Any

from piquet_env.aec import PiquetEnv


class raw_env(PiquetEnv):
    variant = "voleur"
    metadata = PiquetEnv.metadata | {"name": "piquet_voleur_v0"}


def env(**options: Any) -> PiquetEnv:
    return raw_env(**options)
