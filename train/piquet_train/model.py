"""The network in torch, with the heads that only training needs, and its distribution over actions."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from piquet_agents.base import draw
from piquet_agents.neural import judge
from piquet_agents.neural.architecture import Output, Shape, forward, set_matrix
from piquet_agents.neural.features import SIZES, Features
from piquet_agents.storage import Tensors, read_tensors, trained_for
from piquet_env.actions import FIRST_DISCARD
from piquet_env.config import Config
from piquet_env.errors import Diverged, PiquetError
from piquet_train.privileged import hidden_inputs
from piquet_train.settings import NetworkSettings, TorchSettings

_EXCLUDED = -1e9
_LARGEST_SCORE = 1e6  # far short of letting an excluded action compete


def device_of(settings: TorchSettings) -> torch.device:
    name = ("cuda" if torch.cuda.is_available() else "cpu") if settings.device == "auto" else settings.device
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise PiquetError(f"cannot use the device {name!r}: {str(error).splitlines()[0][:200]}") from None
    return torch.device(name)


def wants_bfloat16(precision: str, device: torch.device) -> bool:
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def as_arrays(tensors: dict[str, Tensor]) -> Tensors:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def as_tensors(arrays: Tensors) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def shape_of(settings: NetworkSettings, config: Config) -> Shape:
    return Shape(config.seats, settings.suit_width, settings.table_width, settings.blocks)


class Network(nn.Module):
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
        self.layers: Any = nn.ModuleDict(layers)
        for name, layer in layers.items():
            gain = 0.02 if name.endswith("_out") else 1.5 if name.endswith(("_in", "_hidden")) else 0.7
            nn.init.normal_(layer.weight, std=gain / math.sqrt(layer.in_features))
            nn.init.zeros_(layer.bias)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def dtype(self) -> torch.dtype:
        """What it computes in. The weights are always float32."""
        return torch.bfloat16 if wants_bfloat16(self.precision, self.device) else torch.float32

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

    def weights(self) -> Tensors:
        return as_arrays(self.layers.state_dict())

    def set_weights(self, weights: Tensors) -> None:
        self.layers.load_state_dict(as_tensors(weights))


@contextmanager
def seeded(seed: int, salt: int = 0) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(np.random.SeedSequence([seed, salt]).generate_state(1)[0]))
        yield


def new_network(settings: NetworkSettings, config: Config, salt: int = 0) -> Network:
    with seeded(settings.seed, salt):
        network = Network(shape_of(settings, config), settings.precision)
    if path := settings.initial_weights:
        header, weights = read_tensors(path, "weights")
        trained_for(path, header, config)
        try:
            # A discard judge would go stale as the policy moves.
            network.set_weights({name: weights[name] for name in weights.keys() - judge.NAMES})
        except RuntimeError:
            raise PiquetError(f"{path} has another shape: set the widths and blocks to {header.get('shape')}") from None
    return network.to(device_of(settings))


def scores_of(output: Output) -> Tensor:
    """[n, SCORES]"""
    return torch.cat([output.cards, output.calls, output.sizes], dim=1).float()


def padded(rows: np.ndarray, device: torch.device) -> Tensor:
    """Rows of zeros added, up to one of a few sizes: torch builds a bfloat16 kernel for each new shape."""
    spare = -len(rows) % (64 if len(rows) <= 1024 else 512)
    return torch.as_tensor(np.concatenate([rows, np.zeros((spare, *rows.shape[1:]), rows.dtype)]), device=device)


def on_device(features: Features, device: torch.device) -> Features:
    return Features(*(torch.as_tensor(each, device=device) for each in features))  # type: ignore[arg-type]


@cache
def _set_matrix(pack: str, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.tensor(set_matrix(pack), device=device)


class Group(NamedTuple):
    rows: Any  # an index
    logits: Tensor  # with illegal actions excluded
    first: int  # the action that column 0 stands for


class Choices:
    """The logits of a batch. Only the few rows that ask for a discard set get a column for each set."""

    def __init__(self, scores: Tensor, features: Features, pack: str, masks: Tensor | None = None):
        """`features.legal` allows sets by size. Pass the `masks` themselves if they may allow fewer."""
        if not (scores.detach().abs() < _LARGEST_SCORE).all():
            raise Diverged("the policy")
        legal: Any = features.legal
        if masks is not None:
            legal = torch.cat([legal[:, :FIRST_DISCARD], masks[:, FIRST_DISCARD:].any(1, True).expand(-1, SIZES)], 1)
        self.size, self.device = len(scores), scores.device
        plain = scores[:, :FIRST_DISCARD].masked_fill(~legal[:, :FIRST_DISCARD], _EXCLUDED)
        wants_set = legal[:, FIRST_DISCARD:].any(dim=1)
        if not wants_set.any():
            self.groups = [Group(slice(None), plain, 0)]
            return
        rows, others = wants_set.nonzero()[:, 0], (~wants_set).nonzero()[:, 0]
        by_slot = scores[rows].gather(1, torch.as_tensor(features.slots)[rows])
        by_size = scores[rows, -SIZES:].masked_fill(~legal[rows, -SIZES:], _EXCLUDED)
        sets = torch.cat([by_slot, by_size], dim=1) @ _set_matrix(pack, scores.device)
        if masks is not None:
            sets = sets.masked_fill(~masks[rows, FIRST_DISCARD:], _EXCLUDED)
        self.groups = [Group(others, plain[others], 0), Group(rows, sets, FIRST_DISCARD)]

    def _by_row(self, parts: Iterator[Tensor]) -> Tensor:
        found = list(parts)
        out = found[0].new_zeros(self.size)
        for group, part in zip(self.groups, found, strict=True):
            out[group.rows] = part
        return out

    @cached_property
    def probs(self) -> list[Tensor]:
        return [group.logits.softmax(dim=1) for group in self.groups]

    @cached_property
    def log_probs(self) -> list[Tensor]:
        return [group.logits.log_softmax(dim=1) for group in self.groups]

    def _taken(self, columns: list[Tensor], actions: Tensor) -> Tensor:
        return self._by_row(
            each.gather(1, (actions[group.rows] - group.first)[:, None])[:, 0]
            for group, each in zip(self.groups, columns, strict=True)
        )

    def logit(self, actions: Tensor) -> Tensor:
        return self._taken([group.logits for group in self.groups], actions)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._taken(self.log_probs, actions)

    def entropy(self) -> Tensor:
        return self._by_row(-(ours * logs).sum(dim=1) for ours, logs in zip(self.probs, self.log_probs, strict=True))

    def divergence(self, other: "Choices") -> Tensor:
        """KL(self, other), for the same positions."""
        parts = zip(self.probs, self.log_probs, other.log_probs, strict=True)
        return self._by_row((probs * (ours - theirs)).sum(dim=1) for probs, ours, theirs in parts)

    def best(self) -> Tensor:
        return self._by_row(group.logits.argmax(dim=1) + group.first for group in self.groups)

    def sample(self, keys: np.ndarray) -> np.ndarray:
        """An action for each row, that depends on its key and not on the rest of the batch."""
        actions = np.empty(self.size, np.int64)
        for group in self.groups:
            rows = group.rows if isinstance(group.rows, slice) else group.rows.cpu().numpy()
            weights = group.logits.detach().softmax(dim=1).cpu().numpy()
            actions[rows] = draw(weights, keys[rows]) + group.first
        return actions


def choices_of(network: Network, features: Features, config: Config) -> Choices:
    output = network(padded(features.suits, network.device), padded(features.globals_, network.device))
    return Choices(scores_of(output)[: len(features.globals_)], on_device(features, network.device), config.pack_name)
