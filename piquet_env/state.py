"""One whole game, to step and copy in plain Python."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from piquet_env._support.checks import check_action, check_int
from piquet_env._support.snapshot import facts_of, games_from, unpickled_games
from piquet_env.actions import Action
from piquet_env.cards import cards_text
from piquet_env.config import Config
from piquet_env.engine import drive
from piquet_env.engine.chance import seed_key
from piquet_env.engine.drive import legal_actions
from piquet_env.engine.state import OVER, blank_games
from piquet_env.errors import InUse, PiquetError
from piquet_env.start import OPENING, Start, checked_scripts, read_start
from piquet_env.text.refusals import refusal

_ONLY = np.zeros(1, np.intp)  # for `take`, which moves a record as one block, where `copy` goes field by field


@lru_cache(maxsize=64)
def _defaults(config: Config, asks_all: bool) -> tuple[np.ndarray, Start]:
    blank = blank_games(config)
    blank["asks_all"] = asks_all
    return blank, read_start(config, [None])


class State:
    """One whole game, hidden cards included, to step and copy in plain Python.

    Args:
        seed: Fixes the deals; `None` for fresh ones.
        deals: Whole packs in dealing order, to use before any is shuffled.
        scores: Each player's starting total.
        **options: The game's [options](../environment.md#options), or `config=`.

    Attributes:
        player: Who is to move.
        history: The actions so far.
        rewards: What the last action paid each player.

    Raises:
        PiquetError: An option, a deal or a total is not allowed.

    Examples:
        >>> game = State(seed=0, pack="tiny")
        >>> while not game.is_over():
        ...     paid = game.step(game.legal_actions()[-1])
        >>> sum(game.returns())
        0.0
    """

    _moving = _asks_all = False

    def __init__(self, seed: int | None = None, deals: Any = None, scores: Any = None, **options: Any):
        self._begin(Config.of(**options), seed_key(seed), 0, 0, {"deals": deals, "scores": scores})

    @classmethod
    def dealt(
        cls, config: Config, key: int, slot: int = 0, episode: int = 0, start: Mapping[str, Any] | None = None
    ) -> "State":
        """The game that a batch deals to one slot.

        Args:
            config: The game's options.
            key: The RNG key that the batch made from its seed.
            slot: The slot.
            episode: How many games the slot has finished.
            start: The [options of a reset](../environment.md#starting-a-game).

        Returns:
            The game, at its first decision.

        Raises:
            PiquetError: An argument is out of range.
        """
        state = cls.__new__(cls)
        key, slot = check_int("key", key, 0, 2**63 - 1), check_int("slot", slot, 0, 2**62)
        state._begin(config, key, slot, check_int("episode", episode, 0, 2**31 - 1), start)
        return state

    @classmethod
    def resumed(cls, config: Config, games: np.ndarray, pack: np.ndarray, history: list[Action]) -> "State":
        """Take up a game from another's `games`.

        Args:
            config: The game's options.
            games: An array of one engine record.
            pack: The 32 entries of this deal's pack, in dealing order.
            history: The actions taken in this deal.

        Returns:
            The game.

        Raises:
            PiquetError: No game gives that record.
        """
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
        blank, usual = _defaults(config, self._asks_all)
        games, given = blank.take(_ONLY), usual if start is None else read_start(config, [start])
        drive.start_one(games, key, slot, episode, *given)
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
        """What `player` may do.

        Returns:
            Action ids, in rising order; none once the game is over.
        """
        return legal_actions(self.games, self.config)

    def step(self, action: Action) -> bool:
        """Take an action for `player`.

        Args:
            action: Its id.

        Returns:
            Whether anyone was paid. `rewards` says how much.

        Raises:
            IllegalAction: The action is illegal, and `on_illegal` is `"raise"`.
            InUse: Another thread is moving this game.
        """
        config = self.config
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < config.num_actions:
            action = check_action(action, config.num_actions)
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
        """What one player knows.

        Args:
            player: His number.

        Returns:
            His observation.

        Raises:
            PiquetError: There is no such player.
        """
        return self.observe_with_mask(player)[0]

    def action_mask(self) -> np.ndarray:
        """What `player` may do.

        Returns:
            1 for each legal action.
        """
        return self.observe_with_mask(self.player)[1]

    def observe_with_mask(self, player: int) -> tuple[np.ndarray, np.ndarray]:
        """What one player knows and may do.

        Args:
            player: His number.

        Returns:
            His observation and his mask, which is all zero off turn.

        Raises:
            PiquetError: There is no such player.
        """
        config = self.config
        if type(player) is not int or not 0 <= player < config.players:
            player = check_int("player", player, 0, config.players - 1)
        observation = np.empty(config.observation_size, np.int8)
        mask = np.zeros(config.num_actions, np.int8)
        drive.observe_one(self.games, player, observation, mask)
        return observation, mask

    def truth(self) -> np.ndarray:
        """The whole truth, for a centralised critic.

        Returns:
            The vector that the environment's `state()` gives.
        """
        out = np.empty((1, len(self.config.state_highs)), np.int8)
        drive.state_many(self.games, out)
        return out[0]

    def is_over(self) -> bool:
        """Whether the match has ended.

        Returns:
            True if it has.
        """
        return self._over

    def returns(self) -> list[float]:
        """The rewards so far.

        Returns:
            Their sum for each player.
        """
        return self._returns.tolist()

    @property
    def scores(self) -> list[int]:
        """Each player's total; at the round table, his balance."""
        totals = np.empty(self.config.players, np.int64)
        drive.totals_one(self.games, totals)
        return totals.tolist()

    def opening(self) -> dict[str, Any]:
        """How to deal this game again, as far as it has gone.

        Returns:
            Options for `reset`.
        """
        size, deals = self.config.dealt.cards.bit_count(), []
        played = self._start.settings["deals_played"].item()
        for deal in range(played, self.games["deal"].item() + 1):
            if deal < self._start.scripts.shape[1]:
                pack = self._start.scripts[0, deal]
            else:
                pack = np.zeros(32, np.int8)
                drive.shuffle_one(self.games, deal, pack)
            deals.append(cards_text(pack[:size].tolist()))
        sides = self._start.settings["totals"][0].tolist()[: self.config.sides]
        scores = [sides[player % len(sides)] for player in range(self.config.players)]
        opening = {"deals": deals, "elder": self._first_elder, "scores": scores}
        return opening | ({"deals_played": played} if played else {})

    def finished_deal(self, action: Action) -> "State":
        """Look at the end of a deal, which `step` passes over to deal the next.

        Args:
            action: The action to take.

        Returns:
            A copy after that action, only for looking at.

        Raises:
            IllegalAction: The action is out of range.
        """
        after = self.clone()
        drive.apply_one(after.games, check_action(action, self.config.num_actions))
        return after

    def clone(self) -> "State":
        """Copy the game.

        Returns:
            A copy that plays on independently.

        Raises:
            InUse: Another thread is moving this game.
        """
        other, moves = object.__new__(type(self)), len(self.history)
        other.__dict__.update(self.__dict__)
        other.games, other.history = self.games.take(_ONLY), self.history.copy()
        other.rewards, other._returns = self.rewards.copy(), self._returns.copy()
        if other._moving or self._moving or len(self.history) != moves:
            raise InUse
        return other

    def __deepcopy__(self, memo: dict) -> "State":
        return self.clone()
