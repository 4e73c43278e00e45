"""A user's file of networks and algorithms. Tests copy it, under a name of their own, to where they run."""

import numpy as np
import torch
from torch import nn

from piquet_train import MMD, setting


class Mlp(nn.Module):
    def __init__(self, config, width=16):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(config.observation_size, width), nn.Tanh(), nn.Dropout(0.1))
        self.logits, self.value = nn.Linear(width, config.num_actions), nn.Linear(width, 1)

    def forward(self, observations):
        hidden = self.body(observations)
        return self.logits(hidden), self.value(hidden)[:, 0]


class ByCard(Mlp):
    scores_cards = True

    def __init__(self, config):
        super().__init__(config)
        self.logits = nn.Linear(16, 74)


class Gru(nn.Module):
    takes_history = True

    def __init__(self, config):
        super().__init__()
        self.fields = nn.ModuleList(nn.Embedding(size, 8) for size in config.token_sizes)
        self.gru, self.head = nn.GRU(8, 8, batch_first=True), nn.Linear(8, config.num_actions + 1)

    def last(self, states, lengths):
        return states[torch.arange(len(states)), lengths - 1]

    def forward(self, tokens, lengths):
        states = self.gru(sum(embed(tokens[..., at]) for at, embed in enumerate(self.fields)))[0]
        outputs = self.head(self.last(states, lengths))
        return outputs[:, 1:], outputs[:, 0]


class ReadsPadding(Gru):
    def last(self, states, lengths):
        return states[:, -1]


class TooNarrow(Mlp):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits[:, :5], values


class GivesNan(Mlp):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits * torch.nan, values


class Raises(Mlp):
    def forward(self, observations):
        return self.no_such_layer(observations)


class NoModule:
    pass


class Ema(MMD):
    class Settings(MMD.Settings):
        pull: float = setting(0.5, "of the magnet")
        search_space = {"pull": (0.01, 1)}

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.magnet, self.noise, self.pulls = self.network.frozen(), np.random.default_rng(0), []

    def policy_loss(self, batch):
        self.pulls.append(self.noise.random())
        pull = self.settings.pull * sum(self.pulls) / len(self.pulls)
        return super().policy_loss(batch) + pull * batch.policy.divergence(self.magnet.policy(batch.inputs)).mean()

    def learn(self, *arguments):
        figures = super().learn(*arguments)
        self.magnet.follow(self.network, 0.3)
        return figures


def first_action(agent):
    from piquet_env import BatchEnv

    step = BatchEnv(4, config=agent.config).reset()
    return agent.probabilities(step.observation, step.action_mask).max()
