"""What the points of the play are worth to the solver: a point each, or what they add to the chances of the match.

A tally is all of the score that still matters, as one side sees it. For points it is only `pique`: what he still needs
for one, negative if it is the other, and 0 if neither can. With `Stakes` it also packs what each has scored since the
search began, and whether he was to move then.
"""

from typing import NamedTuple

import numpy as np

from piquet_env.engine.bits import wide
from piquet_env.engine.jit import inlined, kernel
from piquet_env.engine.play import trick_bonus
from piquet_env.engine.score import PIQUE, PIQUE_AT

MOST_IN_PLAY = 84  # more than the tricks give one player, with a capot and a pique


class Stakes(NamedTuple):
    worth: np.ndarray  # by the points that the mover and the other go on to score; empty for a point each
    needs: tuple[int, int]  # the points with which each ends the game
    salt: int  # keeps positions under other stakes apart in the transposition table


FOR_POINTS = Stakes(np.zeros((0, 0), np.int32), (0, 0), 0)


@kernel
def pique_needed(mine: int, theirs: int) -> int:
    """`pique` from my side, given the scores in this deal."""
    if theirs == 0 and 0 < mine < PIQUE_AT:
        return PIQUE_AT - mine
    return theirs - PIQUE_AT if mine == 0 and 0 < theirs < PIQUE_AT else 0


@kernel
def packed(own: int, other: int, is_mover: int, pique: int) -> int:
    return own | other << 8 | is_mover << 16 | pique << 17


@kernel
def _unpacked(tally: int) -> tuple[int, int, int, int]:
    return tally & 255, tally >> 8 & 255, tally >> 16 & 1, tally >> 17


@inlined
def turned(tally: int, stakes: Stakes) -> int:
    """As the other side sees it."""
    if not len(stakes.worth):
        return -tally
    own, other, is_mover, pique = _unpacked(tally)
    return packed(other, own, 1 - is_mover, -pique)


@inlined
def is_decided(tally: int, stakes: Stakes) -> bool:
    own, other, is_mover, _ = _unpacked(tally)
    return own >= stakes.needs[1 - is_mover] or other >= stakes.needs[is_mover]


@inlined
def _added(tally: int, points: int, pique: int, stakes: Stakes) -> tuple[int, int]:
    if is_decided(tally, stakes):
        return 0, tally
    own, other, is_mover, _ = _unpacked(tally)
    if is_mover:
        gain = wide(stakes.worth[own + points, other]) - stakes.worth[own, other]
    else:
        gain = wide(stakes.worth[other, own]) - stakes.worth[other, own + points]
    return gain, packed(own + points, other, is_mover, pique)


@inlined
def earn(tally: int, scores: bool, stakes: Stakes) -> tuple[int, int]:
    """What one point is worth to the side that the tally is seen from, and the tally after it."""
    if not scores:
        return 0, tally
    pique = _unpacked(tally)[3] if len(stakes.worth) else tally
    points, pique = (1 + PIQUE, 0) if pique == 1 else (1, max(0, pique - 1))
    return _added(tally, points, pique, stakes) if len(stakes.worth) else (points, pique)


@kernel
def bonus(mine: int, theirs: int) -> int:
    """For the cards or capot: my points less theirs."""
    return trick_bonus(mine, theirs, -1) - trick_bonus(theirs, mine, -1)


@inlined
def earn_bonus(tally: int, mine: int, theirs: int, stakes: Stakes) -> int:
    points = bonus(mine, theirs)
    if not len(stakes.worth):
        return points
    return _added(tally, points, 0, stakes)[0] if points > 0 else -_added(turned(tally, stakes), -points, 0, stakes)[0]
