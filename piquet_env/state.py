"""One whole game, to step and copy in plain Python."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from piquet_env.actions import Action
from piquet_env.cards import cards_text
from piquet_env.config import Config
from piquet_env.engine import drive
from piquet_env.engine.chance import seed_key
from piquet_env.engine.state import OVER, blank_games
from piquet_env.errors import InUse, PiquetError, whole
from piquet_env.legality import as_action, legal_actions, refusal
from piquet_env.snapshot import facts_of, games_from, unpickled_games
from piquet_env.start import OPENING, Start, checked_scripts, read_start

_ONLY = np.zeros(1, np.intp)  # for `take`, which moves a record as one block, where `copy` goes field by field


@lru_cache(maxsize=64)
def _defaults(config: Config) -> tuple[np.ndarray, Start]:
    return blank_games(config), read_start(config, [None])


class State:
    """A game with all its hidden cards. `options` are the environment's; `deals` and `scores` are reset's.

    `player` is whose turn it is, `history` the actions so far, and `rewards` what the last one paid.
    """

    _moving = False

    def __init__(self, seed: int | None = None, deals: Any = None, scores: Any = None, **options: Any):
        self._begin(Config.of(**options), seed_key(seed), 0, 0, {"deals": deals, "scores": scores})

    @classmethod
    def dealt(
        cls, config: Config, key: int, slot: int = 0, episode: int = 0, start: Mapping[str, Any] | None = None
    ) -> "State":
        """The game that a batch with this key deals to this slot in this episode."""
        state = cls.__new__(cls)
        key, slot = whole("key", key, 0, 2**63 - 1), whole("slot", slot, 0, 2**62)
        state._begin(config, key, slot, whole("episode", episode, 0, 2**31 - 1), start)
        return state

    @classmethod
    def resumed(cls, config: Config, games: np.ndarray, pack: np.ndarray, history: list[Action]) -> "State":
        """Take up a record that the engine has played, from this pack by these actions."""
        games = games_from(config, facts_of(games))
        state = cls._resumed(config, games, np.ravel(pack), list(history))
        checked_scripts(config, state._start.scripts, games)
        return state

    @classmethod
    def _resumed(cls, config: Config, games: np.ndarray, pack: np.ndarray, history: list[Action]) -> "State":
        """`resumed`, for a record that is known to be sound."""
        state, game = cls.__new__(cls), games[0]
        played = int(game["deal"])
        game["scripted"] = played + 1
        totals = (*(game["totals"] - game["points"]), 0, 0)[:4]
        settings = np.array([(game["elder"], played, played + 1, totals)], OPENING)
        state._take(config, games, Start(settings, np.tile(np.asarray(pack, np.int8), (1, played + 1, 1))), history)
        state._over = bool(game["phase"] == OVER)
        if played or history:
            game["paid"] = 0
            drive.collect_one(games, config.stake, state._returns)
        return state

    def _begin(self, config: Config, key: int, slot: int, episode: int, start: Any) -> None:
        blank, usual = _defaults(config)
        games, given = blank.take(_ONLY), usual if start is None else read_start(config, [start])
        drive.start(games, key, slot, np.array([episode]), *given)
        self._take(config, games, given, [])
        if start is not None:
            self._returns += games["paid"][0, : config.players] * config.stake

    def _take(self, config: Config, games: np.ndarray, start: Start, history: list[Action]) -> None:
        self.config, self.games, self._start, self.history = config, games, start, history
        self.player: int = drive.player_to_move(games)
        self._first_elder = games["elder"].item()
        self.rewards = np.zeros(config.players)
        self._returns = np.zeros(config.players)
        self._over = False

    def __getstate__(self) -> dict[str, Any]:
        copy = self.clone()
        return vars(copy) | {"games": facts_of(copy.games)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        config, (settings, scripts) = state["config"], state["_start"]
        games, scripts = unpickled_games(config, state["games"], scripts)
        if len(games) != 1 or any(np.shape(state[name]) != (config.players,) for name in ("rewards", "_returns")):
            raise PiquetError("this pickled game is damaged: its rewards do not fit its players")
        if settings.dtype != OPENING:  # from release 0.1.0
            settings = np.array([(settings[0, 0], 0, settings[0, 1], (*settings[0, 2:], 0, 0)[:4])], OPENING)
        vars(self).update(state, games=games, _start=Start(settings, scripts))
        self.rewards, self._returns = np.array(self.rewards, float), np.array(self._returns, float)
        self.player, self._over = drive.player_to_move(games), games["phase"].item() == OVER

    def legal_actions(self) -> list[Action]:
        return legal_actions(self.games, self.config)

    def step(self, action: Action) -> bool:
        """Take an action for `player`, and say whether anyone was paid."""
        config = self.config
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < config.num_actions:
            action = as_action(action, config)
        may_forfeit = config.on_illegal == "forfeit"
        if self._moving:
            raise InUse
        self._moving = True  # under the GIL no thread can come between the test and this, and a lock is far slower
        try:
            outcome = drive.step_one(self.games, action, may_forfeit, self._start.scripts, config.stake, self.rewards)
            if outcome == drive.REFUSED:
                raise refusal(self.games, action, config)
            self.history.append(action)
            self.player = outcome % drive.FINISHED
            if outcome < drive.FINISHED:
                return False
            self._over = self.games["phase"].item() == OVER
            self._returns += self.rewards
        finally:
            self._moving = False
        return outcome >= drive.PAID

    def observe(self, player: int) -> np.ndarray:
        """That player's observation vector."""
        return self.observe_with_mask(player)[0]

    def action_mask(self) -> np.ndarray:
        return self.observe_with_mask(self.player)[1]

    def observe_with_mask(self, player: int) -> tuple[np.ndarray, np.ndarray]:
        config = self.config
        if type(player) is not int or not 0 <= player < config.players:
            player = whole("player", player, 0, config.players - 1)
        observation = np.empty(config.observation_size, np.int8)
        mask = np.zeros(config.num_actions, np.int8)
        drive.observe_one(self.games, player, observation, mask)
        return observation, mask

    def truth(self) -> np.ndarray:
        """The vector that the environment's `state()` gives."""
        out = np.empty((1, len(self.config.state_highs)), np.int8)
        drive.state_many(self.games, out)
        return out[0]

    def is_over(self) -> bool:
        return self._over

    def returns(self) -> list[float]:
        """Each player's rewards so far."""
        return self._returns.tolist()

    @property
    def scores(self) -> list[int]:
        """Each player's total; at the round table, his balance."""
        totals = np.empty(self.config.players, np.int64)
        drive.totals_one(self.games, totals)
        return totals.tolist()

    def opening(self) -> dict[str, Any]:
        """Options for `reset` that deal this game again, as far as it has gone."""
        size, deals = self.config.dealt.cards.bit_count(), []
        played = self._start.settings["deals_played"].item()
        for deal in range(played, self.games["deal"].item() + 1):
            if deal < self._start.scripts.shape[1]:
                pack = self._start.scripts[0, deal]
            else:
                pack = np.zeros(32, np.int8)
                drive.shuffle_one(self.games, deal, pack)
            deals.append(cards_text(pack[:size].tolist()))
        sides = self._start.settings["totals"][0].tolist()[: 3 if self.config.seats == 3 else 2]
        scores = [sides[player % len(sides)] for player in range(self.config.players)]
        opening = {"deals": deals, "elder": self._first_elder, "scores": scores}
        return opening | ({"deals_played": played} if played else {})

    def finished_deal(self, action: Action) -> "State":
        """A copy after this action in which a deal that it ends is still on the table. For looking only."""
        after = self.clone()
        drive.apply_one(after.games, as_action(action, self.config))
        return after

    def clone(self) -> "State":
        other, moves = object.__new__(type(self)), len(self.history)
        other.__dict__.update(self.__dict__)
        other.games, other.history = self.games.take(_ONLY), self.history.copy()
        other.rewards, other._returns = self.rewards.copy(), self._returns.copy()
        if other._moving or self._moving or len(self.history) != moves:
            raise InUse
        return other

    def __deepcopy__(self, memo: dict) -> "State":
        return self.clone()
