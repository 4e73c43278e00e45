"""Where and how torch computes: the device, the precision, the threads and the seed."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from piquet_agents.storage import Tensors
from piquet_env.errors import PiquetError


def device_named(name: str) -> torch.device:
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


def padded(rows: np.ndarray, device: torch.device) -> Tensor:
    """Rows of zeros added, up to one of a few sizes: torch builds a bfloat16 kernel for each new shape."""
    spare = -len(rows) % (64 if len(rows) <= 1024 else 512)
    return torch.as_tensor(np.concatenate([rows, np.zeros((spare, *rows.shape[1:]), rows.dtype)]), device=device)


def compute_dtype(device: torch.device) -> torch.dtype:
    """What the present forward pass computes in. The weights are always float32."""
    autocasts = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if autocasts else torch.float32


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """0 leaves torch as it is, which is one a core unless the user has said otherwise."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Dropout, SB3 and users' code draw from the process's generators. They are seeded, and put back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)):
            for seed_one in (random.seed, np.random.seed, torch.manual_seed):
                seed_one(seed % 2**32)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
