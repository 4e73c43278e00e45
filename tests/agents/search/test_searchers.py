import numpy as np
import pytest

from piquet_agents import load
from piquet_env import BatchEnv


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["pimc:samples=8", "ismcts:iterations=50", "expert:samples=8"])
def test_search_depends_on_the_seed_and_not_on_threads(agent):
    def actions(seed, threads):
        batch, player = BatchEnv(20), load(f"{agent},threads={threads}", seed)
        step, taken = batch.reset(), []
        for _ in range(20):
            taken.append(player.act(step.observation, step.action_mask, np.arange(20)).tolist())
            step = batch.step(taken[-1])
        return taken

    assert actions(1, 1) == actions(1, 2) != actions(2, 2)
