"""How much of a network is in use. Too high a learning rate leaves most ReLU units at zero for good."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import nn

from piquet_agents.base import draw
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_train.networks.contract import Network

_POSITIONS = 512


@lru_cache(maxsize=1)
def _positions(config: Config) -> tuple[np.ndarray, np.ndarray]:
    """Observations and masks from random games, each stopped after another number of moves."""
    batch, generator = BatchEnv(_POSITIONS, 0, config=config), np.random.default_rng(0)
    step, moves = batch.reset(), generator.integers(8 * config.dealt.hand, size=_POSITIONS)
    for move in range(moves.max()):
        step = batch.step(draw(step.action_mask, generator.integers(2**63, size=_POSITIONS)), where=moves > move)
    return step.observation, step.action_mask != 0


def _is_linear(module: nn.Module) -> bool:
    takes_hooks = not isinstance(module, torch.jit.ScriptModule)
    return takes_hooks and getattr(getattr(module, "weight", None), "ndim", 0) == 2


@torch.no_grad()
def share_alive(network: Network) -> float | None:
    """Of the units that feed its last linear layer, those that are not the same in every position."""
    inputs: list[Any] = []
    hooks = [
        each.register_forward_pre_hook(lambda _, arguments: inputs.extend(arguments[:1]))
        for each in filter(_is_linear, network.module.modules())
    ]
    try:
        network.call(network.encode(*_positions(network.config)), pad=False)
    finally:
        for each in hooks:
            each.remove()
    if not inputs:
        return None
    units = inputs[-1].reshape(-1, inputs[-1].shape[-1])
    return (units != units[0]).any(dim=0).float().mean().item()
