"""Masked PPO in TorchRL.

TorchRL shows every agent whose turn it is, which betrays a sunk call, and a masked distribution cannot be built on
the all-zero mask of a player who waits. Behind `OwnTurns` the learner meets only its own turns.
"""

from typing import Any

import torch
from both_seats import report
from tensordict.nn import TensorDictModule
from torchrl.envs.libs.pettingzoo import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from piquet_env import LEARNER, OwnTurns

OPTIONS: dict[str, Any] = {"pack": "tiny", "discard": "cards"}
SEEN, MASK = ("observation", "observation"), "action_mask"


class Network(MLP):
    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return super().forward(observation.float())


torch.manual_seed(0)
game = OwnTurns("random", stake=0.05, **OPTIONS)
env = PettingZooWrapper(game, use_mask=True, categorical_actions=True, group_map={"agent": [LEARNER]}, seed=0)
size, actions = game.observation_space(LEARNER)["observation"].shape[0], game.action_space(LEARNER).n
logits = Network(size, int(actions), num_cells=[128])
actor = ProbabilisticActor(
    TensorDictModule(logits, [SEEN], ["logits"]),
    in_keys={"logits": "logits", "mask": MASK},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = TensorDictModule(Network(size, 1, num_cells=[128]), [SEEN], ["state_value"])
loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
advantage, optimizer = GAE(gamma=1, lmbda=0.9, value_network=critic), torch.optim.Adam(loss.parameters(), 3e-3)


def act(tensordict: Any) -> Any:  # TorchRL passes the whole step only to a parameter of this name
    actor(tensordict["agent"])
    return tensordict


for _ in range(10):
    with torch.no_grad():
        steps = env.rollout(400, act, break_when_any_done=False)
        own = advantage(steps["agent"].set("next", steps["next", "agent"]).squeeze(1))
    for _ in range(8):
        losses = loss(own)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()

report(
    lambda observation, masks: logits(torch.tensor(observation)).masked_fill(torch.tensor(masks == 0), -1e9).argmax(1),
    **OPTIONS,
)
