"""What the points of the play are worth to the solver: a point each, or what they add to the chances of the match.

A tally is all of the score that still matters, as one side sees it. Only this file knows its two encodings.

- Playing for points, it is `pique`: what he still needs for one, negative if it is the other, and 0 if neither can.
- Playing to the score, it packs `pique`, what each has scored in the search, and whether he was to move at its start.
"""

from typing import NamedTuple

import numpy as np

from piquet_env._compile.jit import inlined, kernel
from piquet_env.engine.bits import wide
from piquet_env.engine.play import LAST_TRICK, trick_bonus
from piquet_env.engine.score import PIQUE, PIQUE_AT

MOST_IN_PLAY = 84  # more than the tricks give one player, with a capot and a pique


class Stakes(NamedTuple):
    utility: np.ndarray  # by the points that the mover and the other go on to score; empty for a point each
    needs: tuple[int, int]  # the points with which each ends the game
    salt: int  # keeps positions under other stakes apart in the transposition table


FOR_POINTS = Stakes(np.zeros((0, 0), np.int32), (0, 0), 0)


@inlined
def to_the_score(stakes: Stakes) -> bool:
    return len(stakes.utility) > 0


@kernel
def pique_needed(mine: int, theirs: int) -> int:
    """`pique` from my side, given the scores in this deal."""
    if theirs == 0 and 0 < mine < PIQUE_AT:
        return PIQUE_AT - mine
    return theirs - PIQUE_AT if mine == 0 and 0 < theirs < PIQUE_AT else 0


@kernel
def _packed(own: int, other: int, is_mover: int, pique: int) -> int:
    return own | other << 8 | is_mover << 16 | pique << 17


@kernel
def _unpacked(tally: int) -> tuple[int, int, int, int]:
    return tally & 255, tally >> 8 & 255, tally >> 16 & 1, tally >> 17


@inlined
def first_tally(mine: int, theirs: int, stakes: Stakes) -> int:
    """The mover's at the start of a search, given the scores in this deal."""
    pique = pique_needed(mine, theirs)
    return _packed(0, 0, 1, pique) if to_the_score(stakes) else pique


@inlined
def pique_of(tally: int, stakes: Stakes) -> int:
    return _unpacked(tally)[3] if to_the_score(stakes) else tally


@inlined
def without_lost_pique(tally: int, own_cards: int, other_cards: int, stakes: Stakes) -> int:
    """Forget a pique that the counting cards left cannot reach, so that more positions share a key."""
    if to_the_score(stakes):
        return tally
    within_reach = abs(tally) <= (own_cards if tally > 0 else other_cards) + LAST_TRICK
    return tally if within_reach else 0


@inlined
def turned(tally: int, stakes: Stakes) -> int:
    """As the other side sees it."""
    if not to_the_score(stakes):
        return -tally
    own, other, is_mover, pique = _unpacked(tally)
    return _packed(other, own, 1 - is_mover, -pique)


@inlined
def is_decided(tally: int, stakes: Stakes) -> bool:
    """Whether the match has ended, so that nothing more scores."""
    if not to_the_score(stakes):
        return False
    own, other, is_mover, _ = _unpacked(tally)
    return own >= stakes.needs[1 - is_mover] or other >= stakes.needs[is_mover]


@inlined
def _added(tally: int, points: int, pique: int, stakes: Stakes) -> tuple[int, int]:
    if is_decided(tally, stakes):
        return 0, tally
    own, other, is_mover, _ = _unpacked(tally)
    if is_mover:
        gain = wide(stakes.utility[own + points, other]) - stakes.utility[own, other]
    else:
        gain = wide(stakes.utility[other, own]) - stakes.utility[other, own + points]
    return gain, _packed(own + points, other, is_mover, pique)


@inlined
def earn(tally: int, scores: bool, stakes: Stakes) -> tuple[int, int]:
    """What one point is worth to the side that the tally is seen from, and the tally after it."""
    if not scores:
        return 0, tally
    pique = pique_of(tally, stakes)
    points, pique = (1 + PIQUE, 0) if pique == 1 else (1, max(0, pique - 1))
    return _added(tally, points, pique, stakes) if to_the_score(stakes) else (points, pique)


@kernel
def bonus(mine: int, theirs: int) -> int:
    """For the cards or capot: my points less theirs."""
    return trick_bonus(mine, theirs, -1) - trick_bonus(theirs, mine, -1)


@inlined
def earn_bonus(tally: int, mine: int, theirs: int, stakes: Stakes) -> int:
    points = bonus(mine, theirs)
    if not to_the_score(stakes):
        return points
    return _added(tally, points, 0, stakes)[0] if points > 0 else -_added(turned(tally, stakes), -points, 0, stakes)[0]
