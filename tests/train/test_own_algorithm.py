import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from helpers import FIXTURES, Crash, crash_after, same_agent
from piquet_agents import compare, load
from piquet_env import BatchEnv, PiquetError
from piquet_train import MMD, fit_values, train, tune
from piquet_train.values import examples

BRIEF = {"pack": "tiny", "track": "plain", "steps": 1500, "games": 32, "minibatch": 64, "threads": 1}
QUIET = BRIEF | {"curve_deals": 0, "report_deals": 0, "value_share": 0, "checkpoint_seconds": 0}
pytestmark = pytest.mark.usefixtures("mine")


def test_its_own_state_resumes_exactly_and_its_loss_is_used():
    train("mine:Ema", "whole", **QUIET)
    with pytest.raises(Crash):
        train("mine:Ema", "parts", watch=crash_after(2), **QUIET)
    train("mine:Ema", "parts", resume=True)
    train("mine:Ema", "no pull", pull=0, **QUIET)
    train(MMD, "mmd", **QUIET)
    assert same_agent("whole", "parts")
    assert same_agent("no pull", "mmd")
    assert not same_agent("whole", "mmd")


def test_its_settings_are_flags_and_keys_and_its_name_and_figures_reach_the_table(piquet):
    words = "train mine:Ema --pull 0.25 --name ema --pack tiny --track plain --steps 300 --games 16 --out run"
    piquet(*words.split(), "--report-deals=0", "--curve-deals=2", "--evaluators", "mine:first_action")
    assert tomllib.loads(Path("run/settings.toml").read_text())["pull"] == 0.25
    (entry,) = compare("run", baselines=False)["games"][0]["entries"]
    assert entry["name"] == "ema"
    assert 0 < entry["figures"]["first_action"]["mean"] < 1


@pytest.mark.parametrize(
    ("algorithm", "settings", "said"),
    [
        ("mine:Ema", {"pul": 1}, "pull"),
        ("mine:Ema", {"pull": -1}, "pull"),
        ("mine:Mlp", {}, "must be a subclass"),
        ("mine:Ema", {"evaluators": [lambda agent: "good"]}, "evaluator"),
    ],
)
def test_a_mistake_is_named_before_any_training(algorithm, settings, said):
    with pytest.raises(PiquetError, match=said):
        train(algorithm, "run", **QUIET | settings)
    assert not Path("run").exists()


@pytest.mark.slow
def test_a_search_goes_on_after_a_kill_to_the_same_trials_and_its_best_can_be_trained(piquet):
    settings = {"trials": 7, "space": {"epochs": [1, 2]}, "checkpoint_seconds": 0} | BRIEF | {"steps": 400}
    whole = tune("mine:Ema", "whole", **settings)
    with pytest.raises(Crash):
        tune("mine:Ema", "parts", progress=crash_after(5), **settings)
    assert tune("mine:Ema", "parts", **settings) == whole
    assert {"pull", "proximity", "learning_rate", "epochs"} < whole["best"]["settings"].keys()
    assert whole["best"]["loss"] == min(each["loss"] for each in whole["trials"])
    train("mine:Ema", "run", "whole/best.toml", **QUIET)
    assert tomllib.loads(Path("run/settings.toml").read_text())["pull"] == whole["best"]["settings"]["pull"]
    assert "another --out" in piquet("tune", "mmd", "--out", "whole", fails=True)


def test_a_range_grows_while_the_best_trial_is_at_its_edge(monkeypatch):
    """The loss here is least at a rate of 0.03, one epoch, and the greatest clip."""

    def loss(algorithm, folder, tried, progress):
        return abs(np.log(tried["learning_rate"] / 0.03)) + tried["epochs"] / 10 - tried["clip"]

    monkeypatch.setattr("piquet_train.tuning._loss", loss)
    fixed = {"gae_lambda": 0.5, "entropy": 0.1, "final_entropy": 0.1, "value_weight": 1}
    found = tune("ppo", "search", {"clip": (0.1, 0.3)}, trials=40, pack="tiny", **fixed)
    assert found["space"]["learning_rate"][1] < 0.02 < found["best"]["settings"]["learning_rate"] < 0.045
    assert (found["searched"]["clip"], found["searched"]["epochs"][0]) == ((0.1, 0.3), 1)
    assert set(found["at_an_edge"]) <= {"clip"}


def test_a_stored_search_goes_on(piquet):
    shutil.copytree(FIXTURES / "tune-1", "search")
    stored = json.loads(Path("search/trials.json").read_text())["trials"]
    found = piquet(*"tune ppo --pack tiny --steps 400 --games 32 --trials 3 --out search --json".split())["trials"]
    assert (found[:2], len(found)) == (stored, 3)


@pytest.mark.slow
def test_a_trained_agents_values_predict_its_results_and_go_with_its_weights():
    train("ppo", "run", **QUIET | {"steps": 20_000})
    with pytest.raises(PiquetError, match="no values"):
        load("run").values(BatchEnv(1, pack="tiny").reset().observation)
    fit_values("run", 4000)
    agent = load("run")
    observations, results = examples(agent, agent.config, 500, 1)
    assert np.mean((agent.values(observations) - results) ** 2) < 0.6 * np.var(results)
    train("ppo", "run", resume=True, steps=21_000, value_share=0)
    with pytest.raises(PiquetError, match="no values"):
        load("run").values(observations)


@pytest.mark.parametrize("rules", ["regency", "club"])
def test_selfplays_values_predict_its_results_from_the_observation_alone(rules):
    agent = load("selfplay", rules=rules)
    observations, results = examples(agent, agent.config, 200, 1)
    assert np.mean((agent.values(observations) - results) ** 2) < 0.25 * np.var(results)
