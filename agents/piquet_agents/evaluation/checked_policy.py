"""Anyone's `probabilities`, checked as they are given."""

from typing import Any

import numpy as np

from piquet_agents.base import Policy
from piquet_env.actions import action_name
from piquet_env.config import Config
from piquet_env.errors import PiquetError, as_array
from piquet_env.render.text import one_line
from piquet_env.view import View

_TOLERANCE = 1e-5  # float32 probabilities come this close


class CheckedPolicy(Policy):
    """Anyone's `probabilities`, refused unless they are a distribution over the legal actions."""

    def __init__(self, agent: Any, config: Config):
        super().__init__(config)
        self.agent = agent

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        given = as_array("probabilities", self.agent.probabilities(observations.copy(), masks.astype(np.int8)))
        if given.shape != masks.shape or given.dtype.kind not in "fiub":
            raise PiquetError(
                f"probabilities must be numbers of shape {masks.shape}, not {given.dtype} of {given.shape}"
            )
        given = given.astype(np.float64, copy=False)
        totals = given.sum(axis=1)
        faults = {
            "are NaN or infinite": ~np.isfinite(totals),
            "are negative": (given < 0).any(axis=1),
            "are off the mask": ((given != 0) & ~masks).any(axis=1),
            "do not sum to one": np.abs(totals - 1) > _TOLERANCE,
        }
        for fault, rows in faults.items():
            if rows.any():
                row = int(rows.argmax())
                view, shown = (
                    View(observations[row], config=self.config),
                    np.flatnonzero(masks[row] | (given[row] != 0)),
                )
                listed = ", ".join(
                    f"{action_name(at, view.hand, self.config.pack)}: {given[row, at]:g}" for at in shown[:10]
                )
                raise PiquetError(f"the agent's probabilities {fault} at [{one_line(view)}]: {listed}")
        return given / totals[:, None]
