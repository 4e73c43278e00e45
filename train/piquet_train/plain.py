"""The plain track's network in torch, with a value head on its last hidden layer."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from piquet_agents.neural import plain
from piquet_env.config import Config
from piquet_train.choices import Choices
from piquet_train.network import Answer, BaseNetwork, initialise, padded
from piquet_train.rollout import Columns


class _Layer(nn.Module):
    """The weight has a row for each input, so that those in use are quick to pick out."""

    def __init__(self, inputs: int, outputs: int, gain: float):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.empty(inputs, outputs)), nn.Parameter(torch.empty(outputs))
        initialise(self, inputs, gain)

    def forward(self, inputs: Tensor) -> Tensor:
        return _affine(self.bias, inputs, self.weight).float()


def _affine(bias: Tensor, inputs: Tensor, weight: Tensor) -> Tensor:
    return torch.addmm(bias.to(inputs.dtype), inputs, weight.to(inputs.dtype))


@cache
def _larger_entries(config: Config) -> np.ndarray:
    return np.flatnonzero(config.observation_highs > 1)


class PlainNetwork(BaseNetwork):
    def __init__(self, inputs: int, actions: int, precision: str = "float32", width: int = plain.WIDTH):
        super().__init__()
        self.precision = precision
        shapes = plain.layers(inputs, actions, width) | {"value_out": (width, 1)}
        gains = {name: 0.02 if name.endswith("_out") else 2**0.5 for name in shapes}
        self.layers = nn.ModuleDict({name: _Layer(ins, outs, gains[name]) for name, (ins, outs) in shapes.items()})

    def encode(self, observations: np.ndarray, masks: np.ndarray, config: Config) -> Columns:
        return {"observation": observations, "mask": masks}

    def packed(self, inputs: Columns, config: Config) -> np.ndarray:
        seen = inputs["observation"]
        bits = np.packbits(np.hstack([seen.view(np.uint8), inputs["mask"].view(np.uint8)]), axis=1)
        return np.hstack([seen[:, _larger_entries(config)].view(np.uint8), bits])

    def unpacked(self, rows: np.ndarray, config: Config) -> Columns:
        larger, size = _larger_entries(config), config.observation_size
        entries = np.unpackbits(rows[:, len(larger) :], axis=1, count=size + config.num_actions)
        entries[:, larger] = rows[:, : len(larger)]
        return {"observation": entries[:, :size].view(np.int8), "mask": entries[:, size:].view(bool)}

    def ask(self, inputs: Columns, config: Config, critic: str | None = None, pad: bool = True) -> Answer:
        rows, dtype, weights = inputs["observation"], self.dtype, dict(self.layers.named_parameters())
        if dtype == torch.bfloat16:  # whose kernels want few shapes
            used, kept = plain.in_use(rows, 64)
            entries = padded(kept, self.device)
        else:
            used, kept = plain.in_use(rows)
            entries = self.tensor(kept)
        weights["first.weight"] = weights["first.weight"].index_select(0, self.tensor(used))
        last = plain.hidden(weights, _affine, torch.relu_, entries.to(dtype))
        scores = self.layers["actions_out"](last)[: len(rows)]
        value = self.layers["value_out"](last)[: len(rows), 0] if critic else None
        return Answer(self.choices_from(scores, inputs, config), scores, value, last)

    def choices_from(self, scores: Tensor, inputs: Columns, config: Config) -> Choices:
        return Choices.masked(scores, self.tensor(inputs["mask"]))

    def agent(self, config: Config) -> plain.PlainAgent:
        return plain.PlainAgent(config, self.weights())

    def export(self, path: Path, config: Config, about: dict[str, Any]) -> None:
        plain.save_plain(path, config, self.weights(), **about)
