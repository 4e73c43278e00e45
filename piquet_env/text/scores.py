"""The score in words and tables: a deal by its reasons, and how a settlement comes about. All of it is public."""

from collections.abc import Sequence

from piquet_env.config import Config
from piquet_env.engine.score import GAME
from piquet_env.engine.state import REASONS, Game, player_in, side_of
from piquet_env.text.speech import Partners, does

Rows = list[list[str]]  # the first has the headings
_IN_A_TABLE = {"a sequence": "sequences", "a set": "sets", "the lead": "leads", "the capture": "captures"}
_IN_A_TABLE |= {"the cards": "most tricks"}


def side_names(game: Game, config: Config, names: Sequence[str]) -> list[str]:
    """In the order of the engine's `points` and `totals`."""
    members: list[list[int]] = [[] for _ in range(config.sides)]
    for seat in range(config.seats):
        members[side_of(game, seat)].append(int(player_in(game, seat)))
    return [
        Partners(" and ".join(names[player] for player in sorted(each))) if each[1:] else names[each[0]]
        for each in members
    ]


def by_reason(game: Game, config: Config, names: Sequence[str]) -> Rows:
    sides = config.sides
    rows = [
        [_IN_A_TABLE.get(reason, reason), *(str(each or "") for each in points)]
        for reason, points in zip(REASONS, game["awarded"][:sides].T, strict=True)
        if points.any()
    ]
    rows.append(["this deal", *map(str, game["points"][:sides])])
    if (game["points"] != game["totals"]).any():
        rows.append(["total", *map(str, game["totals"][:sides])])
    return [[f"Deal {game['deal'] + 1}", *side_names(game, config, names)], *rows]


def bout_result(game: Game, config: Config, names: Sequence[str]) -> tuple[str, list[str]]:
    """In words, and as a row of the score sheet. It tells no more than the balances, which all may see."""
    (first, second), ahead = side_names(game, config, names), int(game["totals"][0]) - int(game["totals"][1])
    winner, loser = (first, second) if ahead >= 0 else (second, first)
    bout, paid = str(game["bout"] + 1), f"{abs(ahead) * config.stake:g}"
    words = f"{does(winner, 'win')} {paid} from {loser}" if ahead else f"{first} and {second} are level"
    return f"Bout {bout}: {words}.", [bout, winner, paid, loser]


def _sum(config: Config, won: int, lost: int, paid: int, loser: str) -> str:
    """The engine has settled. This only names the rule that gives its amount."""
    pays = does(loser, "pay")
    if config.match == "rubicon" and lost < GAME:
        return f"{pays} both totals and {GAME}, for falling short of the Rubicon: {won} + {lost} + {GAME} = {paid}."
    if config.match == "rubicon":
        return f"{pays} the difference and {GAME}: {won} - {lost} + {GAME} = {paid}."
    if paid != won - lost:
        return f"{pays} twice the difference, for having under {GAME // 2}: 2 x ({won} - {lost}) = {paid}."
    return f"{pays} the difference: {won} - {lost} = {paid}."


def verdict(game: Game, config: Config, names: Sequence[str]) -> list[str]:
    """Who has won a game that is over, and then how the settlement comes about."""
    if game["forfeited"]:
        return [f"{does(names[player_in(game, game['turn'])], 'forfeit')} by an illegal action."]
    balances = game["balances"][: config.players].tolist()
    sides = list(names) if config.is_round_table else side_names(game, config, names)
    totals = balances if config.is_round_table else game["totals"][: config.sides].tolist()
    winners = [name for name, total in zip(sides, totals, strict=True) if total == max(totals)]
    if len(winners) == len(sides):
        return ["It is a draw, and nobody pays."]
    wins = does(Partners(" and ".join(winners)) if winners[1:] else winners[0], "win")
    if config.is_round_table:
        lines = [f"{wins}, with the best balance.", "In each bout the loser paid the difference of the two totals."]
    elif config.sides > 2:
        lines = [f"{wins}, with {max(totals)}.", "Each pays, or is paid, his difference from each of the other two."]
    else:
        won, lost, loser = max(totals), min(totals), sides[totals.index(min(totals))]
        lines = [f"{wins}, {won} to {lost}.", _sum(config, won, lost, max(balances), loser)]
    if config.stake != 1:
        lines.append(f"That is multiplied by the stake, {config.stake:g}.")
    return lines
