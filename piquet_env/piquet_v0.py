"""Two-player Piquet for PettingZoo. It needs no wrapper, as it checks actions and the order of calls itself."""

from piquet_env.aec import PiquetEnv
from piquet_env.parallel import PiquetParallelEnv

env = raw_env = PiquetEnv
parallel_env = PiquetParallelEnv
