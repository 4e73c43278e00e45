import re
import subprocess
import sys

import pytest

from helpers import ROOT

HEAVY = [pytest.param(name, marks=pytest.mark.libraries) for name in ("tianshou_dqn", "torchrl_ppo", "rllib_ppo")]


def output_of(name):
    done = subprocess.run([sys.executable, ROOT / "examples" / f"{name}.py"], capture_output=True, text=True)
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
