"""Trainers for Piquet. The algorithms need the `train` extra, and are imported on first use."""

from typing import TYPE_CHECKING

from piquet_env._support.lazy import lazy_names
from piquet_train.run import train
from piquet_train.settings import setting
from piquet_train.sweep import sweep
from piquet_train.tuning import tune

if TYPE_CHECKING:
    from piquet_train import losses
    from piquet_train.algorithms.escher import ESCHER
    from piquet_train.algorithms.mmd import MMD
    from piquet_train.algorithms.nashpg import NashPG
    from piquet_train.algorithms.nfsp import NFSP
    from piquet_train.algorithms.ppo import PPO, Minibatch
    from piquet_train.algorithms.psro import PSRO
    from piquet_train.algorithms.rnad import RNaD
    from piquet_train.imitation import imitate
    from piquet_train.networks.contract import Network
    from piquet_train.networks.distribution import MaskedDistribution
    from piquet_train.networks.plain import PlainNetwork
    from piquet_train.networks.suit import SuitNetwork
    from piquet_train.onnx import export_onnx
    from piquet_train.response import lower_bound
    from piquet_train.sb3_env import PiquetVecEnv
    from piquet_train.sb3_policy import PiquetPolicy
    from piquet_train.values import fit_values

__all__ = [
    "ESCHER",
    "MMD",
    "NFSP",
    "PPO",
    "PSRO",
    "MaskedDistribution",
    "Minibatch",
    "NashPG",
    "Network",
    "PiquetPolicy",
    "PiquetVecEnv",
    "PlainNetwork",
    "RNaD",
    "SuitNetwork",
    "export_onnx",
    "fit_values",
    "imitate",
    "losses",
    "lower_bound",
    "setting",
    "sweep",
    "train",
    "tune",
]
_HOMES = {
    **{name: f"algorithms.{name.lower()}" for name in ("PPO", "MMD", "NashPG", "RNaD", "NFSP", "PSRO", "ESCHER")},
    "losses": "losses",
    "Minibatch": "algorithms.ppo",
    "Network": "networks.contract",
    "MaskedDistribution": "networks.distribution",
    "PlainNetwork": "networks.plain",
    "SuitNetwork": "networks.suit",
    "export_onnx": "onnx",
    "fit_values": "values",
    "imitate": "imitation",
    "lower_bound": "response",
    "PiquetVecEnv": "sb3_env",
    "PiquetPolicy": "sb3_policy",
}
__getattr__ = lazy_names(__name__, "train", _HOMES)
