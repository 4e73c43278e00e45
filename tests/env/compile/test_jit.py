"""Kernels in fresh processes: uncompiled, compiled in any order, and with caches that are damaged, moved or absent."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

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


@pytest.mark.slow
def test_the_engine_gives_the_same_games_uncompiled():
    uncompiled = python(GAMES, NUMBA_DISABLE_JIT="1")
    assert (uncompiled.stdout, uncompiled.stderr) == (python(GAMES).stdout, "")


def test_the_game_imports_neither_torch_nor_the_agents_and_shipped_weights_need_no_torch():
    slow = "{{'torch', 'matplotlib', 'scipy.sparse', 'piquet_agents'}}"
    code = "import sys, piquet_env; {}; print(sorted(" + slow + " & set(sys.modules)))"
    assert python(code.format("from piquet_env import piquet_v0; piquet_v0.env().reset()")).stdout == "[]\n"
    playing = "import piquet_agents; piquet_agents.load('selfplay').act(*piquet_env.BatchEnv(1).reset()[:2])"
    assert python(code.format(playing)).stdout == "['piquet_agents']\n"


def copied(tmp_path, *packages):
    """The folder that tests run in gets its own copy, with an empty cache."""
    for package in ("piquet_env", *packages):
        shutil.copytree(ROOT / package, tmp_path / Path(package).name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / "piquet_env"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(autouse=True)
def usual_cache(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)


WORTH = "from piquet_env.engine.holdings import longest_suit; print(longest_suit(0x0307))"


def test_with_nowhere_to_cache_it_runs_and_says_once_what_to_set(tmp_path):
    # Files where the folders should be, since a superuser can write to read-only ones.
    (copied(tmp_path) / "__pycache__").touch()
    (tmp_path / "home").touch()
    done = python(WORTH, HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home"))
    assert (done.stdout, done.stderr.count("NUMBA_CACHE_DIR"), done.stderr.count("compiling kernels")) == ("3\n", 1, 1)


@pytest.mark.slow
def test_the_cache_notices_a_callee_and_a_constant_but_not_a_message(tmp_path):
    package = copied(tmp_path)
    assert "compiling" in python(WORTH).stderr
    edit(package / "cards.py", "is there twice", "is repeated")
    edit(package / "_support" / "checks.py", "must be true or false", "is no flag")
    edit(package / "engine" / "holdings.py", "@kernel\ndef longest_suit", "# Moved down.\n@kernel\ndef longest_suit")
    assert python(WORTH).stderr == ""
    edit(package / "cards.py", "CLUBS = 0xFF", "CLUBS = 254")  # of another length, or Python may keep its .pyc
    assert python(WORTH).stdout == "2\n"
    edit(package / "engine" / "bits.py", "return CLUBS << 8 * suit", "return 1 << 8 * suit")
    assert python(WORTH).stdout == "1\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "use"),
    [
        ("import mine.limits", "mine.limits.MOST"),
        ("from mine import limits as named", "named.MOST"),
        ("from .limits import (\n    MOST as TOP,\n)", "TOP"),
    ],
)
def test_the_cache_follows_every_form_of_import(statement, use):
    Path("mine").mkdir()
    Path("mine/top.py").write_text(
        f"{statement}\nfrom piquet_env._compile.jit import kernel\n@kernel\ndef top():\n    return {use}"
    )
    for most in ("1", "22"):
        Path("mine/limits.py").write_text(f"MOST = {most}")
        assert python("from mine.top import top; print(top())", NUMBA_CACHE_DIR="cache").stdout == f"{most}\n"


@pytest.mark.slow
def test_tables_compiled_by_different_processes_run_together():
    def play(*variants, **environment):
        tables = f"enumerate([{', '.join(str({'variant': each}) for each in variants)}]):"
        code = GAMES[: GAMES.index("enumerate(")] + tables + GAMES[GAMES.index("]):") + 3 :]
        return python(code, **environment)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda variant: play(variant, NUMBA_CACHE_DIR="cache"), ("voleur", "normand")))
    for order in (("voleur", "normand"), ("normand", "voleur")):
        together = play(*order, NUMBA_CACHE_DIR="cache")
        assert (together.stdout, together.stderr) == (play(*order, NUMBA_DISABLE_JIT="1").stdout, "")


@pytest.mark.skipif(not shutil.which("nm") or sys.platform != "linux", reason="reads ELF symbols")
def test_a_cached_kernel_exports_only_names_made_from_its_contents():
    python(WORTH, NUMBA_CACHE_DIR="cache")
    (path,) = Path("cache").rglob("*.o")
    Path("kernel.o").write_bytes(path.read_bytes()[32:])
    listed = subprocess.run(["nm", "--extern-only", "kernel.o"], capture_output=True, text=True, check=True).stdout
    symbols, name = [line.split()[-2:] for line in listed.splitlines()], "piquet_" + path.stem.split("-")[1]
    assert [symbol for kind, symbol in symbols if kind != "U"] == [name, f"{name}_environment"]
    assert not [symbol for _, symbol in symbols if symbol.startswith("_Z")]


@pytest.mark.slow
def test_workers_that_start_together_compile_once():
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: python(WORTH, NUMBA_CACHE_DIR="cache"), range(4)))
    assert [run.stdout for run in runs] == ["3\n"] * 4
    assert sum("compiling" in run.stderr for run in runs) == 1


@pytest.mark.slow
@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: b"", lambda data: data[:-1] + b"\xaa"])
def test_a_damaged_cache_is_rebuilt(damage):
    python(WORTH, NUMBA_CACHE_DIR="cache")
    for path in Path("cache").rglob("*.o"):
        path.write_bytes(damage(path.read_bytes()))
    again = python(WORTH, NUMBA_CACHE_DIR="cache")
    assert (again.stdout, "compiling" in again.stderr) == ("3\n", True)
    assert python(WORTH, NUMBA_CACHE_DIR="cache").stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("import numba.core.typed_passes as passes, numba.core.compiler; del passes.AnnotateTypes", "AnnotateTypes"),
        (
            "from numba.core.cpu import CPUContext as C; old = C.create_cpython_wrapper\n"
            "C.create_cpython_wrapper = lambda self, a, b, c, d, *, release_gil: old(self, a, b, c, d, release_gil)",
            "library fndesc env",
        ),
    ],
    ids=["missing", "changed"],
)
def test_a_numba_with_other_private_parts_compiles_without_a_cache_and_says_so(change, named):
    narrow = "from piquet_env.engine.bits import nth; import numpy; print(nth(numpy.uint32(0x80000001), numpy.int8(1)))"
    done = python(f"{change}\n{WORTH}\n{narrow}", NUMBA_CACHE_DIR="cache")
    assert (done.stdout, done.stderr.count("\n"), Path("cache").exists()) == ("3\n31\n", 1, False)
    assert named in done.stderr


def test_a_users_own_compiled_code_is_left_alone():
    code = """
import numba, piquet_env
from numba.experimental import jitclass
@jitclass([("n", numba.int64)])
class Counter:
    def __init__(self, n):
        self.n = n
names = {}
exec("def twice(n): return 2 * n", names)
print(numba.njit(names["twice"])(Counter(4).n))"""
    done = python(code)
    assert (done.stdout, done.stderr) == ("8\n", "")


@pytest.mark.slow
def test_a_changed_engine_changes_the_sequence_forms_stamp(tmp_path):
    package = copied(tmp_path, "agents/piquet_agents")
    code = "from piquet_agents.tabular.sequence_form import *; print(engine_stamp(Config(pack='tiny')))"
    before = python(code).stdout
    edit(package / "_support" / "checks.py", "must be true or false", "is no flag")
    assert python(code).stdout == before
    edit(package / "engine" / "play.py", "CAPOT = 1, 10, 40", "CAPOT = 1, 10, 41")
    assert python(code).stdout != before
