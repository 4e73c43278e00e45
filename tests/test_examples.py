import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT

pytestmark = pytest.mark.slow

HEAVY = [pytest.param(name, marks=pytest.mark.libraries) for name in ("tianshou_dqn", "torchrl_ppo", "rllib_ppo")]


def output_of(name, *arguments):
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / f"{name}.py", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def clear_gains(output):
    return [float(mean) > float(ci95) for mean, ci95 in re.findall(r": ([+-][\d.]+) ± ([\d.]+)", output)]


@pytest.mark.parametrize("name", ["maskable_ppo", "openspiel_cfr", *HEAVY])
def test_a_training_example_learns_in_both_seats(name):
    assert clear_gains(output_of(name)) == [True, True]


def test_a_search_agent_in_plain_python_beats_random():
    assert clear_gains(output_of("own_search")) == [True]


def test_an_own_agent_is_benchmarked():
    assert 0 < float(output_of("own_agent").split()[-1]) < 14


def test_an_own_algorithm_learns_and_is_set_beside_the_baselines():
    ends = re.findall(r"exploitability ([\d.]+)", output_of("own_algorithm", "400000", "2"))
    assert len(ends) == 2
    assert all(float(each) < 14.488 / 2 for each in ends)
    table = Path("comparison/comparison.md").read_text("utf-8")
    assert "| mine | 400,000 | 2 |" in table
    assert "| mmd (shipped, plain) | 2,000,000 | 10 |" in table


def test_ppo_in_jax_learns():
    before, after = map(float, re.findall(r"exploitability ([\d.]+)", output_of("jax_ppo", "120")))
    assert after < before / 3


@pytest.mark.parametrize("name", ["own_network", "moving_magnet", "one_step_search"])
def test_a_researchers_example_is_short(name):
    assert len((ROOT / "examples" / f"{name}.py").read_text("utf-8").splitlines()) < 60


def test_a_gru_is_swept_and_set_beside_the_baselines():
    found = re.search(r"ppo with a GRU: (\S+) \((\S+) to (\S+)\)", output_of("own_network", "8000"))
    median, least, most = map(float, found.groups())
    assert least < median < most < 14.488


def test_a_moving_magnet_is_tuned_and_compared_with_mmd():
    assert re.findall(r"^(.*): ", output_of("moving_magnet", "8000", "2"), re.MULTILINE) == [
        "mmd (shipped, plain)",
        "ema",
    ]


def test_a_one_step_search_plays_selfplay():
    assert re.search(r"against selfplay: \S+ ± \S+, at \d+ ms a move", output_of("one_step_search", "2"))
