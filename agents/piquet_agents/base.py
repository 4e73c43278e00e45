"""What every shipped agent shares: checked input, randomness by game, and threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from piquet_env.config import Config
from piquet_env.engine.bits import wide
from piquet_env.engine.chance import fork, fraction, seed_key
from piquet_env.engine.jit import kernel
from piquet_env.engine.state import blank_games
from piquet_env.errors import PiquetError
from piquet_env.view import checked_observations


@kernel
def digest(observation: np.ndarray) -> int:
    """63 bits that stand for an observation. Stored tabular policies are keyed by it: never change it."""
    key, whole = 0, len(observation) // 8 * 8
    for first in range(0, whole, 8):
        word = 0
        for place in range(8):
            word |= (wide(observation[np.uint64(first + place)]) & 255) << 8 * place
        key ^= fork(word, first)
    for place in range(whole, len(observation)):
        key ^= fork(observation[place], place)
    return key


@kernel
def _keys(key: int, ids: np.ndarray, observations: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(ids)):
        out[row] = fork(fork(key, ids[row]), digest(observations[row]) >> 1)


@kernel
def _draw(weights: np.ndarray, keys: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(keys)):
        total = 0.0
        for action in range(weights.shape[1]):
            total += weights[row, action]
        left = fraction(keys[row]) * total
        out[row] = 0
        for action in range(weights.shape[1]):
            if weights[row, action] > 0:
                out[row] = action
                left -= weights[row, action]
                if left < 0:
                    break


def draw(weights: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """A column for each row, in proportion to its weight."""
    actions = np.empty(len(keys), np.int64)
    _draw(np.ascontiguousarray(weights), keys, actions)
    return actions


@kernel
def _forks(keys: np.ndarray, index: int, out: np.ndarray) -> None:
    for row in range(len(keys)):
        out[row] = fork(keys[row], index)


def forks(keys: np.ndarray, index: int) -> np.ndarray:
    out = np.empty_like(keys)
    _forks(keys, index, out)
    return out


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[range], None], rows: int, threads: int) -> None:
    """Call `work(its rows)` on each thread. Kernels release the GIL."""
    threads = min(threads, rows)
    if threads <= 1:
        work(range(rows))
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, [range(thread, rows, threads) for thread in range(threads)]))


class Agent:
    """Subclasses give `choose`. With `game_ids`, a choice depends on the seed, the id and the observation alone."""

    def __init__(self, config: Config, seed: int | None = 0):
        self.config = config
        self.rules = blank_games(config)
        self.key = seed_key(seed)
        self._decisions = 0

    def act(self, observations: Any, action_masks: Any, game_ids: Any = None) -> np.ndarray:
        observations, masks = self.checked(observations, action_masks)
        if game_ids is None:
            ids = self._decisions + np.arange(len(masks))
            self._decisions += len(masks)
        else:
            ids = np.array(game_ids)
            if ids.shape != (len(masks),) or ids.dtype.kind not in "iu":
                raise PiquetError(f"game_ids must be {len(masks)} whole numbers, not {ids.dtype} of {ids.shape}")
        keys = np.empty(len(masks), np.int64)
        _keys(self.key, ids.astype(np.int64) & 2**62 - 1, observations, keys)
        return self.choose(observations, masks, keys)

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """An action for each checked row; `keys` is its randomness."""
        raise NotImplementedError

    def checked(self, observations: Any, action_masks: Any) -> tuple[np.ndarray, np.ndarray]:
        observations = checked_observations(observations, self.config)
        masks = np.asarray(action_masks)
        if masks.shape != (len(observations), self.config.num_actions):
            raise PiquetError(
                f"action masks must have shape ({len(observations)}, {self.config.num_actions}), not "
                f"{masks.shape}: load the agent with the environment's options"
            )
        masks = np.ascontiguousarray(masks != 0)
        if not (allows := masks.any(axis=1)).all():
            raise PiquetError(f"mask {np.argmin(allows)} allows nothing: ask an agent only on its own turn")
        return observations, masks


class Policy(Agent):
    """An agent with explicit probabilities. Subclasses give `policy`."""

    def probabilities(self, observations: Any, action_masks: Any) -> np.ndarray:
        return self.policy(*self.checked(observations, action_masks))

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        return draw(self.policy(observations, masks), keys)


def certain(actions: np.ndarray, width: int) -> np.ndarray:
    """The probabilities of always taking these actions."""
    probabilities = np.zeros((len(actions), width))
    probabilities[np.arange(len(actions)), actions] = 1
    return probabilities
