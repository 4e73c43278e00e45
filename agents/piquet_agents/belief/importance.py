"""Importance sampling of the opponent's cards, given that all his moves came from a known policy, the target's."""

from typing import NamedTuple

import numpy as np

from piquet_agents.belief.deduction import SINKS
from piquet_agents.belief.possible import possible_hands
from piquet_agents.belief.proposals import POWER, proposed
from piquet_agents.belief.resampling import systematic_sample
from piquet_agents.belief.sampled_games import Worlds, earlier_decisions
from piquet_agents.oracles import Asking, Oracle
from piquet_env.config import Config
from piquet_env.engine.state import EXCHANGE, blank_game

SURPRISE = 1e-4  # the weight left to a move that the target would not make, so that some game is always left
_PRIOR_SAMPLES = 2.0  # what the proposals' own weights count for, so that a hand is not ruled out by chance


class Proposal(NamedTuple):
    """The distribution that new hands are drawn from: the belief's, flattened."""

    hands: np.ndarray
    odds: np.ndarray

    @staticmethod
    def of(observation: np.ndarray, config: Config) -> "Proposal":
        hands, weights = possible_hands(observation, blank_game(config), SINKS, True)
        return Proposal(hands, weights**POWER)


class Sample(NamedTuple):
    worlds: Worlds
    weights: np.ndarray  # not normalised


def _likelihoods(worlds: Worlds, exchanging: bool, target: Oracle) -> Asking[np.ndarray]:
    """In each game, the target's chance of his discards, or else of all his other moves."""
    earlier = earlier_decisions(worlds, own=False)
    asked = np.flatnonzero((earlier.games["phase"] == EXCHANGE) == exchanging)
    if not len(asked):
        return np.ones(len(worlds.games))
    chances = yield from target.chances_of(earlier.games.take(asked), earlier.actions[asked])
    floor = SURPRISE / (target.config.num_actions if exchanging else 1)
    return np.exp(np.bincount(earlier.world[asked], np.log(np.maximum(chances, floor)), len(worlds.games)))


def importance_sample(
    observation: np.ndarray, target: Oracle, proposal: Proposal, size: int, key: int, deal_key: int, cutoff: float = 0
) -> Asking[Sample | None]:
    """Games from `size` proposed hands, or None if none explains his calls and cards.

    A game's weight is P(his discards) * P(his calls and cards) / P(proposing it), the first two by the target's policy.
    Discards are costly to ask about, so a game whose second factor is under `cutoff` of the best is dropped first.
    """
    which = systematic_sample(proposal.odds / proposal.odds.sum(), size, key)
    corrections = 1 / proposal.odds[which]  # `proposed` multiplies in those for the discards that it makes up
    worlds = proposed(observation, target.config, proposal.hands[which], corrections, deal_key)
    calls_and_cards = (yield from _likelihoods(worlds, False, target)) * (corrections > 0)
    if not calls_and_cards.any():
        return None

    kept = np.flatnonzero((calls_and_cards > 0) & (calls_and_cards >= cutoff * calls_and_cards.max()))
    worlds = Worlds(*(each.take(kept, axis=0) for each in worlds))
    discards = yield from _likelihoods(worlds, True, target)
    weights = corrections[kept] * calls_and_cards[kept] * discards

    # A hand that met an unlucky discard would be ruled out, so the belief's own weights count for a few samples.
    prior = proposal.odds[which[kept]] ** (1 / POWER - 1) * calls_and_cards[kept]
    one_sample = (weights @ weights) / weights.sum()
    weights += _PRIOR_SAMPLES * one_sample * prior / prior.sum()
    return Sample(worlds, weights)
