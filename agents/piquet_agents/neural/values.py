"""What an observer can expect when an agent plays every seat. It is a network of its own, in a file beside the agent's.

A trainer's critic will not do: it may see hidden cards, it knows only the mover's positions, and some have none.
"""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np

from piquet_agents.neural.agent import checked_shape, linear, numpy_layers, relu
from piquet_agents.neural.architecture import Shape, critic, critic_layers, forward
from piquet_agents.neural.features import network_inputs
from piquet_agents.storage import Tensors, read_tensors, stored_config
from piquet_agents.threads import in_pieces
from piquet_env.actions import FIRST_DISCARD
from piquet_env.config import Config
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.engine.state import blank_game

POINTS_A_UNIT = 30  # of the network's output


def values_file(agent_file: Path) -> Path:
    return agent_file.with_suffix(".values.safetensors")


def fingerprint(tensors: Tensors) -> str:
    """Of an agent's weights, so that values which were fitted to earlier ones are not taken for its own."""
    total = hashlib.sha256()
    for name in sorted(tensors):
        total.update(np.ascontiguousarray(tensors[name]).data)
    return total.hexdigest()[:32]


def value_inputs(observations: np.ndarray, config: Config) -> tuple[np.ndarray, np.ndarray]:
    return network_inputs(observations, np.zeros((len(observations), FIRST_DISCARD), bool), blank_game(config))


def known_part(observations: np.ndarray, config: Config) -> np.ndarray:
    """The observer's lead in points, which the network need not learn."""
    if config.reward == "win":
        return np.zeros(len(observations))
    starts = OWN.end + SEAT.end * np.arange(config.sides) + SEAT.total
    totals = np.stack([observations[:, start : start + 4] @ np.array([1000, 100, 10, 1]) for start in starts], axis=1)
    return (totals[:, :1] - totals).sum(axis=1)


def unit_of(config: Config) -> float:
    return 1 if config.reward == "win" else POINTS_A_UNIT


class Values:
    def __init__(self, config: Config, shape: Shape, weights: Tensors):
        self.config = config
        self.shape = shape
        self.layers = numpy_layers(weights, shape.layers() | critic_layers(shape))

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        layer, rest = partial(linear, self.layers), np.empty(len(observations))
        for part in in_pieces(len(observations), 512):
            inputs = (each.astype(np.float32) for each in value_inputs(observations[part], self.config))
            rest[part] = critic(layer, relu, forward(self.shape, layer, relu, *inputs))[:, 0]
        if self.config.match == "deal" and self.config.reward != "win":
            rest[observations[:, OWN.over] != 0] = 0  # the lead is then the result
        values = known_part(observations, self.config) + unit_of(self.config) * rest
        return values if self.config.reward == "win" else values * self.config.stake


def stored_values(agent_file: Path, agent_weights: Tensors, config: Config) -> Values | None:
    """None unless they were fitted to these weights, for this kind of match and reward."""
    path = values_file(agent_file)
    if not path.exists():
        return None
    header, weights = read_tensors(path, "values")
    fitted = stored_config(path, header)
    same_game = (fitted.match, fitted.reward == "win") == (config.match, config.reward == "win")
    if not same_game or header.get("agent") != fingerprint(agent_weights):
        return None
    return Values(config, checked_shape(path, header, weights, config), weights)
