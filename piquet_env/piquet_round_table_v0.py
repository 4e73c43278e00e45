"""Piquet for three to seven players, two at a time. docs/variants.md has the rules."""

from typing import Any

from piquet_env.aec import PiquetEnv


class raw_env(PiquetEnv):
    variant = "round_table"
    metadata = PiquetEnv.metadata | {"name": "piquet_round_table_v0"}


def env(**options: Any) -> PiquetEnv:
    return raw_env(**options)
