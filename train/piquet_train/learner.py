"""A network with its optimisers, and the trainer that plays one."""

import ctypes
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from piquet_agents.neural.agent import network_agent, save_weights
from piquet_agents.neural.features import featurize
from piquet_agents.storage import Tensors
from piquet_agents.threads import cores
from piquet_agents.workers import Workers
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.engine.state import blank_game
from piquet_env.errors import Diverged
from piquet_train.model import Network, as_arrays, choices_of
from piquet_train.muon import Muon
from piquet_train.settings import NetworkSettings, TorchSettings
from piquet_train.trainer import Trainer, prefixed, under


def optimizer_state(optimizer: torch.optim.Optimizer) -> Tensors:
    states = optimizer.state_dict()["state"]
    return as_arrays({f"{index}/{name}": tensor for index, state in states.items() for name, tensor in state.items()})


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: Tensors) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in tensors.items():
        index, name = key.split("/")
        state.setdefault(int(index), {})[name] = torch.tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def descend(
    model: torch.nn.Module, optimizers: Sequence[torch.optim.Optimizer], loss: torch.Tensor, learning_rate: float
) -> None:
    model.zero_grad()
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    if not torch.isfinite(loss + norm):
        raise Diverged("the loss")
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = learning_rate
        optimizer.step()


def scheduled(learning_rate: float, progress: float) -> float:
    """A short warm-up, then a line down to nearly nothing."""
    return learning_rate * min(1.0, 0.1 + 100 * progress) * (1.005 - progress)


class Learner:
    def __init__(self, network: Network, muon: bool = False):
        self.network = network
        named = dict(network.layers.named_parameters())
        hidden = [name for name in named if muon and name.endswith("weight") and "_out" not in name]
        rest = [each for name, each in named.items() if name not in hidden]
        self.optimizers: list[torch.optim.Optimizer] = [torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)]
        if muon:
            self.optimizers.append(Muon([named[name] for name in hidden], network.dtype))

    def descend(self, loss: torch.Tensor, learning_rate: float) -> None:
        descend(self.network, self.optimizers, loss, learning_rate)

    def state(self) -> Tensors:
        state = prefixed("weights", self.network.weights())
        for number, optimizer in enumerate(self.optimizers):
            state |= prefixed(f"optimizer{number}", optimizer_state(optimizer))
        return state

    def restore(self, state: Tensors) -> None:
        self.network.set_weights(under("weights", state))
        for number, optimizer in enumerate(self.optimizers):
            restore_optimizer(optimizer, under(f"optimizer{number}", state))


def _keep_freed_memory() -> None:
    """glibc gives large blocks back at once, and faulting them in again is a third of a step on the CPU."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 512 << 20)


def prepare_torch(settings: TorchSettings) -> None:
    torch.set_num_threads(settings.threads or cores())
    _keep_freed_memory()


class NetworkTrainer(Trainer):
    network: Network  # the one that plays

    def __init__(self, settings: NetworkSettings, config: Config, workers: Workers):
        # The round table is two-player deals, so its agents learn those.
        super().__init__(settings, config.two_handed(), workers)
        prepare_torch(settings)

    def learning_rate(self, progress: float) -> float:
        return scheduled(self.settings.learning_rate, progress)

    def check(self) -> None:
        step = BatchEnv(64, config=self.config).reset()
        features = featurize(step.observation, step.action_mask != 0, blank_game(self.config))
        with torch.no_grad():
            choices_of(self.network, features, self.config)

    def agent(self) -> Any:
        return network_agent(self.config, self.config.discard, self.network.shape, self.network.weights())

    def export(self, path: Path, about: dict[str, Any]) -> None:
        save_weights(path, self.config, self.network.shape, self.network.weights(), **about)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.network.device)


def for_worker(network: Network, workers: Workers) -> Network:
    """The network itself, or a copy on the CPU to send to Ray."""
    if not workers.remote:
        return network
    with torch.random.fork_rng(devices=[]):
        copy = Network(network.shape, network.precision)
    copy.set_weights(network.weights())
    return copy
