"""The target, or an imitation of it, as the referee asks it about imagined games."""

import numpy as np

from piquet_agents.evaluation.checked_policy import BySets, Drawing, by_sets
from piquet_agents.isolation import is_stateless
from piquet_agents.oracles import Answers, Oracle
from piquet_agents.positions import shown_to_movers
from piquet_env.config import Config
from piquet_env.opponents import AgentLike


class _Actor(Oracle):
    """What an agent that keeps no notes does, as if it were certain. Its ids come from a game's `episode`."""

    def __init__(self, agent: AgentLike, config: Config):
        self.player = BySets(agent, config)
        self.config = self.player.config

    def ask(self, games: np.ndarray) -> Answers:
        ids = 4 * games["episode"].astype(np.int64) + games["turn"]  # as `play_games` gives them
        parts = [slice(at, at + 2048) for at in range(0, len(games), 2048)]
        actions = np.concatenate(
            [self.player.act(*shown_to_movers(games[part], self.config), ids[part]) for part in parts]
        )
        return Answers(np.arange(len(games)), np.arange(len(games) + 1), actions.astype(np.int64), np.ones(len(games)))


class Model:
    """`oracle` gives probabilities. `actor` only draws a move, which for a discard can be hundreds of times quicker."""

    def __init__(self, agent: AgentLike, config: Config):
        self.policy = by_sets(agent, config)
        self.config, self.oracle = self.policy.config, Oracle(self.policy)
        self.actor = _Actor(agent if is_stateless(agent) else Drawing(agent, config), config)
