"""A pickled game is played again on the engine, so it is either the same game or refused."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import FIXTURES, TABLES, finished, options, pack_of, same, seeds, walk
from piquet_env import BatchEnv, Config, PiquetError, State


def as_lists(games):
    return {name: games[name].tolist() for name in games.dtype.names}


def assert_survives(state):
    assert as_lists(pickle.loads(pickle.dumps(state)).games) == as_lists(state.games)


@given(options() | st.sampled_from(TABLES[:3]), seeds)
def test_every_position_comes_back_field_for_field(chosen, seed):
    state = State(seed, **chosen, on_illegal="forfeit", reward="dense")
    for _ in walk(state, seed):
        if len(state.history) % 5 == seed % 5:
            assert_survives(state)
            (forfeited := state.clone()).step(int(state.action_mask().argmin()))
            assert_survives(forfeited)
    assert_survives(state)


@pytest.mark.parametrize("discard", ["set", "cards"])
@pytest.mark.parametrize("blanche_first", [True, False])
@pytest.mark.parametrize("answer", [32, 33])
def test_carte_blanche_comes_back_asked_passed_or_declared(discard, blanche_first, answer):
    hands = ["7C 8C 9C TC AC 7D 8D 9D TD AD 7H 8H", "JC QC KC JD QD KD JH QH KH JS QS KS"]
    state = State(deals=[pack_of(*hands[:: 1 if blanche_first else -1])], discard=discard, on_illegal="forfeit")
    for action in (answer, None, None):
        assert_survives(state)
        (forfeited := state.clone()).step(34)
        assert_survives(forfeited)
        state.step(action or state.legal_actions()[0])


@pytest.mark.parametrize(("name", "value"), [("turn", 100), ("hands", -1), ("phase", 6), ("deal", 5), ("stock", 40)])
def test_a_damaged_pickle_is_refused(name, value):
    state = State(0)
    state.games[name] = value
    with pytest.raises(PiquetError, match="damaged"):
        pickle.loads(pickle.dumps(state))


def test_the_pickles_of_release_0_1_0_play_on():
    state, batch, env = pickle.loads((FIXTURES / "games-1.pickle").read_bytes())
    fresh, others = State(1, match="hundred", scores=[5, 9]), BatchEnv(3, 2, variant="voleur")
    step = others.reset()
    for action in state.history:
        fresh.step(action)
        step = others.step(step.action_mask.argmax(axis=1))
    assert (state.opening(), finished(state).returns()) == (fresh.opening(), finished(fresh).returns())
    assert same(*(each.step(step.action_mask.argmax(axis=1)) for each in (batch, others)))
    env.step(int(env.last()[0]["action_mask"].argmax()))
    assert (env.config, env.agent_selection) == (Config(rules="club"), "player_1")
    assert np.array_equal(env.game.history, [75])
