from helpers import after_exchange, ask, pack_of, say, view
from piquet_agents import load
from piquet_env import State, action_name


def choice(agent, state):
    return action_name(ask(load(agent, **state.config.options()), state), view(state).hand)


def test_the_heuristic_keeps_its_point_and_its_aces():
    state = State(deals=[pack_of("AS KS QS JS 8S AH AD 9H 7H 8D 9C 7C")])
    assert choice("heuristic", state) == "discard 7C 9C 8D 7H 9H"


def test_the_heuristic_guards_a_king_as_younger():
    state = State(deals=[pack_of("AH QH JH TH 8H AD KD QD JD AC KC QC", "AS KS QS JS 8S KH 9H 9D 8D 7D 8C 7C")])
    discards = choice("heuristic", say(state, "discard AC KC QC JD 8H")).split()[1:]
    assert len(discards) == 3
    assert not {"KH", "9H"} & set(discards)


def test_the_heuristic_calls_what_it_holds_and_runs_its_suit():
    state = after_exchange("AS KS QS JS TS AH AD 8H 7H 8D 8C 7C", "9S 7S KH QH 9H KD JD 9D AC QC JC 9C")
    for call in ("point of five", "quint to the ace", "trio of aces"):
        assert choice("heuristic", state) == call
        say(state, call)
    assert choice("heuristic", state) in "AS KS QS JS TS".split()
