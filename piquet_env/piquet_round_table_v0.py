"""Piquet for three to seven players, two at a time. docs/variants.md has the rules."""

from functools import partial

from piquet_env.aec import PiquetEnv
from piquet_env.parallel import PiquetParallelEnv


class raw_env(PiquetEnv):
    """`PiquetEnv` for a round table."""

    variant = "round_table"
    metadata = PiquetEnv.metadata | {"name": "piquet_round_table_v0"}


env = raw_env
parallel_env = partial(PiquetParallelEnv, raw_env)
