"""How the training examples show that they learned: the gain on `random`'s own result, in each seat."""

from typing import Any

import numpy as np

from piquet_agents import Entrant, Estimate, load, play_games
from piquet_env import Config


def report(agent: Any, **options: Any) -> None:
    """`agent` has `act`, or is a function of observations and masks."""
    config, deals = Config.of(**options), range(2000)
    ours, random = Entrant("trained", agent), Entrant("random", load("random", **options))
    usual = play_games([random, random], config, 7, deals).returns
    for seat, (name, lineup) in enumerate({"elder": [ours, random], "younger": [random, ours]}.items()):
        returns: np.ndarray = play_games(lineup, config, 7, deals).returns
        print(f"gain as {name}: {Estimate.of(returns[:, seat] - usual[:, seat])}")
