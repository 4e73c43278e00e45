"""One seat of each game in a batch, with an opponent in the other. Gymnasium's and SB3's APIs share it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from piquet_env.actions import PASS
from piquet_env.batch import BatchEnv, Step
from piquet_env.config import with_defaults
from piquet_env.engine.chance import fold_in
from piquet_env.errors import PiquetError, ResetNeeded
from piquet_env.locks import Lock, one_at_a_time
from piquet_env.opponents import Opponents, Pool


class Seats:
    """The learner's side of `num_envs` games. His chair is drawn by lot for each game.

    `observation` and `mask` are always his: at his turn, or at the end. A finished game stays until `restart`.
    """

    def __init__(self, num_envs: int, opponent: Opponents, seed: int | None = None, **options: Any):
        options = with_defaults(options, on_illegal="forfeit")
        self.batch = BatchEnv(num_envs, seed, copy=False, autoreset=False, **options)
        self.config = self.batch.config
        if self.config.is_round_table:
            raise PiquetError("one seat of the round table is the two-player game: use that, or the AEC environment")
        self.pools = [Pool(opponent, self.config)]
        self.pool_of, self.member_of = np.zeros((2, num_envs), np.int64)  # by game
        self.chairs = np.zeros(num_envs, np.int64)
        self.game_ids = np.zeros(num_envs, np.int64)
        self.owed = np.zeros(num_envs)  # earned before his first turn, and paid with it
        self._step: Step | None = None
        self._lock = Lock()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock())
        if "opponent" in state:  # from release 0.1.0
            self.pools = [Pool(vars(self).pop("opponent"), self.config)]
            self.pool_of, self.member_of = np.zeros((2, len(self.chairs)), np.int64)

    @property
    def opponent(self) -> Opponents:
        return self.opponent_of(0)

    @opponent.setter
    def opponent(self, given: Opponents) -> None:
        self.seat_opponent(Pool(given, self.config), range(len(self.chairs)))

    def opponent_of(self, slot: int) -> Any:
        return self.pools[self.pool_of[slot]].given

    @one_at_a_time
    def seat_opponent(self, pool: Pool, slots: Iterable[int]) -> None:
        """A game in progress keeps its opponent if the new pool has him too, and otherwise draws again."""
        drawn = pool.draw(self.game_ids)
        for slot in slots:
            kept = pool.place_of(self.pools[self.pool_of[slot]], self.member_of[slot])
            self.member_of[slot] = drawn[slot] if kept is None else kept
        self.pool_of[list(slots)] = len(self.pools)
        used, self.pool_of = np.unique(self.pool_of, return_inverse=True)
        self.pools = [[*self.pools, pool][each] for each in used]

    def met(self, slot: int) -> dict[str, Any]:
        """What `info` says of this game's opponent, if he was drawn from several."""
        pool, member = self.pools[self.pool_of[slot]], int(self.member_of[slot])
        return {"opponent": pool.names[member], "opponent_index": member} if pool.several else {}

    @one_at_a_time
    def reset(self, seed: Any = None, options: Any = None, where: np.ndarray | None = None) -> None:
        self._step = self.batch.reset(seed, options, where)
        self._sit(np.ones(self.batch.num_envs, bool) if where is None else where)

    @one_at_a_time
    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray]:
        """His rewards up to his next turn, and which games are over."""
        self._step = self.batch.step(actions)
        rewards = self.owed + self._his(self._step.rewards)
        rewards += self._let_opponents_move()
        self.owed[:] = 0
        return rewards, self.over

    @one_at_a_time
    def restart(self, where: np.ndarray) -> None:
        finished = self.over & where
        if finished.any():
            self.batch.restart(finished)
            self.refresh()
            self._sit(finished)

    def refresh(self) -> None:
        """Describe the games as they stand, moving none."""
        self._step = self.batch.restart(np.zeros(self.batch.num_envs, bool))

    @property
    def latest(self) -> Step:
        if self._step is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._step

    @property
    def over(self) -> np.ndarray:
        return self.latest.terminated.copy()

    @property
    def observation(self) -> np.ndarray:
        return self.batch.observe(self.chairs)

    @property
    def mask(self) -> np.ndarray:
        return self.latest.action_mask.copy()

    @property
    def open_mask(self) -> np.ndarray:
        """`mask`, but allowing the pass in a finished game: a masked distribution cannot be built on nothing."""
        masks = self.mask
        masks[self.over, PASS] = 1
        return masks

    def _his(self, by_player: np.ndarray) -> np.ndarray:
        return by_player[np.arange(len(self.chairs)), self.chairs]

    def _sit(self, where: np.ndarray) -> None:
        games = self.batch.games
        for slot in np.flatnonzero(where):
            # Only half of the stream goes in, so an opponent cannot work back from an id to the shuffle.
            key = fold_in(int(games["stream"][slot]) & 0xFFFFFFFF, int(games["episode"][slot]))
            self.game_ids[slot] = key
            self.chairs[slot] = fold_in(key, 0) % self.config.players
        for number, pool in enumerate(self.pools):
            drawing = where & (self.pool_of == number)
            self.member_of[drawing] = pool.draw(self.game_ids[drawing]) if pool.several else 0
        self.owed[where] = 0
        self.owed += self._let_opponents_move()

    def _let_opponents_move(self) -> np.ndarray:
        rewards, actions = np.zeros(len(self.chairs)), np.zeros(len(self.chairs), np.int64)
        step = self.latest
        while (theirs := (step.player != self.chairs) & ~step.terminated).any():
            for number, pool in enumerate(self.pools):
                if len(rows := np.flatnonzero(theirs & (self.pool_of == number))):
                    shown = step.observation, step.action_mask, self.game_ids, self.member_of
                    actions[rows] = pool.act(*(each[rows] for each in shown))
            step = self._step = self.batch.step(actions, where=theirs)
            rewards += self._his(step.rewards)
        return rewards
