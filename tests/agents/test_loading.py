from pathlib import Path

import pytest

from piquet_agents import load
from piquet_env import PiquetError


def test_a_factory_gets_the_seed_the_options_and_its_settings(monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("mine_a.py").write_text(
        "def make(**given):\n    act = lambda seen, masks: 0\n    act.given = given\n    return act"
    )
    assert load("mine_a:make:depth=2", 7, pack="tiny").given == {"seed": 7, "pack": "tiny", "depth": 2}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("huristic", "heuristic"),
        ("pimc:sample=4", "samples"),
        ("pimc:samples=0", "samples must be"),
        ("nowhere.safetensors", "no file"),
        ("no_such_module:make", "no_such_module"),
        ("sys:stdout", "is an object: name a class or a function"),
    ],
)
def test_a_bad_spec_is_refused(spec, words):
    with pytest.raises(PiquetError, match=words):
        load(spec)
