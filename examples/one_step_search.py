"""A search on `selfplay`'s beliefs, rollouts and values. It tries each card, and leaves the rest to the network.

python examples/one_step_search.py [DEALS]
"""

import sys

import numpy as np

from piquet_agents import Belief, arena, load
from piquet_env import BatchEnv, View

WORLDS, DEPTH, CAUTION = 48, 12, 1.0  # sampled games; moves before the values take over; standard errors


class OneStep:
    def __init__(self, seed: int = 0):
        self.network = load("selfplay", seed, discard="cards")
        self.config = self.network.config

    def outcomes(self, batch: BatchEnv, action: int) -> np.ndarray:
        """What the searcher, who is player 0, can expect in each game. Every action meets the same luck."""
        batch.reset()
        step = batch.step(np.full(WORLDS, action))
        for _ in range(DEPTH):
            actions, live = np.zeros(WORLDS, int), np.flatnonzero(~step.terminated)
            if len(live):
                actions[live] = self.network.act(step.observation[live], step.action_mask[live], live)
                step = batch.step(actions)
        return self.network.values(batch.observe(0))

    def improved(self, observation: np.ndarray, legal: np.ndarray, usual: int) -> int:
        batch = Belief(observation, opponent=self.network, samples=8 * WORLDS).batch(WORLDS)
        outcomes = np.array([self.outcomes(batch, action) for action in legal])
        gains = outcomes - outcomes[legal == usual]
        sure_gains = gains.mean(axis=1) - CAUTION * gains.std(axis=1) / WORLDS**0.5
        return legal[sure_gains.argmax()] if sure_gains.max() > 0 else usual

    def act(self, observations: np.ndarray, masks: np.ndarray, game_ids: np.ndarray) -> np.ndarray:
        actions = self.network.act(observations, masks, game_ids)
        for row, (observation, mask) in enumerate(zip(observations, masks, strict=True)):
            if mask.sum() > 1 and View(observation).asked in ("lead", "follow"):
                actions[row] = self.improved(observation, np.flatnonzero(mask), actions[row])
        return actions


if __name__ == "__main__":
    results = arena([OneStep(), "selfplay"], deals=int(sys.argv[1]) if sys.argv[1:] else 200, seed=2026)
    print(f"against selfplay: {results.versus()}, at {1000 * results.seconds[0] / results.decisions[0]:.0f} ms a move")
