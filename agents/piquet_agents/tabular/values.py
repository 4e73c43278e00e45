"""What a policy reaches and wins in the sequence form, and what a best response to it wins."""

import numpy as np

from piquet_agents.tabular.sequence_form import SequenceForm
from piquet_env._compile.jit import kernel
from piquet_env.engine.state import ELDER


@kernel
def realise(form: SequenceForm, seat: int, behaviour: np.ndarray, reach: np.ndarray) -> None:
    """The chance that this player plays each of his sequences."""
    reach[seat] = 1
    for state in range(len(form.keys)):
        if form.seat[state] == seat:
            for sequence in range(form.first[state], form.first[state + 1]):
                reach[sequence] = reach[form.parent[state]] * behaviour[sequence]


@kernel
def payoffs(form: SequenceForm, seat: int, reach: np.ndarray, out: np.ndarray) -> None:
    """What this player gets from the games that end with each of his sequences, against the other's `reach`."""
    for sequence in range(len(out)):
        out[sequence] = 0
    own, other = (form.elder, form.younger) if seat == ELDER else (form.younger, form.elder)
    scale = (1 if seat == ELDER else -1) / len(form.packs)
    for entry in range(len(own)):
        out[np.uint32(own[entry])] += scale * form.points[entry] * reach[np.uint32(other[entry])]


@kernel
def best_response(form: SequenceForm, seat: int, values: np.ndarray) -> float:
    for state in range(len(form.keys) - 1, -1, -1):
        if form.seat[state] == seat:
            best = -np.inf
            for sequence in range(form.first[state], form.first[state + 1]):
                best = max(best, values[sequence])
            values[form.parent[state]] += best
    return values[seat]


@kernel
def best_actions(form: SequenceForm, seat: int, values: np.ndarray, behaviour: np.ndarray) -> None:
    """Write the policy that `best_response` has just valued, into this player's part of `behaviour`."""
    for state in range(len(form.keys)):
        if form.seat[state] == seat:
            best = form.first[state]
            for sequence in range(form.first[state], form.first[state + 1]):
                behaviour[sequence] = 0
                best = sequence if values[sequence] > values[best] else best
            behaviour[best] = 1
