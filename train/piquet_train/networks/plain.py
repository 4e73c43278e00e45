"""The plain track's network in torch, with a value head on its last hidden layer."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from piquet_agents.neural import plain
from piquet_agents.storage import Tensors
from piquet_env.config import Config
from piquet_train.networks.contract import initialise
from piquet_train.networks.devices import compute_dtype


class _Layer(nn.Module):
    """The weight has a row for each input, so that those in use are quick to pick out."""

    def __init__(self, inputs: int, outputs: int, gain: float):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs))
        self.bias = nn.Parameter(torch.empty(outputs))
        initialise(self, inputs, gain)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)


class PlainNetwork(nn.Module):
    """Two hidden layers on the raw observation.

    Args:
        config: The game's options.
        width: Of each layer.
        inputs: Their number, for a critic that takes something else.
    """

    suits_bfloat16 = True

    def __init__(self, config: Config, width: int = plain.WIDTH, inputs: int | None = None):
        super().__init__()
        self.config = config
        self.plays_without_torch = width == plain.WIDTH  # the only width that a file of plain weights has
        shapes = plain.layers(inputs or config.observation_size, config.num_actions, width)
        self.first = _Layer(*shapes["first"], gain=2**0.5)
        self.second = _Layer(*shapes["second"], gain=2**0.5)
        self.actions_out = _Layer(*shapes["actions_out"], gain=0.02)
        self.value_out = _Layer(width, 1, gain=0.02)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        weight: Tensor = self.first.weight
        if observations.is_cpu and not torch.compiler.is_exporting():
            multiple = 64 if compute_dtype(observations.device) == torch.bfloat16 else 1  # its kernels want few shapes
            used = torch.from_numpy(plain.in_use(observations.amax(dim=0).numpy() != 0, multiple))
            observations, weight = observations.index_select(1, used), weight.index_select(0, used)
        hidden = torch.addmm(self.first.bias, observations, weight).relu_()
        hidden = self.second(hidden).relu_()
        return self.actions_out(hidden), self.value_out(hidden)[:, 0]

    def to_numpy(self, weights: Tensors) -> plain.PlainAgent:
        return plain.PlainAgent(self.config, weights)

    def save(self, path: Path, weights: Tensors, about: dict[str, Any]) -> None:
        plain.save_plain(path, self.config, weights, **about)
