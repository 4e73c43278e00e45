"""Asking an agent that we did not write."""

from collections.abc import Callable
from typing import Any

import numpy as np

from piquet_agents.base import Policy
from piquet_agents.discard_modes import CardsFromSets, SetsFromCards
from piquet_agents.evaluation.games import AgentFailure
from piquet_env._support.checks import as_array
from piquet_env.actions import action_name
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, actor_of, checked_actions
from piquet_env.text.positions import one_line
from piquet_env.view import View

_TOLERANCE = 1e-5  # float32 probabilities come this close
_BATCHES_BETWEEN_REPEATS = 25


class CheckedPolicy(Policy):
    """An agent whose every answer is checked. A fault is reported with the position that shows it."""

    def __init__(self, agent: Any, config: Config, repeatable: bool = True):
        super().__init__(config)
        self.agent, self.repeatable, self._batches = agent, repeatable, 0

    def failure(self, fault: str, observation: np.ndarray, detail: str) -> AgentFailure:
        return AgentFailure(f"the agent{fault} at [{one_line(View(observation, config=self.config))}]: {detail}")

    def listed(self, observation: np.ndarray, mask: np.ndarray, given: np.ndarray) -> str:
        hand, shown = View(observation, config=self.config).hand, np.flatnonzero(mask | (given != 0))
        return ", ".join(f"{action_name(at, hand, self.config.pack)}: {given[at]:g}" for at in shown[:10])

    def _answer(self, ask: Callable[..., np.ndarray], *rows: np.ndarray) -> np.ndarray:
        try:
            return ask(*rows)
        except Exception as error:
            if len(rows[0]) > 1:  # halve the batch, down to the position that fails
                for half in (slice(None, len(rows[0]) // 2), slice(len(rows[0]) // 2, None)):
                    self._answer(ask, *(each[half] for each in rows))
            fault = " failed" if isinstance(error, PiquetError) else f" raised {type(error).__name__}"
            raise self.failure(fault, rows[0][0], str(error)) from error

    def _probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        given = as_array("probabilities", self.agent.probabilities(observations.copy(), masks.astype(np.int8)))
        if given.shape != masks.shape or given.dtype.kind not in "fiub":
            raise PiquetError(
                f"probabilities must be numbers of shape {masks.shape}, not {given.dtype} of {given.shape}"
            )
        return given.astype(np.float64)

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        given = self._answer(self._probabilities, observations, masks)
        totals = given.sum(axis=1)
        faults = {
            "are NaN or infinite": ~np.isfinite(totals),
            "are negative": (given < 0).any(axis=1),
            "are off the mask": ((given != 0) & ~masks).any(axis=1),
            "do not sum to one": np.abs(totals - 1) > _TOLERANCE,
        }
        if self.repeatable and self._batches % _BATCHES_BETWEEN_REPEATS == 0:
            again = self._answer(self._probabilities, observations, masks)
            faults["differ when it is asked again"] = (np.abs(again - given) > 1e-3).any(axis=1)
        self._batches += 1
        for fault, rows in faults.items():
            if rows.any():
                row = int(rows.argmax())
                listed = self.listed(observations[row], masks[row], given[row])
                raise self.failure(f"'s probabilities {fault}", observations[row], listed)
        return given / totals[:, None]

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """The agent's own `act`, with the keys as its game ids."""

        def ask(observations: np.ndarray, masks: np.ndarray, ids: np.ndarray) -> np.ndarray:
            return checked_actions(actor_of(self.agent)(observations.copy(), masks.astype(np.int8), ids), masks, "it")

        return self._answer(ask, observations, masks, keys)


class _BySets(SetsFromCards):
    def key_for_pick(self, keys: np.ndarray, pick: int) -> np.ndarray:
        return keys  # they are game ids


def by_sets(agent: AgentLike, config: Config) -> Policy:
    """An agent that plays under `config`, checked, and asked for whole discards. Its `choose` takes game ids."""
    if config.discard == "set":
        return CheckedPolicy(agent, config)
    if type(agent) is CardsFromSets:
        return CheckedPolicy(agent.inner, config.but(discard="set"))
    return _BySets(CheckedPolicy(agent, config), config.but(discard="set"))


class Drawing(Policy):
    """Plays by an agent's probabilities, so that its own `act` is never shown an imagined game."""

    def __init__(self, agent: AgentLike, config: Config):
        super().__init__(config)
        self.checked_agent = CheckedPolicy(agent, config)

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.checked_agent.policy(observations, masks)


class BySets:
    """An agent that plays under `config`, as one that plays real games with `discard="set"`."""

    def __init__(self, agent: AgentLike, config: Config):
        self.agent = by_sets(agent, config)
        self.config = self.agent.config

    def act(self, observations: np.ndarray, action_masks: np.ndarray, game_ids: np.ndarray) -> np.ndarray:
        return self.agent.choose(observations, action_masks != 0, game_ids)
