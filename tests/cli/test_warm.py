import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import FIXTURES, ROOT

pytestmark = pytest.mark.slow

USE = f"""
import copy, gymnasium, piquet_env, pettingzoo
from piquet_cli.main import main
for variant in ("piquet", "piquet_normand", "piquet_voleur", "piquet_round_table"):
    env = pettingzoo.make("aec", f"piquet_env/{{variant}}-v0", render_mode="ansi")
    env.reset()
    env.step(env.last()[0]["action_mask"].argmax()), env.state(), env.render(), copy.deepcopy(env)
gymnasium.make_vec("piquet_env/Piquet-v0", 3, opponent="selfplay").reset()
for words in (
    "arena expert pimc ismcts selfplay heuristic random --deals 1 --rules club --discard cards",
    "arena heuristic random --deals 1 --variant round_table --players 5",
    "replay {FIXTURES / "records-1.jsonl"} --check",
    "exploit heuristic --pack tiny --rules club",
    "exploit heuristic --deals 2 --samples 2 --rules club --processes 1",
    "train cfr --pack tiny --steps 2 --out cfr --curve-deals 2 --report-deals 2",
    "train sb3 --steps 1 --envs 4 --out sb3 --curve-deals 2 --report-deals 2 --variant voleur",
):
    assert main(words.split()) == 0
"""


def test_what_warm_leaves_is_all_that_is_needed_read_only_and_from_another_path():
    for package in ("piquet_env", "piquet_cli", "agents/piquet_agents", "train/piquet_train"):
        shutil.copytree(ROOT / package, Path(package).name, ignore=shutil.ignore_patterns("__pycache__"))
    (cache := Path("elsewhere", "piquet-env")).mkdir(parents=True)
    words = [sys.executable, "-m", "piquet_cli", "warm", "--json"]
    warmed = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)  # not the copy, whose cache is empty
    assert warmed.stderr == ""
    for path in json.loads(warmed.stdout)["files"]:
        shutil.copy(path, cache)
    before = sorted(cache.iterdir())
    cache.chmod(0o555)
    environment = os.environ | {"NUMBA_CACHE_DIR": "elsewhere", "PIQUET_CACHE_DIR": "forms"}
    done = subprocess.run([sys.executable, "-c", USE], env=environment, capture_output=True, text=True)
    cache.chmod(0o755)
    assert (done.returncode, done.stderr, sorted(cache.iterdir())) == (0, "", before)
