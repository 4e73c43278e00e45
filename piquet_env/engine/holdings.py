"""What a hand can call, and which cards a call takes. A category is its phase: POINT, SEQUENCES or SETS.

A set of calls is a mask with bit 0 for PASS. Within a category, the greater id is the better call.
"""

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env.actions import CALLS, FIRST_DISCARD, FIRST_POINT, FIRST_SEQUENCE, FIRST_SET, PASS, Action
from piquet_env.cards import CLUBS, PIPS, SEVENS, TEN, CardMask
from piquet_env.engine.bits import bit, count, highest, lowest, rank_of, ranks_held, ranks_in, suit_cards, suit_of, wide
from piquet_env.engine.state import POINT, SEQUENCES


def _worth(action: Action, size: int) -> int:
    if action < FIRST_SEQUENCE:
        return size
    return size + 10 * (size >= (5 if action < FIRST_SET else 4))


SIZE, HEIGHT, WORTH = np.zeros((3, FIRST_DISCARD), np.int64)
for _action, (_size, _height) in CALLS.items():
    SIZE[_action], HEIGHT[_action], WORTH[_action] = _size, _height, _worth(_action, _size)

AT_LEAST = np.array([sum(1 << call - PASS for call in CALLS if SIZE[call] >= size) for size in range(9)])
SUIT_PIPS = np.array([sum(PIPS[rank] for rank in range(8) if suit >> rank & 1) for suit in range(256)])
NO_CEILING = FIRST_DISCARD - 1
_NOT_SEVENS = SEVENS * (CLUBS - 1)


@kernel
def longest_suit(hand: CardMask) -> int:
    most = 0
    for suit in range(4):
        most = max(most, count(hand & suit_cards(suit)))
    return most


@kernel
def pips_of(cards: CardMask) -> int:
    """The pips of cards of one suit."""
    return wide(SUIT_PIPS[ranks_in(cards)])


@kernel
def point_cards(hand: CardMask, size: int) -> CardMask:
    """The top `size` cards of whichever suit gives the most pips; the lower suit on a tie."""
    best = 0
    for suit in range(4):
        cards = hand & suit_cards(suit)
        if count(cards) >= size:
            while count(cards) > size:
                cards &= cards - 1
            if pips_of(cards) > pips_of(best):
                best = cards
    return best


@kernel
def point_suit(hand: CardMask) -> CardMask:
    """All the cards of the suit that holds this hand's best point."""
    return suit_of(lowest(point_cards(hand, longest_suit(hand)))) if hand else 0


@kernel
def _longer(tops: CardMask, hand: CardMask) -> CardMask:
    """From the top cards of stretches of some length, those of stretches one longer."""
    return tops << 1 & _NOT_SEVENS & hand


@kernel
def calls_in(category: int, cards: CardMask) -> int:
    """Every call that these cards make true, parts of holdings too."""
    if category == POINT:
        return bit(longest_suit(cards)) - 1 << FIRST_POINT - PASS
    if category == SEQUENCES:
        calls, first, size = 0, FIRST_SEQUENCE - PASS, 3
        tops = _longer(_longer(cards, cards), cards)
        while tops:
            calls |= ranks_in(tops) >> size - 1 << first
            first += 9 - size
            size += 1
            tops = _longer(tops, cards)
        return calls
    c, d, h, s = ranks_held(cards, 0), ranks_held(cards, 1), ranks_held(cards, 2), ranks_held(cards, 3)
    trios, fours = c & d & (h | s) | h & s & (c | d), c & d & h & s
    return (trios >> TEN | fours >> TEN << 5) << FIRST_SET - PASS


@kernel
def open_calls(category: int, unused: CardMask, least: int, ceiling: Action) -> int:
    """The calls of at least `least` cards, and no better than `ceiling`, and the pass."""
    return calls_in(category, unused) & wide(AT_LEAST[least]) & bit(ceiling - PASS + 1) - 1 | 1


@kernel
def best_call(calls: int) -> Action:
    return PASS + highest(calls | 1)


@kernel
def _stretch(call: Action, cards: CardMask) -> CardMask:
    """The cards of this sequence, in the lowest suit that has them; 0 if none has."""
    stretch = bit(SIZE[call]) - 1 << wide(HEIGHT[call] - SIZE[call] + 1)
    for _ in range(4):
        if cards & stretch == stretch:
            return stretch
        stretch <<= 8
    return 0


@kernel
def called_cards(category: int, cards: CardMask, call: Action) -> CardMask:
    """Which of these cards make the call; 0 if they do not."""
    if category == POINT:
        return point_cards(cards, SIZE[call])
    if category == SEQUENCES:
        return _stretch(call, cards)
    held = cards & rank_of(HEIGHT[call])
    if count(held) > SIZE[call]:
        return held & ~bit(highest(held))
    return held if count(held) == SIZE[call] else 0


@kernel
def use_up(category: int, unused: CardMask, call: Action) -> tuple[CardMask, CardMask]:
    """The cards of a call, and those left once its holding and all better ones are used up."""
    if category == POINT:
        return (0 if call == PASS else point_cards(unused, SIZE[call])), 0
    while True:
        best = best_call(calls_in(category, unused))
        if best == PASS:
            return 0, unused
        holding = called_cards(category, unused, best)
        unused &= ~holding
        cards = 0 if call == PASS else called_cards(category, holding, call)
        if cards or call == PASS:
            return cards, unused


@kernel
def first_call(calls: int) -> Action:
    return PASS + lowest(calls)
