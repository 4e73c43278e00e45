"""One seat of each game in a batch, with an opponent in the other. Gymnasium's and SB3's APIs share it."""

import inspect
from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np

from piquet_env.actions import PASS
from piquet_env.batch import BatchEnv, Step
from piquet_env.config import with_defaults
from piquet_env.engine.chance import fork
from piquet_env.errors import PiquetError, ResetNeeded, as_array, brief
from piquet_env.locks import Lock, one_at_a_time
from piquet_env.plugins import plugin

Actor = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]


def actor_of(agent: Any) -> Actor:
    """An agent or a callable, as a function of observations, masks and game ids."""
    act = getattr(agent, "act", agent)
    if not callable(act):
        raise PiquetError(f"an agent needs act(observations, action_masks), or to be callable: {brief(agent)}")
    try:
        takes_ids = "game_ids" in inspect.signature(act).parameters
    except ValueError:
        takes_ids = False
    if takes_ids:
        return lambda observations, masks, ids: act(observations, masks, game_ids=ids)
    return lambda observations, masks, ids: act(observations, masks)


class Seats:
    """The learner's side of `num_envs` games. His chair is drawn by lot for each game.

    `observation` and `mask` are always his: at his turn, or at the end. A finished game stays until `restart`.
    """

    def __init__(self, num_envs: int, opponent: Any, seed: int | None = None, **options: Any):
        options = with_defaults(options, on_illegal="forfeit")
        self.batch = BatchEnv(num_envs, seed, copy=False, autoreset=False, **options)
        self.config = self.batch.config
        if self.config.accounts:
            raise PiquetError("one seat of the round table is the two-player game: use that, or the AEC environment")
        if isinstance(opponent, str | PathLike):
            opponent = plugin("piquet_env", "load_agent")(opponent, seed=0, config=self.config)
        self.opponent = opponent
        actor_of(self.opponent)
        self.chairs = np.zeros(num_envs, np.int64)
        self.game_ids = np.zeros(num_envs, np.int64)
        self.owed = np.zeros(num_envs)  # earned before his first turn, and paid with it
        self._step: Step | None = None
        self._lock = Lock()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock())

    @one_at_a_time
    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._step = self.batch.reset(seed, options)
        self._sit(np.ones(self.batch.num_envs, bool))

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
            key = fork(int(games["stream"][slot]) & 0xFFFFFFFF, int(games["episode"][slot]))
            self.game_ids[slot] = key
            self.chairs[slot] = fork(key, 0) % self.config.players
        self.owed[where] = 0
        self.owed += self._let_opponents_move()

    def _let_opponents_move(self) -> np.ndarray:
        rewards, actions = np.zeros(len(self.chairs)), np.zeros(len(self.chairs), np.int64)
        act, step = actor_of(self.opponent), self.latest
        while (theirs := (step.player != self.chairs) & ~step.terminated).any():
            masks = step.action_mask[theirs]
            chosen = act(step.observation[theirs], masks.copy(), self.game_ids[theirs])
            actions[theirs] = checked_actions(chosen, masks, "the opponent")
            step = self._step = self.batch.step(actions, where=theirs)
            rewards += self._his(step.rewards)
        return rewards


def first_illegal(actions: np.ndarray, masks: np.ndarray) -> int | None:
    inside = (actions >= 0) & (actions < masks.shape[1])
    legal = inside & (masks[np.arange(len(masks)), np.where(inside, actions, 0)] != 0)
    return None if legal.all() else int(np.argmin(legal))


def checked_actions(given: Any, masks: np.ndarray, who: str) -> np.ndarray:
    actions = as_array(f"the actions of {who}", given)
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise PiquetError(
            f"{who} must give {len(masks)} whole numbers, one for each observation, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    if (row := first_illegal(actions, masks)) is not None:
        raise PiquetError(f"{who} chose the illegal action {actions[row]}")
    return actions
