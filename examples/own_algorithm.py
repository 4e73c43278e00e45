"""A self-play algorithm in one file, from nothing to a figure beside the baselines.

    python examples/own_algorithm.py [DECISIONS [SEEDS]]

It is an actor-critic with an entropy bonus, under the plain track's conditions: the raw observation, two hidden layers
of 256, and 2 million decisions on the tiny pack. The figure and the table are written to comparison/.
"""

import sys

import numpy as np
import torch
from torch import nn

from piquet_agents import compare, log_curve
from piquet_env import BatchEnv, Config

CONFIG = Config(pack="tiny")
GAMES, POINTS, LEARNING_RATE, ENTROPY, REWARD_SCALE = 256, 10, 2e-3, 0.05, 0.1


class Network(nn.Module):
    """With `act` and `probabilities`, it is an agent too."""

    def __init__(self) -> None:
        super().__init__()
        hidden = nn.Linear(CONFIG.observation_size, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(256, CONFIG.num_actions + 1))

    def forward(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.distributions.Categorical, torch.Tensor]:
        outputs = self.layers(torch.tensor(observations, dtype=torch.float32))
        logits = outputs[:, 1:].masked_fill(torch.tensor(masks == 0), -1e9)
        return torch.distributions.Categorical(logits=logits, validate_args=False), outputs[:, 0]

    @torch.no_grad()
    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self(observations, masks)[0].sample().numpy()

    @torch.no_grad()
    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self(observations, masks)[0].probs.numpy()


def play(batch: BatchEnv, network: Network) -> tuple[list[np.ndarray], int]:
    """One deal in each slot. Gives the choices with what the chooser won in the end, and how many decisions it took."""
    step, rows, won, decisions = batch.reset(), [], np.zeros((GAMES, 2)), 0
    while (counts := batch.legal_counts()).any():
        decisions += int(np.count_nonzero(counts))
        # A finished game's mask is all zero, and a forced move teaches nothing: neither goes to the network.
        actions, free = step.action_mask.argmax(axis=1), np.flatnonzero(counts > 1)
        if len(free):
            actions[free] = network.act(step.observation[free], step.action_mask[free])
            rows.append((step.observation[free], step.action_mask[free], actions[free], free, step.player[free]))
        step = batch.step(actions)
        won += step.rewards
    *choices, slots, players = map(np.concatenate, zip(*rows, strict=True))
    return [*choices, won[slots, players] * REWARD_SCALE], decisions


def train(seed: int, budget: int) -> None:
    torch.manual_seed(seed)
    network, batch = Network(), BatchEnv(GAMES, seed, autoreset=False, config=CONFIG)
    optimizer, steps = torch.optim.Adam(network.parameters()), 0
    for mark in (budget * point // POINTS for point in range(1, POINTS + 1)):
        while steps < mark:
            (observations, masks, actions, returns), decisions = play(batch, network)
            policy, values = network(observations, masks)
            errors = torch.tensor(returns) - values
            gain = policy.log_prob(torch.tensor(actions)) * errors.detach() + ENTROPY * policy.entropy()
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - steps / budget)
            optimizer.zero_grad()
            (errors.square() - gain).mean().backward()
            optimizer.step()
            steps += decisions
        point = log_curve(f"runs/mine/{seed}", network, mark, name="mine", seed=seed, budget=budget, config=CONFIG)
    print(f"seed {seed}: exploitability {point['exploitability']:.3f}")


if __name__ == "__main__":
    given = [int(float(each)) for each in sys.argv[1:]]
    decisions, seeds = given + [2_000_000, 3][len(given) :]
    for seed in range(seeds):
        train(seed, decisions)
    print("Wrote", *compare("runs/mine")["files"])
