"""Masked PPO in RLlib, one policy in both seats. RLlib's wrapper follows turns, so it needs no adapter."""

from typing import Any

import ray
import torch
from both_seats import report
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import nn

from piquet_env import piquet_v0

OPTIONS: dict[str, Any] = {"pack": "tiny", "discard": "cards"}


class Masked(TorchRLModule, ValueFunctionAPI):
    observation_space: Any
    action_space: Any

    def setup(self) -> None:
        size = self.observation_space["observation"].shape[0]
        self.logits, self.value = (
            nn.Sequential(nn.Linear(size, 128), nn.ReLU(), nn.Linear(128, outputs))
            for outputs in (self.action_space.n, 1)
        )

    def _forward(self, batch: dict, **ignored: Any) -> dict:
        observation = batch[Columns.OBS]
        # A large number and not -inf: the mask of a finished game is all zero, which must not give NaN.
        logits = self.logits(observation["observation"].float()).masked_fill(observation["action_mask"] == 0, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict, embeddings: Any = None) -> torch.Tensor:
        return self.value(batch[Columns.OBS]["observation"].float())[:, 0]


ray.init("local", num_cpus=2, include_dashboard=False)
register_env("piquet", lambda config: PettingZooEnv(piquet_v0.env(stake=0.05, **OPTIONS)))
algorithm = (
    PPOConfig()
    .environment("piquet", disable_env_checking=True)  # the check steps without the mask
    # With a seed, batch_mode="complete_episodes" would reseed at each game, and so repeat one deal.
    .env_runners(num_env_runners=0)
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *ignored, **more: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(module_class=Masked))
    .training(train_batch_size_per_learner=1000, num_epochs=4, lr=2e-3, gamma=1.0, use_kl_loss=False)
    .debugging(seed=0)
    .build_algo()
)
for _ in range(10):
    algorithm.train()
module: Any = algorithm.get_module("shared")


def act(observation: Any, masks: Any) -> Any:
    batch = {Columns.OBS: {"observation": torch.tensor(observation), "action_mask": torch.tensor(masks)}}
    return module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS].argmax(1)


report(act, **OPTIONS)
ray.shutdown()
