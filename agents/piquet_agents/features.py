"""An observation as the network's 0/1 inputs: a row for each suit, and one for the table.

Stored weights depend on every entry here, so it uses only the rules and the observation, and nothing of any agent's.
A change needs a new weights format that keeps this one.
"""

from typing import NamedTuple

import numpy as np

from piquet_agents.knowledge import (
    declared,
    entry,
    failed_suits,
    known_held,
    legal_calls_in,
    number,
    outstanding,
    plane,
    point_suits,
    question,
    table_cards,
)
from piquet_env.actions import FIRST_DISCARD, PASS
from piquet_env.cards import CLUBS, TEN, Cards
from piquet_env.engine.bits import above, bit, count, gather, has, highest, rank_of, spread, suit_cards, wide
from piquet_env.engine.exchange import FIRST_OF_SIZE
from piquet_env.engine.holdings import HEIGHT, SIZE, best_call, calls_in, pips_of, point_suit
from piquet_env.engine.jit import kernel
from piquet_env.engine.play import masters
from piquet_env.engine.state import SEQUENCES, Game
from piquet_env.layout import OWN, SEAT

CALLS = FIRST_DISCARD - PASS
SIZES = 8
SCORES = FIRST_DISCARD + SIZES  # the network scores each card, each call, and each size of discard set
_OWN_SUIT, _OTHER_SUIT = 128, 32
_OWN_TABLE, _SEAT_TABLE = 128, 96
_PIQUE_STEPS = (1, 10, 15, 20, 23, 26, 28, 30)


def suit_inputs(seats: int) -> int:
    return _OWN_SUIT + (seats - 1) * _OTHER_SUIT


def table_inputs(seats: int) -> int:
    return _OWN_TABLE + seats * _SEAT_TABLE


class Features(NamedTuple):
    suits: np.ndarray  # [n, 4, suit_inputs]
    table: np.ndarray  # [n, table_inputs]; it starts with the best legal call, one-hot
    legal: np.ndarray  # [n, SCORES]
    slots: np.ndarray  # [n, 12]: the card in each slot of the hand


@kernel
def _up_to(level: int, width: int) -> int:
    """A thermometer: the lowest `level` of `width` bits."""
    return bit(max(0, min(level, width))) - 1


@kernel
def _one_of(place: int, width: int) -> int:
    return bit(place) if 0 <= place < width else 0


@kernel
def _bytes(suit: int, first: Cards, second: Cards, third: Cards, fourth: Cards) -> int:
    """One suit of each of four sets of cards."""
    shift = 8 * suit
    low = first >> shift & CLUBS | (second >> shift & CLUBS) << 8
    return low | (third >> shift & CLUBS) << 16 | (fourth >> shift & CLUBS) << 24


@kernel
def _stretches(cards: int, length: int, missing: int, barred: int) -> int:
    """The ranks of every stretch of this length that lacks at most `missing` cards and none that is barred."""
    found = 0
    for bottom in range(9 - length):
        stretch = bit(length) - 1 << bottom
        if count(stretch & ~cards) <= missing and stretch & barred == 0:
            found |= stretch
    return found


@kernel
def _relative(mine: int, theirs: int) -> int:
    """My cards' places among the live ones, from the top."""
    places = place = 0
    live = mine | theirs
    while live:
        places |= bit(place) if has(mine, highest(live)) else 0
        live &= ~bit(highest(live))
        place += 1
    return places


@kernel
def _own_suits(seen: np.ndarray, rules: Game, out: np.ndarray) -> None:
    hand, discards, live = gather(seen, OWN.hand), gather(seen, OWN.discards), outstanding(seen, rules)
    best = table_cards(seen, rules)[1]
    winners = hand & above(best) if best >= 0 else 0
    point, played, shown = point_suit(hand), plane(seen, 0, SEAT.played), declared(seen, 0)
    trios = 0
    for rank in range(TEN, 8):
        trios |= rank_of(rank) if count(hand & rank_of(rank)) >= 3 and discards & rank_of(rank) == 0 else 0
    for suit in range(4):
        mine, theirs, gone = hand >> 8 * suit & CLUBS, live >> 8 * suit & CLUBS, discards >> 8 * suit & CLUBS
        spread(out[suit], 0, _bytes(suit, hand, discards, live, gather(seen, OWN.trick)))
        spread(out[suit], 32, _bytes(suit, winners, played, shown, trios & hand))
        shape = _bytes(0, masters(mine, theirs), _stretches(mine, 3, 0, 0), _stretches(mine, 5, 1, gone), 0)
        spread(out[suit], 64, shape | _relative(mine, theirs) << 24)
        higher = count(theirs & above(highest(mine))) if mine else 8
        sure = count(masters(mine, theirs))
        flags = _up_to(sure, 4) | (point & suit_cards(suit) != 0) << 4 | (count(mine) > higher) << 5
        flags |= (count(mine) == higher + 1) << 6 | (sure >= count(theirs)) << 7
        lengths = _bytes(0, _up_to(count(mine), 8), _up_to(count(theirs), 8), flags, _stretches(mine, 5, 2, gone))
        spread(out[suit], 96, lengths)


@kernel
def _other_suits(seen: np.ndarray, rules: Game, who: int, out: np.ndarray) -> None:
    played, held, failed = plane(seen, who, SEAT.played), known_held(seen, who), failed_suits(seen, rules, who)
    possible = outstanding(seen, rules) & ~failed | held
    suits = point_suits(seen, who, possible)
    size, top = entry(seen, who, SEAT.size + 1), entry(seen, who, SEAT.height + 1)
    for suit in range(4):
        cards = suit_cards(suit)
        barred = ~(bit(size) - 1 << max(0, top - size)) if top else 0
        run = _stretches(possible >> 8 * suit & CLUBS, size, 0, barred) if size else 0
        left = entry(seen, who, SEAT.size) - count(played & cards) if suits & cards else 0
        flags = _up_to(left, 5) | (failed & cards != 0) << 5 | (suits & cards != 0) << 6 | (suits == cards) << 7
        at = _OWN_SUIT + (who - 1) * _OTHER_SUIT
        spread(out[suit], at, _bytes(suit, played, held & ~played, 0, 0) | run << 16 | flags << 24)


@kernel
def _call(seen: np.ndarray, who: int, round_: int) -> int:
    """Twelve bits for a sequence or a set."""
    size, height = entry(seen, who, SEAT.size + round_), entry(seen, who, SEAT.height + round_)
    said = entry(seen, who, SEAT.passed + round_) | entry(seen, who, SEAT.scored + round_) << 1
    return said | _up_to(size - 2, 4) << 2 | _one_of(height - 3, 6) << 6


@kernel
def _seat(seen: np.ndarray, who: int, out: np.ndarray, at: int) -> None:
    size, pips = entry(seen, who, SEAT.size), number(seen, who, SEAT.pips, 2)
    point = entry(seen, who, SEAT.passed) | entry(seen, who, SEAT.scored) << 1 | _up_to(size, 8) << 2
    point |= _up_to(pips - 10 * size + 7 if pips else 0, 8) << 10
    word = point | _up_to(entry(seen, who, SEAT.draws), 7) << 18 | entry(seen, who, SEAT.elder) << 25
    word |= entry(seen, who, SEAT.carte_blanche) << 26 | entry(seen, who, SEAT.challenged) << 27
    word |= entry(seen, who, SEAT.declined) << 28 | entry(seen, who, SEAT.leads) << 29
    word |= (entry(seen, who, SEAT.size + 3) > 0) << 30 | (entry(seen, who, SEAT.size + 7) > 0) << 31
    spread(out, at, word)
    points = number(seen, who, SEAT.points, 3)
    word = _call(seen, who, 1) | _call(seen, who, 5) << 12
    for step in range(len(_PIQUE_STEPS)):
        word |= (points >= _PIQUE_STEPS[step]) << 24 + step
    spread(out, at + 32, word)
    word = _call(seen, who, 2) & 31 | (_call(seen, who, 6) & 15) << 5 | _up_to(entry(seen, who, SEAT.tricks), 11) << 9
    spread(out, at + 64, word | _up_to((number(seen, who, SEAT.total, 4) - points + 9) // 10, 12) << 20)


@kernel
def _own_table(seen: np.ndarray, rules: Game, calls: int, out: np.ndarray) -> None:
    hand, live = gather(seen, OWN.hand), outstanding(seen, rules)
    best = bit(highest(calls)) if calls else 0
    spread(out, 0, best)
    word = best >> 32 | _one_of(question(seen), 8) << 10 | _up_to(count(gather(seen, OWN.discards)), 6) << 18
    spread(out, 32, word | _up_to(seen[OWN.deal + 2], 8) << 24)
    word = 0
    for rank in range(TEN, 8):
        counts = _up_to(count(hand & rank_of(rank)) - 1, 3) | _up_to(count(live & rank_of(rank)) - 1, 3) << 3
        word |= counts << 6 * (rank - TEN)
    spread(out, 64, word)
    point, run = hand & point_suit(hand), best_call(calls_in(SEQUENCES, hand))
    word = _up_to(count(point) - 2, 5) | _up_to(pips_of(point) - 10 * count(point) + 7, 8) << 5
    word |= _up_to(SIZE[run] - 2, 4) << 13 | _up_to(HEIGHT[run] - 2, 5) << 17
    spread(out, 96, word | _up_to(count(hand) - 2, 10) << 22)


@kernel
def _featurize(
    observations: np.ndarray,
    masks: np.ndarray,
    options: np.ndarray,
    suits: np.ndarray,
    table: np.ndarray,
    legal: np.ndarray,
    slots: np.ndarray,
) -> None:
    rules = options[0]
    for row in range(len(observations)):
        seen, mask = observations[row], masks[row]
        _own_suits(seen, rules, suits[row])
        _own_table(seen, rules, legal_calls_in(mask), table[row])
        for who in range(len(rules.hands)):
            _seat(seen, who, table[row], _OWN_TABLE + who * _SEAT_TABLE)
            if who > 0:
                _other_suits(seen, rules, who, suits[row])
        for action in range(FIRST_DISCARD):
            legal[row, action] = mask[action]
        for size in range(SIZES):
            first = wide(FIRST_OF_SIZE[rules.pack, size])
            legal[row, FIRST_DISCARD + size] = first < len(mask) and mask[first]
        slot = 0
        for card in range(32):
            if seen[OWN.hand + card] and slot < slots.shape[1]:
                slots[row, slot] = card
                slot += 1


def featurize(observations: np.ndarray, masks: np.ndarray, rules: np.ndarray) -> Features:
    """From checked observations and boolean masks. `rules` is `blank_games` of the options."""
    rows, seats = len(observations), rules["hands"].shape[1]
    features = Features(
        np.empty((rows, 4, suit_inputs(seats)), np.int8),
        np.empty((rows, table_inputs(seats)), np.int8),
        np.empty((rows, SCORES), bool),
        np.zeros((rows, 12), np.int64),
    )
    _featurize(observations, masks, rules, *features)
    return features
