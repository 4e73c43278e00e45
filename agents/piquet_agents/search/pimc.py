"""Perfect-information Monte Carlo: sample the hidden cards, solve each sample, and take the best on average."""

import numpy as np

from piquet_agents.base import draw
from piquet_agents.belief.hands import Belief, belief_from
from piquet_agents.belief.observation import ASKED_DISCARD, ASKED_LEAD, question
from piquet_agents.belief.resampling import resampled
from piquet_agents.search.racing import likely_discards, outcomes, race
from piquet_agents.search.searcher import Searcher
from piquet_agents.search.solving import solved
from piquet_env._support.checks import check_bool, check_float, check_int
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in

PLAYOUTS_A_SAMPLE = 150  # a playout is that much cheaper than solving a full hand


class PimcAgent(Searcher):
    """Cards are chosen by solving `samples` hands; discards and calls by heuristic playouts.

    With a `temperature`, in points, it draws among its choices by their values.
    """

    def __init__(
        self,
        config: Config,
        seed: int | None = 0,
        samples: int = 64,
        temperature: float = 0,
        weighted: bool = True,
        threads: int = 0,
    ):
        super().__init__(config, seed, threads)
        self.samples = check_int("samples", samples, 1, 100_000)
        self.temperature, self.weighted = check_float("temperature", temperature), check_bool("weighted", weighted)

    def values(self, belief: Belief, legal: np.ndarray, key: int, finalists: int = 2) -> tuple[np.ndarray, np.ndarray]:
        """The choices (as `decide` gives them) and the points that each is expected to gain from here."""
        asked = question(belief.observation)
        if asked >= ASKED_LEAD:
            which, weights = resampled(belief.weights, self.samples, key)
            return legal, solved(belief, belief.hands[which])[legal] @ weights
        if asked == ASKED_DISCARD:
            sets = likely_discards(belief.observation, self.blank, legal, max(finalists, min(32, self.samples)))
            return race(belief, sets, PLAYOUTS_A_SAMPLE * self.samples, key, finalists)
        results = outcomes(belief, legal, max(8, self.samples), key)
        # Sinking seldom pays, so it is credited only with what it gains beyond doubt.
        doubt = 3 * (results - results[-1]).std(axis=1) / np.sqrt(results.shape[1])
        return legal[::-1], (results.mean(axis=1) - doubt)[::-1]

    def decide(self, observation: np.ndarray, legal: np.ndarray, key: int) -> int:
        choices, values = self.values(belief_from(observation, self.config, self.weighted), legal, key)
        if self.temperature:
            weights = np.exp((values - values.max()) / self.temperature)
            return int(choices[draw(weights[None], np.array([fold_in(key, 1)]))[0]])
        return int(choices[values.round(9).argmax()])
