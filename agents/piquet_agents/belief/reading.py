"""A belief's hands, weighed by the chance that a given agent would have discarded, called and played as he did."""

from typing import NamedTuple

import numpy as np

from piquet_agents.belief.importance import SURPRISE, Proposal, importance_sample
from piquet_agents.belief.possible import Impossible
from piquet_agents.discard_modes import ASKED_TO_DISCARD, put_back
from piquet_agents.evaluation.checked_policy import by_sets
from piquet_agents.oracles import Oracle, together
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in
from piquet_env.opponents import AgentLike

_TRIES = 4


class Reading(NamedTuple):
    """Sampled games, in the order of their hands."""

    hands: np.ndarray  # his, after the exchange
    exchanges: np.ndarray  # [games, 2]: his discards and his draws
    weights: np.ndarray

    def weights_of(self, hands: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """A hand that the sample missed keeps a little of its `prior`."""
        low, high = self._stretches(hands, np.cumsum(self.weights))
        found = high - low
        return (1 - SURPRISE) * found / found.sum() + SURPRISE * prior

    def exchanges_for(self, hands: np.ndarray, key: int) -> np.ndarray:
        """One for each hand, drawn by weight; -1 for a hand that the sample missed."""
        low, high = self._stretches(hands, totals := np.cumsum(self.weights))
        marks = low + (high - low) * np.random.default_rng(key).random(len(hands))
        rows = np.searchsorted(totals, marks, "right").clip(max=len(self.hands) - 1)
        return np.where((self.hands[rows] == hands)[:, None], self.exchanges[rows], -1)

    def _stretches(self, hands: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """The running total of the weights before each hand's rows, and after them."""
        rows = np.stack([self.hands.searchsorted(hands, "left"), self.hands.searchsorted(hands, "right")])
        return np.append(0, totals)[rows]


def read_opponent(observation: np.ndarray, config: Config, opponent: AgentLike, samples: int) -> Reading:
    """Once he has exchanged. Discards are weighed as sets, as the order of his picks is not known."""
    oracle = Oracle(by_sets(opponent, config))
    whole = put_back(observation) if observation[ASKED_TO_DISCARD] else observation
    proposal = Proposal.of(whole, oracle.config)
    for key in range(_TRIES):
        (sample,) = together([importance_sample(whole, oracle, proposal, samples, fold_in(key, 0), fold_in(key, 1))])
        if sample is not None:
            break
    else:
        raise Impossible
    games = sample.worlds.games
    rows, seat = np.arange(len(games)), 1 - games["elder"]  # the observer is player 0
    now, played, out, drawn = (games[name][rows, seat] for name in ("hands", "played", "discards", "drawn"))
    order = np.argsort(now | played, kind="stable")
    exchanges = np.stack([out, drawn], axis=1).astype(np.int64)
    return Reading((now | played)[order], exchanges[order], sample.weights[order] / sample.weights.sum())
