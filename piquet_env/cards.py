"""Cards as ids, as sets and as text.

A set of cards is a 32-bit mask, a byte for each suit:

    bit  31 ... 24   23 ... 16   15 ... 8   7 ... 0
         AS ... 7S   AH ... 7H   AD ... 7D  AC ... 7C
"""

from collections.abc import Iterable
from typing import TypeAlias

from piquet_env._support.checks import brief, check_int
from piquet_env.errors import PiquetError
from piquet_env.text.cards import LONGEST_TEXT, card_names

Card: TypeAlias = int
CardMask: TypeAlias = int  # a set of cards, a bit for each

SUITS = "CDHS"
RANKS = "789TJQKA"
SUIT_SYMBOLS = "♣♦♥♠"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
RANK_NAMES = ("seven", "eight", "nine", "ten", "jack", "queen", "king", "ace")
SEVEN, EIGHT, NINE, TEN, JACK, QUEEN, KING, ACE = range(8)
PIPS = (7, 8, 9, 10, 10, 10, 10, 11)

CLUBS = 0xFF
SEVENS = 0x01010101
ALL_CARDS = CLUBS * SEVENS
COURT_CARDS = SEVENS << JACK | SEVENS << QUEEN | SEVENS << KING
TEN_OR_HIGHER = SEVENS << TEN | COURT_CARDS | SEVENS << ACE

_IDS = {rank + suit: 8 * SUITS.index(suit) + RANKS.index(rank) for suit in SUITS for rank in RANKS}


def card_name(card: Card) -> str:
    """A card's rank and suit.

    Args:
        card: Its id, which is suit * 8 + rank.

    Returns:
        Two letters.

    Raises:
        PiquetError: The id is not from 0 to 31.

    Examples:
        >>> card_name(31)
        'AS'
    """
    card = check_int("a card id", card, 0, 31)
    return RANKS[card % 8] + SUITS[card // 8]


def cards_text(cards: Iterable[Card]) -> str:
    """Cards as text.

    Args:
        cards: Their ids.

    Returns:
        Their names, with spaces between.

    Raises:
        PiquetError: An id is not from 0 to 31.
    """
    return " ".join(map(card_name, cards))


def parse_cards(text: str | Iterable[str | Card]) -> list[Card]:
    """Read cards as people type them.

    Args:
        text: Text, or a list of names or ids.

    Returns:
        The ids, in the order given.

    Raises:
        PiquetError: Something in it is not a card.

    Examples:
        >>> parse_cards("as, 10♥ Kd")
        [31, 19, 14]
        >>> cards_text(parse_cards("♠AKQ, 10 H and roi de trèfle."))
        'AS KS QS TH KC'
    """
    if not isinstance(text, str):
        if not isinstance(text, Iterable) or getattr(text, "ndim", 1) == 0:
            raise PiquetError(f"cards must be text such as 'AS KS' or a list, not {brief(text)}")
        return [parse_card(each) for each in text]
    names = text[: LONGEST_TEXT + 1].split()
    if len(text) > LONGEST_TEXT or not all(map(_IDS.__contains__, names)):  # as they all are in a record
        names = card_names(text)
    return [_IDS[name] for name in names]


def parse_card(text: str | Card) -> Card:
    """Read one card.

    Args:
        text: Its name or id.

    Returns:
        Its id.

    Raises:
        PiquetError: It is not exactly one card.
    """
    if not isinstance(text, str):
        return check_int("a card id", text, 0, 31)
    cards = parse_cards(text)
    if len(cards) != 1:
        raise PiquetError(f"expected one card, not {brief(text)}")
    return cards[0]


def mask_of(cards: Iterable[Card]) -> CardMask:
    """The set of these cards; one that is there twice is refused."""
    mask = 0
    for card in cards:
        if mask >> check_int("a card id", card, 0, 31) & 1:
            raise PiquetError(f"{card_name(card)} is there twice")
        mask |= 1 << int(card)
    return mask


def cards_in(mask: CardMask) -> list[Card]:
    """List a set of cards, such as one of `Belief.hands`.

    Args:
        mask: An integer with a bit for each card id.

    Returns:
        The ids, in rising order.

    Raises:
        PiquetError: The mask is not a whole number.
    """
    mask = check_int("a mask of cards", mask, -(2**63))
    return [card for card in range(32) if mask >> card & 1]
