"""`expert-1`: the analyst's discards, the network's calls, and open-hand cards. It ignores the score."""

import numpy as np

from piquet_agents.belief.hands import Belief, belief_from
from piquet_agents.belief.observation import ASKED_DISCARD, ASKED_LEAD, plane, question
from piquet_agents.belief.resampling import resampled
from piquet_agents.belief.sampled_games import earlier_decisions
from piquet_agents.neural.shipped import expert_network
from piquet_agents.search.analyst import Analyst, leaning, prior
from piquet_agents.search.inference import chances_of_moves
from piquet_agents.search.searcher import Searcher
from piquet_agents.search.solving import solved
from piquet_env._support.checks import check_float, check_int
from piquet_env.config import Config
from piquet_env.engine.bits import gather
from piquet_env.engine.exchange import discarded_by
from piquet_env.engine.layout import OWN, SEAT


class ExpertAgent(Searcher):
    def __init__(self, config: Config, seed: int | None = 0, samples: int = 48, trust: float = 0.15, threads: int = 0):
        super().__init__(config, seed, threads)
        self.samples = check_int("samples", samples, 1, 10_000)
        self.trust = check_float("trust", trust)
        self.network = expert_network(config)

    def _card_values(self, belief: Belief, key: int) -> np.ndarray:
        """His hands are weighted by the cards that he has played, and not by his discards or calls."""
        which, weights = resampled(belief.weights, self.samples, key)
        if len(which) > 1 and plane(belief.observation, 1, SEAT.played):
            earlier = earlier_decisions(belief.worlds(len(which), key, which), own=False)
            weights = weights * chances_of_moves(self.network, earlier, np.ones(len(which), bool))[1]
        return solved(belief, belief.hands[which]) @ (weights / weights.sum())

    def decide(self, observation: np.ndarray, legal: np.ndarray, key: int) -> int:
        belief = belief_from(observation, self.config, True)
        if question(observation) == ASKED_DISCARD:
            analyst = Analyst(self.config, self.samples, self.network, to_the_score=False)
            best = analyst.best_discards(belief, legal, key)[0]
            return discarded_by(self.config.dealt.hand, gather(observation, OWN.hand), best)
        merits = prior(self.network, observation, legal)
        if question(observation) >= ASKED_LEAD:
            merits = leaning(self._card_values(belief, key)[legal], merits, self.trust)
        return int(legal[merits.argmax()])
