"""The open track's network in torch, with the heads that only training needs."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from piquet_agents.neural.agent import NetworkAgent, save_weights
from piquet_agents.neural.architecture import Output, Shape, forward
from piquet_agents.neural.features import SCORES, Features, featurize, global_inputs, suit_inputs
from piquet_env.config import Config
from piquet_env.engine.state import blank_game
from piquet_env.packs import LARGEST_HAND
from piquet_train.choices import Choices, Group, on_device  # noqa: F401 (release 0.1.0 has Group here)
from piquet_train.network import Answer, BaseNetwork, initialise, padded
from piquet_train.privileged import CRITIC_INPUTS, hidden_inputs
from piquet_train.rollout import Columns


def _features(inputs: Columns) -> Features:
    return Features(*(inputs[name] for name in Features._fields))


class Network(BaseNetwork):
    def __init__(self, shape: Shape, precision: str = "float32"):
        super().__init__()
        self.shape, self.precision = shape, precision
        suit, width = shape.suit_width, shape.table_width
        extra = {
            "critic_hidden": (hidden_inputs(shape.seats), suit),
            "critic_suit": (suit, suit),
            "critic_pool": (suit, width),
            "critic_table": (width, width),
            "value_out": (width, 2),
            "hands_out": (suit, 8 * (shape.seats - 1)),
        }
        layers = {name: nn.Linear(*size) for name, size in (shape.layers() | extra).items()}
        self.layers = nn.ModuleDict(layers)
        for name, layer in layers.items():
            gain = 0.02 if name.endswith("_out") else 1.5 if name.endswith(("_in", "_hidden")) else 0.7
            initialise(layer, layer.in_features, gain)

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        layer = self.layers[name]
        return nn.functional.linear(inputs, layer.weight.to(inputs.dtype), layer.bias.to(inputs.dtype))

    def forward(self, suits: Tensor, globals_: Tensor) -> Output:
        dtype = self.dtype
        return forward(self.shape, self._layer, torch.relu_, suits.to(dtype), globals_.to(dtype))

    def value(self, output: Output, hidden: Tensor | None = None, forecast: Tensor | None = None) -> Tensor:
        """`hidden` and `forecast` are from piquet_train.privileged."""
        suits = self._layer("critic_suit", output.suits)
        if hidden is not None:
            suits = suits + self._layer("critic_hidden", hidden.to(suits.dtype))
        globals_ = self._layer("critic_table", output.globals_) + self._layer("critic_pool", suits.relu_().sum(1) * 0.5)
        value, trust = self._layer("value_out", globals_.relu_()).float().unbind(dim=1)
        return value if forecast is None else value + (0.7 + trust) * forecast

    def hands(self, output: Output) -> Tensor:
        """Logits that each other player holds each card, laid out as the start of `hidden`."""
        return self._layer("hands_out", output.suits).float()

    def encode(self, observations: np.ndarray, masks: np.ndarray, config: Config) -> Columns:
        return featurize(observations, masks, blank_game(config))._asdict()

    def packed(self, inputs: Columns, config: Config) -> np.ndarray:
        suits, globals_, legal, slots = _features(inputs)
        bits = np.hstack([suits.reshape(len(slots), 4 * suits.shape[2]), globals_, legal])
        return np.hstack([slots.astype(np.uint8), np.packbits(bits, axis=1)])

    def unpacked(self, rows: np.ndarray, config: Config) -> Columns:
        ends = np.cumsum([4 * suit_inputs(config.seats), global_inputs(config.seats), SCORES])
        suits, globals_, legal, _ = np.split(np.unpackbits(rows[:, LARGEST_HAND:], axis=1), ends, axis=1)
        slots = rows[:, :LARGEST_HAND].astype(np.int64)
        return Features(suits.reshape(len(rows), 4, -1), globals_, legal != 0, slots)._asdict()

    def ask(self, inputs: Columns, config: Config, critic: str | None = None, pad: bool = True) -> Answer:
        def column(name: str) -> Tensor:
            return padded(inputs[name], self.device) if pad else self.tensor(inputs[name])

        rows, output = len(inputs["legal"]), self(column("suits"), column("globals_"))
        scores = scores_of(output)[:rows]
        choices = self.choices_from(scores, inputs, config)
        value = self.value(output, *map(column, CRITIC_INPUTS[critic]))[:rows] if critic else None
        return Answer(choices, scores, value, output)

    def choices_from(self, scores: Tensor, inputs: Columns, config: Config) -> Choices:
        return Choices.with_sets(scores, on_device(_features(inputs), self.device), config.pack_name)

    def agent(self, config: Config) -> NetworkAgent:
        return NetworkAgent(config, self.shape, self.weights())

    def export(self, path: Path, config: Config, about: dict[str, Any]) -> None:
        save_weights(path, config, self.shape, self.weights(), **about)


def scores_of(output: Output) -> Tensor:
    """[n, SCORES]"""
    return torch.cat([output.cards, output.calls, output.sizes], dim=1).float()
