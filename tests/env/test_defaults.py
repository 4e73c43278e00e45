"""Nothing leaks, and nothing is shared, unless it is asked for."""

import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest

from piquet_env import BatchEnv, Config, IllegalAction, OwnTurns, PiquetGymEnv, PiquetVectorEnv, piquet_v0
from piquet_train import PiquetVecEnv


@pytest.mark.parametrize("name", ["piquet", "piquet_normand", "piquet_voleur", "piquet_round_table"])
def test_by_default_a_pass_does_not_show_that_a_call_was_sunk(name):
    env, forced = pettingzoo.make("aec", f"piquet_env/{name}-v0"), 0
    env.reset(seed=0)
    for _ in env.agent_iter(30):
        mask = env.last()[0]["action_mask"]
        forced += np.flatnonzero(mask).tolist() == [32]
        env.step(int(np.flatnonzero(mask)[-1]))
    assert forced >= env.config.seats


def hand_after_reset(env):
    env.reset()
    if isinstance(env, BatchEnv):
        return env.games["hands"].tobytes()
    if hasattr(env, "game"):
        return env.game.games["hands"].tobytes()
    return (env._seat if isinstance(env, OwnTurns) else env).seats.batch.games["hands"].tobytes()


@pytest.mark.parametrize(
    "make",
    [
        piquet_v0.env,
        piquet_v0.parallel_env,
        OwnTurns,
        PiquetGymEnv,
        PiquetVectorEnv,
        lambda: BatchEnv(1, None),
        lambda: PiquetVecEnv(1),
    ],
)
def test_copies_made_before_the_first_reset_deal_other_cards(make):
    stored = pickle.dumps(make())
    assert len({hand_after_reset(pickle.loads(stored)) for _ in range(4)}) == 4


@pytest.mark.parametrize(
    "config", [Config(), Config(rules="club").but(pack="tiny"), pickle.loads(pickle.dumps(Config()))]
)
def test_a_config_leaves_an_apis_own_defaults_as_they_are(config):
    env = gymnasium.make("piquet_env/Piquet-v0", config=config)
    env.reset(seed=0)
    assert env.step(34)[1:3] == (-250, True)
    assert env.unwrapped.config.render_side == "turn"


@pytest.mark.parametrize("config", [Config(on_illegal="raise"), Config(on_illegal="raise").but(pack="tiny")])
def test_an_option_that_was_chosen_is_kept_though_it_is_the_usual_one(config):
    env = PiquetGymEnv(config=pickle.loads(pickle.dumps(config)))
    env.reset(seed=0)
    with pytest.raises(IllegalAction):
        env.step(34)


def test_a_vectors_game_i_has_the_seed_plus_i():
    singles = [PiquetGymEnv().reset(seed=7 + game)[0] for game in range(3)]
    assert np.array_equal(PiquetVectorEnv(3).reset(seed=7)[0], singles)
    sb3 = PiquetVecEnv(3)
    sb3.seed(7)
    assert np.array_equal(sb3.reset(), singles)
