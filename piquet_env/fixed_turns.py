"""A game whose order of turns follows from public facts alone.

By the rules a player with nothing to declare is skipped. So one who is asked and passes must be hiding something, and
anyone who sees whose turn it is, or counts the steps, can tell. Here he is asked all the same, and can only pass.
"""

import copy
from typing import Any

import numpy as np

from piquet_env._compile.jit import atomic
from piquet_env._support.checks import check_action
from piquet_env.actions import PASS, Action
from piquet_env.config import Config
from piquet_env.engine.state import BLANCHE, POINT, SETS
from piquet_env.start import START_KEYS
from piquet_env.state import State

_PLAIN = (np.int64, int)


@atomic
def _can_only_pass(games: np.ndarray) -> bool:
    game = games[0]
    return game.legal == 1 and (game.phase == BLANCHE or POINT <= game.phase <= SETS)


class FixedTurns(State):
    """`history` leaves the added passes out, so that its records are those of the game as the rules have it."""

    _asks_all = True

    def _begin(self, config: Config, key: int, slot: int, episode: int, start: Any) -> None:
        super()._begin(config, key, slot, episode, start)
        self._origin = key, slot, episode, start and {name: copy.deepcopy(start.get(name)) for name in START_KEYS}
        self._added: tuple[int, ...] = ()  # for each added pass, the length of the history before it

    def step(self, action: Action) -> bool:
        forfeits = self.config.on_illegal == "forfeit"
        may_be_a_pass = forfeits or type(action) not in _PLAIN or action == PASS
        if not (may_be_a_pass and _can_only_pass(self.games)):
            return State.step(self, action)
        if forfeits:
            check_action(action, self.config.num_actions)
            action = PASS  # a record has no place for a forfeit here
        paid = State.step(self, action)
        self.history.pop()
        self._added += (len(self.history),)
        return paid

    def __reduce__(self) -> tuple[Any, ...]:
        moves = np.insert(np.array(self.history, int), np.array(self._added, int), PASS)
        return _replayed, (self.config, self._origin, tuple(moves.tolist()))


def _replayed(config: Config, origin: tuple[Any, ...], moves: tuple[Action, ...]) -> State:
    game = FixedTurns.dealt(config, *origin)
    for action in moves:
        game.step(action)
    return game
