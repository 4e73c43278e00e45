"""What the algorithms ask of a network, on either track."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from piquet_agents.base import Policy
from piquet_agents.storage import Tensors
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_train.choices import Choices
from piquet_train.rollout import Columns
from piquet_train.settings import TorchSettings


def device_of(settings: TorchSettings) -> torch.device:
    name = settings.device
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise PiquetError(f"cannot use the device {name!r}: {str(error).splitlines()[0][:200]}") from None
    return torch.device(name)


def wants_bfloat16(precision: str, device: torch.device) -> bool:
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def as_arrays(tensors: dict[str, Tensor]) -> Tensors:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def as_tensors(arrays: Tensors) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


@contextmanager
def seeded(seed: int, salt: int = 0) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(np.random.SeedSequence([seed, salt]).generate_state(1)[0]))
        yield


def initialise(layer: Any, inputs: int, gain: float) -> None:
    nn.init.normal_(layer.weight, std=gain / math.sqrt(inputs))
    nn.init.zeros_(layer.bias)


def padded(rows: np.ndarray, device: torch.device) -> Tensor:
    """Rows of zeros added, up to one of a few sizes: torch builds a bfloat16 kernel for each new shape."""
    spare = -len(rows) % (64 if len(rows) <= 1024 else 512)
    return torch.as_tensor(np.concatenate([rows, np.zeros((spare, *rows.shape[1:]), rows.dtype)]), device=device)


class Answer(NamedTuple):
    choices: Choices
    scores: Tensor  # all that `choices_from` needs, beside the inputs; the logits are linear in them
    value: Any  # for the player to move, if a critic was asked for
    output: Any  # the hidden layers


class BaseNetwork(nn.Module):
    """Its inputs are columns that `encode` makes, with a row for each decision."""

    layers: Any
    precision: str

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def dtype(self) -> torch.dtype:
        """What it computes in. The weights are always float32."""
        return torch.bfloat16 if wants_bfloat16(self.precision, self.device) else torch.float32

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def weights(self) -> Tensors:
        return as_arrays(self.layers.state_dict())

    def set_weights(self, weights: Tensors) -> None:
        self.layers.load_state_dict(as_tensors(weights))

    state, restore = weights, set_weights

    def encode(self, observations: np.ndarray, masks: np.ndarray, config: Config) -> Columns:
        raise NotImplementedError

    def packed(self, inputs: Columns, config: Config) -> np.ndarray:
        """A row of bytes for each decision, few enough for a replay memory to fit in a checkpoint."""
        raise NotImplementedError

    def unpacked(self, rows: np.ndarray, config: Config) -> Columns:
        raise NotImplementedError

    def ask(self, inputs: Columns, config: Config, critic: str | None = None, pad: bool = True) -> Answer:
        """`critic` is the setting of that name. Without `pad`, the caller keeps to a few sizes of batch."""
        raise NotImplementedError

    def choices_from(self, scores: Tensor, inputs: Columns, config: Config) -> Choices:
        raise NotImplementedError

    def agent(self, config: Config) -> Policy:
        """A copy that plays without torch."""
        raise NotImplementedError

    def export(self, path: Path, config: Config, about: dict[str, Any]) -> None:
        raise NotImplementedError
