"""Muon (Jordan et al. 2024): momentum, made nearly orthogonal before each step.

torch's own always works in bfloat16, which on a CPU without it takes a third of the training time.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_QUINTIC = 3.4445, -4.775, 2.0315  # the published Newton-Schulz coefficients
_MOMENTUM, _DECAY = 0.9, 0.01
# An idle unit's momentum dwindles, and its products become subnormal, which Intel's CPUs work out 20 times slower.
_NEGLIGIBLE = 1e-8


def orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    first, third, fifth = _QUINTIC
    matrix = (matrix / matrix.norm().clamp(min=1e-7)).hardshrink(_NEGLIGIBLE)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], dtype: torch.dtype):
        super().__init__(matrices, {"lr": 0.0})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM).to(self.dtype))
            # Scaled to the size of an Adam step, so that one learning rate serves both.
            rate = 0.2 * max(matrix.shape) ** 0.5 * group["lr"]
            matrix.mul_(1 - group["lr"] * _DECAY).add_(direction, alpha=-rate)
