"""A game whose order of turns follows from public facts alone.

Usually a player with nothing to declare is skipped. So one who is asked and passes must be hiding something, and
anyone who sees whose turn it is, or counts the steps, can tell. Here he is asked all the same, and can only pass.
"""

import copy
from typing import Any

from piquet_env._support.checks import check_action
from piquet_env.actions import PASS, Action
from piquet_env.config import Config
from piquet_env.engine.state import BLANCHE, POINT, SEQUENCES, SETS
from piquet_env.start import START_KEYS
from piquet_env.state import State


class FixedTurns(State):
    """`history` leaves the added passes out, so that its records are those of the usual game."""

    _asks_all = True

    def _begin(self, config: Config, key: int, slot: int, episode: int, start: Any) -> None:
        super()._begin(config, key, slot, episode, start)
        self._origin = key, slot, episode, start and {name: copy.deepcopy(start.get(name)) for name in START_KEYS}
        self._moves: tuple[Action, ...] = ()

    def step(self, action: Action) -> bool:
        game, action = self.games[0], check_action(action, self.config.num_actions)
        added = game["legal"] == 1 and game["phase"] in (BLANCHE, POINT, SEQUENCES, SETS)
        if added and self.config.on_illegal == "forfeit":
            action = PASS  # a record has no place for a forfeit here
        paid = super().step(action)
        self._moves += (action,)
        if added:
            self.history.pop()
        return paid

    def __reduce__(self) -> tuple[Any, ...]:
        return _replayed, (self.config, self._origin, self._moves)


def _replayed(config: Config, origin: tuple[Any, ...], moves: tuple[Action, ...]) -> State:
    game = FixedTurns.dealt(config, *origin)
    for action in moves:
        game.step(action)
    return game
