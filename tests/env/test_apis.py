"""PettingZoo, Gymnasium and the batch, as their users call them."""

import copy
import importlib
import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from helpers import TABLES, pack_of, random_actions, same
from piquet_env import BatchEnv, OwnTurns, Rules, View, piquet_v0

OPTIONS = [
    {},
    {"rules": "club", "discard": "cards", "match": "hundred", "reward": "dense"},
    {"rules": {"proof": "challenge"}, "match": "rubicon", "pack": "small", "reward": "win", "elder": "random"},
    {"rules": Rules(elder_peeks=True), "pack": "tiny", "declarations": "auto", "elder": 1, "stake": 0.5},
    {"on_illegal": "forfeit"},
]
pytestmark = pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros", "ignore:Observation")


def play(env, steps=10_000, pick=0):
    """What is seen and paid, when each takes his first or last legal action."""
    story = []
    for agent in env.agent_iter(steps):
        seen, reward, over, _, _ = env.last()
        story.append((agent, seen["observation"].tobytes(), reward))
        env.step(None if over else np.flatnonzero(seen["action_mask"])[pick])
    return story


@pytest.mark.parametrize("options", OPTIONS + TABLES, ids=str)
def test_pettingzoos_own_tests_pass(options):
    name = "piquet" + (f"_{options['variant']}" if "variant" in options else "")
    module = importlib.import_module(f"piquet_env.{name}_v0")
    api_test(pettingzoo.make("aec", f"piquet_env/{name}-v0", **options), num_cycles=400)
    seed_test(lambda: module.env(**options))
    render_test(lambda render_mode: module.raw_env(render_mode=render_mode, **options))


@pytest.mark.parametrize("options", OPTIONS + TABLES[:2], ids=str)
def test_gymnasiums_and_sb3s_checks_pass(options):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    check_env(gymnasium.make("piquet_env/Piquet-v0", opponent="random", **options).unwrapped)
    check_for_sb3(gymnasium.make("piquet_env/Piquet-v0", **options).unwrapped)


@pytest.mark.slow
@pytest.mark.parametrize("render_mode", [None, "ansi", "rgb_array", "human"])
@pytest.mark.parametrize("wrap", [lambda env: env, OrderEnforcingWrapper], ids=["raw", "wrapped"])
@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
def test_a_copy_plays_on_identically_and_independently(render_mode, wrap, duplicate):
    for steps in (0, 7, 10_000):
        env = wrap(piquet_v0.env(render_mode=render_mode, match="rubicon", pack="tiny"))
        env.reset(seed=3)
        play(env, steps)
        twin = duplicate(env)
        assert play(env) == play(twin)
        env.reset()
        twin.reset()
        assert play(env, 5) == play(twin, 5)


def test_options_survive_every_reset_and_resets_options_last_one_game():
    env = piquet_v0.env(rules="club", elder=1, stake=3)
    env.reset(seed=1)
    first = play(env)
    env.reset(seed=2, options={"elder": 0, "scores": [5, 6], "deals": [pack_of("AS KS")], "other": 1})
    assert (env.agent_selection, env.scores) == ("player_0", [5, 6])
    env.reset(seed=1)
    assert (env.agent_selection, play(env)) == ("player_1", first)


def test_a_seed_fixes_every_later_deal_however_the_games_are_played():
    stories, before = [], np.random.get_state()[1].copy()
    for pick, steps in ((0, 10_000), (-1, 3)):
        env = piquet_v0.env(match="rubicon")
        env.reset(seed=11)
        for _ in range(3):
            play(env, steps, pick)
            env.reset()
        play(env, pick=pick)
        stories.append(env.game.opening()["deals"][:6])
    assert stories[0] == stories[1]
    assert len(set(stories[0])) == 6
    assert np.array_equal(before, np.random.get_state()[1])


def test_state_holds_both_hands_and_the_stock():
    env = piquet_v0.env()
    env.reset(options={"deals": [list(range(32))]})
    size = env.observation_space("player_0")["observation"].shape[0]
    assert View(env.state()[size : 2 * size]).hand == tuple(range(12, 24))
    assert env.state()[-32:].tolist() == [0] * 24 + list(range(1, 9))


def run(batch, steps=80, slots=slice(None)):
    step, story = batch.reset(), []
    for _ in range(steps):
        story.append([each[slots].copy() for each in step])
        step = batch.step(step.action_mask.argmax(axis=1))
    return [each for step in story for each in step]


def test_deals_depend_on_the_slot_and_not_on_size_threads_or_copying():
    expected = run(BatchEnv(9, seed=4), slots=slice(2, 5))
    assert same(run(BatchEnv(5, seed=4, threads=2, copy=False), slots=slice(2, 5)), expected)
    assert same(run(BatchEnv(3, seed=4, first_slot=2)), expected)
    assert not same(run(BatchEnv(3, seed=5, first_slot=2)), expected)


def test_a_batch_pickles_mid_game():
    batch, generator = BatchEnv(4, threads=2, copy=False), np.random.default_rng(0)
    step = batch.step(random_actions(batch.reset().action_mask, generator))
    twin = pickle.loads(pickle.dumps(batch))
    for _ in range(60):
        actions = random_actions(step.action_mask, generator)
        step = batch.step(actions)
        assert same(step, twin.step(actions))


def test_without_autoreset_a_finished_game_stays_and_is_paid_once():
    batch, total = BatchEnv(8, autoreset=False, pack="tiny"), 0
    step = batch.reset(options=[{"scores": [slot, 0]} for slot in range(8)])
    for _ in range(20):
        step = batch.step(np.where(step.terminated, -5, step.action_mask.argmax(axis=1)))
        total += step.rewards[:, 0]
    assert step.terminated.all()
    assert not step.action_mask.any()
    assert same([total, step.episode], [step.scores[:, 0] - step.scores[:, 1], np.ones(8)])


def test_the_gymnasium_seat_is_drawn_by_lot_and_is_paid_its_settlement():
    env, seats = (
        gymnasium.make("piquet_env/Piquet-v0", opponent=lambda seen, masks: masks.argmax(1), reward="dense"),
        [],
    )
    for game in range(20):
        seen, info = env.reset(seed=0 if game == 0 else None)
        seats.append(View(seen).elder)
        total, over = 0, False
        while not over:
            assert np.array_equal(env.unwrapped.action_masks(), info["action_mask"])
            seen, reward, over, _, info = env.step(np.flatnonzero(info["action_mask"])[-1])
            total += reward
        assert total == View(seen).me.total - View(seen).opponent.total
    assert 3 < sum(seats) < 17


def test_the_vector_environment_is_native_and_resets_on_the_next_step():
    envs = gymnasium.make_vec("piquet_env/Piquet-v0", 6, pack="tiny")
    assert type(envs).__name__ == "PiquetVectorEnv"
    (seen, info), ended, games = envs.reset(seed=0), np.zeros(6, bool), 0
    for _ in range(40):
        seen, rewards, over, _, info = envs.step(info["action_mask"].argmax(axis=1))
        views = [View(each, pack="tiny") for each in seen]
        assert envs.observation_space.contains(seen)
        assert info["action_mask"].any(axis=1).all()
        assert over.tolist() == [each.over for each in views]
        assert rewards.tolist() == [(each.me.total - each.opponent.total) * each.over for each in views]
        assert not (over & ended).any()
        ended, games = over, games + over.sum()
    assert games > 30


def test_own_turns_pays_a_settlement_made_on_the_opponents_card():
    env = OwnTurns("heuristic")
    api_test(env)
    for seed in range(8):
        env.reset(seed=seed)
        _, last, reward = play(env)[-1]
        final = View(np.frombuffer(last, np.int8))
        assert reward == final.me.total - final.opponent.total


def test_record_video_works(tmp_path):
    env = gymnasium.wrappers.RecordVideo(
        gymnasium.make("piquet_env/Piquet-v0", pack="tiny", render_mode="rgb_array"), str(tmp_path / "video")
    )
    (_, info), over = env.reset(seed=0), False
    while not over:
        _, _, over, _, info = env.step(info["action_mask"].argmax())
    env.close()
    assert next((tmp_path / "video").glob("*.mp4")).stat().st_size > 5000


def test_human_mode_opens_a_window_or_else_prints_what_was_said(monkeypatch, capsys):
    import pygame

    env = piquet_v0.env(render_mode="human")
    env.reset(seed=0)
    assert pygame.display.get_surface().get_size() == (928, 576)
    env.close()
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("sys.platform", "linux")
    env = piquet_v0.env(render_mode="human", declarations="auto", fixed_turns=False)
    env.reset(
        options={"deals": [pack_of("7C AS KS QS JS TS AH AD 8H 7H 8D 8C", "9S 7S KH QH 9H KD JD 9D AC QC JC 9C", "7D")]}
    )
    play(env, 2)
    assert 'Player 0: "Point of five."\n  Player 1: "Good."' in capsys.readouterr().out
