"""The opponent's range, weighted by how likely a network would have been to discard, call and play as he did."""

import copy

import numpy as np

from piquet_agents.belief.hands import Belief
from piquet_agents.belief.observation import entry, plane
from piquet_agents.belief.proposals import proposed
from piquet_agents.belief.sampled_games import Earlier, Worlds, earlier_decisions
from piquet_agents.neural.agent import NetworkAgent
from piquet_agents.positions import shown_to_movers
from piquet_agents.solver.endings import Range
from piquet_env.actions import FIRST_DISCARD
from piquet_env.engine.chance import fork
from piquet_env.engine.state import EXCHANGE, PLAY
from piquet_env.layout import SEAT

_EXCHANGES = 3  # tried for each hand, as which of its cards he drew is not known
_SURPRISE = 0.1  # how often he is taken to call or play unlike the network
_LOOSENESS = 2.0  # the temperature of his discards, about which good players differ most
_FAITH = 0.5  # the network's share, beside the belief's rules of thumb, in weighing discards and calls


def sampled(belief: Belief, size: int, key: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices of at most `size` of its hands, and their weights."""
    if len(belief.hands) <= size:
        return np.arange(len(belief.hands)), belief.weights
    which, repeats = np.unique(belief.spread(size, key), return_counts=True)
    return which, repeats / size


class Reader:
    def __init__(self, network: NetworkAgent):
        self.network, self.config = copy.copy(network), network.config
        self.network.embedding = None  # the judge rules out all but a few discards

    def _discards(self, earlier: Earlier, worlds: int) -> np.ndarray:
        rows = np.flatnonzero(earlier.games["phase"] == EXCHANGE)
        if not len(rows):
            return np.ones(worlds)
        logits = self.network.logits(*shown_to_movers(earlier.games.take(rows), self.config))
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits / _LOOSENESS, out=logits)
        chances = odds[np.arange(len(rows)), earlier.actions[rows]] / odds.sum(axis=1)
        return np.bincount(earlier.world[rows], chances + 1e-12, worlds)

    def _calls_and_cards(self, earlier: Earlier, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero((earlier.games["phase"] != EXCHANGE) & wanted[earlier.world])
        observations, legal = shown_to_movers(earlier.games.take(rows), self.config, FIRST_DISCARD)
        chances = self.network.policy(observations, legal)[np.arange(len(rows)), earlier.actions[rows]]
        logs = np.log((1 - _SURPRISE) * chances + _SURPRISE / legal.sum(axis=1))
        playing = earlier.games["phase"][rows] == PLAY
        calls, cards = (np.bincount(earlier.world[rows], logs * each, len(wanted)) for each in (~playing, playing))
        return np.exp(calls[wanted]), np.exp(cards[wanted])

    def range(self, belief: Belief, size: int, key: int) -> Range:
        """At most `size` hands, once he has exchanged. The belief is for the network's own options."""
        seen, (which, weights) = belief.seen, sampled(belief, size, key)
        if len(which) == 1 or not entry(seen, 1, SEAT.exchanged):
            return Range(belief.hands[which], weights)
        hands, inverse = belief.hands[which] | plane(seen, 1, SEAT.played), np.ones(len(which) * _EXCHANGES)
        worlds: Worlds = proposed(seen, self.config, hands.repeat(_EXCHANGES), inverse, fork(key, 1))
        earlier = earlier_decisions(worlds, own=False)
        discards = (inverse * self._discards(earlier, len(inverse))).reshape(-1, _EXCHANGES).mean(axis=1)
        calls, cards = self._calls_and_cards(earlier, np.arange(len(inverse)) % _EXCHANGES == 0)
        if discards.any():
            weights = weights * (discards * calls / belief.weights[which]) ** _FAITH
        return Range(belief.hands[which], weights * cards / (weights @ cards))
