"""What the critic is told of the true game. None of it reaches the policy."""

from typing import NamedTuple

import numpy as np

from piquet_agents.search.playouts import lead_of, play_out
from piquet_env._compile.jit import kernel
from piquet_env.config import Config
from piquet_env.engine.bits import spread, wide
from piquet_env.engine.exchange import stock_cards, stock_used
from piquet_env.engine.state import POINT
from piquet_train.rollout import TYPICAL_DEAL


class Privileged(NamedTuple):
    """A row for each decision, of as much as the `critic` setting allows."""

    hidden: np.ndarray | None = None
    forecast: np.ndarray | None = None

    @staticmethod
    def of(games: np.ndarray, config: Config, critic: str) -> "Privileged":
        return Privileged(
            hidden=None if critic == "observation" else hidden_cards(games, config),
            forecast=forecasts(games, config) if critic == "playout" else None,
        )

    def given(self) -> dict[str, np.ndarray]:
        return {name: each for name, each in self._asdict().items() if each is not None}


def hidden_inputs(seats: int) -> int:
    """For each suit: each other player's hand, and three depths of the stock."""
    return 8 * (seats - 1 + 3)


@kernel
def _write_hidden(games: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(games)):
        game = games[row]
        others = len(game.hands) - 1
        for step in range(others):
            spread(out[row], 32 * step, game.hands[(wide(game.turn) + 1 + step) % (others + 1)])
        top, end = stock_used(game), wide(game.stock_size) if game.phase < POINT else 0
        for depth in range(3):
            spread(out[row], 32 * (others + depth), stock_cards(game, top, min(end, top + (3, 5, 8)[depth])))


def hidden_cards(games: np.ndarray, config: Config) -> np.ndarray:
    """[n, 4, hidden_inputs]: the cards in `state()` that the player to move cannot see."""
    planes = np.empty((len(games), 4 * hidden_inputs(config.seats)), np.int8)
    _write_hidden(games, planes)
    by_suit = planes.view(np.int64).reshape(len(games), -1, 4).transpose(0, 2, 1)
    return np.ascontiguousarray(by_suit).view(np.int8)


@kernel
def _play_out_all(games: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(games)):
        game = games[row]
        seat = wide(game.turn)
        before = lead_of(game, seat)
        play_out(game, scratch)
        out[row] = lead_of(game, seat) - before


def forecasts(games: np.ndarray, config: Config) -> np.ndarray:
    """What the player to move would gain in this deal if the heuristic finished it for everyone.

    It tells the critic how lucky the cards are, which would otherwise drown the worth of a discard.
    """
    out = np.empty(len(games), np.float32)
    _play_out_all(games.copy(), np.empty(config.observation_size, np.int8), out)
    return out / TYPICAL_DEAL
