"""Gradient steps, their schedule, and the optimisers' state."""

from collections.abc import Sequence

import torch

from piquet_agents.storage import Tensors
from piquet_env.errors import Diverged
from piquet_train.networks.contract import Network
from piquet_train.networks.devices import as_arrays
from piquet_train.networks.muon import Muon
from piquet_train.trainer import Composite, Stateful


def optimizer_step(
    module: torch.nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    loss: torch.Tensor,
    learning_rate: float,
    gradient_clip: float,
) -> None:
    module.zero_grad()
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(module.parameters(), gradient_clip)
    if not torch.isfinite(loss + norm):
        raise Diverged("the loss")
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = learning_rate
        optimizer.step()


def scheduled(learning_rate: float, progress: float) -> float:
    """A short warm-up, then a line down to nearly nothing."""
    return learning_rate * min(1.0, 0.1 + 100 * progress) * (1.005 - progress)


class OptimizerState:
    """A torch optimiser as a part of a checkpoint."""

    def __init__(self, optimizer: torch.optim.Optimizer):
        self.optimizer = optimizer

    def state(self) -> Tensors:
        states = self.optimizer.state_dict()["state"]
        return as_arrays({f"{index}/{name}": each for index, state in states.items() for name, each in state.items()})

    def restore(self, state: Tensors) -> None:
        states: dict[int, dict[str, torch.Tensor]] = {}
        for key, array in state.items():
            index, name = key.split("/")
            states.setdefault(int(index), {})[name] = torch.tensor(array)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": states})


class Optimizer(Composite):
    """Trains one network: by Adam or, with `muon`, by Muon for the hidden layers' matrices."""

    def __init__(self, network: Network, gradient_clip: float = 1.0, muon: bool = False):
        self.network = network
        self.gradient_clip = gradient_clip
        named = {name: each for name, each in network.module.named_parameters() if each.requires_grad}
        hidden = [name for name, each in named.items() if muon and each.ndim == 2 and "_out" not in name]
        rest = [each for name, each in named.items() if name not in hidden]
        self._optimizers: list[torch.optim.Optimizer] = [torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)]
        if hidden:
            self._optimizers.append(Muon([named[name] for name in hidden], network.dtype))

    def step(self, loss: torch.Tensor, learning_rate: float) -> None:
        optimizer_step(self.network.module, self._optimizers, loss, learning_rate, self.gradient_clip)

    def parts(self) -> dict[str, Stateful]:
        optimizers = {f"optimizer{number}": OptimizerState(each) for number, each in enumerate(self._optimizers)}
        return {"weights": self.network, **optimizers}
