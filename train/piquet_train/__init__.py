"""Trainers for Piquet. The algorithms need the `train` extra, and are imported on first use."""

from typing import TYPE_CHECKING

from piquet_env._support.lazy import lazy_names
from piquet_train.run import train
from piquet_train.sweep import sweep

if TYPE_CHECKING:
    from piquet_train import losses
    from piquet_train.algorithms.escher import ESCHER
    from piquet_train.algorithms.mmd import MMD
    from piquet_train.algorithms.nashpg import NashPG
    from piquet_train.algorithms.nfsp import NFSP
    from piquet_train.algorithms.ppo import PPO
    from piquet_train.algorithms.psro import PSRO
    from piquet_train.algorithms.rnad import RNaD
    from piquet_train.imitation import imitate
    from piquet_train.response import lower_bound
    from piquet_train.sb3_env import PiquetVecEnv
    from piquet_train.sb3_policy import PiquetPolicy

__all__ = [
    "ESCHER",
    "MMD",
    "NFSP",
    "PPO",
    "PSRO",
    "NashPG",
    "PiquetPolicy",
    "PiquetVecEnv",
    "RNaD",
    "imitate",
    "losses",
    "lower_bound",
    "sweep",
    "train",
]
_HOMES = {
    **{name: f"algorithms.{name.lower()}" for name in ("PPO", "MMD", "NashPG", "RNaD", "NFSP", "PSRO", "ESCHER")},
    "losses": "losses",
    "imitate": "imitation",
    "lower_bound": "response",
    "PiquetVecEnv": "sb3_env",
    "PiquetPolicy": "sb3_policy",
}
__getattr__ = lazy_names(__name__, "train", _HOMES)
