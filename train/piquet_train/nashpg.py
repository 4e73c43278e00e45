"""Nash policy gradient (Yu et al. 2025), on PPO's rollout.

PPO's loss has a divergence from a reference policy added, which makes self-play converge, but to a biased point.
At the end of each round the reference becomes the present policy, so the bias shrinks while the pull stays strong.
"""

import torch
from torch import Tensor

from piquet_agents.storage import Tensors
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_train.choices import Choices
from piquet_train.learner import Reference
from piquet_train.ppo import Ppo
from piquet_train.rollout import Columns
from piquet_train.settings import NashPgSettings
from piquet_train.trainer import prefixed, under


class NashPg(Ppo):
    settings: NashPgSettings

    def __init__(self, settings: NashPgSettings, config: Config, workers: Workers):
        super().__init__(settings, config, workers)
        self.reference = Reference(self.network, settings.rounds)

    def policy_loss(self, batch: Columns, now: Choices, before: Choices, ratio: Tensor, advantage: Tensor) -> Tensor:
        with torch.no_grad():
            reference = self.reference.latest.ask(batch, self.config, pad=False).choices
        pull = self.settings.regularisation * now.divergence(reference).mean()
        return super().policy_loss(batch, now, before, ratio, advantage) + pull

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        self.reference.follow(self.network, progress)
        return super().iterate(iteration, progress)

    def state(self) -> Tensors:
        return super().state() | prefixed("reference", self.reference.state())

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        self.reference.restore(under("reference", state))
