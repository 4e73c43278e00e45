"""Match equity: what a player can expect from a whole match, given the totals and the deal.

The points of one deal are sampled once, from `heuristic` against itself. The rest is backward induction.
"""

from typing import Any

import numpy as np

from piquet_agents.belief.observation import entry, number
from piquet_agents.search.playouts import sensible_move
from piquet_env._compile.jit import kernel
from piquet_env._support.checks import as_array, brief, check_int
from piquet_env.config import Config
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.engine.match import collect, end_deal
from piquet_env.engine.score import GAME
from piquet_env.engine.state import (
    BETWEEN_DEALS,
    ELDER,
    FOR_CAPOT,
    FOR_CARDS,
    HUNDRED,
    OVER,
    Game,
    blank_game,
    blank_games,
)
from piquet_env.engine.step import apply, begin
from piquet_env.errors import PiquetError
from piquet_env.locks import Lock, computed_once, one_at_a_time

MOST_POINTS = 192  # more than one player scores in a deal
_DEALS, _MOMENTS = 20_000, 48
_RUBICON_DEALS, _LARGEST_TOTAL = 8, 511  # a Rubicon's table ends there, as a player so far ahead has won
_A_WIN = 100  # in points, for `reward="win"`: so that a search's settings mean about the same for every reward


@kernel
def _sample_deals(games: np.ndarray, no_script: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    """Both players' points after each score, since in a game to 100 their order matters."""
    game = games[0]
    for deal in range(len(out)):
        game.stream, game.totals[0], game.totals[1] = deal, 0, 0
        begin(game, ELDER, no_script)
        moment = 0
        while game.phase < BETWEEN_DEALS:
            before = game.points[0] + game.points[1]
            apply(game, sensible_move(game, scratch))
            if game.points[0] + game.points[1] > before:
                for side in range(2):
                    bonus = game.awarded[side, FOR_CARDS] + game.awarded[side, FOR_CAPOT]
                    out[deal, moment, side] = game.points[side] - bonus
                moment += 1
        for later in range(moment, _MOMENTS):
            out[deal, later, 0], out[deal, later, 1] = game.points[0], game.points[1]


@kernel
def _settle(game: Game, played: int, first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    """What the first total is paid if the match ends with these totals after so many deals, or else NaN."""
    for row in range(len(out)):
        game.totals[0], game.totals[1], game.deal, game.phase = first[row], second[row], played - 1, BETWEEN_DEALS
        game.decided = game.match == HUNDRED and max(first[row], second[row]) >= GAME
        game.balances[0] = game.balances[1] = game.paid[0] = 0
        if played or game.decided:
            end_deal(game)
        out[row] = collect(game, 0, 1.0) if game.phase == OVER else np.nan


@kernel
def _race(points: np.ndarray, passes: np.ndarray, table: np.ndarray) -> None:
    """Fill in the totals under 100. Every deal scores, so each pair depends only on pairs with a greater sum."""
    for both in range(2 * GAME - 2, -1, -1):
        for elder in range(max(0, both - GAME + 1), min(both, GAME - 1) + 1):
            younger, total = both - elder, 0.0
            for deal in range(len(points)):
                end = min(passes[0, GAME - 1 - elder, deal], passes[1, GAME - 1 - younger, deal])
                total -= table[younger + points[deal, end, 1], elder + points[deal, end, 0]]
            table[elder, younger] = total / len(points)


class _Tables:
    def __init__(self, config: Config):
        self.config, self._by_deal, self._lock = config, dict[int, np.ndarray](), Lock()
        if config.match != "deal":
            one_deal = config.but(match="deal")
            self.points = np.zeros((_DEALS, _MOMENTS, 2), np.int16)
            scratch = np.empty(config.observation_size, np.int8)
            _sample_deals(blank_games(one_deal), np.zeros((0, 32), np.int8), scratch, self.points)
            self.points.clip(0, MOST_POINTS - 1, out=self.points)

    def _settled(self, elder: np.ndarray, younger: np.ndarray, played: int) -> np.ndarray:
        _settle(blank_game(self.config), played, elder, younger, out := np.empty(len(elder)))
        return out

    def values(self, elder: Any, younger: Any, played: int) -> np.ndarray:
        """For the player who is to be elder, before the stake."""
        shape = np.broadcast(elder, younger).shape
        elder, younger = (np.broadcast_to(each, shape).astype(np.int64).ravel() for each in (elder, younger))
        values = self._settled(elder, younger, played)
        if (unsettled := np.isnan(values)).any():
            values[unsettled] = self._looked_up(elder[unsettled], younger[unsettled], played)
        return values.reshape(shape)

    def _looked_up(self, elder: np.ndarray, younger: np.ndarray, played: int) -> np.ndarray:
        if self.config.match == "hundred":
            return self._table(0)[elder, younger]
        shared = np.maximum(0, np.minimum(elder, younger) - GAME)  # with both over the Rubicon, only the lead counts
        first, second = (np.minimum(each - shared, _LARGEST_TOTAL) for each in (elder, younger))
        beyond = (elder - first) - (younger - second)
        return self._table(played)[first, second] + beyond * (self.config.reward != "win")

    @one_at_a_time
    def _table(self, played: int) -> np.ndarray:
        if played not in self._by_deal:
            self._by_deal[played] = self._to_a_hundred() if self.config.match == "hundred" else self._rubicon(played)
        return self._by_deal[played]

    def _to_a_hundred(self) -> np.ndarray:
        elder, younger = np.indices((size := GAME + MOST_POINTS, size))
        table = self._settled(elder.ravel(), younger.ravel(), 1).reshape(size, size)
        short = [[(side <= total).sum(axis=1) for total in range(GAME)] for side in self.points.transpose(2, 0, 1)]
        _race(self.points, np.minimum(short, _MOMENTS - 1).astype(np.int8), table)
        return table

    def _rubicon(self, played: int) -> np.ndarray:
        totals, chances = np.arange(_LARGEST_TOTAL + 1 + MOST_POINTS), np.zeros((MOST_POINTS, MOST_POINTS))
        np.add.at(chances, tuple(self.points[:, -1].T), 1 / _DEALS)
        after = -self.values(totals[None], totals[:, None], played + 1)  # the seats change
        means = np.fft.irfft2(np.fft.rfft2(after) * np.fft.rfft2(chances, after.shape).conj())
        return means[: _LARGEST_TOTAL + 1, : _LARGEST_TOTAL + 1].astype(np.float32)


@computed_once
def _cached(config: Config) -> _Tables:
    return _Tables(config)


def _tables(config: Config) -> _Tables:
    reward = "win" if config.reward == "win" else "points"
    return _cached(Config(config.rules, config.match, config.pack, reward=reward))


class MatchEquity:
    """What a match is worth between two deals, if both play on like `heuristic`. It takes a second to work out.

    Args:
        **options: The game's [options](../environment.md#options), or `config=`. `match` is `"hundred"` or `"rubicon"`.

    Raises:
        PiquetError: The game is not such a match, for two players.

    Examples:
        >>> MatchEquity(match="rubicon").value(120, 90, deals_played=6)
        310.0
    """

    def __init__(self, **options: Any):
        self.config = Config.of(**options)
        self.config.require_two_players("match equity")
        if self.config.match == "deal":
            raise PiquetError("match equity is for a longer match: set match to hundred or rubicon")

    def value(self, elder: Any, younger: Any, deals_played: int = 0) -> Any:
        """The expected reward of the player who is to be elder. The other's is its negative.

        Args:
            elder: His total, or an array of them.
            younger: The other's, likewise.
            deals_played: How many deals are over. It matters only in a Rubicon.

        Returns:
            A number, or an array. Where the match has ended, it is the settlement.

        Raises:
            PiquetError: A total or the number of deals is impossible.
        """
        totals = [as_array("totals", each) for each in (elder, younger)]
        for each in totals:
            if each.dtype.kind not in "iu" or ((each < 0) | (each > 9999)).any():
                raise PiquetError(f"a total must be a whole number from 0 to 9999, not {brief(each.tolist())}")
        played = check_int("deals_played", deals_played, 0, _RUBICON_DEALS if self.config.match == "rubicon" else 999)
        values = _tables(self.config).values(totals[0], totals[1], played)
        values *= 1 if self.config.reward == "win" else self.config.stake
        return values if values.shape else float(values)


def minds_the_score(config: Config) -> bool:
    """Whether a point is worth anything but a point."""
    return config.match != "deal" or config.reward == "win"


def totals_in(observation: np.ndarray) -> tuple[int, int]:
    return number(observation, 0, SEAT.total, 4), number(observation, 1, SEAT.total, 4)


def outlook(observation: np.ndarray, config: Config, size: int = MOST_POINTS) -> np.ndarray:
    """[his points to come, the other's]: the observer's equity if the deal ends so, in points."""
    played = int(observation[OWN.deal : OWN.deal + 3] @ [100, 10, 1]) + 1
    if config.match == "rubicon" and played > _RUBICON_DEALS:
        raise PiquetError(f"a Rubicon has no deal {played}: are the options those of this observation's game?")
    totals, gains, tables = totals_in(observation), np.arange(size), _tables(config)
    own, other = totals[0] + gains[:, None], totals[1] + gains[None]
    values = (
        -tables.values(other, own, played) if entry(observation, 0, SEAT.elder) else tables.values(own, other, played)
    )
    return values * (_A_WIN if config.reward == "win" else 1)


def as_reward(points: Any, config: Config) -> Any:
    """From the units of `outlook` to those of the game's reward."""
    return points / _A_WIN if config.reward == "win" else points * config.stake
