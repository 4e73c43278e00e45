"""Which cards are in use, and how they are dealt.

Every pack has one name, which is how options, files and messages hold it. One that we have not named is called by its
four fields, as in `2-9TJQ-2-1`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from math import comb, factorial
from typing import Any

from piquet_env._support.checks import brief, check_int, unknown
from piquet_env.cards import ALL_CARDS, RANKS, SUITS, CardMask
from piquet_env.errors import PiquetError

LARGEST_HAND, LARGEST_DRAW = 12, 5
SMALLEST_STOCK, LARGEST_STOCK = 2, 8
FIELDS = ("suits", "ranks", "hand", "elder_draws")
_BY_FIELDS = re.compile(r"(\d{1,3})-(\w{1,20})-(\d{1,3})-(\d{1,3})", re.ASCII)


@dataclass(frozen=True)
class Pack:
    """The cards in use and how they are dealt."""

    cards: CardMask
    hand: int
    stock: int
    elder_draws: int

    @property
    def most_discards(self) -> int:
        # An elder who exchanges takes at least one card.
        return min(self.hand, self.stock - (self.elder_draws > 0))

    @property
    def deals(self) -> int:
        """How many ways there are to deal two hands and order the stock."""
        cards = self.cards.bit_count()
        return comb(cards, self.hand) * comb(cards - self.hand, self.hand) * factorial(self.stock)


def _ranks(given: Any) -> str:
    if not isinstance(given, str):
        raise PiquetError(f"a pack's ranks are text such as '9TJQ', not {brief(given)}")
    letters = re.sub(r"[\s,]", "", given[:100].upper()).replace("10", "T")
    if not letters or not set(letters) <= set(RANKS) or len(set(letters)) < len(letters):
        raise PiquetError(f"a pack's ranks are some of {RANKS}, each once, not {brief(given)}")
    ranks = "".join(sorted(letters, key=RANKS.index))
    if ranks not in RANKS:
        raise PiquetError(f"a pack's ranks must have no gap in {RANKS}, and {ranks} has one")
    return ranks


def _built(suits: Any, ranks: Any, hand: Any, elder_draws: Any) -> tuple[str, Pack]:
    suits, ranks = check_int("a pack's suits", suits, 1, len(SUITS)), _ranks(ranks)
    hand = check_int("a pack's hand", hand, 1, LARGEST_HAND)
    size = suits * len(ranks)
    if not SMALLEST_STOCK <= (stock := size - 2 * hand) <= LARGEST_STOCK:
        raise PiquetError(
            f"the stock must have {SMALLEST_STOCK} to {LARGEST_STOCK} cards, "
            f"and two hands of {hand} from a pack of {size} leave {stock if stock > 0 else 'none'}"
        )
    limit = f"elder_draws (at most {LARGEST_DRAW}, the hand of {hand}, and one less than the stock of {stock})"
    elder_draws = check_int(limit, elder_draws, 1, min(LARGEST_DRAW, hand, stock - 1))
    cards = sum(1 << 8 * suit + RANKS.index(rank) for suit in range(suits) for rank in ranks)
    return f"{suits}-{ranks}-{hand}-{elder_draws}", Pack(cards, hand, stock, elder_draws)


NAMED = {
    "full": _built(4, RANKS, 12, 5)[1],
    "twenty": _built(4, "TJQKA", 7, 4)[1],
    "small": _built(3, "9TJ", 3, 2)[1],
    "eight": _built(2, "9TJQ", 3, 1)[1],
    "tiny": _built(2, "9TJ", 2, 1)[1],
}
# The variants deal the full pack in ways of their own.
PACKS = NAMED | {"normand": Pack(ALL_CARDS, 10, 2, 0), "voleur": Pack(ALL_CARDS, 8, 0, 0)}


def _read(given: Any) -> tuple[str, Pack]:
    if isinstance(given, str) and (found := _BY_FIELDS.fullmatch(given)):
        return _built(int(found[1]), found[2], int(found[3]), int(found[4]))
    if not isinstance(given, Mapping):
        raise unknown("pack", given, [*NAMED, f"or any other by its {', '.join(FIELDS)}"])
    for name in given:
        if name not in FIELDS:
            raise unknown("field of a pack", name, FIELDS)
    if missing := [name for name in FIELDS if name not in given]:
        raise PiquetError(f"a pack needs {', '.join(FIELDS)}, and this one lacks {', '.join(missing)}")
    return _built(**given)


def name_of_pack(given: Any, named: Mapping[str, Pack] = NAMED) -> str:
    """Check the `pack` option."""
    if isinstance(given, str) and given in named:
        return given
    by_fields, pack = _read(given)
    return next((name for name, each in NAMED.items() if each == pack), by_fields)


@cache
def pack_called(name: str) -> Pack:
    return PACKS[name] if name in PACKS else _read(name)[1]
