import random

import numpy as np
import pytest

from helpers import after_exchange, call_everything, say, view, walk
from piquet_agents import Solver
from piquet_env import PiquetError, State, parse_card
from piquet_env.engine.state import PLAY


def lead(state, me):
    return state.scores[me] - state.scores[1 - me]


def minimax(state, me):
    if state.is_over():
        return state.returns()[me]
    return (max if state.player == me else min)(after(state, card, me) for card in state.legal_actions())


def after(state, card, me):
    (other := state.clone()).step(card)
    return minimax(other, me)


def check(solver, state):
    me = state.player
    assert solver.solve(state) == {card: after(state, card, me) - lead(state, me) for card in state.legal_actions()}


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["regency", "club"])
def test_the_solver_equals_minimax_on_thousands_of_endings(rules):
    solver = Solver(rules=rules)
    for seed in range(1500):
        left = 10 if seed % 300 == 0 else 8 if seed % 10 == 0 else 4 + seed % 4
        for state in walk(State(seed, rules=rules), seed):
            if state.games["phase"].item() == PLAY and np.bitwise_count(state.games["hands"]).sum() == left:
                check(solver, state)
                break


@pytest.mark.parametrize(("rules", "calls"), [("regency", 2), ("club", 1)])
def test_the_solver_equals_minimax_where_a_pique_or_a_capot_hangs(rules, calls):
    """Elder scores 18 for eight spades in sequence, and under regency, where fewer leads count, 3 for a trio too."""
    solver, generator, piques = Solver(rules=rules), random.Random(0), 0
    for _ in range(40):
        rest = generator.sample("KH QH 9H 8H 7H KD JD 9D 8D 7D QC JC 9C 8C 7C TH TD".split(), 14)
        state = after_exchange(" ".join(["AS KS QS JS TS 9S 8S 7S AH AD", *rest[:2]]), " ".join(rest[2:]), rules=rules)
        say(state, "pass")
        while state.games["phase"].item() != PLAY:
            calling = state.player == 0 and sum(call.scored for call in view(state).me.calls) < calls
            state.step(state.legal_actions()[-1 if calling else 0])
        for card in "AS KS QS JS TS 9S 8S 7S".split():
            say(state, card).step(generator.choice(state.legal_actions()))
        assert state.scores == [26, 0]
        hands = view(state, 0).hand, view(state, 1).hand
        piques += max(solver.solve(state).values()) == solver.value(*hands, tricks=(8, 0)) + 30
        check(solver, state)
    assert 5 < piques < 40


def test_a_whole_hand_is_solved_with_its_pique():
    hands = "AS KS QS JS TS AH AD 8H 7H 8D 8C 7C", "9S 7S KH QH 9H KD JD 9D AC QC JC 9C"
    state, solver = call_everything(after_exchange(*hands)), Solver()
    values = solver.solve(state)
    assert values == solver.card_values(*hands, points=state.scores)
    assert max(values.values()) == solver.value(*hands, points=state.scores) == solver.value(*hands) + 30
    assert values[parse_card("7C")] < values[parse_card("AS")] - 30


@pytest.mark.parametrize(
    ("position", "words"),
    [
        ({"hand": "AS KS", "other": "AS QS", "tricks": (5, 5)}, "AS.* twice"),
        ({"hand": "AS KS", "other": "QS", "tricks": (5, 5)}, "unequal size"),
        ({"hand": "AS KS", "other": "QS JS"}, "tricks must add up to 10"),
        ({"hand": "", "other": ""}, "1 to 12 cards"),
        ({"hand": "AS", "other": "XS"}, "XS"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(position, words):
    with pytest.raises(PiquetError, match=words):
        Solver().card_values(**position)
