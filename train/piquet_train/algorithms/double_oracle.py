"""PSRO with exact responses, which is the double oracle (McMahan et al. 2003). Its agent is a table."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from piquet_agents.storage import Tensors
from piquet_agents.tabular.agent import TabularAgent
from piquet_agents.tabular.size import exact_config
from piquet_agents.tabular.values import best_actions, best_response, payoffs, realise
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.engine.state import ELDER, YOUNGER
from piquet_train.settings import Settings
from piquet_train.trainer import Trainer

_TREMBLE = 1e-6  # of uniform play, so that a response is sensible where the mixture never goes
_SOLVED = 1e-4  # of NashConv: about what the tremble can hide


def equilibrium(payoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mixtures of a matrix game: of the rows, who get the payoff, and of the columns."""
    shifted = payoff - payoff.min() + 1
    solved = linprog(np.ones(len(payoff)), A_ub=-shifted.T, b_ub=-np.ones(payoff.shape[1]))
    rows, columns = np.maximum(solved.x, 0), np.maximum(-solved.ineqlin.marginals, 0)
    return rows / rows.sum(), columns / columns.sum()


class DoubleOracle(Trainer):
    """A member is a row of a sparse matrix, which marks the sequences that one seat's pure policy plays."""

    decisions_a_step = 1000

    def __init__(self, settings: Settings, config: Config, workers: Workers):
        super().__init__(settings, exact_config(config), workers)
        self.form, self.size = self.exact_game.form, self.exact_game.sequences
        self.members = [sparse.csr_array((0, self.size)) for _ in (ELDER, YOUNGER)]
        self.payoff = np.zeros((0, 0))
        self.mixture = self.uniform = self.exact_game.reach(self.exact_game.behaviour("random"))

    def _values(self, seat: int, reach: np.ndarray) -> np.ndarray:
        payoffs(self.form, seat, reach, values := np.empty(self.size))
        return values

    def _response(self, seat: int) -> tuple[float, np.ndarray]:
        values = self._values(seat, self.mixture + _TREMBLE * self.uniform)
        won, (behaviour, reach) = best_response(self.form, seat, values), np.zeros((2, self.size))
        best_actions(self.form, seat, values, behaviour)
        realise(self.form, seat, behaviour, reach)
        return won, reach

    def _mix(self) -> None:
        elder, younger = equilibrium(self.payoff)
        self.mixture = self.members[0].T @ elder + self.members[1].T @ younger

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        won, plans = zip(*map(self._response, (ELDER, YOUNGER)), strict=True)
        self.members = [
            sparse.vstack([each, sparse.csr_array(plan[None])], "csr")
            for each, plan in zip(self.members, plans, strict=True)
        ]
        self.payoff = np.pad(self.payoff, (0, 1))
        self.payoff[:, -1] = self.members[ELDER] @ self._values(ELDER, plans[YOUNGER])
        self.payoff[-1] = -(self.members[YOUNGER] @ self._values(YOUNGER, plans[ELDER]))
        self._mix()
        self.finished = sum(won) < _SOLVED
        return 1, {"nash_conv": sum(won)}

    def state(self) -> Tensors:
        state = {"payoff": self.payoff}
        for seat, each in enumerate(self.members):
            state |= {f"sequences{seat}": each.indices, f"starts{seat}": each.indptr}
        return state

    def restore(self, state: Tensors) -> None:
        self.payoff = state["payoff"]
        for seat in (ELDER, YOUNGER):
            marks = np.ones(len(state[f"sequences{seat}"])), state[f"sequences{seat}"], state[f"starts{seat}"]
            self.members[seat] = sparse.csr_array(marks, (len(self.payoff), self.size))
            self.members[seat].check_format()
        if len(self.payoff):
            self._mix()

    def agent(self) -> TabularAgent:
        return self.exact_game.table(self.mixture.astype(np.float32))

    def export(self, path: Path, about: dict[str, Any]) -> None:
        self.agent().save(path, **about)
