"""The engine in a fresh process: uncompiled, and with nowhere to cache."""

import os
import shutil
import subprocess
import sys

from helpers import ROOT

GAMES = """
import hashlib, random
from piquet_env import State
total = hashlib.sha256()
for seed, options in enumerate([{}, {"rules": "club", "discard": "cards", "match": "hundred", "reward": "dense"},
        {"rules": {"proof": "challenge"}}, {"variant": "normand"}, {"variant": "voleur"}, {"variant": "round_table"}]):
    state, generator = State(seed, **options), random.Random(seed)
    while not state.is_over():
        state.step(generator.choice(state.legal_actions()))
        total.update(state.truth().tobytes() + state.rewards.tobytes())
print(total.hexdigest())
"""


def python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_engine_gives_the_same_games_uncompiled():
    uncompiled = python(GAMES, NUMBA_DISABLE_JIT="1")
    assert (uncompiled.stdout, uncompiled.stderr) == (python(GAMES).stdout, "")


def test_the_game_imports_neither_torch_nor_the_agents_and_shipped_weights_need_no_torch():
    code = "import sys, piquet_env; {}; print(sorted({{'torch', 'piquet_agents'}} & set(sys.modules)))"
    assert python(code.format("from piquet_env import piquet_v0; piquet_v0.env().reset()")).stdout == "[]\n"
    playing = "import piquet_agents; piquet_agents.load('selfplay').act(*piquet_env.BatchEnv(1).reset()[:2])"
    assert python(code.format(playing)).stdout == "['piquet_agents']\n"


def copied(tmp_path):
    shutil.copytree(ROOT / "piquet_env", tmp_path / "piquet_env", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / "piquet_env"


WORTH = "from piquet_env.engine.holdings import longest_suit; print(longest_suit(0x0307))"


def test_with_nowhere_to_cache_it_runs_and_says_once_what_to_set(tmp_path):
    # Files where the folders should be, since a superuser can write to read-only ones.
    (copied(tmp_path) / "engine" / "__pycache__").touch()
    (tmp_path / "home").touch()
    done = python(WORTH, HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home"), NUMBA_CACHE_DIR="")
    assert (done.stdout, done.stderr.count("NUMBA_CACHE_DIR"), done.stderr.count("compiling kernels")) == ("3\n", 1, 1)


def test_the_cache_is_used_and_notices_a_change_in_a_callee(tmp_path):
    bits = copied(tmp_path) / "engine" / "bits.py"
    assert "compiling" in python(WORTH).stderr
    assert python(WORTH).stderr == ""
    bits.write_text(bits.read_text().replace("return CLUBS << 8 * suit", "return 1 << 8 * suit"))
    assert python(WORTH).stdout == "1\n"
