"""The open track's network in torch, with the heads that only training needs."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from piquet_agents.neural.agent import NetworkAgent, save_weights
from piquet_agents.neural.architecture import Output, Shape, critic, critic_layers, forward
from piquet_agents.neural.features import SCORES, featurize, global_inputs, network_inputs, suit_inputs
from piquet_agents.storage import Tensors
from piquet_env.config import Config
from piquet_env.engine.packs import LARGEST_HAND
from piquet_env.engine.state import blank_game
from piquet_train.networks.contract import Inputs, initialise
from piquet_train.networks.devices import compute_dtype
from piquet_train.networks.privileged import hidden_inputs


class SuitNetwork(nn.Module):
    """One set of weights for the four suits, on hand-made features.

    Args:
        config: The game's options.
        suit_width: Of each suit's vector.
        table_width: Of the global vector.
        blocks: How many residual blocks.
    """

    scores_cards = plays_without_torch = True

    def __init__(self, config: Config, suit_width: int = 64, table_width: int = 128, blocks: int = 2):
        super().__init__()
        self.config = config
        self.shape = Shape(config.seats, suit_width, table_width, blocks)
        for_training = {
            "critic_hidden": (hidden_inputs(config.seats), suit_width),
            **critic_layers(self.shape),
            "hands_out": (suit_width, 8 * (config.seats - 1)),
        }
        layers = {name: nn.Linear(*size) for name, size in (self.shape.layers() | for_training).items()}
        for name, layer in layers.items():
            gain = 0.02 if name.endswith("_out") else 1.5 if name.endswith(("_in", "_hidden")) else 0.7
            initialise(layer, layer.in_features, gain)
            self.add_module(name, layer)

    @staticmethod
    def shaped(config: Config, shape: Shape) -> "SuitNetwork":
        return SuitNetwork(config, shape.suit_width, shape.table_width, shape.blocks)

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        return getattr(self, name)(inputs)

    def encode(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return network_inputs(observations, masks, blank_game(self.config))

    def forward(
        self, suits: Tensor, globals_: Tensor, hidden: Tensor | None = None, forecast: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Scores, values, and logits that each other player holds each card, laid out as the start of `hidden`."""
        dtype = compute_dtype(suits.device)
        output = forward(self.shape, self._layer, torch.relu_, suits.to(dtype), globals_.to(dtype))
        scores = torch.cat([output.cards, output.calls, output.sizes], dim=1)
        return scores, self._values(output, hidden, forecast), self._layer("hands_out", output.suits)

    def _values(self, output: Output, hidden: Tensor | None, forecast: Tensor | None) -> Tensor:
        privileged = None if hidden is None else self._layer("critic_hidden", hidden.to(output.suits.dtype))
        values, trust = critic(self._layer, torch.relu_, output, privileged).float().unbind(dim=1)
        return values if forecast is None else values + (0.7 + trust) * forecast

    def pack(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        suits, globals_, legal, slots = featurize(observations, masks, blank_game(self.config))
        bits = np.hstack([suits.reshape(len(slots), 4 * suits.shape[2]), globals_, legal])
        return np.hstack([slots.astype(np.uint8), np.packbits(bits, axis=1)])

    def unpack(self, rows: np.ndarray) -> Inputs:
        ends = np.cumsum([4 * suit_inputs(self.config.seats), global_inputs(self.config.seats), SCORES])
        suits, globals_, legal, _ = np.split(np.unpackbits(rows[:, LARGEST_HAND:], axis=1), ends, axis=1)
        slots = rows[:, :LARGEST_HAND].astype(np.int64)
        return Inputs((suits.reshape(len(rows), 4, -1), globals_), legal != 0, slots)

    def to_numpy(self, weights: Tensors) -> NetworkAgent:
        return NetworkAgent(self.config, self.shape, weights)

    def save(self, path: Path, weights: Tensors, about: dict[str, Any]) -> None:
        save_weights(path, self.config, self.shape, weights, **about)
