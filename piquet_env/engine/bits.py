"""Sets of cards as masks. piquet_env.cards draws one."""

from piquet_env._compile.intrinsics import copy_plane as copy_plane
from piquet_env._compile.intrinsics import count as count
from piquet_env._compile.intrinsics import fill as fill
from piquet_env._compile.intrinsics import gather as gather
from piquet_env._compile.intrinsics import highest as highest
from piquet_env._compile.intrinsics import lowest as lowest
from piquet_env._compile.intrinsics import spread as spread
from piquet_env._compile.intrinsics import store_word as store_word
from piquet_env._compile.jit import kernel
from piquet_env.cards import CLUBS, SEVENS, Card, CardMask


@kernel
def wide(number: int) -> int:
    """A narrow field's value as a full signed integer, compiled or not."""
    return number


@kernel
def bit(card: Card) -> CardMask:
    return 1 << card


@kernel
def has(cards: CardMask, card: Card) -> bool:
    return cards >> card & 1 != 0


@kernel
def rank_index(card: Card) -> int:
    """0 for a seven, up to 7 for an ace."""
    return card & 7


@kernel
def suit_index(card: Card) -> int:
    """0 for a club, up to 3 for a spade."""
    return card >> 3


@kernel
def ranks_held(cards: CardMask, suit: int) -> int:
    """The ranks that these cards have in one suit, as one byte."""
    return cards >> 8 * suit & CLUBS


@kernel
def suit_cards(suit: int) -> CardMask:
    return CLUBS << 8 * suit


@kernel
def suit_of(card: Card) -> CardMask:
    """All the cards of this card's suit."""
    return suit_cards(suit_index(card))


@kernel
def rank_of(card: Card) -> CardMask:
    """All the cards of this card's rank."""
    return SEVENS << rank_index(card)


@kernel
def above(card: Card) -> CardMask:
    """The cards of its suit that beat this one."""
    return suit_of(card) & -(2 << card)


@kernel
def ranks_in(cards: CardMask) -> int:
    """The ranks among these cards, as one byte."""
    return (cards | cards >> 8 | cards >> 16 | cards >> 24) & CLUBS


@kernel
def nth(cards: CardMask, place: int) -> Card:
    """The card at this place, counting from the lowest id."""
    card = 0
    for halving in range(6):  # a binary search without branches
        width = 32 >> halving
        lower = count(cards >> card & bit(width) - 1)
        beyond = int(place >= lower)
        card, place = card + width * beyond, place - lower * beyond
    return card
