"""An observation as the network's 0/1 inputs: a row for each suit, and one of global facts.

Stored weights depend on every entry here, so it uses only the rules and the observation, and nothing of any agent's.
A change needs a new weights format that keeps this one.
"""

from typing import NamedTuple

import numpy as np

from piquet_agents.belief.observation import (
    declared,
    entry,
    failed_suits,
    known_held,
    led_and_winning,
    legal_calls_in,
    number,
    outstanding,
    plane,
    point_suits,
    question,
)
from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD, PASS
from piquet_env.cards import TEN, CardMask
from piquet_env.engine.bits import (
    above,
    bit,
    count,
    gather,
    has,
    highest,
    rank_of,
    ranks_held,
    spread,
    suit_cards,
    wide,
)
from piquet_env.engine.exchange import FIRST_OF_SIZE
from piquet_env.engine.holdings import HEIGHT, SIZE, best_call, calls_in, pips_of, point_suit
from piquet_env.engine.layout import OWN, SEAT, SEQUENCE_ROUND, SET_ROUND, offsets
from piquet_env.engine.play import masters
from piquet_env.engine.state import SEQUENCES, Game

CALLS = FIRST_DISCARD - PASS
SIZES = 8
SCORES = FIRST_DISCARD + SIZES  # the network scores each card, each call, and each size of discard set
_OWN_SUIT, _OTHER_SUIT = 128, 32
_OWN_GLOBALS, _SEAT_GLOBALS = 128, 96
_PIQUE_STEPS = (1, 10, 15, 20, 23, 26, 28, 30)

# Inputs are built as the bits of a word. Each of these gives the fields' widths, and so where each starts.
_MY_SUIT = offsets(masters=4, is_point=1, guarded=1, barely_guarded=1, established=1)
_HIS_SUIT = offsets(point_left=5, void=1, may_be_point=1, is_point=1)
_CALL = offsets(passed=1, scored=1, size=4, height=6)
_SAID = offsets(
    no_point=1, point_scored=1, point=8, pips=8, draws=7, elder=1,
    carte_blanche=1, challenged=1, declined=1, leads=1, third_sequence=1, third_set=1,
)  # fmt: skip
_BEST = offsets(sequence=_CALL.end, set=_CALL.end, points=len(_PIQUE_STEPS))
_LATER = offsets(second_sequence=5, second_set=4, tricks=11, total=12)
_TURN = offsets(best_call=CALLS, asked=8, discards=6, deal=8)
_RANK = offsets(mine=3, live=3)
_HAND = offsets(point=5, pips=8, sequence=4, height=5, cards=10)


def suit_inputs(seats: int) -> int:
    return _OWN_SUIT + (seats - 1) * _OTHER_SUIT


def global_inputs(seats: int) -> int:
    return _OWN_GLOBALS + seats * _SEAT_GLOBALS


class Features(NamedTuple):
    suits: np.ndarray  # [n, 4, suit_inputs]
    globals_: np.ndarray  # [n, table_inputs]; it starts with the best legal call, one-hot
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
def _bytes(first: int, second: int, third: int, fourth: int) -> int:
    return first | second << 8 | third << 16 | fourth << 24


@kernel
def _in_suit(suit: int, first: CardMask, second: CardMask, third: CardMask, fourth: CardMask) -> int:
    """A byte for each of four sets of cards."""
    return _bytes(ranks_held(first, suit), ranks_held(second, suit), ranks_held(third, suit), ranks_held(fourth, suit))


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
def _own_suits(observation: np.ndarray, blank: Game, out: np.ndarray) -> None:
    hand, discards, live = (
        gather(observation, OWN.hand),
        gather(observation, OWN.discards),
        outstanding(observation, blank),
    )
    best = led_and_winning(observation, blank)[1]
    winners = hand & above(best) if best >= 0 else 0
    point, played, shown = point_suit(hand), plane(observation, 0, SEAT.played), declared(observation, 0)
    trios = 0
    for rank in range(TEN, 8):
        trios |= rank_of(rank) if count(hand & rank_of(rank)) >= 3 and discards & rank_of(rank) == 0 else 0
    for suit in range(4):
        mine, theirs, gone = ranks_held(hand, suit), ranks_held(live, suit), ranks_held(discards, suit)
        spread(out[suit], 0, _in_suit(suit, hand, discards, live, gather(observation, OWN.trick)))
        spread(out[suit], 32, _in_suit(suit, winners, played, shown, trios & hand))
        tierces, near_quints = _stretches(mine, 3, 0, 0), _stretches(mine, 5, 1, gone)
        spread(out[suit], 64, _bytes(masters(mine, theirs), tierces, near_quints, _relative(mine, theirs)))
        higher = count(theirs & above(highest(mine))) if mine else 8
        sure = count(masters(mine, theirs))
        flags = _up_to(sure, 4) << _MY_SUIT.masters | (point & suit_cards(suit) != 0) << _MY_SUIT.is_point
        flags |= (count(mine) > higher) << _MY_SUIT.guarded | (count(mine) == higher + 1) << _MY_SUIT.barely_guarded
        flags |= (sure >= count(theirs)) << _MY_SUIT.established
        far_quints = _stretches(mine, 5, 2, gone)
        spread(out[suit], 96, _bytes(_up_to(count(mine), 8), _up_to(count(theirs), 8), flags, far_quints))


@kernel
def _other_suits(observation: np.ndarray, blank: Game, who: int, out: np.ndarray) -> None:
    played, held, failed = (
        plane(observation, who, SEAT.played),
        known_held(observation, who),
        failed_suits(observation, blank, who),
    )
    possible = outstanding(observation, blank) & ~failed | held
    suits = point_suits(observation, who, possible)
    size, top = (
        entry(observation, who, SEAT.size + SEQUENCE_ROUND),
        entry(observation, who, SEAT.height + SEQUENCE_ROUND),
    )
    for suit in range(4):
        cards = suit_cards(suit)
        barred = ~(bit(size) - 1 << max(0, top - size)) if top else 0
        run = _stretches(ranks_held(possible, suit), size, 0, barred) if size else 0
        left = entry(observation, who, SEAT.size) - count(played & cards) if suits & cards else 0
        flags = _up_to(left, 5) << _HIS_SUIT.point_left | (failed & cards != 0) << _HIS_SUIT.void
        flags |= (suits & cards != 0) << _HIS_SUIT.may_be_point | (suits == cards) << _HIS_SUIT.is_point
        at = _OWN_SUIT + (who - 1) * _OTHER_SUIT
        spread(out[suit], at, _bytes(ranks_held(played, suit), ranks_held(held & ~played, suit), run, flags))


@kernel
def _call(observation: np.ndarray, who: int, round_: int) -> int:
    """A sequence or a set."""
    size, height = entry(observation, who, SEAT.size + round_), entry(observation, who, SEAT.height + round_)
    said = (
        entry(observation, who, SEAT.passed + round_) << _CALL.passed
        | entry(observation, who, SEAT.scored + round_) << _CALL.scored
    )
    return said | _up_to(size - 2, 4) << _CALL.size | _one_of(height - 3, 6) << _CALL.height


@kernel
def _seat(observation: np.ndarray, who: int, out: np.ndarray, at: int) -> None:
    size, pips = entry(observation, who, SEAT.size), number(observation, who, SEAT.pips, 2)
    word = (
        entry(observation, who, SEAT.passed) << _SAID.no_point
        | entry(observation, who, SEAT.scored) << _SAID.point_scored
    )
    word |= _up_to(size, 8) << _SAID.point | _up_to(pips - 10 * size + 7 if pips else 0, 8) << _SAID.pips
    word |= (
        _up_to(entry(observation, who, SEAT.draws), 7) << _SAID.draws
        | entry(observation, who, SEAT.elder) << _SAID.elder
    )
    word |= (
        entry(observation, who, SEAT.carte_blanche) << _SAID.carte_blanche
        | entry(observation, who, SEAT.leads) << _SAID.leads
    )
    word |= (
        entry(observation, who, SEAT.challenged) << _SAID.challenged
        | entry(observation, who, SEAT.declined) << _SAID.declined
    )
    word |= (entry(observation, who, SEAT.size + SEQUENCE_ROUND + 2) > 0) << _SAID.third_sequence
    spread(out, at, word | (entry(observation, who, SEAT.size + SET_ROUND + 2) > 0) << _SAID.third_set)
    points = number(observation, who, SEAT.points, 3)
    word = _call(observation, who, SEQUENCE_ROUND) << _BEST.sequence | _call(observation, who, SET_ROUND) << _BEST.set
    for step in range(len(_PIQUE_STEPS)):
        word |= (points >= _PIQUE_STEPS[step]) << (_BEST.points + step)
    spread(out, at + 32, word)
    word = (_call(observation, who, SEQUENCE_ROUND + 1) & (bit(5) - 1)) << _LATER.second_sequence
    word |= (_call(observation, who, SET_ROUND + 1) & (bit(4) - 1)) << _LATER.second_set
    word |= _up_to(entry(observation, who, SEAT.tricks), 11) << _LATER.tricks
    spread(
        out, at + 64, word | _up_to((number(observation, who, SEAT.total, 4) - points + 9) // 10, 12) << _LATER.total
    )


@kernel
def _own_globals(observation: np.ndarray, blank: Game, calls: int, out: np.ndarray) -> None:
    hand, live = gather(observation, OWN.hand), outstanding(observation, blank)
    word = (bit(highest(calls)) if calls else 0) | _one_of(question(observation), 8) << _TURN.asked
    word |= (
        _up_to(count(gather(observation, OWN.discards)), 6) << _TURN.discards
        | _up_to(observation[OWN.deal + 2], 8) << _TURN.deal
    )
    spread(out, 0, word)
    spread(out, 32, word >> 32)
    word = 0
    for rank in range(TEN, 8):
        mine, theirs = count(hand & rank_of(rank)), count(live & rank_of(rank))
        word |= (_up_to(mine - 1, 3) << _RANK.mine | _up_to(theirs - 1, 3) << _RANK.live) << (_RANK.end * (rank - TEN))
    spread(out, 64, word)
    point, run = hand & point_suit(hand), best_call(calls_in(SEQUENCES, hand))
    word = _up_to(count(point) - 2, 5) << _HAND.point | _up_to(pips_of(point) - 10 * count(point) + 7, 8) << _HAND.pips
    word |= _up_to(SIZE[run] - 2, 4) << _HAND.sequence | _up_to(HEIGHT[run] - 2, 5) << _HAND.height
    spread(out, 96, word | _up_to(count(hand) - 2, 10) << _HAND.cards)


@kernel
def _featurize(
    observations: np.ndarray, masks: np.ndarray, blank: Game, suits: np.ndarray, globals_: np.ndarray
) -> None:
    for row in range(len(observations)):
        observation = observations[row]
        _own_suits(observation, blank, suits[row])
        _own_globals(observation, blank, legal_calls_in(masks[row]), globals_[row])
        for who in range(len(blank.hands)):
            _seat(observation, who, globals_[row], _OWN_GLOBALS + who * _SEAT_GLOBALS)
            if who > 0:
                _other_suits(observation, blank, who, suits[row])


@kernel
def _legal_scores(
    observations: np.ndarray, masks: np.ndarray, blank: Game, legal: np.ndarray, slots: np.ndarray
) -> None:
    for row in range(len(observations)):
        mask = masks[row]
        for action in range(FIRST_DISCARD):
            legal[row, action] = mask[action]
        for size in range(SIZES):
            first = wide(FIRST_OF_SIZE[blank.hand_size, size])
            legal[row, FIRST_DISCARD + size] = first < len(mask) and mask[first]
        slot = 0
        for card in range(32):
            if observations[row, OWN.hand + card] and slot < slots.shape[1]:
                slots[row, slot] = card
                slot += 1


def legal_scores(observations: np.ndarray, masks: np.ndarray, blank: Game) -> tuple[np.ndarray, np.ndarray]:
    """`Features.legal` and `Features.slots`: all that it takes to turn scores of cards into discard sets."""
    legal = np.empty((len(observations), SCORES), bool)
    slots = np.zeros((len(observations), 12), np.int64)
    _legal_scores(observations, masks, blank, legal, slots)
    return legal, slots


def network_inputs(observations: np.ndarray, masks: np.ndarray, blank: Game) -> tuple[np.ndarray, np.ndarray]:
    """`Features.suits` and `Features.globals_`."""
    rows, seats = len(observations), len(blank["hands"])
    suits = np.empty((rows, 4, suit_inputs(seats)), np.int8)
    globals_ = np.empty((rows, global_inputs(seats)), np.int8)
    _featurize(observations, masks, blank, suits, globals_)
    return suits, globals_


def featurize(observations: np.ndarray, masks: np.ndarray, blank: Game) -> Features:
    """From checked observations and boolean masks."""
    return Features(*network_inputs(observations, masks, blank), *legal_scores(observations, masks, blank))
