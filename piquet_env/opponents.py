"""Asking an agent for actions, and a pool of agents of which each game meets one."""

import os
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env._support.callbacks import parameters_of
from piquet_env._support.checks import as_array, brief, check_float
from piquet_env._support.plugins import plugin
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in, fraction
from piquet_env.errors import PiquetError

Actor = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]


@runtime_checkable
class SupportsAct(Protocol):
    """An agent. It need not inherit from anything. `act` may also take [`game_ids`](../agents.md#your-own-agent)."""

    def act(self, observations: np.ndarray, action_masks: np.ndarray, /, *more: Any, **named: Any) -> Any:
        """An allowed action for each row."""


@runtime_checkable
class SupportsProbabilities(Protocol):
    """An agent that can state its policy, so that its exploitability can be computed."""

    def probabilities(self, observations: np.ndarray, action_masks: np.ndarray, /) -> Any:
        """The chance that `act` takes each action, in an array shaped like the masks."""


AgentLike: TypeAlias = SupportsAct | SupportsProbabilities | Callable[..., Any]  # a function stands for `act`
AgentOrSpec: TypeAlias = AgentLike | str | PathLike
Opponents: TypeAlias = AgentOrSpec | Sequence[AgentOrSpec] | Mapping[Any, float]


def actor_of(agent: AgentLike) -> Actor:
    """An agent or a callable, as a function of observations, masks and game ids."""
    act = getattr(agent, "act", agent)
    if not callable(act):
        raise PiquetError(f"an agent needs act(observations, action_masks), or to be callable: {brief(agent)}")
    if takes_game_ids(agent):
        return lambda observations, masks, ids: act(observations, masks, game_ids=ids)
    return lambda observations, masks, ids: act(observations, masks)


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


def spec_of(given: str | PathLike) -> str:
    """As text, in which a path cannot be taken for a name."""
    text = os.fspath(given)
    return text if isinstance(given, str) or os.path.dirname(text) else os.path.join(os.curdir, text)


def takes_game_ids(agent: AgentLike) -> bool:
    act = getattr(agent, "act", agent)
    return callable(act) and "game_ids" in parameters_of(act)


def is_pool(opponent: Any) -> bool:
    return isinstance(opponent, list | tuple | Mapping) and not hasattr(opponent, "act")


def weighted(opponent: Any) -> list[tuple[Any, float]]:
    """Each agent of one, a list or a dict, with its weight."""
    agents = list(opponent) if is_pool(opponent) else [opponent]
    weights = opponent.values() if is_pool(opponent) and isinstance(opponent, Mapping) else [1] * len(agents)
    members = [
        (each, check_float(f"the weight of {brief(each)}", weight))
        for each, weight in zip(agents, weights, strict=True)
    ]
    if not any(weight for _, weight in members):
        raise PiquetError("a pool of opponents needs at least one with a weight above 0")
    return members


@kernel
def _fractions(game_ids: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = fraction(fold_in(game_ids[row], 1))


class Pool:
    """One opponent or several, loaded. A game's id decides which of them it meets."""

    def __init__(self, given: Opponents, config: Config, seed: int = 0):
        self.given, self.several, (members, weights) = given, is_pool(given), zip(*weighted(given), strict=True)
        specs = [spec_of(each) if isinstance(each, str | PathLike) else None for each in members]
        self.names = [
            os.fspath(each) if spec else getattr(each, "__name__", type(each).__name__)
            for spec, each in zip(specs, members, strict=True)
        ]
        self.agents = [
            each if spec is None else plugin("piquet_env", "load_agent")(spec, seed=seed, config=config)
            for spec, each in zip(specs, members, strict=True)
        ]
        for agent in self.agents:
            actor_of(agent)
        self._specs, self._weights = specs, np.array(weights)

    def draw(self, game_ids: np.ndarray) -> np.ndarray:
        _fractions(np.array(game_ids, np.int64), fractions := np.empty(len(game_ids)))
        ends = self._weights.cumsum()
        return np.searchsorted(ends / ends[-1], fractions, "right")

    def place_of(self, other: "Pool", member: int) -> int | None:
        """Where this pool has another's member, if it still plays."""
        spec, agent = other._specs[member], other.agents[member]
        same = (spec == self._specs[at] if spec else agent is self.agents[at] for at in range(len(self.agents)))
        return next((at for at, each in enumerate(same) if each and self._weights[at]), None)

    def act(self, observations: np.ndarray, masks: np.ndarray, game_ids: np.ndarray, members: Any = None) -> np.ndarray:
        members, actions = self.draw(game_ids) if members is None else members, np.empty(len(masks), np.int64)
        for member in np.unique(members) if self.several else [0]:
            rows = members == member
            who = f"the opponent {self.names[member]}" if self.several else "the opponent"
            chosen = actor_of(self.agents[member])(observations[rows], masks[rows], game_ids[rows])
            actions[rows] = checked_actions(chosen, masks[rows], who)
        return actions
