"""What the solver looks up about one suit, for each of the 3**8 ways that two hands can share it."""

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env.cards import CLUBS, CardMask
from piquet_env.engine.bits import above, bit, count, has, highest, lowest, ranks_held, wide
from piquet_env.engine.play import masters
from piquet_env.locks import computed_once

# From the side of "mine", who leads unless it says otherwise.
SUIT = np.dtype(
    (
        np.record,
        [
            ("key", "i2"),  # the same for suits that differ only in which cards are gone
            ("distinct", "i2"),  # the lowest of each run of my cards that play and score alike
            ("cash", "i1"),  # tricks that I can take from the top
            ("cash_points", "i1"),
            ("sure", "i1"),  # top cards of theirs that I cannot make them throw
            ("sure_points", "i1"),
            ("stopped", "i1"),  # they can always take a trick if I play the whole suit
            ("lead_order", "i1", 8),  # by rank; the highest is tried first
            ("throw_order", "i1", 8),
        ],
    )
)
_TERNARY = np.array([sum(3**rank for rank in range(8) if cards >> rank & 1) for cards in range(256)], np.int16)


@kernel
def place_of(mine: CardMask, theirs: CardMask, suit: int) -> int:
    return wide(_TERNARY[ranks_held(mine, suit)]) + 2 * wide(_TERNARY[ranks_held(theirs, suit)])


@kernel
def _top(cards: CardMask, size: int) -> CardMask:
    while count(cards) > size:
        cards &= cards - 1
    return cards


@kernel
def _stops(guard: CardMask, runner: CardMask) -> bool:
    higher = count(runner & above(highest(guard))) if guard else 8
    return count(guard) > higher and count(runner) > higher


@kernel
def _lead_merit(mine: CardMask, theirs: CardMask, rank: int, counting: CardMask) -> int:
    length, wins = count(mine) - count(theirs), has(masters(mine, theirs), rank)
    if not _stops(theirs, mine):
        return 60 + (10 if wins else -50) + 3 * min(length, 0) + 4 * has(counting, rank) + (8 if length >= 0 else -30)
    merit = 30 + 6 * length + 3 * has(counting, rank) - 2 * count(masters(theirs, mine))
    if wins:
        return merit + (6 if length > 0 else -6)
    return merit + (2 if theirs & above(rank) == theirs & above(highest(mine)) else 0)


@kernel
def _throw_merit(mine: CardMask, theirs: CardMask, rank: int, counting: CardMask) -> int:
    merit = 60 - 4 * has(counting, rank) - (0 if rank == lowest(mine) else 40)
    if _stops(mine, theirs) and not _stops(mine & ~bit(rank), theirs):
        merit -= 16 + 2 * max(0, count(theirs) - count(mine))
    elif not _stops(theirs, mine) and (theirs == 0 or highest(mine) > highest(theirs)):
        merit -= 8
    elif _stops(mine, theirs):
        merit -= 3 + (3 if count(mine) <= count(theirs) else 0)
    return merit - count(theirs & (bit(rank) - 1))


@kernel
def _describe(mine: CardMask, theirs: CardMask, counting: CardMask, facts: np.ndarray) -> None:
    suit, live = facts[place_of(mine, theirs, 0)], mine | theirs
    key, distinct, previous = 1, 0, -1
    for rank in range(8):
        if has(live, rank):
            key = key << 1 | has(mine, rank)
            alike = previous >= 0 and has(mine, previous) and has(counting, previous) == has(counting, rank)
            distinct |= bit(rank) if has(mine, rank) and not alike else 0
            previous = rank
        if has(mine, rank):
            suit.lead_order[rank] = _lead_merit(mine, theirs, rank, counting)
            suit.throw_order[rank] = _throw_merit(mine, theirs, rank, counting)
    suit.key = key << 3 | (0 if counting == CLUBS else count(live & counting))
    suit.distinct = distinct
    cash = masters(mine, theirs) if count(masters(mine, theirs)) < count(theirs) else mine
    sure = _top(masters(theirs, mine), count(mine))
    suit.cash, suit.cash_points = count(cash), count(cash & counting)
    suit.sure, suit.sure_points = count(sure), count(sure & counting)
    suit.stopped = _stops(theirs, mine)


@kernel
def _fill(counting: CardMask, facts: np.ndarray) -> None:
    for mine in range(256):
        for theirs in range(256):
            if mine & theirs == 0:
                _describe(mine, theirs, counting, facts)


@computed_once
def suit_facts(counting: CardMask) -> np.ndarray:
    facts = np.zeros(3**8, SUIT)
    _fill(counting & CLUBS, facts)
    return facts
