"""A torch module as the algorithms use it: numpy rows in, and a masked distribution and values out.

docs/own-network.md has what a module must do, and the hooks that it may have. Our own two use no others.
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
from piquet_agents.neural.agent import LogitsAgent
from piquet_agents.neural.features import legal_scores
from piquet_agents.storage import Tensors, write_tensors
from piquet_env._support.plugins import path_of
from piquet_env.config import Config
from piquet_env.engine.state import blank_game
from piquet_env.tokens import history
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
    """A learner's `network`: your module, with the encoding and the masking around it.

    Attributes:
        module: The `torch.nn.Module`.
    """

    def __init__(self, module: nn.Module, config: Config, precision: str = "float32", arguments: Any = None):
        self.module: Any = module
        self.config = config
        self.precision = precision
        self.arguments = arguments or {}  # that the module was built with
        self.cutoff = 0.0  # its agent drops actions that are less likely
        self._is_frozen = False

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

    def call(self, inputs: Inputs, privileged: Privileged | None = None, pad: bool = True) -> Any:
        """Just what the module gives. Without `pad`, the caller keeps to a few sizes of batch."""
        device = self.device
        pad = pad and self.dtype == torch.bfloat16

        def tensor(array: np.ndarray) -> Tensor:
            return padded(array, device) if pad else torch.as_tensor(array, device=device)

        if hasattr(self.module, "encode"):
            arguments = [tensor(each) for each in inputs.arguments]
        elif getattr(self.module, "takes_history", False):
            observations = padded(inputs.arguments[0], torch.device("cpu")).numpy() if pad else inputs.arguments[0]
            tokens, lengths = history(observations, config=self.config)
            arguments = [self.tensor(tokens).long(), self.tensor(lengths)]
        else:
            arguments = [tensor(inputs.arguments[0]).float()]
        learning = torch.is_grad_enabled() and not self._is_frozen
        if self.module.training != learning:  # dropout and the like act in gradient steps alone
            self.module.train(learning)
        for_critic = {name: tensor(each) for name, each in privileged.given().items()} if privileged else {}
        with self._autocast():
            return self.module(*arguments, **for_critic)

    def outputs(self, inputs: Inputs, privileged: Privileged | None = None, pad: bool = True) -> list[Tensor]:
        """The module's, as float32, with a score for each column of `inputs.legal` and one value for each row."""
        rows, columns = inputs.legal.shape
        scores, values, *rest = (each[:rows].float() for each in self.call(inputs, privileged, pad))
        if scores.shape[1] < columns:  # it scores cards and calls, and has no opinion of the sizes of sets
            scores = nn.functional.pad(scores, (0, columns - scores.shape[1]))
        return [scores, values.reshape(rows), *rest]

    def forward(self, inputs: Inputs, privileged: Privileged | None = None, pad: bool = True) -> Output:
        scores, *rest = self.outputs(inputs, privileged, pad)
        return Output(self.distribution(scores, inputs), scores, *rest)

    def policy(self, inputs: Inputs) -> MaskedDistribution:
        """Its distribution over the legal actions.

        Args:
            inputs: Those of a `Minibatch`.
        """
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
        copied = copy.copy(self)
        copied.module = copy.deepcopy(self.module).requires_grad_(False)
        copied._is_frozen = True
        return copied

    def on_cpu(self) -> "Network":
        """A frozen copy, to send to a worker."""
        copied = self.frozen()
        copied.module.cpu()
        return copied

    @torch.no_grad()
    def follow(self, other: "Network", share: float) -> None:
        """Move towards another's weights: one step of an exponential moving average.

        Args:
            other: A network of the same shape.
            share: From 0 to 1.
        """
        for slow, fast in zip(self.module.parameters(), other.module.parameters(), strict=True):
            slow.lerp_(fast, share)
        for own, theirs in zip(self.module.buffers(), other.module.buffers(), strict=True):
            own.copy_(theirs)

    def _has_own(self, hook: str) -> bool:
        """An inherited one would stand for the parent's `forward`, and not for this class's."""
        return hook in vars(type(self.module)) and getattr(self.module, "plays_without_torch", False)

    def agent(self) -> Policy:
        """A copy that plays."""
        agent = self.module.to_numpy(self.state()) if self._has_own("to_numpy") else ModuleAgent(self)
        agent.cutoff = self.cutoff
        return agent

    def export(self, path: Path, about: dict[str, Any]) -> None:
        """Write the agent to a file that `piquet_agents.load` reads."""
        about = about | ({"cutoff": self.cutoff} if self.cutoff else {})
        if self._has_own("save"):
            self.module.save(path, self.state(), about)
            return
        built = {"network": path_of(type(self.module)), "arguments": self.arguments}
        write_tensors(path, "module weights", {"options": self.config.options(), **built, **about}, self.state())


class ModuleAgent(LogitsAgent):
    """Plays through torch, on the CPU and in float32."""

    def __init__(self, network: Network, seed: int | None = 0, temperature: float = 1):
        super().__init__(network.config, seed, temperature)
        self.network = network.on_cpu()
        self.network.precision = "float32"

    @torch.no_grad()
    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        width = self.config.num_actions
        every = np.pad(masks, ((0, 0), (0, width - masks.shape[1])))
        logits = self.network.policy(self.network.encode(observations, every)).dense(width).numpy()
        return np.where(masks, logits[:, : masks.shape[1]], -np.inf)
