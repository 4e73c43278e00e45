"""When a match ends, its settlement, and rewards."""

from piquet_env._compile.jit import inlined, kernel
from piquet_env.engine.bits import wide
from piquet_env.engine.score import GAME
from piquet_env.engine.state import (
    DENSE,
    HUNDRED,
    ONE_DEAL,
    OVER,
    ROUND_TABLE,
    RUBICON,
    WIN,
    Game,
    at_round_table,
    has_partners,
    player_in,
    players,
    seat_of,
    side_of,
    sides,
)

# By match. Nobody can score 250 in a deal, so each is more than can be lost by playing on.
FORFEITS = (250, 500, 2500, 1000)


@kernel
def margin(game: Game, side: int) -> int:
    """The sum of a side's differences from the others."""
    ahead = 0
    for other in range(sides(game)):
        ahead += wide(game.totals[side]) - wide(game.totals[other])
    return ahead


@kernel
def _settlement(game: Game, side: int) -> int:
    ahead = margin(game, side)
    loser = wide(min(game.totals[0], game.totals[1]))
    if game.match == HUNDRED and game.double_under_fifty and loser < GAME // 2:
        return 2 * ahead
    if game.match == RUBICON and ahead != 0:
        extra = GAME + (2 * loser if loser < GAME else 0)
        return ahead + extra if ahead > 0 else ahead - extra
    return ahead


@kernel
def end_deal(game: Game) -> None:
    """Settle if the match, or the bout, is over."""
    played = wide(game.deal) + 1
    if game.match == RUBICON:
        over = played == 8 or (played == 6 and game.totals[0] != game.totals[1])
    elif game.match == ROUND_TABLE:
        over = played % 2 == 0
    else:
        over = game.match == ONE_DEAL or game.decided != 0
    if not over:
        return
    for seat in range(len(game.hands)):
        game.balances[player_in(game, seat)] += _settlement(game, side_of(game, seat))
    if game.match != ROUND_TABLE or played == 2 * wide(game.players) * wide(game.tours):
        game.phase = OVER


@kernel
def pass_the_deal(game: Game) -> None:
    game.deal += 1
    game.elder = (game.elder + 1) % len(game.hands)
    if game.match == ROUND_TABLE and game.deal % 2 == 0:
        game.bout += 1
        game.totals[0] = game.totals[1] = 0


@kernel
def _are_opponents(game: Game, player: int, other: int) -> bool:
    return (player ^ other) & 1 != 0 if has_partners(game) else player != other


@kernel
def forfeit(game: Game) -> None:
    """End the game against the player to move. The forfeit replaces every other settlement."""
    offender = player_in(game, game.turn)
    fine = FORFEITS[game.match] * wide(game.tours) + wide(game.head_start)
    for player in range(players(game)):
        if _are_opponents(game, offender, player):
            game.balances[player] = fine
        else:
            game.balances[player] = -fine * (1 if has_partners(game) else wide(game.players) - 1)
    game.forfeited = True
    game.phase = OVER
    game.legal = 0


@kernel
def total_of(game: Game, player: int) -> int:
    """His side's total; at the round table, his balance."""
    if at_round_table(game):
        return wide(game.balances[player])
    return wide(game.totals[player % sides(game)])


@kernel
def _wins(game: Game, player: int) -> float:
    wins = opponents = 0
    for other in range(players(game)):
        if _are_opponents(game, player, other):
            opponents += 1
            wins += max(-1, min(1, wide(game.balances[player]) - wide(game.balances[other])))
    return wins / opponents * (2 if game.forfeited else 1)


@inlined
def collect(game: Game, player: int, stake: float) -> float:
    """This player's reward for the step just taken. Call it once a step."""
    if game.reward == WIN:
        return _wins(game, player) if game.phase == OVER else 0.0
    earned = wide(game.balances[player])
    if game.reward == DENSE and game.phase != OVER and seat_of(game, player) >= 0:
        earned += margin(game, side_of(game, seat_of(game, player)))
    due = earned - wide(game.paid[player])
    game.paid[player] = earned
    return due * stake
