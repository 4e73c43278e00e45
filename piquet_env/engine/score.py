"""Every point passes through `award`, which alone knows of pique, repique and reaching 100."""

from piquet_env._compile.jit import inlined
from piquet_env.engine.bits import wide
from piquet_env.engine.state import (
    FOR_CARDS,
    FOR_LEAD,
    FOR_PIQUE,
    FOR_REPIQUE,
    HUNDRED,
    Game,
    Seat,
    side_of,
    sides,
)

GAME = 100
# The score to reach unanswered, and what it then adds in play and in the declarations.
PIQUE_AT, PIQUE, REPIQUE = 30, 30, 60
MULTIPLAYER_PIQUE_AT, MULTIPLAYER_PIQUE, MULTIPLAYER_REPIQUE = 20, 40, 70


@inlined
def _add(game: Game, side: int, reason: int, points: int) -> None:
    game.awarded[side, reason] += points
    game.points[side] += points
    game.totals[side] += points


@inlined
def award(game: Game, seat: Seat, reason: int, points: int) -> None:
    if game.decided:
        return
    side = side_of(game, seat)
    _add(game, side, reason, points)
    two = len(game.hands) == 2
    score = wide(game.points[side])
    if score - points < (PIQUE_AT if two else MULTIPLAYER_PIQUE_AT) <= score and reason < FOR_CARDS:
        everyone = 0
        for other in range(sides(game)):
            everyone += wide(game.points[other])
        if everyone == score and reason < FOR_LEAD:
            _add(game, side, FOR_REPIQUE, REPIQUE if two else MULTIPLAYER_REPIQUE)
        elif everyone == score:
            _add(game, side, FOR_PIQUE, PIQUE if two else MULTIPLAYER_PIQUE)
    if game.match == HUNDRED and game.totals[side] >= GAME:
        game.decided = True
