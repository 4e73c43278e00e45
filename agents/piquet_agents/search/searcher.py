"""What the search agents share: a decision at a time, on every core, and one plan for each discard."""

import numpy as np

from piquet_agents.base import Agent, digest
from piquet_agents.belief.observation import ASKED_DISCARD, discard_actions, discarding, question
from piquet_agents.discard_modes import put_back
from piquet_agents.heuristic import nearest_discard
from piquet_agents.threads import cores, in_threads
from piquet_env._support.checks import check_int
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in

_PLANS_KEPT = 20_000


class Searcher(Agent):
    """Subclasses give `decide`. `threads` of 0 is one a core; it does not change the choices."""

    cheap = False

    def __init__(self, config: Config, seed: int | None, threads: int):
        config.require_two_players("search")
        super().__init__(config, seed)
        self.threads = check_int("threads", threads, 0, 1024) or cores()
        self._plans: dict[int, int] = {}

    def decide(self, observation: np.ndarray, legal: np.ndarray, key: int) -> int:
        """One of the `legal` actions. For a discard they are sets, and the answer is the mask of the set's cards."""
        raise NotImplementedError

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        actions = masks.argmax(axis=1)
        open_rows = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)

        def work(place: int) -> None:
            row = open_rows[place]
            actions[row] = self._action(observations[row], masks[row], int(keys[row]))

        in_threads(work, len(open_rows), self.threads)
        return actions

    def _action(self, observation: np.ndarray, mask: np.ndarray, key: int) -> int:
        if question(observation) != ASKED_DISCARD:
            return self.decide(observation, np.flatnonzero(mask), key)
        plan = (
            self._plan(observation)
            if self.config.discard == "cards"
            else self.decide(observation, np.flatnonzero(mask), key)
        )
        action = discarding(observation, self.blank, plan)
        return action if mask[action] else nearest_discard(observation, self.blank, plan, mask.view(np.int8))

    def _plan(self, observation: np.ndarray) -> int:
        """Each pick must arrive at the same plan, so its randomness comes from the hand alone."""
        dealt = put_back(observation)
        key = fold_in(self.key, digest(dealt) >> 1)
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _PLANS_KEPT:
                self._plans.clear()
            plan = self._plans[key] = self.decide(dealt, np.arange(*discard_actions(dealt, self.blank)), key)
        return plan
