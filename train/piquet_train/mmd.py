"""Magnetic mirror descent (Sokota et al. 2023), on PPO's rollout.

Each step maximises the advantage, less a divergence from the last policy and another from a magnet.
The magnet is the uniform policy, so its term is the entropy bonus that PPO's loop already adds.
"""

from torch import Tensor

from piquet_train.choices import Choices
from piquet_train.ppo import Ppo
from piquet_train.rollout import Columns
from piquet_train.settings import MmdSettings


class Mmd(Ppo):
    settings: MmdSettings

    def policy_loss(self, batch: Columns, now: Choices, before: Choices, ratio: Tensor, advantage: Tensor) -> Tensor:
        return (self.settings.proximity * now.divergence(before) - ratio * advantage).mean()
