"""A policy that is a table: the probabilities of the legal actions, for each information state."""

from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from piquet_agents.base import Policy, digest, within
from piquet_agents.belief.legal_actions import legal_masks
from piquet_agents.discard_modes import in_mode
from piquet_agents.storage import Tensors, trained_for, write_tensors
from piquet_env._compile.jit import kernel
from piquet_env.config import Config
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.errors import PiquetError


@kernel
def _lone_deal_keys(observations: np.ndarray, out: np.ndarray) -> None:
    """A table knows one deal, so it is looked up as if the match began with this one. Overwrites its input."""
    for row in range(len(out)):
        observation = observations[row]
        for who in range(2):
            at = OWN.end + who * SEAT.end
            observation[at + SEAT.total] = 0
            for place in range(3):
                observation[at + SEAT.total + 1 + place] = observation[at + SEAT.points + place]
                observation[OWN.deal + place] = 0
        out[row] = digest(observation)


@kernel
def _copy_rows(first: np.ndarray, weights: np.ndarray, states: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Normalised; uniform for a state that the table lacks (-1) or has no weight in."""
    for row in range(len(states)):
        state, size, total = states[row], places[row + 1] - places[row], 0.0
        if state >= 0 and first[state + 1] - first[state] == size:
            for action in range(size):
                total += float(weights[first[state] + action])
        for action in range(size):
            out[places[row] + action] = float(weights[first[state] + action]) / total if total > 0 else 1 / size


def _require_rules(name: object, trained: Config, config: Config) -> None:
    if (trained.rules, trained.declarations) != (config.rules, config.declarations):
        raise PiquetError(
            f"{name} is a table for rules={trained.rules.plain()!r} and declarations={trained.declarations!r} only"
        )


class TabularAgent(Policy):
    """State `i` has the key `keys[i]` and the weights `weights[first[i] : first[i + 1]]`."""

    def __init__(self, config: Config, keys: np.ndarray, first: np.ndarray, weights: np.ndarray, seed: int | None = 0):
        super().__init__(config, seed)
        self.keys, self.first, self.weights = keys, first, weights

    def require_game(self, config: Config) -> None:
        super().require_game(config)
        _require_rules("this agent", self.config, config)

    @cached_property
    def _by_key(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.keys)
        return order, self.keys[order]

    def _find(self, keys: np.ndarray) -> np.ndarray:
        if len(keys) == len(self.keys) and np.array_equal(keys, self.keys):
            return np.arange(len(keys))
        if not len(self.keys):
            return np.full(len(keys), -1)
        (order, in_order), states, ascending = self._by_key, np.empty(len(keys), np.int64), np.argsort(keys)
        states[ascending] = order[np.searchsorted(in_order, keys[ascending]).clip(max=len(self.keys) - 1)]
        return np.where(self.keys[states] == keys, states, -1)

    def look_up(self, keys: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The probabilities of each state's legal actions, end to end."""
        places = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        out = np.empty(places[-1])
        _copy_rows(self.first, self.weights, self._find(keys), places, out)
        return out

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        keys, probabilities = np.empty(len(masks), np.int64), np.zeros(masks.shape)
        _lone_deal_keys(observations.copy(), keys)
        legal = legal_masks(observations, self.config)
        probabilities[legal] = self.look_up(keys, np.count_nonzero(legal, axis=1))
        return within(probabilities, masks)

    def save(self, path: str | PathLike, **about: Any) -> None:
        tensors = {"keys": self.keys, "first": self.first, "weights": self.weights}
        write_tensors(path, "table", {"options": self.config.options(), **about}, tensors)


def stored_table(
    path: str | PathLike, header: dict[str, Any], tensors: Tensors, config: Config, seed: int | None
) -> Policy:
    _require_rules(path, trained_for(path, header, config), config)
    keys, first, weights = (tensors.get(name, np.zeros((0, 0))) for name in ("keys", "first", "weights"))
    kinds = (keys.dtype, first.dtype, keys.ndim, weights.ndim) == (np.int64, np.int32, 1, 1)
    if not (
        kinds
        and weights.dtype in (np.float32, np.float64)
        and first.shape == (len(keys) + 1,)
        and 0 <= first[0] <= first[-1] <= len(weights)
        and (first[1:] >= first[:-1]).all()
        and np.isfinite(weights).all()
        and (weights >= 0).all()
    ):
        raise PiquetError(f"{path} is damaged: its table is not one of probabilities")
    return in_mode(TabularAgent(config.but(discard="set"), keys, first, weights, seed), config)
