"""Which hands the opponent can hold, and how likely each is. A hand here is his cards after the exchange."""

import numpy as np

from piquet_agents.belief.observation import (
    entry,
    failed_suits,
    heard_calls,
    known_held,
    number,
    outstanding,
    own_seat,
    plane,
)
from piquet_agents.heuristic import keeping_value
from piquet_env._compile.jit import kernel
from piquet_env.actions import PASS, Action
from piquet_env.cards import COURT_CARDS, CardMask
from piquet_env.engine.bits import bit, count, gather, has, lowest, nth, wide
from piquet_env.engine.chance import fold_in, fraction
from piquet_env.engine.declare import lowest_heard, rounds_of
from piquet_env.engine.holdings import NO_CEILING, best_call, open_calls, pips_of, point_suit, use_up
from piquet_env.engine.layout import OWN, POINT_ROUND, ROUNDS, SEAT
from piquet_env.engine.state import ELDER, POINT, SETS, Game

# What was heard of his call in one round.
CLUE = np.dtype((np.record, [(name, "i8") for name in ("calls", "least", "stands", "fewest_pips", "most_pips")]))

# The model of a sensible opponent. No weight is ever 0, so one who is not sensible is still in the belief.
SINKS = 0.03  # how often he calls at random, and not his best
_DISCARDS_BELOW, _SOFTNESS, _WHIM = 5.0, 1.5, 0.01


@kernel
def read_clues(observation: np.ndarray, blank: Game, clues: np.ndarray) -> None:
    he_is_younger = own_seat(observation, blank) == ELDER
    for round_ in range(ROUNDS):
        clue = clues[round_]
        mine, his = entry(observation, 0, SEAT.size + round_), entry(observation, 1, SEAT.size + round_)
        clue.calls = heard_calls(observation, 1, round_)
        clue.least = mine if he_is_younger else 0
        level = his > 0 and his == mine
        clue.stands = entry(observation, 1, SEAT.scored + round_) or (
            level and not entry(observation, 0, SEAT.scored + round_)
        )
        pips = number(observation, 1, SEAT.pips, 2) if round_ == POINT_ROUND else 0
        clue.fewest_pips, clue.most_pips = pips, pips if pips else 99
        if level and round_ == POINT_ROUND and pips == 0:
            clue.most_pips = lowest_heard(number(observation, 0, SEAT.pips, 2)) - 1
        elif level and round_ != POINT_ROUND and entry(observation, 1, SEAT.height + round_) == 0:
            clue.calls &= bit(lowest_heard(best_call(heard_calls(observation, 0, round_))) - PASS) - 1


@kernel
def _chance_of_call(call: Action, legal: int, blank: Game, sinks: float) -> float:
    best = call == best_call(legal)
    if blank.auto_calls:
        return 1.0 if best else 0.0
    return sinks / count(legal) + (1 - sinks if best else 0.0)


# A path is one way for a hand to have made a category's calls: for each round, which of the calls that fit was made.
_CHOICE_BITS = 3
_NO_PATH = -1


@kernel
def _choice_at(path: int, step: int) -> int:
    return (path >> _CHOICE_BITS * step) & (bit(_CHOICE_BITS) - 1)


@kernel
def _with_choice(path: int, step: int, choice: int) -> int:
    """The path as far as this step, then this choice, and then the first choice at every later step."""
    earlier = path & (bit(_CHOICE_BITS * step) - 1)
    return earlier | (choice << _CHOICE_BITS * step)


@kernel
def _walk(
    category: int, hand: CardMask, shown: CardMask, clues: np.ndarray, blank: Game, sinks: float, path: int
) -> tuple[float, int, int]:
    """Follow one path. Gives its chance, its calls (a byte each), and the next path to try."""
    first, end = rounds_of(category)
    unused = hand  # the cards from which he may still call
    ceiling = NO_CEILING  # no call may beat the one before it
    standing = 0  # the cards of the calls that scored or tied, which a proof shows
    calls = 0
    chance = 1.0
    next_path = _NO_PATH
    for step in range(end - first):
        clue = clues[first + step]
        if clue.calls == 0:  # he was not asked again
            break
        legal = open_calls(category, unused, clue.least, ceiling)
        fitting = legal & clue.calls
        if fitting == 0:
            return 0.0, 0, next_path
        choice = _choice_at(path, step)
        if choice + 1 < count(fitting):
            next_path = _with_choice(path, step, choice + 1)
        call = PASS + nth(fitting, choice)
        cards, unused = use_up(category, unused, call)
        chance *= _chance_of_call(call, legal, blank, sinks)
        calls |= call << 8 * step
        if call == PASS:
            continue
        ceiling = call
        if clue.stands:
            standing |= cards
        if category == POINT and not clue.fewest_pips <= pips_of(cards) <= clue.most_pips:
            return 0.0, 0, next_path
    if shown != 0 and shown != standing:
        chance = 0.0
    return chance, calls, next_path


@kernel
def explain_calls(
    category: int, hand: CardMask, observation: np.ndarray, clues: np.ndarray, blank: Game, sinks: float, key: int
) -> tuple[float, int]:
    """The chance that this hand says what was heard in a category, and one way of doing so, drawn by `key`."""
    shown = plane(observation, 1, SEAT.shown_point + 32 * (category - POINT))
    total, chosen, path = 0.0, 0, 0
    while path != _NO_PATH:
        chance, made, path = _walk(category, hand, shown, clues, blank, sinks, path)
        total += chance
        if chance > 0 and (chance == total or fraction(fold_in(key, made)) * total < chance):
            chosen = made
    return total, chosen


@kernel
def unplaced(observation: np.ndarray, blank: Game) -> CardMask:
    """The cards that may be in his hand, his discards or the stock."""
    return outstanding(observation, blank) & ~known_held(observation, 1)


@kernel
def must_have_drawn(hand: CardMask, observation: np.ndarray) -> CardMask:
    drawn, dealt = gather(observation, OWN.peeked_taken), plane(observation, 1, SEAT.shown_blanche)
    if dealt:
        return drawn | hand & ~dealt
    return drawn | (hand & COURT_CARDS if entry(observation, 1, SEAT.carte_blanche) else 0)


@kernel
def may_have_discarded(hand: CardMask, observation: np.ndarray, pool: CardMask) -> CardMask:
    dealt = plane(observation, 1, SEAT.shown_blanche)
    if dealt:
        return pool & dealt & ~hand
    return pool & ~hand & (~COURT_CARDS if entry(observation, 1, SEAT.carte_blanche) else -1)


@kernel
def _fits_exchange(hand: CardMask, observation: np.ndarray, pool: CardMask) -> bool:
    draws = entry(observation, 1, SEAT.draws)
    return count(must_have_drawn(hand, observation)) <= draws <= count(may_have_discarded(hand, observation, pool))


@kernel
def discard_chance(card: int, hand: CardMask, point: CardMask, elder: bool) -> float:
    """That he would put this card out, had he been dealt it."""
    value = keeping_value(card, hand | bit(card), 0, point, elder)
    return _WHIM + (1 - 2 * _WHIM) / (1 + np.exp((value - _DISCARDS_BELOW) / _SOFTNESS))


@kernel
def _over_subsets(cards: CardMask, size: int, kept: bool, hand: CardMask, elder: bool, sums: np.ndarray) -> float:
    """Summed over the subsets of this size: that he puts them out or, if `kept`, that he keeps the rest."""
    point = point_suit(hand)
    for chosen in range(size + 1):
        sums[chosen] = chosen == 0
    while cards:
        chance = discard_chance(lowest(cards), hand, point, elder)
        inside, outside = (1.0, 1 - chance) if kept else (chance, 1.0)
        for chosen in range(size, 0, -1):
            sums[chosen] = sums[chosen] * outside + sums[chosen - 1] * inside
        sums[0] *= outside
        cards &= cards - 1
    return sums[size]


@kernel
def _exchange_weight(hand: CardMask, observation: np.ndarray, pool: CardMask, elder: bool, sums: np.ndarray) -> float:
    if not entry(observation, 1, SEAT.exchanged):
        return 1.0
    draws, drawn = entry(observation, 1, SEAT.draws), must_have_drawn(hand, observation)
    put_out = _over_subsets(may_have_discarded(hand, observation, pool), draws, False, hand, elder, sums)
    return put_out * _over_subsets(hand & ~drawn, draws - count(drawn), True, hand, elder, sums)


@kernel
def open_places(observation: np.ndarray, blank: Game) -> tuple[CardMask, int]:
    """The cards that may make up the rest of his hand, and how many of them do."""
    failed, held = failed_suits(observation, blank, 1), known_held(observation, 1)
    revoked = held & failed & ~plane(observation, 1, SEAT.played)
    return unplaced(observation, blank) & ~failed, -1 if revoked else wide(blank.hand_size) - count(held)


@kernel
def weigh_hands(
    observation: np.ndarray,
    blank: Game,
    clues: np.ndarray,
    sinks: float,
    weighted: bool,
    sums: np.ndarray,
    hands: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Write out every possible hand and its weight, and give their number. The arrays are long enough for all."""
    read_clues(observation, blank, clues)
    pool, held, elder = unplaced(observation, blank), known_held(observation, 1), own_seat(observation, blank) != ELDER
    places, needed = open_places(observation, blank)
    if not 0 <= needed <= count(places):
        return 0
    chosen, found = places & bit(nth(places, needed)) - 1 if needed < count(places) else places, 0
    while True:
        hand = held | chosen
        weight = 1.0 if _fits_exchange(hand, observation, pool) else 0.0
        for category in range(POINT, SETS + 1):
            if weight > 0:
                weight *= explain_calls(category, hand, observation, clues, blank, sinks, 0)[0]
        if weight > 0:
            hands[found] = hand
            weights[found] = weight * _exchange_weight(hand, observation, pool, elder, sums) if weighted else 1.0
            found += 1
        # The next subset of as many cards: carry the lowest run upwards, and refill from the bottom.
        chosen = ((chosen | ~places) + (chosen & -chosen)) & places
        if chosen == 0:
            return found
        while count(chosen) < needed:
            chosen |= bit(lowest(places & ~chosen))


@kernel
def card_chances(hands: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(hands)):
        for card in range(32):
            out[card] += weights[row] * has(hands[row], card)
