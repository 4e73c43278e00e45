"""A network with its optimisers, and the trainer that plays one."""

import copy
import ctypes
import platform
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from piquet_agents.neural import judge
from piquet_agents.neural.architecture import Shape
from piquet_agents.storage import Tensors, read_tensors, trained_for
from piquet_agents.threads import cores
from piquet_agents.workers import Workers
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.errors import Diverged, PiquetError
from piquet_train.model import Network
from piquet_train.muon import Muon
from piquet_train.network import BaseNetwork, as_arrays, device_of, seeded
from piquet_train.plain import PlainNetwork
from piquet_train.rollout import Rollout, joined
from piquet_train.settings import NetworkSettings, TorchSettings
from piquet_train.trainer import Trainer, prefixed, under


def new_network(settings: NetworkSettings, config: Config, salt: int = 0) -> BaseNetwork:
    plain = getattr(settings, "track", "open") == "plain"
    with seeded(settings.seed, salt):
        shape = Shape(config.seats, settings.suit_width, settings.table_width, settings.blocks)
        sizes = config.observation_size, config.num_actions
        network = PlainNetwork(*sizes, settings.precision) if plain else Network(shape, settings.precision)
    if path := settings.initial_weights:
        header, weights = read_tensors(path, "weights", "plain weights")
        trained = trained_for(path, header, config)
        if plain != (header["format"] == "plain weights"):
            raise PiquetError(f"{path} is a network of the {'open' if plain else 'plain'} track: set track to that")
        try:
            # A discard judge would go stale as the policy moves.
            network.set_weights({name: weights[name] for name in weights.keys() - judge.NAMES})
        except RuntimeError:
            remedy = f"discard to {trained.discard!r}" if plain else f"the widths and blocks to {header.get('shape')}"
            raise PiquetError(f"{path} has another shape: set {remedy}") from None
    return network.to(device_of(settings))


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
    model: torch.nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    loss: torch.Tensor,
    learning_rate: float,
    gradient_clip: float,
) -> None:
    model.zero_grad()
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), gradient_clip)
    if not torch.isfinite(loss + norm):
        raise Diverged("the loss")
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = learning_rate
        optimizer.step()


def scheduled(learning_rate: float, progress: float) -> float:
    """A short warm-up, then a line down to nearly nothing."""
    return learning_rate * min(1.0, 0.1 + 100 * progress) * (1.005 - progress)


class Learner:
    def __init__(self, network: BaseNetwork, gradient_clip: float = 1.0, muon: bool = False):
        self.network, self.gradient_clip = network, gradient_clip
        named = dict(network.layers.named_parameters())
        hidden = [name for name in named if muon and name.endswith("weight") and "_out" not in name]
        rest = [each for name, each in named.items() if name not in hidden]
        self.optimizers: list[torch.optim.Optimizer] = [torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)]
        if muon:
            self.optimizers.append(Muon([named[name] for name in hidden], network.dtype))

    def descend(self, loss: torch.Tensor, learning_rate: float) -> None:
        descend(self.network, self.optimizers, loss, learning_rate, self.gradient_clip)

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
    network: BaseNetwork  # the one that plays

    def __init__(self, settings: NetworkSettings, config: Config, workers: Workers):
        # The round table is two-player deals, so its agents learn those.
        super().__init__(settings, config.two_handed(), workers)
        prepare_torch(settings)

    def learning_rate(self, progress: float) -> float:
        return scheduled(self.settings.learning_rate, progress)

    def roll(self, job: Callable[..., Rollout], iteration: int, *shared: Any) -> Rollout:
        sent = [self._sent(each) for each in shared] if self.workers.remote else shared
        return joined(self.in_chunks(job, iteration, *sent))

    def _sent(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._sent(each) for key, each in value.items()}
        return frozen(value).cpu() if isinstance(value, BaseNetwork) else value

    def parts(self) -> dict[str, Any]:
        """All that a checkpoint holds, by name: anything with `state` and `restore`."""
        raise NotImplementedError

    def state(self) -> Tensors:
        return {key: each for name, part in self.parts().items() for key, each in prefixed(name, part.state()).items()}

    def restore(self, state: Tensors) -> None:
        for name, part in self.parts().items():
            part.restore(under(name, state))

    def check(self) -> None:
        step = BatchEnv(64, config=self.config).reset()
        with torch.no_grad():
            self.network.ask(self.network.encode(step.observation, step.action_mask != 0, self.config), self.config)

    def agent(self) -> Any:
        return self.network.agent(self.config)

    def export(self, path: Path, about: dict[str, Any]) -> None:
        self.network.export(path, self.config, about)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return self.network.tensor(array)


def frozen(network: BaseNetwork) -> BaseNetwork:
    """A copy that does not learn."""
    return copy.deepcopy(network).requires_grad_(False)


@torch.no_grad()
def follow(average: BaseNetwork, network: BaseNetwork, share: float) -> None:
    """One step of an exponential moving average of the weights."""
    for slow, fast in zip(average.parameters(), network.parameters(), strict=True):
        slow.lerp_(fast, share)


class Reference:
    """The policy as it was at the start of this round, and of the one before."""

    def __init__(self, network: BaseNetwork, rounds: int):
        self.latest, self.earlier, self.rounds, self.round = frozen(network), frozen(network), rounds, 0

    def follow(self, network: BaseNetwork, progress: float) -> float:
        """Take a new copy if a round has ended, and say how much of the present round is over."""
        number, part = divmod(progress * self.rounds, 1)
        if number != self.round:
            self.latest, self.earlier, self.round = frozen(network), self.latest, int(number)
        return part

    def state(self) -> Tensors:
        copies = prefixed("latest", self.latest.weights()) | prefixed("earlier", self.earlier.weights())
        return copies | {"round": np.array([self.round])}

    def restore(self, state: Tensors) -> None:
        self.latest.set_weights(under("latest", state))
        self.earlier.set_weights(under("earlier", state))
        self.round = int(state["round"][0])
