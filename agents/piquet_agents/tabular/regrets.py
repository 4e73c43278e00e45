"""CFR+ (Tammelin 2014) and discounted CFR (Brown and Sandholm 2019), sweeping a sequence form one player at a time."""

import numpy as np

from piquet_agents.storage import Tensors
from piquet_agents.tabular.sequence_form import SequenceForm
from piquet_agents.tabular.values import payoffs, realise
from piquet_env._compile.jit import kernel
from piquet_env.engine.state import ELDER, YOUNGER


@kernel
def match_regrets(regrets: np.ndarray, first: int, end: int, out: np.ndarray, at: int) -> None:
    total = 0.0
    for sequence in range(first, end):
        total += max(0.0, regrets[sequence])
    for place in range(end - first):
        out[at + place] = max(0.0, regrets[first + place]) / total if total > 0 else 1 / (end - first)


@kernel
def _update(
    form: SequenceForm,
    seat: int,
    keep: tuple[float, float],
    values: np.ndarray,
    regrets: np.ndarray,
    behaviour: np.ndarray,
) -> None:
    """From the leaves up, add the regrets, keep a share of the positive and of the negative, and match them."""
    for state in range(len(form.keys) - 1, -1, -1):
        if form.seat[state] == seat:
            first, end, value = form.first[state], form.first[state + 1], 0.0
            for sequence in range(first, end):
                value += behaviour[sequence] * values[sequence]
            for sequence in range(first, end):
                regret = regrets[sequence] + values[sequence] - value
                regrets[sequence] = regret * (keep[0] if regret > 0 else keep[1])
            values[form.parent[state]] += value
            match_regrets(regrets, first, end, behaviour, first)


@kernel
def _match_all(form: SequenceForm, regrets: np.ndarray, behaviour: np.ndarray) -> None:
    for state in range(len(form.keys)):
        match_regrets(regrets, form.first[state], form.first[state + 1], behaviour, form.first[state])


@kernel
def _blend(average: np.ndarray, reach: np.ndarray, keep: float) -> None:
    for sequence in range(len(average)):
        average[sequence] = average[sequence] * keep + reach[sequence]


class Regrets:
    """`average` is in proportion to the reach of the policy that approaches an equilibrium."""

    def __init__(self, form: SequenceForm, discounted: bool):
        self.form, self.discounted = form, discounted
        self.regrets, self.average, self.behaviour, self.reach, self.values = np.zeros((5, form.first[-1]))
        self.restore({"regrets": self.regrets, "average": self.average})

    def iterate(self, iteration: int) -> None:
        form, t = self.form, iteration + 1
        keep = (t**1.5 / (t**1.5 + 1), 0.5) if self.discounted else (1.0, 0.0)
        for seat in (ELDER, YOUNGER):
            payoffs(form, seat, self.reach, self.values)
            _update(form, seat, keep, self.values, self.regrets, self.behaviour)
            realise(form, seat, self.behaviour, self.reach)
        _blend(self.average, self.reach, ((t - 1) / t) ** (2 if self.discounted else 1))

    def state(self) -> Tensors:
        return {"regrets": self.regrets, "average": self.average}

    def restore(self, state: Tensors) -> None:
        self.regrets[:], self.average[:] = state["regrets"], state["average"]
        _match_all(self.form, self.regrets, self.behaviour)
        for seat in (ELDER, YOUNGER):
            realise(self.form, seat, self.behaviour, self.reach)
