"""What holds in every game, under every option."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import TABLES, finished, options, random_actions, same, seeds, view, walk
from piquet_env import BatchEnv, Config, IllegalAction, State, action_name, parse_action, piquet_v0
from piquet_env.aec import PiquetEnv

any_game = options() | st.builds(
    lambda table, discard: table | {"discard": discard}, st.sampled_from(TABLES), st.sampled_from(["set", "cards"])
)


def env_for(**chosen):
    variant = chosen.get("variant", "piquet")
    return type("Env", (PiquetEnv,), {"variant": variant})(**chosen)


@given(any_game, seeds)
def test_rewards_sum_to_zero_and_dense_rewards_sum_to_the_settlement(chosen, seed):
    scores = None if "variant" in chosen else [seed % 90, seed % 7]
    final = finished(State(seed, scores=scores, stake=0.5, **chosen), seed).returns()
    dense = State(seed, scores=scores, stake=0.5, reward="dense", **chosen)
    assert all(state.rewards.sum() == 0 for state in walk(dense, seed))
    assert dense.returns() == final
    assert sum(final) == 0
    wins = finished(State(seed, scores=scores, stake=7, reward="win", **chosen), seed).returns()
    assert sum(wins) == pytest.approx(0)
    if "variant" not in chosen:
        assert wins == np.sign(final).tolist()


@given(any_game, seeds)
def test_the_mask_is_exactly_what_is_accepted(chosen, seed):
    generator = random.Random(seed)
    for step, state in enumerate(walk(State(seed, **chosen), seed)):
        if step > 8 and generator.random() > 0.03:
            continue
        mask, before = state.action_mask(), state.games.tobytes()
        edges = np.flatnonzero(np.diff(mask))
        for action in {*range(74), *edges, *(edges + 1), len(mask) - 1}:
            if mask[action]:
                state.clone().step(action)
            else:
                with pytest.raises(IllegalAction):
                    state.step(action)
        assert state.games.tobytes() == before


@given(any_game, seeds, st.booleans())
def test_the_aec_environment_and_the_batch_agree(chosen, seed, copy):
    env, batch = (
        env_for(reward="dense", fixed_turns=False, **chosen),
        BatchEnv(3, seed, copy=copy, reward="dense", **chosen),
    )
    generator, step = np.random.default_rng(seed), batch.reset()
    env.reset(seed=seed)
    for _ in range(100):
        seen = env.observe(env.agent_selection)
        assert env.agent_selection == f"player_{step.player[0]}"
        assert same(
            [seen["observation"], seen["action_mask"], env.state()],
            [step.observation[0], step.action_mask[0], batch.state()[0]],
        )
        assert env.state_space.contains(env.state())
        actions = random_actions(step.action_mask, generator)
        env.step(actions[0])
        step = batch.step(actions)
        assert (list(env.rewards.values()), env.scores) == (step.rewards[0].tolist(), step.scores[0].tolist())
        assert step.terminated[0] == env.terminations["player_0"]
        if step.terminated[0]:
            env.reset()


@given(options(), seeds)
def test_rewards_and_last_tell_the_same_story(chosen, seed):
    env, generator = piquet_v0.env(reward="dense", **chosen), random.Random(seed)
    env.reset(seed=seed)
    by_last, by_rewards = dict.fromkeys(env.agents, 0), dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter():
        seen, reward, over, _, _ = env.last()
        by_last[agent] += reward
        env.step(None if over else generator.choice(np.flatnonzero(seen["action_mask"])))
        for each, paid in env.rewards.items():
            by_rewards[each] += paid
    assert list(by_last.values()) == list(by_rewards.values()) == env.game.games["balances"][0].tolist()


@given(any_game, seeds, st.sampled_from(["points", "dense", "win"]), st.integers(0, 30))
def test_a_forfeit_costs_more_than_playing_on(chosen, seed, reward, moves):
    state = State(seed, on_illegal="forfeit", reward=reward, **chosen)
    for step, _ in enumerate(walk(state, seed)):
        if step == moves:
            offender, honest = state.player, finished(state.clone())
            state.step(int(np.argmin(state.action_mask())))
            assert state.is_over()
            assert state.returns()[offender] < min(honest.returns()[offender], -1 if reward == "win" else -249)
            assert sum(state.returns()) == pytest.approx(0)
            break


@given(options(matches=["deal"]), seeds)
def test_a_view_names_what_happened(chosen, seed):
    state, played = State(seed, **chosen), []
    for _ in walk(state, seed):
        seen = view(state)
        if seen.asked in ("lead", "follow"):
            played = played or [len(state.history)]
            assert [card for trick in seen.tricks for card in trick.cards] == state.history[played[0] :]
            assert len(seen.trick) == (seen.asked == "follow")
        assert [seen.me.total, seen.opponent.total] == [state.scores[state.player], state.scores[1 - state.player]]


@pytest.mark.parametrize(("pack", "actions"), [("full", 3376), ("small", 81), ("tiny", 77)])
def test_every_action_has_a_name_that_reads_back(pack, actions):
    config = Config.of(pack=pack)
    hand = view(State(1, pack=pack)).hand
    assert config.num_actions == actions
    for action in range(actions):
        assert parse_action(action_name(action, pack=pack), pack=pack) == action
        assert parse_action(action_name(action, hand, pack), hand, pack) == action


def test_the_fixed_ids():
    names = {31: "AS", 32: "pass", 34: "challenge", 39: "point of five", 43: "tierce to the nine"}
    names |= {63: "huitieme to the ace", 64: "trio of tens", 73: "quatorze of aces", 87: "discard slots 0 1"}
    assert {action: action_name(action) for action in names} == names


def test_the_observation_is_within_its_promised_size():
    highs = Config.of().observation_highs
    assert len(highs) <= 768
    assert highs.max() <= 15
    assert State().games.nbytes < 256


@pytest.mark.parametrize(("variant", "lost"), [("piquet", -10_249), ("normand", -20_498)])
def test_the_largest_forfeit_fits_the_record(variant, lost):
    game = State(0, scores=[0] * (Config(variant=variant).players - 1) + [9999], variant=variant, on_illegal="forfeit")
    offender = game.player
    game.step(34)
    assert game.returns()[offender] == lost
