import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from helpers import FIXTURES
from piquet_agents import exploitability, load
from piquet_agents.belief import observation
from piquet_agents.neural import features
from piquet_agents.neural.shipped import shipped_weights
from piquet_env import BatchEnv, Config, PiquetError


@pytest.mark.parametrize("rules", ["regency", "club"])
@pytest.mark.parametrize(("version", "last"), [(1, "judge"), (2, "coach")])
def test_the_shipped_weights_are_small_and_say_how_they_were_trained(rules, version, last):
    path = shipped_weights(Config.of(rules=rules), version)
    header = json.loads(safe_open(path, "numpy").metadata()["piquet"])
    assert path.stat().st_size < 5e6
    for run, algorithm in ((header["network_run"], "ppo"), (header["run"], last)):
        assert (run["algorithm"], run["environment"].get("rules", "regency")) == (algorithm, rules)


@pytest.mark.parametrize("rules", ["regency", "club"])
def test_selfplay_is_less_predictable_than_the_first_network_even_when_that_samples(rules):
    second, first = (load(spec, rules=rules) for spec in ("selfplay", "selfplay-1:temperature=1"))
    batch, likeliest = BatchEnv(16, seed=2, rules=rules), []
    step = batch.reset()
    for _ in range(30):
        seen = step.observation, step.action_mask
        likeliest.append([agent.probabilities(*seen).max(axis=1).mean() for agent in (second, first)])
        step = batch.step(second.act(*seen))
    new, old = np.mean(likeliest, axis=0)
    assert new < old - 0.05


def test_the_networks_inputs_use_no_agents_code():
    used = {each.py_func.__module__ for each in vars(features).values() if hasattr(each, "py_func")}
    assert {name for name in used if name.startswith("piquet_agents")} == {features.__name__, observation.__name__}


def rewritten(tensors=None, **changes):
    source = FIXTURES / "ppo-1" / "agent.safetensors"
    header = json.loads(safe_open(source, "numpy").metadata()["piquet"]) | changes
    save_file(load_file(source) | (tensors or {}), "changed.safetensors", {"piquet": json.dumps(header)})
    return "changed.safetensors"


def test_a_bad_weights_file_is_refused_with_the_cause():
    source = FIXTURES / "ppo-1" / "agent.safetensors"
    Path("cut.safetensors").write_bytes(source.read_bytes()[:-10])
    save_file({"x": np.zeros(1)}, "foreign.safetensors")
    cases = {
        "truncated": lambda: "cut.safetensors",
        "not a piquet-env": lambda: "foreign.safetensors",
        "observation version 7": lambda: rewritten(observation=7),
        "upgrade": lambda: rewritten(version=2),
        "for the small pack": lambda: rewritten(options={"pack": "small"}),
        "damaged": lambda: rewritten({"suit_in.bias": np.full(8, np.nan, np.float32)}),
        "do not fit": lambda: rewritten({"judge_table": np.zeros((3, 3), np.float32)}),
    }
    for words, make in cases.items():
        with pytest.raises(PiquetError, match=words):
            load(make(), pack="tiny")


def test_stored_weights_of_the_plain_track_play_as_they_did():
    found = exploitability(FIXTURES / "plain-1.safetensors", pack="tiny")
    assert found.exploitability == pytest.approx(11.638415, abs=1e-4)
