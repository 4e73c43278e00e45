"""The trained networks that ship in the package."""

from pathlib import Path
from typing import cast

from piquet_agents.base import Policy
from piquet_agents.neural.agent import NetworkAgent, stored_network
from piquet_agents.neural.values import stored_values
from piquet_agents.storage import read_tensors
from piquet_env.config import Config
from piquet_env.errors import PiquetError


def shipped_weights(config: Config, version: int = 1) -> Path:
    """For mixed rules, those of the preset that scores the play alike. A version's files never change."""
    if config.pack_name != "full":
        raise PiquetError(f"the shipped networks are for the full pack: train one with --pack {config.pack}")
    preset = "club" if config.rules.small_cards_count else "regency"
    return Path(__file__).with_name("weights") / f"{preset}-{version}.safetensors"


def _shipped(version: int, config: Config, seed: int | None, temperature: float) -> Policy:
    path = shipped_weights(config, version)
    header, weights = read_tensors(path, "weights")
    agent = stored_network(path, header, weights, config, seed, temperature)
    agent.value_function = stored_values(path, weights, config)
    return agent


def selfplay_1(config: Config, seed: int | None = 0, temperature: float = 0) -> Policy:
    return _shipped(1, config, seed, temperature)


def selfplay_2(config: Config, seed: int | None = 0, temperature: float = 0.5) -> Policy:
    """It was trained to mix. At temperature 1 it mixes so much that it loses to `selfplay-1`."""
    return _shipped(2, config, seed, temperature)


selfplay = selfplay_2


def expert_network(config: Config) -> NetworkAgent:
    """The network that the experts and the analyst consult: version 1 as it was trained, asked for whole discards."""
    return cast(NetworkAgent, selfplay_1(config.but(discard="set"), temperature=1))
