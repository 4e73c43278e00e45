"""The network that a run's settings ask for."""

from piquet_agents.neural import judge
from piquet_agents.storage import read_tensors, trained_for
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_train.networks import NETWORK_FILES
from piquet_train.networks.contract import Network
from piquet_train.networks.devices import device_named, seeded
from piquet_train.networks.plain import PlainNetwork
from piquet_train.networks.suit import SuitNetwork
from piquet_train.settings import NetworkSettings


def _start_from(network: Network, path: str) -> None:
    plain = isinstance(network.module, PlainNetwork)
    header, weights = read_tensors(path, *NETWORK_FILES)
    trained = trained_for(path, header, network.config)
    if plain != (header["format"] == "plain weights"):
        raise PiquetError(f"{path} is a network of the {'open' if plain else 'plain'} track: set track to that")
    try:
        # A discard judge would go stale as the policy moves.
        network.restore({name: weights[name] for name in weights.keys() - judge.NAMES})
    except RuntimeError:
        remedy = f"discard to {trained.discard!r}" if plain else f"the widths and blocks to {header.get('shape')}"
        raise PiquetError(f"{path} has another shape: set {remedy}") from None


def new_network(settings: NetworkSettings, config: Config, salt: int = 0) -> Network:
    """Another `salt` gives other first weights."""
    with seeded(settings.seed, salt):
        if getattr(settings, "track", "open") == "plain":
            module: PlainNetwork | SuitNetwork = PlainNetwork(config)
        else:
            module = SuitNetwork(config, settings.suit_width, settings.table_width, settings.blocks)
    network = Network(module.to(device_named(settings.device)), config, settings.precision)
    if settings.initial_weights:
        _start_from(network, settings.initial_weights)
    return network
