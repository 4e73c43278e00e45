"""The algorithms, one file each. A class's docstring starts with its line of help."""

from piquet_env._support.checks import check_choice, require
from piquet_train.trainer import Trainer

SHIPPED = {
    "ppo": "PPO",
    "mmd": "MMD",
    "nashpg": "NashPG",
    "rnad": "RNaD",
    "nfsp": "NFSP",
    "psro": "PSRO",
    "escher": "ESCHER",
    "sb3": "SB3",
    "judge": "Judge",
    "coach": "Coach",
    "cfr": "CFR",
}


def algorithm_named(name: str) -> type[Trainer]:
    module = require(f"{__name__}.{check_choice('algorithm', name, SHIPPED)}", "train")
    return getattr(module, SHIPPED[name])
