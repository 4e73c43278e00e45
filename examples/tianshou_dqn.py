"""Masked DQN in Tianshou.

Tianshou gives an agent only the rows where it acted, so it would miss a settlement paid on the opponent's card.
`OwnTurns` makes each step run from one of the learner's turns to its next.
"""

import logging
from typing import Any

import numpy as np
import torch
from both_seats import report
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

from piquet_env import OwnTurns

OPTIONS: dict[str, Any] = {"pack": "tiny", "discard": "cards"}


def make() -> PettingZooEnv:
    return PettingZooEnv(OwnTurns("random", stake=0.05, **OPTIONS))


logging.getLogger("tianshou").setLevel(logging.ERROR)  # it warns of every multi-agent return
torch.manual_seed(0)
np.random.seed(0)
env, envs = make(), DummyVectorEnv([make] * 8)
envs.seed(0)
net = Net(state_shape=env.observation_space["observation"].shape, action_shape=env.action_space.n, hidden_sizes=[128])
policy = DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.3)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=1, n_step_return_horizon=3, target_update_freq=100)
algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[dqn], env=env)
collector = Collector(algorithm, envs, VectorReplayBuffer(20_000, len(envs)), exploration_noise=True)
collector.reset()
with policy_within_training_step(algorithm.policy):
    for _ in range(600):
        collector.collect(n_step=16)
        algorithm.update(collector.buffer, 64)

report(lambda observation, masks: policy(Batch(obs=Batch(obs=observation, mask=masks != 0), info={})).act, **OPTIONS)
