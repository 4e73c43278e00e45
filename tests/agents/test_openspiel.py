import copy
import inspect
import pickle
import random
import re
from collections import defaultdict

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import evaluate_bots, generate_playthrough
from open_spiel.python.bots.uniform_random import UniformRandomBot
from open_spiel.python.games import kuhn_poker  # noqa: F401
from open_spiel.python.observation import make_observation
from open_spiel.python.policy import UniformRandomPolicy

from helpers import FIXTURES
from piquet_agents import AgentBot, AgentPolicy, ExactGame, arena, load, policy_agent
from piquet_env import PiquetError
from piquet_env.openspiel import PiquetGame
from piquet_train.algorithms.cfr import Sweeper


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


@pytest.mark.slow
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


@pytest.mark.parametrize("name", ["python_kuhn_poker", "python_piquet(pack=tiny,rules=club)"])
def test_observers_answer_as_kuhn_pokers_do(name):
    game, generator, by_public = pyspiel.load_game(name), random.Random(0), defaultdict(set)
    nobody = pyspiel.IIGObservationType(perfect_recall=True, private_info=pyspiel.PrivateInfoType.NONE)
    public = make_observation(game, nobody)
    for _ in range(200):
        state = game.new_initial_state()
        while state.is_chance_node():
            state.apply_action(generator.choice(state.legal_actions()))
        public.set_from(state, 0)
        by_public[public.string_from(state, 0), public.tensor.tobytes()].add(state.information_state_string(0))
    assert len(by_public) == 1 < len(*by_public.values())
    with pytest.raises(ValueError):
        make_observation(game, nobody, {"a": 1})


def test_the_public_observer_has_what_both_know_and_an_unsupported_one_is_none():
    game, generator, kinds = pyspiel.load_game("python_piquet(pack=small)"), random.Random(0), pyspiel.PrivateInfoType
    public = make_observation(game, pyspiel.IIGObservationType(perfect_recall=True, private_info=kinds.NONE))

    def told(state, player):
        public.set_from(state, player)
        return public.string_from(state, player), public.tensor.tobytes()

    for _ in range(10):
        state = game.new_initial_state()
        while not state.is_terminal():
            for player in (0, 1) if not state.is_chance_node() else ():
                assert told(state.resample_from_infostate(player, generator.random), player) == told(state, 0)
            state.apply_action(generator.choice(state.legal_actions()))
        assert told(state, 0)[0].count("played") == 2
    everyones = pyspiel.IIGObservationType(perfect_recall=True, private_info=kinds.ALL_PLAYERS)
    assert make_observation(game, everyones) is None


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))], ids=["copy", "pickle"]
)
def test_the_game_and_all_that_holds_it_can_be_copied(duplicate):
    game = pyspiel.load_game("python_piquet(pack=tiny,rules=club)")
    assert (duplicate(game).config, str(duplicate(game))) == (game.config, str(game))
    state = duplicate(game).new_initial_state()
    assert state.chance_outcomes() == game.new_initial_state().chance_outcomes()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    bot, policy = AgentBot(game, "heuristic"), AgentPolicy(game, "random")
    assert duplicate(bot).step(duplicate(state)) == bot.step(state)
    assert duplicate(policy)(state) == policy(state)
    assert duplicate(state).get_game().config == game.config
    theirs = duplicate(policy_agent(game, UniformRandomPolicy(game)))
    assert arena([theirs, "random"], 2, config=game.config).decisions.all()


@pytest.mark.parametrize("value", [1, 0])
def test_a_boolean_rule_is_a_number_and_openspiels_own_loader_is_left_alone(value):
    games = [
        pyspiel.load_game("python_piquet", {"elder_peeks": value, "rules": "club"}),
        pyspiel.load_game(f"python_piquet(elder_peeks={value})"),
        PiquetGame({"elder_peeks": bool(value)}),
    ]
    for game in games:
        assert game.config.rules.elder_peeks == pyspiel.load_game(str(game)).config.rules.elder_peeks == bool(value)
    assert inspect.isbuiltin(pyspiel.load_game)


@pytest.mark.parametrize(
    "agent",
    [
        FIXTURES / "ppo-1",
        lambda seen, masks: masks.argmax(1),
        lambda seen, masks, game_ids: masks.argmax(1) + 0 * game_ids,
    ],
)
def test_a_bot_is_made_of_a_path_or_a_function(agent):
    game, generator = pyspiel.load_game("python_piquet(pack=tiny)"), np.random.RandomState(0)
    assert sum(evaluate_bots.evaluate_bots(game.new_initial_state(), [AgentBot(game, agent)] * 2, generator)) == 0
    with pytest.raises(PiquetError, match="AgentBot"):
        AgentPolicy(game, "pimc")


def test_no_resampled_state_has_the_real_hidden_cards():
    game, generator = pyspiel.load_game("python_piquet"), random.Random(1)
    state = game.new_initial_state()
    while True:
        for player in (0, 1) if len(state.history()) > 3 else ():
            others = [state.resample_from_infostate(player, generator.random) for _ in range(3)]
            assert {each.information_state_string(player) for each in others} == {
                state.information_state_string(player)
            }
            assert any(each.history() != state.history() for each in others)
        if state.is_terminal():
            break
        state.apply_action(generator.choice(state.legal_actions()))


def test_a_playthrough_can_be_generated():
    text = generate_playthrough.playthrough("python_piquet(pack=tiny)", None, seed=0)
    assert re.search(r'PrivateObservationString\(0\) = "hand \w\w \w\w"', text)


class Scaled(UniformRandomPolicy):
    def __init__(self, game, scale):
        super().__init__(game)
        self.scale = scale

    def action_probabilities(self, state, player_id=None):
        return {action: self.scale * chance for action, chance in super().action_probabilities(state).items()}


def test_a_policy_that_does_not_sum_to_one_is_measured_as_it_plays_and_a_nan_is_named(tiny):
    game, _ = tiny
    exact = ExactGame(config=game.config)
    assert exact.evaluate(policy_agent(game, Scaled(game, 0.02))) == pytest.approx(exact.evaluate("random"))
    for scale, said in ((np.nan, "NaN"), (-1, "negative"), (0, "0 for every legal action")):
        with pytest.raises(PiquetError, match=said):
            arena([policy_agent(game, Scaled(game, scale)), "random"], 1)
