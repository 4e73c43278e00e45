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


# What `history` gives for each event. Kind 0 is padding, so a kind's number is its place here plus one.
TOKEN_KINDS = {
    "elder": "`player` is elder",
    "deal": "deals finished before this one, if any, as three digits",
    "dealt": "he was dealt `card`",
    "carte_blanche": "`player` declared it",
    "shown_blanche": "`player` showed `card` as its proof",
    "discard": "he put `card` out",
    "drawn": "he drew `card`",
    "peeked": "he saw `card` in the stock; `size` is 1 if younger drew it",
    "exchanged": "`player` drew `size` cards",
    "pass": "`player` passed in round `number`",
    "call": "`player` called `size` and `height` in round `number`. A point's height is its pips - 10 × size + 7",
    "scored": "his call in round `number` scored",
    "challenge": "`player` challenged if `size` is 1, and declined if it is 0",
    "shown": "`player` showed `card`, for his point, sequences or sets as `number` is 0, 1 or 2",
    "play": "`player` played `card` to trick `number`",
    "points": "`player`'s score in this deal, as three digits",
    "total": "his total, if that is another: the last three digits, and the thousands in `card`",
    "balance": "at the round table, as `total`",
    "bouts": "at the round table: `number` is 1 if he owes, and two digits count his bouts",
    "asked": "always last: `number` is the question from 1, `size` is 1 if the game is over, and `player` leads",
}
TOKEN_FIELDS = (
    Field("kind", 1, len(TOKEN_KINDS), "what happened, from 1; 0 in padding"),
    Field("player", 1, 7, "1 for the observer, and on round the table; 0 for nobody"),
    Field("card", 1, 32, "its id plus 1; 0 for none"),
    Field("number", 1, 12, "a round, a trick, or the first of three digits"),
    Field("size", 1, 9, "a number of cards, or the second digit"),
    Field("height", 1, 9, "as in the observation, or the third digit"),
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
