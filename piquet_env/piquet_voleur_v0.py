"""Piquet for two partnerships, partners opposite. docs/variants.md has the rules."""

from functools import partial

from piquet_env.aec import PiquetEnv
from piquet_env.parallel import PiquetParallelEnv


class raw_env(PiquetEnv):
    """`PiquetEnv` for four."""

    variant = "voleur"
    metadata = PiquetEnv.metadata | {"name": "piquet_voleur_v0"}


env = raw_env
parallel_env = partial(PiquetParallelEnv, raw_env)
