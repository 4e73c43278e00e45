"""How large one deal is, estimated before it is listed, and which games the exact tools take."""

from functools import cache
from math import factorial
from typing import NamedTuple

import numpy as np

from piquet_agents.positions import skip_forced
from piquet_env._compile.jit import kernel
from piquet_env._support.memory import total_memory
from piquet_env.config import Config
from piquet_env.engine.bits import count, wide
from piquet_env.engine.chance import below, fold_in
from piquet_env.engine.state import ELDER, OVER, YOUNGER, blank_games
from piquet_env.engine.step import apply, begin, count_legal, nth_legal
from piquet_env.errors import PiquetError

_PROBES = 20_000
_ORDERS = np.array([float(factorial(cards)) for cards in range(9)])
# While the game is listed and a policy is evaluated. A state stands for several positions, which this allows for.
_BYTES_A_POSITION, _BYTES_A_DEAL = 75, 64
_MOST_POSITIONS = 2 * 10**9  # sequences are numbered in 32 bits


class Size(NamedTuple):
    """`positions` counts the decisions that are not forced, as seen by someone who knows both hands."""

    deals: int
    games: float
    positions: float

    @property
    def memory(self) -> float:
        return _BYTES_A_POSITION * self.positions + _BYTES_A_DEAL * self.deals

    @property
    def fits(self) -> bool:
        return self.positions <= _MOST_POSITIONS and self.memory <= total_memory()


@kernel
def _probe(games: np.ndarray, no_script: np.ndarray, out: np.ndarray) -> None:
    """Knuth's estimate (1975): a random game stands for the product of the numbers of choices along it."""
    game = games[0]
    for probe in range(out.shape[1]):
        key = game.stream = fold_in(0, probe)
        game.totals[0] = game.totals[1] = 0
        begin(game, ELDER, no_script)
        skip_forced(game)
        stands_for = 1.0
        while game.phase != OVER:
            first, second = count(game.drawn[ELDER]), count(game.drawn[YOUNGER])
            alike = _ORDERS[first] * _ORDERS[second] * _ORDERS[wide(game.stock_size) - first - second]
            out[1, probe] += stands_for / alike
            stands_for *= count_legal(game)
            key = fold_in(key, 1)
            apply(game, nth_legal(game, below(key, count_legal(game))))
            skip_forced(game)
        out[0, probe] = stands_for


def probes(config: Config, number: int) -> np.ndarray:
    """[(games, positions), number]: independent estimates, each unbiased."""
    out = np.zeros((2, number))
    _probe(blank_games(config), np.zeros((0, 32), np.int8), out)
    return out * float(config.dealt.deals)


@cache
def size_of(config: Config) -> Size:
    return Size(config.dealt.deals, *probes(config, _PROBES).mean(axis=1).tolist())


def _one_deal(config: Config) -> Config:
    reward = "win" if config.reward == "win" else "points"
    return Config.of(rules=config.rules, pack=config.pack, declarations=config.declarations, reward=reward)


def is_exact(config: Config) -> bool:
    """Whether the exact tools take this game on this machine."""
    return config.variant == "piquet" and config.match == "deal" and size_of(_one_deal(config)).fits


def exact_config(config: Config) -> Config:
    """The game that the exact tools work on for these options: one deal, in which recall is perfect."""
    config.require_two_players("exact evaluation")
    if not (size := size_of(_one_deal(config))).fits:
        raise PiquetError(
            f"the {config.pack} pack is too large to treat exactly: it has {size.deals:,} deals and about "
            f"{size.games:.0e} games, which need some {size.memory / 1e9:.2g} GB, and there is "
            f"{total_memory() / 1e9:,.1f} GB. Use a smaller pack, or `piquet exploit AGENT` for a lower bound"
        )
    if config.match != "deal":
        raise PiquetError("exact tools work on one deal: leave match at its default")
    return _one_deal(config)


def longest_game(config: Config) -> int:
    """The most decisions that are not forced: each player's carte blanche, discard, calls, challenge and cards."""
    hand = config.dealt.hand
    return 2 * (3 + 2 * (hand // 3) + 1 + (hand - 1))
