"""An agent that finishes the referee's imagined games."""

import numpy as np

from piquet_agents.evaluation.checked_policy import BySets
from piquet_agents.oracles import Answers, Oracle
from piquet_agents.positions import shown_to_movers
from piquet_env.config import Config
from piquet_env.opponents import AgentLike


class Actor(Oracle):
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
