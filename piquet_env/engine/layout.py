"""The observation's named fields. The encoder, `View` and the docs all come from these tables."""

from collections import namedtuple
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

VERSION = 0
# The rounds of calls: where each category's start, and how many there are in all.
POINT_ROUND, SEQUENCE_ROUND, SET_ROUND, ROUNDS = 0, 1, 5, 9
ROUNDS_OF = {
    "point": range(POINT_ROUND, SEQUENCE_ROUND),
    "sequence": range(SEQUENCE_ROUND, SET_ROUND),
    "set": range(SET_ROUND, ROUNDS),
}
QUESTIONS = ("carte_blanche", "discard", "point", "sequence", "set", "challenge", "lead", "follow")


class Field(NamedTuple):
    name: str
    size: int
    high: int
    meaning: str


OWN_FIELDS = (
    Field("hand", 32, 1, "cards that he holds"),
    Field("discards", 32, 1, "cards that he has put out"),
    Field("drawn", 32, 1, "cards that he drew"),
    Field("peeked", 32, 1, "cards that he saw and left in the stock (`elder_peeks`)"),
    Field("peeked_taken", 32, 1, "those of them that younger drew"),
    Field("trick", 32, 1, "cards in the unfinished trick"),
    Field("trick_number", 32, 12, "the trick, from 1, in which each card was played"),
    Field("asked", len(QUESTIONS), 1, f"what he is asked, if it is his turn: {', '.join(QUESTIONS)}"),
    Field("over", 1, 1, "the game has ended"),
    Field("deal", 3, 9, "deals finished before this one, in decimal digits"),
)

SEAT_FIELDS = (
    Field("played", 32, 1, "cards that this player has played"),
    Field("shown_blanche", 32, 1, "his dealt hand, once shown as proof of carte blanche"),
    Field("shown_point", 32, 1, "cards shown for his point"),
    Field("shown_sequences", 32, 1, "cards shown for his sequences"),
    Field("shown_sets", 32, 1, "cards shown for his sets"),
    Field("passed", ROUNDS, 1, "by round (the point, 4 of sequences, 4 of sets): he passed"),
    Field("size", ROUNDS, 8, "by round: the size that he called"),
    Field("height", ROUNDS, 8, "by round: top card or rank (1 seven, 8 ace); 0 if unheard, or a point"),
    Field("scored", ROUNDS, 1, "by round: his call scored"),
    Field("pips", 2, 9, "his point's pips in decimal digits; 0 if unheard"),
    Field("elder", 1, 1, "he is elder"),
    Field("carte_blanche", 1, 1, "he declared carte blanche"),
    Field("exchanged", 1, 1, "his turn to exchange is over"),
    Field("draws", 1, 7, "how many cards he drew"),
    Field("challenged", 1, 1, "he challenged"),
    Field("declined", 1, 1, "he could have challenged, and passed"),
    Field("leads", 1, 1, "he leads, or led, to this trick"),
    Field("tricks", 1, 12, "tricks that he has taken"),
    Field("points", 3, 9, "his score in this deal, in decimal digits"),
    Field("total", 4, 15, "his match total with this deal: thousands, hundreds, tens, units"),
)

# The round table adds one of these for each player.
ACCOUNT_FIELDS = (
    Field("owes", 1, 1, "this player's balance is negative"),
    Field("balance", 4, 15, "its size: thousands, hundreds, tens, units"),
    Field("bouts", 2, 9, "bouts that he has finished, in decimal digits"),
)


def offsets(**sizes: int) -> Any:
    """Where each field starts, and as `end` the size of the block. Kernels read these as constants."""
    kind: Any = namedtuple
    return kind("Offsets", [*sizes, "end"])(*accumulate(sizes.values(), initial=0))


OWN, SEAT, ACCOUNT = (
    offsets(**{field.name: field.size for field in fields}) for fields in (OWN_FIELDS, SEAT_FIELDS, ACCOUNT_FIELDS)
)


def highs(seats: int, accounts: int = 0) -> np.ndarray:
    """The greatest value of each entry of an observation."""
    fields = OWN_FIELDS + SEAT_FIELDS * seats + ACCOUNT_FIELDS * accounts
    return np.repeat([field.high for field in fields], [field.size for field in fields]).astype(np.int8)
