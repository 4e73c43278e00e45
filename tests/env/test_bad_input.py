"""Each mistake is named, and changes nothing."""

import gymnasium
import numpy as np
import pytest

from helpers import pack_of, same
from piquet_agents import Belief, load
from piquet_env import BatchEnv, Config, IllegalAction, PiquetError, ResetNeeded, State, View, parse_cards, piquet_v0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rulez": "club"}, "did you mean 'rules'"),
        ({"rules": "clubs"}, "regency, club"),
        ({"rules": {"meld": "pairwise"}}, "did you mean 'melds'"),
        ({"rules": {"younger_min_discard": 2}}, "from 0 to 1"),
        ({"rules": {"elder_peeks": "no"}}, "true or false"),
        ({"match": ["deal"]}, "deal, hundred, rubicon"),
        ({"pack": "normand"}, "full, twenty, small, eight, tiny"),
        ({"elder": True}, "'random'"),
        ({"stake": float("nan")}, "stake must be a number"),
        ({"stake": 0}, "stake must be a number"),
        ({"render_mode": "svg"}, "rgb_array"),
        ({"players": 3}, "normand for 3"),
    ],
)
def test_a_bad_option_is_refused_with_what_is_allowed(options, words):
    with pytest.raises(PiquetError, match=words):
        piquet_v0.env(**options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"deals": [pack_of("AS").replace("AS", "KS")]}, "repeats KS and lacks AS"),
        ({"deals": [pack_of("AS"), pack_of("AS")[3:]]}, "deal 2: it lacks AS"),
        ({"deals": ["AS XX"]}, "'XX' is not a card"),
        ({"deals": [[*range(31), 99]]}, "from 0 to 31"),
        ({"deals": [pack_of("AS")] * 401}, "at most 400"),
        ({"scores": [100, 0]}, "game to 100"),
        ({"scores": [1.5, 0]}, "whole number"),
        ({"scores": [0]}, "2 totals"),
        ({"elder": 2}, "from 0 to 1"),
    ],
)
def test_a_bad_reset_leaves_the_game_as_it_was(options, words):
    env, twin = piquet_v0.env(match="hundred"), piquet_v0.env(match="hundred")
    env.reset(seed=1)
    twin.reset(seed=1)
    with pytest.raises(PiquetError, match=words):
        env.reset(seed=2, options=options)
    assert same([env.state()], [twin.state()])
    env.reset()
    twin.reset()
    assert same([env.state()], [twin.state()])


@pytest.mark.parametrize(
    ("action", "words"),
    [(0, "asked for a discard"), (74, "may not put out 0"), (-1, "out of range"), (2**70, "0 to 3375")]
    + [(action, "not a whole number") for action in (75.0, "75", None, True, [75])],
)
def test_a_bad_action_changes_nothing(action, words):
    env = piquet_v0.env(fixed_turns=False)
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(IllegalAction, match=words):
        env.step(action)
    assert same([env.state()], [before])


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        ([75, 75], r"shape \(3,\)"),
        ([[75], [75], [75]], r"shape \(3,\)"),
        ([75.0, 75, 75], "whole numbers"),
        ([75, 75, 3], "game 2: action 3"),
        ([75, -1, 75], "game 1: action -1 is out of range"),
        (np.array([75, 75, 2**64 - 1], np.uint64), "out of range"),
    ],
)
def test_one_bad_action_moves_no_game_of_a_batch(actions, words):
    batch = BatchEnv(3)
    batch.reset()
    before = batch.state()
    with pytest.raises(IllegalAction, match=words):
        batch.step(actions)
    assert same([batch.state()], [before])


def test_nothing_works_before_reset():
    env, batch, seat = piquet_v0.env(), BatchEnv(1), gymnasium.make("piquet_env/Piquet-v0").unwrapped
    calls = [env.last, env.state, env.agent_iter, batch.state, seat.action_masks, lambda: env.observe("player_0")]
    for call in [*calls, lambda: env.step(75), lambda: batch.step([75]), lambda: seat.step(75)]:
        with pytest.raises(ResetNeeded, match="reset"):
            call()


def test_a_loop_that_never_steps_is_stopped():
    env = piquet_v0.env()
    env.reset()
    with pytest.raises(PiquetError, match="call step"):
        list(env.agent_iter())


@pytest.mark.parametrize("observation", [np.zeros(5), np.full(662, 99), np.full(662, 0.5), np.full(662, -1), "text"])
def test_a_view_refuses_what_is_no_observation(observation):
    with pytest.raises(PiquetError, match="observation"):
        View(observation)


@pytest.mark.parametrize(
    "text", ["AS TH 7C", "as,10h, 7c", "A♠\t10♥\n7♣", "A♠️ T♡ 7♧", "AS10H7C", "ace of spades, ten of hearts, 7 of clubs"]
)
def test_cards_read_as_people_type_them(text):
    assert parse_cards(text) == [31, 19, 0]


def test_a_config_built_directly_is_checked_like_any_other():
    assert (Config(variant="voleur").seats, Config(rules="club").options()) == (4, {"rules": "club"})
    assert Config(variant="normand") == Config.of(variant="normand")
    with pytest.raises(PiquetError, match="not for 2 players"):
        Config(variant="voleur", players=2)


def test_a_view_of_no_game_is_refused_and_a_waiting_player_has_no_seat():
    with pytest.raises(PiquetError, match="no game gives"):
        View(np.zeros(662))
    waiting = View(State(0, variant="round_table").observe(2), variant="round_table")
    with pytest.raises(PiquetError, match="waiting"):
        _ = waiting.me


def test_ragged_lists_are_refused():
    ragged, batch, agent = [[0, 1], [0]], BatchEnv(2), load("random")
    step = batch.reset()
    for call in (
        View,
        batch.step,
        batch.observe,
        batch.restart,
        lambda rows: agent.act(rows, step.action_mask),
        lambda rows: agent.act(step.observation, rows),
        lambda rows: agent.act(step.observation, step.action_mask, rows),
        Belief,
    ):
        with pytest.raises(PiquetError):
            call(ragged)


def test_a_batch_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("piquet_env._support.memory.total_memory", lambda: 8e9)
    with pytest.raises(PiquetError, match=r"16,777,216 games needs 1\d\d\.\d GB of memory, and there is 8\.0 GB"):
        BatchEnv(2**24)
