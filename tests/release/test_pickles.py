"""Environments that releases 0.1.0 and 0.2.0 pickled in mid-game. The results are those that the releases gave."""

import gzip
import pickle
import pkgutil
from pathlib import Path

import pytest

from helpers import FIXTURES
from piquet_agents import load_old_pickle

RESULTS = {
    "random": -13,
    "heuristic": -69,
    "pimc:samples=2": -70,
    "ismcts:iterations=5": -69,
    "network": 41,
    "table": 0,
}


def stored(number):
    return gzip.decompress((FIXTURES / f"environments-{number}.pickle.gz").read_bytes())


def played_out(env):
    over = False
    while not over:
        _, reward, over, *_ = env.step(int(env.action_masks().argmax()))
    return reward


def test_those_of_release_0_1_0_play_on_after_their_migration():
    Path("old.pickle").write_bytes(stored(1))
    envs = pickle.loads(pickle.dumps(load_old_pickle("old.pickle")))
    assert {name: played_out(env) for name, env in envs.items()} == RESULTS


def test_those_of_release_0_2_0_play_on_in_every_api():
    envs = pickle.loads(stored(2))
    assert {name: played_out(envs[name]) for name in RESULTS} == RESULTS
    envs["unused"].reset()
    for name in ("aec", "fixed", "own turns", "unused"):
        for _ in envs[name].agent_iter():
            observation, _, over, *_ = envs[name].last()
            envs[name].step(None if over else int(observation["action_mask"].argmax()))
        assert not envs[name].agents
    for name in ("batch", "unused batch"):
        assert envs[name].reset().action_mask.any()
    assert envs["vector"].step(envs["vector"].action_masks().argmax(axis=1))[0].any()
    assert envs["parallel"].step({"player_0": 32, "player_1": 32})[0]["player_1"]["action_mask"][32]
    assert envs["openspiel"].get_game().config.rules.elder_peeks
    assert envs["openspiel"].legal_actions() == [32, 33]


@pytest.mark.parametrize("name", ["expert.ExpertAgent", "expert_2.Expert", "analyst.Analyst", "inference.Reader"])
def test_the_classes_that_a_pickled_expert_names_stay_where_they_are(name):
    # Such a pickle holds the network, and is too large to keep.
    kind = pkgutil.resolve_name(f"piquet_agents.search.{name}")
    assert f"{kind.__module__}.{kind.__name__}" == f"piquet_agents.search.{name}"
