"""Counterfactual regret minimisation on the reduced packs.

CFR+ (Tammelin 2014) and discounted CFR (Brown and Sandholm 2019) sweep the sequence form, the players in turn.
External sampling (Lanctot et al. 2009) is in mccfr.py.
"""

from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.evaluation.exact import ExactGame
from piquet_agents.storage import Tensors
from piquet_agents.tabular.agent import TabularAgent
from piquet_agents.tabular.sequence_form import SequenceForm
from piquet_agents.tabular.size import exact_config
from piquet_agents.tabular.values import payoffs, realise
from piquet_agents.workers import Workers
from piquet_env.config import Config
from piquet_env.engine.jit import kernel
from piquet_env.engine.state import ELDER, YOUNGER
from piquet_train.mccfr import Sampler, match_regrets
from piquet_train.settings import CfrSettings
from piquet_train.trainer import Trainer


@kernel
def _update(
    form: SequenceForm,
    seat: int,
    keep: tuple[float, float],
    worth: np.ndarray,
    regrets: np.ndarray,
    behaviour: np.ndarray,
) -> None:
    """From the leaves up, add the regrets, keep a share of the positive and of the negative, and match them."""
    for state in range(len(form.keys) - 1, -1, -1):
        if form.seat[state] == seat:
            first, end, value = form.first[state], form.first[state + 1], 0.0
            for sequence in range(first, end):
                value += behaviour[sequence] * worth[sequence]
            for sequence in range(first, end):
                regret = regrets[sequence] + worth[sequence] - value
                regrets[sequence] = regret * (keep[0] if regret > 0 else keep[1])
            worth[form.parent[state]] += value
            match_regrets(regrets, first, end, behaviour, first)


@kernel
def _match_all(form: SequenceForm, regrets: np.ndarray, behaviour: np.ndarray) -> None:
    for state in range(len(form.keys)):
        match_regrets(regrets, form.first[state], form.first[state + 1], behaviour, form.first[state])


@kernel
def _blend(average: np.ndarray, reach: np.ndarray, keep: float) -> None:
    for sequence in range(len(average)):
        average[sequence] = average[sequence] * keep + reach[sequence]


class Sweeper:
    """CFR+ or discounted CFR."""

    def __init__(self, game: ExactGame, discounted: bool):
        self.game, self.discounted = game, discounted
        self.regrets, self.average, self.behaviour, self.reach, self.worth = np.zeros((5, game.sequences))
        self.restore({"regrets": self.regrets, "average": self.average})

    def iterate(self, iteration: int) -> None:
        form, t = self.game.form, iteration + 1
        keep = (t**1.5 / (t**1.5 + 1), 0.5) if self.discounted else (1.0, 0.0)
        for seat in (ELDER, YOUNGER):
            payoffs(form, seat, self.reach, self.worth)
            _update(form, seat, keep, self.worth, self.regrets, self.behaviour)
            realise(form, seat, self.behaviour, self.reach)
        _blend(self.average, self.reach, ((t - 1) / t) ** (2 if self.discounted else 1))

    def table(self) -> TabularAgent:
        return self.game.table(self.average.astype(np.float32))

    def state(self) -> Tensors:
        return {"regrets": self.regrets, "average": self.average}

    def restore(self, state: Tensors) -> None:
        self.regrets[:], self.average[:] = state["regrets"], state["average"]
        _match_all(self.game.form, self.regrets, self.behaviour)
        for seat in (ELDER, YOUNGER):
            realise(self.game.form, seat, self.behaviour, self.reach)


class Cfr(Trainer):
    settings: CfrSettings

    def __init__(self, settings: CfrSettings, config: Config, workers: Workers):
        super().__init__(settings, exact_config(config), workers)
        self.solver: Sampler | Sweeper
        if settings.method == "mccfr":
            self.solver = Sampler(self.config, settings.seed)
        else:
            self.solver = Sweeper(self.exact_game, settings.method == "dcfr")

    def iterate(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        self.solver.iterate(iteration)
        return 1, {}

    def state(self) -> Tensors:
        return self.solver.state()

    def restore(self, state: Tensors) -> None:
        self.solver.restore(state)

    def agent(self) -> TabularAgent:
        return self.solver.table()

    def export(self, path: Path, about: dict[str, Any]) -> None:
        self.agent().save(path, **about)
