"""Games for importance sampling: each comes with the chance that its discards and draws were proposed."""

import numpy as np

from piquet_agents.belief.deduction import (
    CLUE,
    SINKS,
    discard_chance,
    may_have_discarded,
    must_have_drawn,
    read_clues,
    unplaced,
)
from piquet_agents.belief.observation import entry, own_seat
from piquet_agents.belief.sampled_games import Worlds, replay_with
from piquet_env._compile.jit import kernel
from piquet_env.cards import CardMask
from piquet_env.config import Config
from piquet_env.engine.bits import bit, count, nth
from piquet_env.engine.chance import fold_in, fraction
from piquet_env.engine.holdings import point_suit
from piquet_env.engine.layout import ROUNDS, SEAT
from piquet_env.engine.state import ELDER, Game, blank_game

POWER = 0.9  # flattens the proposals, whose model of an opponent is only a rule of thumb


@kernel
def _draw_subset(
    cards: CardMask, size: int, kept: bool, hand: CardMask, elder: bool, key: int, sums: np.ndarray
) -> tuple[CardMask, float]:
    """Some of these cards, and the chance of drawing just those: his discards or, if `kept`, his draws.

    Each is drawn in proportion to the product of its cards' odds. `sums[i, n]` sums that over the subsets of `n`
    among the first `i` cards, and the last column holds the odds.
    """
    point, length = point_suit(hand), count(cards)
    for chosen in range(size + 1):
        sums[0, chosen] = chosen == 0
    for place in range(length):
        chance = discard_chance(nth(cards, place), hand, point, elder)
        odds = sums[place, -1] = (1 / (1 - chance) if kept else chance) ** POWER
        for chosen in range(size + 1):
            sums[place + 1, chosen] = sums[place, chosen] + (odds * sums[place, chosen - 1] if chosen else 0.0)
    subset, chance = 0, 1 / sums[length, size]
    for place in range(length - 1, -1, -1):
        left = size - count(subset)
        if left and fraction(fold_in(key, place)) * sums[place + 1, left] >= sums[place, left]:
            subset, chance = subset | bit(nth(cards, place)), chance * sums[place, -1]
    return subset, chance


@kernel
def _propose(
    observation: np.ndarray,
    blank: Game,
    hands: np.ndarray,
    key: int,
    clues: np.ndarray,
    sums: np.ndarray,
    scratch: np.ndarray,
    worlds: Worlds,
    weights: np.ndarray,
) -> None:
    """A game for each of his hands. Its weight is divided by the chance of its exchange, or is 0 if it cannot be."""
    read_clues(observation, blank, clues)
    pool, draws, elder = (
        unplaced(observation, blank),
        entry(observation, 1, SEAT.draws),
        own_seat(observation, blank) != ELDER,
    )
    for row in range(len(hands)):
        hand, own_key = hands[row], fold_in(key, row)
        known = must_have_drawn(hand, observation)
        out, first = _draw_subset(
            may_have_discarded(hand, observation, pool), draws, False, hand, elder, fold_in(own_key, 4), sums
        )
        drawn, second = _draw_subset(hand & ~known, draws - count(known), True, hand, elder, fold_in(own_key, 5), sums)
        his, script = (hand, out, known | drawn), worlds.packs[row : row + 1]
        fits = replay_with(
            worlds.games[row], observation, his, clues, SINKS, own_key, script, worlds.moves[row], scratch
        )
        weights[row] = weights[row] / (first * second) if fits else 0.0


def proposed(observation: np.ndarray, config: Config, hands: np.ndarray, weights: np.ndarray, key: int) -> Worlds:
    """A game for each of his hands after the exchange. It changes `weights` as `_propose` says."""
    worlds, buffers = Worlds.blank(config, len(hands)), (np.zeros(ROUNDS, CLUE), np.empty((33, 10)), observation.copy())
    _propose(observation, blank_game(config), hands, key, *buffers, worlds, weights)
    return worlds
