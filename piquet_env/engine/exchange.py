"""Discarding and drawing."""

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD, PASS, Action, slot_sets
from piquet_env.cards import CardMask
from piquet_env.engine.bits import bit, count, has, lowest, wide
from piquet_env.engine.packs import LARGEST_HAND, LARGEST_STOCK
from piquet_env.engine.state import ELDER, POINT, Game, Seat, pass_turn


def _tables() -> tuple[np.ndarray, np.ndarray]:
    by_hand = [slot_sets(hand, LARGEST_STOCK - 1) for hand in range(LARGEST_HAND + 1)]
    slots = np.zeros((len(by_hand), len(by_hand[-1])), np.int16)
    starts = np.zeros((len(by_hand), 9), np.int64)
    for hand, sets in enumerate(by_hand):
        slots[hand, : len(sets)] = [sum(1 << slot for slot in each) for each in sets]
        starts[hand] = FIRST_DISCARD + np.searchsorted([len(each) for each in sets], np.arange(9))
    return slots, starts


# By the size of a hand: each discard set's slots as a mask, and the first action of each size.
# A pack's actions stop after the sets of its `most_discards`.
SLOTS, FIRST_OF_SIZE = _tables()


@kernel
def stock_used(game: Game) -> int:
    drawn = 0
    for seat in range(len(game.hands)):
        drawn |= wide(game.drawn[seat])
    return count(drawn)


@kernel
def exchange_limits(game: Game, seat: Seat, drawn: int) -> tuple[int, int]:
    """The fewest and the most cards that this seat may put out, once `drawn` have left the stock."""
    if seat == len(game.hands) - 1:
        return wide(game.younger_min_discard), min(wide(game.most_discards), wide(game.stock_size) - drawn)
    most = wide(game.elder_draws)
    return min(1, most), most


@kernel
def discard_limits(game: Game) -> tuple[int, int]:
    return exchange_limits(game, game.turn, stock_used(game))


@kernel
def discard_range(game: Game) -> tuple[Action, Action]:
    """The legal discard sets, which are one range of ids."""
    fewest, most = discard_limits(game)
    return FIRST_OF_SIZE[game.hand_size, fewest], FIRST_OF_SIZE[game.hand_size, most + 1]


@kernel
def legal_picks(game: Game, fewest: int) -> int:
    """With `discard="cards"`: a bit for each card in hand, and one for the pass once enough are out."""
    enough = count(game.discards[game.turn]) >= fewest
    return wide(game.hands[game.turn]) | (bit(PASS) if enough else 0) if game.by_cards else 0


@kernel
def discarded_by(hand_size: int, hand: CardMask, action: Action) -> CardMask:
    slots, cards = wide(SLOTS[hand_size, action - FIRST_DISCARD]), 0
    while slots:
        if slots & 1:
            cards |= hand & -hand
        hand &= hand - 1
        slots >>= 1
    return cards


@kernel
def discard_id(hand_size: int, hand: CardMask, cards: CardMask) -> Action:
    """The reverse of `discarded_by`."""
    slots = 0
    while cards:
        slots |= bit(count(hand & (bit(lowest(cards)) - 1)))
        cards &= cards - 1
    # Within a size, the set that holds the first slot at which two differ comes first.
    first, last = FIRST_OF_SIZE[hand_size, count(slots)], FIRST_OF_SIZE[hand_size, count(slots) + 1] - 1
    while first < last:
        middle = (first + last) // 2
        other = wide(SLOTS[hand_size, middle - FIRST_DISCARD])
        if other != slots and has(other, lowest(other ^ slots)):
            first = middle + 1
        else:
            last = middle
    return first


@kernel
def stock_cards(game: Game, first: int, end: int) -> CardMask:
    cards = 0
    for place in range(len(game.stock)):  # of fixed length, or LLVM vectorises it at great cost
        cards |= bit(game.stock[place]) if first <= place < end else 0
    return cards


@kernel
def peeked(game: Game) -> CardMask:
    """The cards that elder could have drawn and left, if he has seen them."""
    if not game.elder_peeks or game.exchanged == 0:
        return 0
    return stock_cards(game, count(game.drawn[ELDER]), wide(game.elder_draws))


@kernel
def draw(game: Game) -> None:
    """End this player's exchange."""
    seat, top = game.turn, stock_used(game)
    drawn = stock_cards(game, top, top + count(game.discards[seat]))
    game.drawn[seat] = drawn
    game.hands[seat] |= drawn
    game.exchanged += 1
    if pass_turn(game):
        game.phase = POINT
        for each in range(len(game.hands)):
            game.unused[each] = game.hands[each]


@kernel
def put_out(game: Game, cards: CardMask) -> None:
    game.hands[game.turn] &= ~cards
    game.discards[game.turn] |= cards


@kernel
def discard(game: Game, action: Action) -> None:
    if action >= FIRST_DISCARD:
        put_out(game, discarded_by(game.hand_size, game.hands[game.turn], action))
    elif action != PASS:
        put_out(game, bit(action))
        if count(game.discards[game.turn]) < discard_limits(game)[1]:
            return
    draw(game)
