"""What every shipped agent shares: checked input, randomness by game, and threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from piquet_agents.belief.legal_actions import checked_masks
from piquet_env._compile.jit import kernel
from piquet_env._support.checks import as_array
from piquet_env.actions import PASS
from piquet_env.config import Config
from piquet_env.engine.bits import wide
from piquet_env.engine.chance import fold_in, fraction, seed_key
from piquet_env.engine.layout import OWN
from piquet_env.engine.state import blank_game
from piquet_env.errors import PiquetError
from piquet_env.locks import Lock
from piquet_env.opponents import AgentLike
from piquet_env.view import checked_observations


@kernel
def digest(observation: np.ndarray) -> int:
    """63 bits that stand for an observation. Stored tabular policies are keyed by it: never change it."""
    key, whole = 0, len(observation) // 8 * 8
    for first in range(0, whole, 8):
        word = 0
        for place in range(8):
            word |= (wide(observation[np.uint64(first + place)]) & 255) << 8 * place
        key ^= fold_in(word, first)
    for place in range(whole, len(observation)):
        key ^= fold_in(observation[place], place)
    return key


@kernel
def _digests(rows: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = digest(rows[row])


def digests(rows: np.ndarray) -> np.ndarray:
    out = np.empty(len(rows), np.int64)
    _digests(rows, out)
    return out


@kernel
def _keys(key: int, ids: np.ndarray, observations: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(ids)):
        out[row] = fold_in(fold_in(key, ids[row]), digest(observations[row]) >> 1)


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
def _fold_in_each(keys: np.ndarray, index: int, out: np.ndarray) -> None:
    for row in range(len(keys)):
        out[row] = fold_in(keys[row], index)


def fold_in_each(keys: np.ndarray, index: int) -> np.ndarray:
    out = np.empty_like(keys)
    _fold_in_each(keys, index, out)
    return out


class Agent:
    """The base of the agents that `load` returns. Your own need only be a `SupportsAct`, not inherit from it.

    Args:
        config: The game's options.
        seed: Fixes its random choices.

    Raises:
        PiquetError: The seed is not a whole number.
    """

    def __init__(self, config: Config, seed: int | None = 0):
        self.config = config
        self.blank = blank_game(config)
        self.key = seed_key(seed)
        self._decisions = 0
        self._lock = Lock()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, blank=blank_game(state["config"]), _lock=Lock())

    def act(self, observations: Any, action_masks: Any, game_ids: Any = None) -> np.ndarray:
        """Choose an action in each of many games.

        Args:
            observations: One for each game.
            action_masks: 1 for each action allowed. They may allow fewer than the rules do.
            game_ids: A number for each game. With them, a choice depends only on the seed, the id and the observation.

        Returns:
            An allowed action for each game.

        Raises:
            PiquetError: A mask allows an illegal action or nothing, or no game gives an observation.
        """
        observations, masks = self.checked(observations, action_masks)
        if game_ids is None:
            with self._lock:
                ids = self._decisions + np.arange(len(masks))
                self._decisions += len(masks)
        else:
            ids = as_array("game_ids", game_ids)
            if ids.shape != (len(masks),) or ids.dtype.kind not in "iu":
                raise PiquetError(f"game_ids must be {len(masks)} whole numbers, not {ids.dtype} of {ids.shape}")
        keys = np.empty(len(masks), np.int64)
        _keys(self.key, ids.astype(np.int64) & 2**62 - 1, observations, keys)
        return _where_asked(self.choose, lambda: np.full(len(masks), PASS), observations, masks, keys)

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """An action that the mask allows, for each checked row; `keys` is its randomness."""
        raise NotImplementedError

    def checked(self, observations: Any, action_masks: Any) -> tuple[np.ndarray, np.ndarray]:
        observations = checked_observations(observations, self.config)
        return observations, checked_masks(action_masks, observations, self.config)

    def require_game(self, config: Config) -> None:
        """Refuse a game for which this agent's answers would mean nothing."""
        if self.config.pack_name != config.pack_name:
            raise PiquetError(
                f"this agent is for the {self.config.pack_name} pack, and this game has the {config.pack_name} pack"
            )


class Policy(Agent):
    """An agent that can state its probabilities."""

    value_function: Callable[[np.ndarray], np.ndarray] | None = None

    def probabilities(self, observations: Any, action_masks: Any) -> np.ndarray:
        """The chance of each action in each of many games.

        Args:
            observations: One for each game.
            action_masks: As for `act`.

        Returns:
            An array shaped like the masks, whose rows sum to one.

        Raises:
            PiquetError: As for `act`.
        """
        observations, masks = self.checked(observations, action_masks)
        return _where_asked(self.policy, lambda: masks.astype(np.float64), observations, masks)

    def values(self, observations: Any) -> np.ndarray:
        """What each observer can expect, if this agent plays on in every seat. Trained agents and `selfplay` have it.

        Args:
            observations: One for each game, whoever's turn it is.

        Returns:
            The reward of the whole game, with the points that are already scored.

        Raises:
            PiquetError: This agent has no values, or has them for another kind of match.
        """
        if self.value_function is None:
            raise PiquetError(
                "this agent has no values for this game: `selfplay` has them for one deal, and a finished run for "
                "the game that it learned. `piquet_train.fit_values` adds them to a run"
            )
        return self.value_function(checked_observations(observations, self.config))

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        return draw(as_distribution(self.policy(observations, masks), masks), keys)


def _where_asked(answer: Callable[..., np.ndarray], passes: Callable[[], np.ndarray], *rows: np.ndarray) -> np.ndarray:
    """`answer(*rows)`, but for those observations, such as a finished game's, that ask for nothing."""
    asked = rows[0][:, OWN.asked : OWN.over].any(axis=1)
    if asked.size and asked.all():
        return answer(*rows)
    answers = passes()
    if asked.any():
        answers[asked] = answer(*(each[asked] for each in rows))
    return answers


def within(probabilities: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The probabilities given that the action is allowed; uniform where no allowed action has any."""
    rows = np.flatnonzero(((probabilities > 0) > masks).any(axis=1))
    kept = probabilities[rows] * masks[rows]
    kept = np.where(kept.any(axis=1, keepdims=True), kept, masks[rows])
    probabilities[rows] = kept / kept.sum(axis=1, keepdims=True)
    return probabilities


def as_distribution(weights: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Weights from code that we did not write, as the probabilities with which `draw` would follow them."""
    for fault, wrong in (("NaN or infinite", ~np.isfinite(weights)), ("negative", weights < 0)):
        if wrong.any():
            raise PiquetError(f"the policy's probabilities are {fault}")
    weights = weights * masks
    totals = weights.sum(axis=1, keepdims=True)
    if not totals.all():
        raise PiquetError("the policy's probabilities are 0 for every legal action")
    return weights / totals


def is_cheap(agent: AgentLike) -> bool:
    """Whether an agent can be asked about millions of positions.

    It says so with an attribute, `cheap`. One that does not is taken to be cheap if it has `probabilities`.
    """
    return hasattr(agent, "probabilities") and bool(getattr(agent, "cheap", True))


def require_game(agent: AgentLike, config: Config) -> None:
    if isinstance(agent, Agent):
        agent.require_game(config)


def certain(actions: np.ndarray, width: int) -> np.ndarray:
    """The probabilities of always taking these actions."""
    probabilities = np.zeros((len(actions), width))
    probabilities[np.arange(len(actions)), actions] = 1
    return probabilities
