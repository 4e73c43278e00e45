"""Piquet for three players, each for himself. docs/variants.md has the rules."""

from typing import Any

from piquet_env.aec import PiquetEnv


class raw_env(PiquetEnv):
    variant = "normand"
    metadata = PiquetEnv.metadata | {"name": "piquet_normand_v0"}


def env(**options: Any) -> PiquetEnv:
    return raw_env(**options)
