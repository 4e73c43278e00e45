"""The algorithms, one file each. A class's docstring starts with its line of help."""

from piquet_agents.workers import Workers
from piquet_env._support.checks import require, unknown
from piquet_env._support.plugins import path_of, users_code, users_object
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_train.settings import Settings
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


def algorithm_name(algorithm: str | type) -> str:
    """A shipped one's name, or `module:Class`."""
    if not isinstance(algorithm, type):
        return algorithm
    shipped = (
        name
        for name, kind in SHIPPED.items()
        if (f"{__name__}.{name}", kind) == (algorithm.__module__, algorithm.__name__)
    )
    return next(shipped, None) or path_of(algorithm)


def algorithm_named(name: str) -> type[Trainer]:
    if not (isinstance(name, str) and ":" in name):
        if name not in list(SHIPPED):
            raise unknown("algorithm", name, [*SHIPPED, "module:Class"])
        return getattr(require(f"{__name__}.{name}", "train"), SHIPPED[name])
    kind = users_object(name, "the algorithm")
    if not (isinstance(kind, type) and issubclass(kind, Trainer)):
        raise PiquetError(f"the algorithm {name} must be a subclass of one of piquet_train's, such as PPO")
    return kind


def new_trainer(name: str, settings: Settings, config: Config, workers: Workers) -> Trainer:
    kind = algorithm_named(name)
    if name in SHIPPED:
        return kind.build(settings, config, workers)
    # Whatever else it builds starts alike for one seed.
    with (
        users_code(f"the algorithm {name}"),
        require("piquet_train.networks.devices", "train").global_generators(settings.seed),
    ):
        return kind.build(settings, config, workers)
