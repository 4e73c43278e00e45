"""A torch module as the algorithms use it: numpy rows in, and a masked distribution and values out.

The module turns float32 observations into logits and values. It may also have any of these.

- `encode(observations, masks)` gives arrays, which `forward` then takes in the observations' place.
- `scores_cards = True` says that its logits score single cards and calls, from which discard sets are made.
- `pack(observations, masks)` and `unpack(rows)` keep its `Inputs` in a replay buffer.
- `to_numpy(weights)` gives an agent that plays without torch, and `save(path, weights, about)` writes one.
"""

import copy
import math
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from piquet_agents.base import Policy
from piquet_agents.neural.features import legal_scores
from piquet_agents.storage import Tensors
from piquet_env.config import Config
from piquet_env.engine.state import blank_game
from piquet_train.networks.devices import as_arrays, as_tensors, padded, wants_bfloat16
from piquet_train.networks.distribution import MaskedDistribution
from piquet_train.networks.privileged import Privileged


class Inputs(NamedTuple):
    """A row for each decision."""

    arguments: tuple[np.ndarray, ...]  # for the module
    legal: np.ndarray  # a column for each of its logits
    slots: np.ndarray | None = None  # the card in each slot of the hand, if discard sets are made from cards


class Output(NamedTuple):
    policy: MaskedDistribution
    scores: Tensor  # the module's own logits, from which `distribution` makes the policy again
    values: Tensor  # for the player to move
    hands: Tensor | None = None  # the suit network's guess at the other hands


def initialise(layer: Any, inputs: int, gain: float) -> None:
    nn.init.normal_(layer.weight, std=gain / math.sqrt(inputs))
    nn.init.zeros_(layer.bias)


@cache
def _larger_entries(config: Config) -> np.ndarray:
    return np.flatnonzero(config.observation_highs > 1)


class Network:
    def __init__(self, module: nn.Module, config: Config, precision: str = "float32"):
        self.module: Any = module
        self.config = config
        self.precision = precision

    @property
    def device(self) -> torch.device:
        return next(self.module.parameters()).device

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if wants_bfloat16(self.precision, self.device) else torch.float32

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def encode(self, observations: np.ndarray, masks: np.ndarray) -> Inputs:
        """From observations and boolean masks."""
        arguments = self.module.encode(observations, masks) if hasattr(self.module, "encode") else (observations,)
        if getattr(self.module, "scores_cards", False):
            return Inputs(tuple(arguments), *legal_scores(observations, masks, blank_game(self.config)))
        return Inputs(tuple(arguments), masks)

    def _autocast(self) -> AbstractContextManager:
        return nullcontext() if self.dtype == torch.float32 else torch.autocast(self.device.type, self.dtype)

    def outputs(self, inputs: Inputs, privileged: Privileged | None = None, pad: bool = True) -> list[Tensor]:
        """The module's, as float32. Without `pad`, the caller keeps to a few sizes of batch."""
        device = self.device
        pad = pad and self.dtype == torch.bfloat16

        def tensor(array: np.ndarray) -> Tensor:
            return padded(array, device) if pad else torch.as_tensor(array, device=device)

        arguments = [tensor(each) for each in inputs.arguments]
        if not hasattr(self.module, "encode"):
            arguments = [arguments[0].float()]
        for_critic = {name: tensor(each) for name, each in privileged.given().items()} if privileged else {}
        with self._autocast():
            outputs = self.module(*arguments, **for_critic)
        return [each[: len(inputs.legal)].float() for each in outputs]

    def forward(self, inputs: Inputs, privileged: Privileged | None = None, pad: bool = True) -> Output:
        scores, *rest = self.outputs(inputs, privileged, pad)
        return Output(self.distribution(scores, inputs), scores, *rest)

    def policy(self, inputs: Inputs) -> MaskedDistribution:
        return self.forward(inputs).policy

    def distribution(self, scores: Tensor, inputs: Inputs) -> MaskedDistribution:
        legal = self.tensor(inputs.legal)
        if inputs.slots is None:
            return MaskedDistribution.masked(scores, legal)
        return MaskedDistribution.with_sets(scores, legal, self.tensor(inputs.slots), self.config.pack_name)

    def pack(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """A row of bytes for each decision, few enough for a replay buffer to fit in a checkpoint."""
        if hasattr(self.module, "pack"):
            return self.module.pack(observations, masks)
        bits = np.packbits(np.hstack([observations.view(np.uint8), masks.view(np.uint8)]), axis=1)
        return np.hstack([observations[:, _larger_entries(self.config)].view(np.uint8), bits])

    def unpack(self, rows: np.ndarray) -> Inputs:
        if hasattr(self.module, "unpack"):
            return self.module.unpack(rows)
        larger, size = _larger_entries(self.config), self.config.observation_size
        entries = np.unpackbits(rows[:, len(larger) :], axis=1, count=size + self.config.num_actions)
        entries[:, larger] = rows[:, : len(larger)]
        observations, masks = (np.ascontiguousarray(each) for each in np.split(entries, [size], axis=1))
        return self.encode(observations.view(np.int8), masks.view(bool))

    def state(self) -> Tensors:
        """The weights."""
        return as_arrays(self.module.state_dict())

    def restore(self, state: Tensors) -> None:
        self.module.load_state_dict(as_tensors(state))

    def frozen(self) -> "Network":
        """A copy that does not learn."""
        return Network(copy.deepcopy(self.module).requires_grad_(False), self.config, self.precision)

    def on_cpu(self) -> "Network":
        """A frozen copy, to send to a worker."""
        copied = self.frozen()
        copied.module.cpu()
        return copied

    @torch.no_grad()
    def follow(self, other: "Network", share: float) -> None:
        """Move this share of the way to another's weights: one step of an exponential moving average."""
        for slow, fast in zip(self.module.parameters(), other.module.parameters(), strict=True):
            slow.lerp_(fast, share)

    def agent(self) -> Policy:
        """A copy that plays."""
        return self.module.to_numpy(self.state())

    def export(self, path: Path, about: dict[str, Any]) -> None:
        """Write the agent to a file that `piquet_agents.load` reads."""
        self.module.save(path, self.state(), about)
