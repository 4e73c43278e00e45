"""Finishing a deal with the heuristic in every seat, each from its own observation."""

import numpy as np

from piquet_agents.heuristic import sensible_action
from piquet_env._compile.jit import kernel
from piquet_env.actions import Action
from piquet_env.engine.holdings import best_call
from piquet_env.engine.match import margin
from piquet_env.engine.observe import observe_seat
from piquet_env.engine.state import BETWEEN_DEALS, EXCHANGE, PLAY, Game, Seat, side_of
from piquet_env.engine.step import apply, count_legal, nth_legal


@kernel
def sensible_move(game: Game, scratch: np.ndarray) -> Action:
    """`scratch` is a buffer for one observation."""
    if game.phase != PLAY and game.phase != EXCHANGE:
        return best_call(game.legal)
    if count_legal(game) == 1:
        return nth_legal(game, 0)
    observe_seat(game, game.turn, scratch)
    return sensible_action(scratch, game, 0)


@kernel
def lead_of(game: Game, seat: Seat) -> int:
    """How far this seat's side is ahead."""
    return margin(game, side_of(game, seat))


@kernel
def play_out(game: Game, scratch: np.ndarray) -> None:
    while game.phase < BETWEEN_DEALS:
        apply(game, sensible_move(game, scratch))


@kernel
def call_in_full(game: Game) -> None:
    """Finish the declarations."""
    while game.phase < PLAY:
        apply(game, best_call(game.legal))
