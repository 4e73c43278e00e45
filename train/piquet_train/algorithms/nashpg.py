"""Nash policy gradient (Yu et al. 2025), on PPO's rollout.

PPO's loss has a divergence from a reference policy added, which makes self-play converge, but to a biased point.
At the end of each round the reference becomes the present policy, so the bias shrinks while the pull stays strong.
"""

from dataclasses import dataclass

from torch import Tensor

from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_train.algorithms.base import Reference
from piquet_train.algorithms.ppo import PPO, Minibatch
from piquet_train.rollout import Rollout
from piquet_train.settings import setting
from piquet_train.trainer import Stateful


class NashPG(PPO):
    """Nash policy gradient."""

    @dataclass(frozen=True)
    class Settings(PPO.Settings):
        regularisation: float = setting(0.2, "weight of the divergence from the reference policy")
        rounds: int = setting(25, "how many references there are in the course of the run", 1)

        search_space = {"regularisation": (0.02, 1), "rounds": (2, 40)}
        tuned_as = "nashpg"

    settings: Settings

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.reference = Reference(self.network, settings.rounds)

    def policy_loss(self, batch: Minibatch) -> Tensor:
        reference = self.reference.latest.forward(batch.inputs, pad=False).policy
        pull = self.settings.regularisation * batch.policy.divergence(reference).mean()
        return super().policy_loss(batch) + pull

    def collect(self, iteration: int, progress: float) -> Rollout:
        self.reference.follow(self.network, progress)
        return super().collect(iteration, progress)

    def parts(self) -> dict[str, Stateful]:
        return super().parts() | {"reference": self.reference}
