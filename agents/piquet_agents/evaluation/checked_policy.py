"""Asking an agent that we did not write."""

from collections.abc import Callable
from typing import Any

import numpy as np

from piquet_agents.base import Policy
from piquet_agents.evaluation.games import AgentFailure
from piquet_env._support.checks import as_array
from piquet_env.actions import action_name
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import actor_of, checked_actions
from piquet_env.text.positions import one_line
from piquet_env.view import View

_TOLERANCE = 1e-5  # float32 probabilities come this close
_BATCHES_BETWEEN_REPEATS = 25


class CheckedPolicy(Policy):
    """An agent whose every answer is checked. A fault is reported with the position that shows it."""

    def __init__(self, agent: Any, config: Config):
        super().__init__(config)
        self.agent, self._batches = agent, 0

    def _failure(self, fault: str, observation: np.ndarray, detail: str) -> AgentFailure:
        return AgentFailure(f"the agent{fault} at [{one_line(View(observation, config=self.config))}]: {detail}")

    def _listed(self, observation: np.ndarray, mask: np.ndarray, given: np.ndarray) -> str:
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
            raise self._failure(fault, rows[0][0], str(error)) from error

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
        if self._batches % _BATCHES_BETWEEN_REPEATS == 0:
            again = self._answer(self._probabilities, observations, masks)
            faults["differ when it is asked again"] = (np.abs(again - given) > 1e-3).any(axis=1)
        self._batches += 1
        for fault, rows in faults.items():
            if rows.any():
                row = int(rows.argmax())
                listed = self._listed(observations[row], masks[row], given[row])
                raise self._failure(f"'s probabilities {fault}", observations[row], listed)
        return given / totals[:, None]

    def choose(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """The agent's own `act`, with the keys as its game ids."""

        def ask(observations: np.ndarray, masks: np.ndarray, ids: np.ndarray) -> np.ndarray:
            return checked_actions(actor_of(self.agent)(observations.copy(), masks.astype(np.int8), ids), masks, "it")

        return self._answer(ask, observations, masks, keys)
