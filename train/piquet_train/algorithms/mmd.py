"""Magnetic mirror descent (Sokota et al. 2023), on PPO's rollout.

Each step maximises PPO's clipped advantage, less a divergence from the last policy and another from a magnet.
The magnet is the uniform policy, so its term is the entropy bonus that PPO's loop already adds.
"""

from dataclasses import dataclass

from torch import Tensor

from piquet_train import losses
from piquet_train.algorithms.ppo import PPO, Minibatch
from piquet_train.settings import setting


class MMD(PPO):
    """Magnetic mirror descent."""

    @dataclass(frozen=True)
    class Settings(PPO.Settings):
        entropy: float = setting(0.1, "pull of the uniform magnet at the start")
        final_entropy: float = setting(0.02, "and at the end")
        proximity: float = setting(0.5, "weight of the divergence from the last policy")

        search_space = {"proximity": (0.05, 4)}
        tuned_as = "mmd"

    settings: Settings

    def policy_loss(self, batch: Minibatch) -> Tensor:
        settings = self.settings
        divergence = batch.policy.divergence(batch.old_policy)
        return losses.mirror_descent(
            batch.ratio, batch.advantages, divergence, settings.proximity, settings.clip
        ).mean()
