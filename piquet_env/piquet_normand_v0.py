"""Piquet for three players, each for himself. docs/variants.md has the rules."""

from functools import partial

from piquet_env.aec import PiquetEnv
from piquet_env.parallel import PiquetParallelEnv


class raw_env(PiquetEnv):
    """`PiquetEnv` for three."""

    variant = "normand"
    metadata = PiquetEnv.metadata | {"name": "piquet_normand_v0"}


env = raw_env
parallel_env = partial(PiquetParallelEnv, raw_env)
