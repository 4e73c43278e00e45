"""The opponent's range, weighted by how likely a network would have been to discard, call and play as he did."""

import copy

import numpy as np

from piquet_agents.belief.hands import Belief
from piquet_agents.belief.observation import entry, plane
from piquet_agents.belief.proposals import proposed
from piquet_agents.belief.resampling import resampled
from piquet_agents.belief.sampled_games import Earlier, Worlds, earlier_decisions
from piquet_agents.neural.agent import NetworkAgent
from piquet_agents.positions import shown_to_movers
from piquet_agents.solver.endings import Range
from piquet_env.actions import FIRST_DISCARD
from piquet_env.engine.chance import fold_in
from piquet_env.engine.layout import SEAT
from piquet_env.engine.state import EXCHANGE, PLAY

_EXCHANGES = 3  # tried for each hand, as which of its cards he drew is not known
_SURPRISE = 0.1  # how often he is taken to call or play unlike the network
_LOOSENESS = 2.0  # the temperature of his discards, about which good players differ most
_FAITH = 0.5  # the network's share, beside the belief's rules of thumb, in weighing discards and calls


def chances_of_moves(network: NetworkAgent, earlier: Earlier, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In each game that is `wanted`: the chance that he would make his calls, and that he would play his cards."""
    rows = np.flatnonzero((earlier.games["phase"] != EXCHANGE) & wanted[earlier.world])
    observations, legal = shown_to_movers(earlier.games.take(rows), network.config, FIRST_DISCARD)
    chances = network.policy(observations, legal)[np.arange(len(rows)), earlier.actions[rows]]
    logs = np.log((1 - _SURPRISE) * chances + _SURPRISE / legal.sum(axis=1))
    playing = earlier.games["phase"][rows] == PLAY
    calls, cards = (np.bincount(earlier.world[rows], logs * each, len(wanted)) for each in (~playing, playing))
    return np.exp(calls[wanted]), np.exp(cards[wanted])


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

    def range(self, belief: Belief, size: int, key: int) -> Range:
        """At most `size` hands, once he has exchanged. The belief is for the network's own options."""
        observation = belief.observation
        which, weights = resampled(belief.weights, size, key)
        if len(which) == 1 or not entry(observation, 1, SEAT.exchanged):
            return Range(belief.hands[which], weights)
        hands, inverse = belief.hands[which] | plane(observation, 1, SEAT.played), np.ones(len(which) * _EXCHANGES)
        worlds: Worlds = proposed(observation, self.config, hands.repeat(_EXCHANGES), inverse, fold_in(key, 1))
        earlier = earlier_decisions(worlds, own=False)
        discards = (inverse * self._discards(earlier, len(inverse))).reshape(-1, _EXCHANGES).mean(axis=1)
        calls, cards = chances_of_moves(self.network, earlier, np.arange(len(inverse)) % _EXCHANGES == 0)
        if discards.any():
            weights = weights * (discards * calls / belief.weights[which]) ** _FAITH
        return Range(belief.hands[which], weights * cards / (weights @ cards))
