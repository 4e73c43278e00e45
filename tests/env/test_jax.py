import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pgx.experimental import auto_reset

import piquet_env
import piquet_env.jax
from helpers import TABLES
from piquet_env import IllegalAction, State

KEYS = jax.random.split(jax.random.key(0), 16)


def rollout(init, step, steps):
    def move(state, key):
        action = jax.random.categorical(key, jnp.log(state.legal_action_mask))
        after = jax.vmap(step)(state, action, jax.random.split(key, len(KEYS)))
        return after, (action, after)

    first = jax.vmap(init)(KEYS)
    return first, *jax.jit(lambda: jax.lax.scan(move, first, jax.random.split(KEYS[0], steps))[1])()


def same(first, second):
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, first, second)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"discard": "cards", "reward": "dense", "rules": "club"}, *TABLES[:2]], ids=str
)
def test_under_jit_vmap_and_scan_it_is_the_same_game_and_a_finished_one_stays(options):
    env = piquet_env.jax.make(**options)
    first, actions, states = jax.tree.map(np.array, rollout(env.init, env.step, 70))
    assert len({each.tobytes() for each in first.observation}) == len(KEYS)
    for slot in range(len(KEYS)):
        record = first._game[slot].view(env._host.blank.dtype)[0]
        hands = [card for hand in record["hands"] for card in range(32) if hand >> card & 1]
        game = State(deals=[[*hands, *record["stock"][: 32 - len(hands)].tolist()]], **options)
        for at, action in enumerate(actions[:, slot]):
            paid = game.rewards if not game.is_over() and game.step(action) else 0 * game.rewards
            assert np.array_equal(states.rewards[at, slot], paid)
            assert (states.terminated[at, slot], states.current_player[at, slot]) == (game.is_over(), game.player)
            assert np.array_equal(states.observation[at, slot], game.observe(game.player))
            assert np.array_equal(states.legal_action_mask[at, slot], game.action_mask() | game.is_over())
        assert game.is_over()
    assert not states.truncated.any()


def test_init_and_step_are_pure_with_either_kind_of_key_and_any_nesting():
    env = piquet_env.jax.make(pack="tiny")
    state = env.init(jax.random.PRNGKey(3))
    assert same(state, pickle.loads(pickle.dumps(env)).init(jax.random.key(3)))
    before, action = jax.tree.map(np.array, state), state.legal_action_mask.argmax()
    assert same(env.step(state, action, KEYS[0]), jax.jit(env.step)(state, action))
    assert same(state, before)
    nested = jax.vmap(jax.vmap(env.init))(KEYS.reshape(2, 8))
    assert same(jax.tree.map(lambda each: each[1, 2], nested), env.init(KEYS[10]))
    assert np.array_equal(env.observe(state), state.observation)
    assert piquet_env.View(np.array(env.observe(state, 1)), pack="tiny").asked is None


def test_the_way_that_accelerators_take_gives_the_same_states(monkeypatch):
    env = piquet_env.jax.make(pack="tiny")
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *arguments, cpu, default: default(*arguments))
    copying = piquet_env.jax.make(pack="tiny")
    assert same(rollout(env.init, env.step, 12), rollout(copying.init, copying.step, 12))


@pytest.mark.slow
@pytest.mark.parametrize("native", [False, True])
def test_finished_games_are_replaced_by_pgxs_wrapper_or_by_autoreset(native):
    env = piquet_env.jax.make(native, pack="tiny")
    states = rollout(env.init, env.step if native else auto_reset(env.step, env.init), 60)[2]
    assert (states.terminated.sum(axis=0) >= 4).all()
    assert not (states.terminated[1:] & states.terminated[:-1]).any()
    assert not states.legal_action_mask.all(axis=-1).any()
    assert states.rewards[states.terminated].any() and not states.rewards[~states.terminated].any()


def test_bad_input_never_reaches_the_engine():
    env = piquet_env.jax.make()
    state = env.init(KEYS[0])
    for action in (0, -5, 10**6):
        assert env.step(state, action).rewards.tolist() == [-250, 250]
    assert same(env.step(stopped := state.replace(truncated=jnp.bool_(True)), 0), stopped)
    with pytest.raises(IllegalAction, match="vmap"):
        env.step(state, jnp.zeros(2, int))
    with pytest.raises(Exception, match="you are asked for a discard"):
        strict = piquet_env.jax.make(on_illegal="raise")
        jax.block_until_ready(strict.step(strict.init(KEYS[0]), 0))
    others = jax.tree.map(jnp.zeros_like, state), state.replace(_game=state._game.at[5].add(1))
    for other in (*others, piquet_env.jax.make(pack="tiny").init(KEYS[0])):
        with pytest.raises(Exception, match="did not come from this environment"):
            jax.block_until_ready(env.step(other, 80))


def test_an_illegal_action_is_our_error_outside_jit_and_keeps_its_message_inside():
    env = piquet_env.jax.make(on_illegal="raise")
    state = env.init(jax.random.key(0))
    with pytest.raises(piquet_env.IllegalAction, match="challenge"):
        env.step(state, 34)
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"challenge.* is illegal"):
        jax.jit(env.step)(state, 34).rewards.block_until_ready()
