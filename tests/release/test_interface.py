"""The public interface is the list in docs/reference. fixtures/interface-1.json describes that of release 0.1.0."""

import ast
import dataclasses
import doctest
import inspect
import json
import pkgutil
import re
import subprocess
import sys
from functools import cached_property

import pytest

import piquet_agents
import piquet_env
from helpers import FIXTURES, ROOT
from piquet_agents import Belief, Solver, load, sample_states
from piquet_agents.evaluation.arena import arena
from piquet_agents.evaluation.exact import ExactGame, exploitability
from piquet_cli.main import _parser
from piquet_env import BatchEnv, Config, State, View, piquet_v0
from piquet_env.gym import PiquetGymEnv, PiquetVectorEnv
from piquet_env.own_turns import OwnTurns

PAGES = "".join(page.read_text("utf-8") for page in sorted((ROOT / "docs" / "reference").glob("*.md")))
LISTED = dict(re.findall(r"^::: ([\w.]+)\n(?: +options:\n +members: \[(.*)\])?", PAGES, re.MULTILINE))


def ours(thing):
    return getattr(thing, "__module__", "").startswith("piquet_")


def members(kind, only=""):
    """A class's public members, without those that a library's base class defines."""
    theirs = {name for base in kind.__mro__ if not ours(base) for name in vars(base)} | {"make_py_observer"}
    kinds = (staticmethod, classmethod, property, cached_property, type(ours))
    found = {name: each for name, each in vars(kind).items() if isinstance(each, kinds) and name[0] != "_"}
    return {name: getattr(kind, name) for name in (only.split(", ") if only else found) if name not in theirs}


def parameters(thing):
    """Names and defaults, in order."""
    listed = inspect.signature(thing).parameters.values()
    return [
        [str(each.replace(annotation=each.empty, default=each.empty)), each.default is each.empty] for each in listed
    ]


def flags(parser):
    found = {flag for action in parser._actions for flag in action.option_strings}
    for action in parser._actions:
        for name, command in action.choices.items() if isinstance(action.choices, dict) else ():
            found |= {f"{name} {flag}" for flag in flags(command)}
    return found


@pytest.fixture(scope="module")
def released():
    return json.loads((FIXTURES / "interface-1.json").read_text())


def test_all_that_is_offered_is_listed():
    offered = {f"{package.__name__}.{name}" for package in (piquet_env, piquet_agents) for name in package.__all__}
    texts = [page.read_text("utf-8") for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))]
    codes = [code for text in texts for code in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)]
    for code in codes + [path.read_text("utf-8") for path in (ROOT / "examples").glob("*.py")]:
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("piquet_"):
                offered |= {f"{node.module}.{each.name}" for each in node.names}
    offered |= {name for text in texts for name in re.findall(r"`(piquet_(?:env|agents|train)(?:\.\w+)+)[`(]", text)}
    modules = {name.rpartition(".")[0] for name in LISTED}
    assert len(offered) > 40
    assert offered - set(LISTED) - modules == set()


@pytest.mark.parametrize("name", [name for name in LISTED if not name.rpartition(".")[2].isupper()])
def test_an_entry_describes_its_arguments_result_and_errors_and_its_examples_hold(name):
    entry = pkgutil.resolve_name(name)
    for each in (entry, *(members(entry, LISTED[name]).values() if inspect.isclass(entry) else ())):
        text = inspect.cleandoc(each.__doc__ or "")
        assert text, each
        takes = (
            "__init__" in vars(each) and not dataclasses.is_dataclass(each) if inspect.isclass(each) else callable(each)
        )
        if takes:
            signature = inspect.signature(each)
            arguments = [argument for argument, _ in parameters(each) if argument != "self"]
            assert [argument for argument in arguments if f"\n    {argument}: " not in text] == [], each
            assert inspect.isclass(each) or not signature.return_annotation or re.search("\n(Returns|Yields):", text), (
                each
            )
            assert each is not entry or not arguments or "\nRaises:" in text or isinstance(each("-"), Exception), each
        test = doctest.DocTestParser().get_doctest(text, vars(sys.modules[entry.__module__]).copy(), name, None, 0)
        assert doctest.DocTestRunner().run(test).failed == 0


def test_every_released_module_imports_and_gives_its_classes(released):
    code = f"""
import importlib
for module, classes in {released["modules"]}.items():
    exec(f"import {{module}}; from {{module}} import *", names := {{}})
    for name in classes:
        assert isinstance(names[name], type) and names[name] is getattr(eval(module, names), name), name"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_released_call_and_flag_is_still_taken(released):
    for name, then in released["signatures"].items():
        thing = pkgutil.resolve_name(name)
        if then is not None:
            now = dict(parameters(thing))
            by_place = [each for each, _ in then if each[0] != "*"]
            assert list(now)[: len(by_place)] == by_place, name
            assert {each for each in now if now[each]} - {each for each, needed in then if needed} == set(), name
            assert all(each in now for each, _ in then), name
    for command, then in released["flags"].items():
        assert set(then) <= flags(_parser([command]))


def test_whatever_takes_options_takes_a_config():
    config = Config(pack="tiny", rules="club")
    seen = State(0, config=config).observe(0)
    built = [BatchEnv(1, config=config), piquet_v0.env(config=config), View(seen, config=config), Solver(config=config)]
    built += [Belief(seen, config=config), *sample_states(seen, 1, config=config), load("pimc", config=config)]
    built += [PiquetGymEnv(config=config), PiquetVectorEnv(config=config), OwnTurns(config=config)._seat]
    assert all(each.config is config for each in [*built, arena(["random", "heuristic"], 1, config=config)])
    assert ExactGame(config=config).played is config
    assert exploitability("random", config=config) == exploitability("random", pack="tiny", rules="club")
    assert BatchEnv(1, config=config, discard="cards").config == config.but(discard="cards")


@pytest.mark.parametrize(
    ("package", "barred"),
    [
        ("piquet_env", "piquet_agents|piquet_train|piquet_cli|torch"),
        ("agents", "piquet_train|piquet_cli|torch"),
        ("train", "piquet_cli"),
    ],
)
def test_the_layers_import_one_way(package, barred):
    for path in (ROOT / package).rglob("*.py"):
        assert not re.search(rf"^\s*(from|import) ({barred})\b", path.read_text("utf-8"), re.MULTILINE), path
