import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import evaluate_bots
from open_spiel.python.bots.uniform_random import UniformRandomBot
from open_spiel.python.policy import UniformRandomPolicy

from piquet_agents import load
from piquet_agents.evaluation.arena import arena
from piquet_agents.evaluation.exact import ExactGame
from piquet_agents.openspiel import AgentBot, AgentPolicy, policy_agent
from piquet_train.cfr import Sweeper


@pytest.mark.parametrize(
    "name", ["python_piquet", "python_piquet(pack=tiny,rules=club)", "python_piquet(proof=challenge)"]
)
def test_random_sim_test_passes(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=3, serialize=True, verbose=False)


@pytest.fixture(scope="module")
def tiny():
    """With the calls made unasked, for a quarter of the tree. benchmarks/exact.py compares on the whole."""
    game = pyspiel.load_game("python_piquet(pack=tiny,rules=club,declarations=auto)")
    states, stack = {}, [game.new_initial_state()]
    while stack:
        state = stack.pop()
        stack += map(state.child, state.legal_actions())
        if state.current_player() >= 0:
            states[state.information_state_string()] = state
    return game, states


def solved(exact):
    solver = Sweeper(exact, discounted=False)
    for iteration in range(20):
        solver.iterate(iteration)
    return solver.table()


@pytest.mark.parametrize(
    "make",
    [
        lambda exact: load("random", **exact.config.options()),
        lambda exact: exact.table(np.random.default_rng(0).random(exact.sequences)),
        solved,
    ],
    ids=["uniform", "random table", "CFR+"],
)
def test_openspiels_exploitability_agrees_with_ours(tiny, make):
    game, states = tiny
    exact = ExactGame(**game.config.options())
    policy = AgentPolicy(game, agent := make(exact))
    expected = pyspiel.exploitability(game, {key: list(policy(state).items()) for key, state in states.items()})
    assert exact.evaluate(agent).exploitability == pytest.approx(expected, abs=1e-9)


def test_a_resampled_state_has_other_cards_and_the_same_information():
    game, generator, changed = pyspiel.load_game("python_piquet"), random.Random(0), 0
    state = game.new_initial_state()
    while not state.is_terminal():
        if (player := state.current_player()) >= 0:
            other = state.resample_from_infostate(player, generator.random)
            for way in ("information_state_string", "information_state_tensor", "observation_string", "legal_actions"):
                assert getattr(other, way)(player) == getattr(state, way)(player)
            changed += other.information_state_string(1 - player) != state.information_state_string(1 - player)
        state.apply_action(generator.choice(state.legal_actions()))
    assert changed > 20


def test_our_agents_are_bots_and_their_policies_are_agents():
    game, generator = pyspiel.load_game("python_piquet"), np.random.RandomState(0)
    bots = [UniformRandomBot(0, generator), AgentBot(game, "heuristic")]
    assert sum(evaluate_bots.evaluate_bots(game.new_initial_state(), bots, generator)[1] for _ in range(20)) > 0
    game = pyspiel.load_game("python_piquet(pack=tiny)")
    mean, ci95 = arena(["heuristic", policy_agent(game, UniformRandomPolicy(game))], 50, pack="tiny").versus()
    assert mean > ci95
