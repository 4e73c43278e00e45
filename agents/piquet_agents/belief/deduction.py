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
from piquet_agents.heuristic import keeping_worth
from piquet_env.actions import PASS, Action
from piquet_env.cards import COURT_CARDS, CardMask
from piquet_env.engine.bits import bit, count, gather, has, lowest, nth, wide
from piquet_env.engine.chance import fork, fraction
from piquet_env.engine.declare import lowest_heard, rounds_of
from piquet_env.engine.holdings import NO_CEILING, best_call, open_calls, pips_of, point_suit, use_up
from piquet_env.engine.jit import kernel
from piquet_env.engine.state import ELDER, POINT, SETS, Game
from piquet_env.layout import OWN, POINT_ROUND, ROUNDS, SEAT

# What was heard of his call in one round.
CLUE = np.dtype((np.record, [(name, "i8") for name in ("calls", "least", "stands", "fewest_pips", "most_pips")]))

# The model of a sensible opponent. No weight is ever 0, so one who is not sensible is still in the belief.
SINKS = 0.03  # how often he calls at random, and not his best
_DISCARDS_BELOW, _SOFTNESS, _WHIM = 5.0, 1.5, 0.01


@kernel
def read_clues(seen: np.ndarray, blank: Game, clues: np.ndarray) -> None:
    he_is_younger = own_seat(seen, blank) == ELDER
    for round_ in range(ROUNDS):
        clue = clues[round_]
        mine, his = entry(seen, 0, SEAT.size + round_), entry(seen, 1, SEAT.size + round_)
        clue.calls = heard_calls(seen, 1, round_)
        clue.least = mine if he_is_younger else 0
        level = his > 0 and his == mine
        clue.stands = entry(seen, 1, SEAT.scored + round_) or (level and not entry(seen, 0, SEAT.scored + round_))
        pips = number(seen, 1, SEAT.pips, 2) if round_ == POINT_ROUND else 0
        clue.fewest_pips, clue.most_pips = pips, pips if pips else 99
        if level and round_ == POINT_ROUND and pips == 0:
            clue.most_pips = lowest_heard(number(seen, 0, SEAT.pips, 2)) - 1
        elif level and round_ != POINT_ROUND and entry(seen, 1, SEAT.height + round_) == 0:
            clue.calls &= bit(lowest_heard(best_call(heard_calls(seen, 0, round_))) - PASS) - 1


@kernel
def _chance_of_call(call: Action, legal: int, blank: Game, sinks: float) -> float:
    best = call == best_call(legal)
    if blank.auto_calls:
        return 1.0 if best else 0.0
    return sinks / count(legal) + (1 - sinks if best else 0.0)


@kernel
def _walk(
    category: int, hand: CardMask, shown: CardMask, clues: np.ndarray, blank: Game, sinks: float, path: int
) -> tuple[float, int, int]:
    """Follow one way for the hand to have made his calls; `path` has three bits of choice for each round.

    Gives its chance, its calls (a byte each), and the next path or -1.
    """
    first, end = rounds_of(category)
    unused, ceiling, standing, made, chance, following = hand, NO_CEILING, 0, 0, 1.0, -1
    for step in range(end - first):
        clue = clues[first + step]
        if clue.calls == 0:
            break
        legal = open_calls(category, unused, clue.least, ceiling)
        choice = path >> 3 * step & 7
        if legal & clue.calls == 0:
            return 0.0, 0, following
        if choice + 1 < count(legal & clue.calls):
            following = path & bit(3 * step) - 1 | choice + 1 << 3 * step
        call = PASS + nth(legal & clue.calls, choice)
        cards, unused = use_up(category, unused, call)
        chance *= _chance_of_call(call, legal, blank, sinks)
        made |= call << 8 * step
        if call != PASS:
            ceiling = call
            standing |= cards if clue.stands else 0
            if category == POINT and not clue.fewest_pips <= pips_of(cards) <= clue.most_pips:
                return 0.0, 0, following
    return (chance if shown == 0 or shown == standing else 0.0), made, following


@kernel
def explain_calls(
    category: int, hand: CardMask, seen: np.ndarray, clues: np.ndarray, blank: Game, sinks: float, key: int
) -> tuple[float, int]:
    """The chance that this hand says what was heard in a category, and one way of doing so, drawn by `key`."""
    shown = plane(seen, 1, SEAT.shown_point + 32 * (category - POINT))
    total, chosen, path = 0.0, 0, 0
    while path >= 0:
        chance, made, path = _walk(category, hand, shown, clues, blank, sinks, path)
        total += chance
        if chance > 0 and (chance == total or fraction(fork(key, made)) * total < chance):
            chosen = made
    return total, chosen


@kernel
def unplaced(seen: np.ndarray, blank: Game) -> CardMask:
    """The cards that may be in his hand, his discards or the stock."""
    return outstanding(seen, blank) & ~known_held(seen, 1)


@kernel
def must_have_drawn(hand: CardMask, seen: np.ndarray) -> CardMask:
    drawn, dealt = gather(seen, OWN.peeked_taken), plane(seen, 1, SEAT.shown_blanche)
    if dealt:
        return drawn | hand & ~dealt
    return drawn | (hand & COURT_CARDS if entry(seen, 1, SEAT.carte_blanche) else 0)


@kernel
def may_have_discarded(hand: CardMask, seen: np.ndarray, pool: CardMask) -> CardMask:
    dealt = plane(seen, 1, SEAT.shown_blanche)
    if dealt:
        return pool & dealt & ~hand
    return pool & ~hand & (~COURT_CARDS if entry(seen, 1, SEAT.carte_blanche) else -1)


@kernel
def _fits_exchange(hand: CardMask, seen: np.ndarray, pool: CardMask) -> bool:
    draws = entry(seen, 1, SEAT.draws)
    return count(must_have_drawn(hand, seen)) <= draws <= count(may_have_discarded(hand, seen, pool))


@kernel
def discard_chance(card: int, hand: CardMask, point: CardMask, elder: bool) -> float:
    """That he would put this card out, had he been dealt it."""
    worth = keeping_worth(card, hand | bit(card), 0, point, elder)
    return _WHIM + (1 - 2 * _WHIM) / (1 + np.exp((worth - _DISCARDS_BELOW) / _SOFTNESS))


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
def _exchange_weight(hand: CardMask, seen: np.ndarray, pool: CardMask, elder: bool, sums: np.ndarray) -> float:
    if not entry(seen, 1, SEAT.exchanged):
        return 1.0
    draws, drawn = entry(seen, 1, SEAT.draws), must_have_drawn(hand, seen)
    put_out = _over_subsets(may_have_discarded(hand, seen, pool), draws, False, hand, elder, sums)
    return put_out * _over_subsets(hand & ~drawn, draws - count(drawn), True, hand, elder, sums)


@kernel
def open_places(seen: np.ndarray, blank: Game) -> tuple[CardMask, int]:
    """The cards that may make up the rest of his hand, and how many of them do."""
    failed, held = failed_suits(seen, blank, 1), known_held(seen, 1)
    revoked = held & failed & ~plane(seen, 1, SEAT.played)
    return unplaced(seen, blank) & ~failed, -1 if revoked else wide(blank.hand_size) - count(held)


@kernel
def weigh_hands(
    seen: np.ndarray,
    blank: Game,
    clues: np.ndarray,
    sinks: float,
    weighted: bool,
    sums: np.ndarray,
    hands: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Write out every possible hand and its weight, and give their number. The arrays are long enough for all."""
    read_clues(seen, blank, clues)
    pool, held, elder = unplaced(seen, blank), known_held(seen, 1), own_seat(seen, blank) != ELDER
    places, needed = open_places(seen, blank)
    if not 0 <= needed <= count(places):
        return 0
    chosen, found = places & bit(nth(places, needed)) - 1 if needed < count(places) else places, 0
    while True:
        hand = held | chosen
        weight = 1.0 if _fits_exchange(hand, seen, pool) else 0.0
        for category in range(POINT, SETS + 1):
            if weight > 0:
                weight *= explain_calls(category, hand, seen, clues, blank, sinks, 0)[0]
        if weight > 0:
            hands[found] = hand
            weights[found] = weight * _exchange_weight(hand, seen, pool, elder, sums) if weighted else 1.0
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
