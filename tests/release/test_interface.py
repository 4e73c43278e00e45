"""The public interface is the list in docs/reference."""

import ast
import dataclasses
import doctest
import inspect
import pkgutil
import re
from functools import cached_property
from graphlib import TopologicalSorter

import pytest

import piquet_agents
import piquet_env
import piquet_train
from helpers import ROOT
from piquet_agents import Belief, ExactGame, Solver, arena, exploitability, load, sample_states
from piquet_env import BatchEnv, Config, OwnTurns, PiquetGymEnv, PiquetVectorEnv, State, View, piquet_v0

PAGES = "".join(page.read_text("utf-8") for page in sorted((ROOT / "docs" / "reference").glob("*.md")))
LISTED = dict(re.findall(r"^::: ([\w.]+)\n(?: +options:\n +members: \[?([\w, ]*))?", PAGES, re.MULTILINE))
BUILT_BY_US = {f"piquet_train.{name}" for name in "PPO NashPG RNaD NFSP PSRO ESCHER Network MaskedDistribution".split()}


def ours(thing):
    return getattr(thing, "__module__", "").startswith("piquet_")


def members(kind, only=""):
    """A class's public members, without those that a library's base class defines."""
    theirs = {name for base in kind.__mro__ if not ours(base) for name in vars(base)} | {"make_py_observer"}
    kinds = (staticmethod, classmethod, property, cached_property, type(ours))
    found = {name: each for name, each in vars(kind).items() if isinstance(each, kinds) and name[0] != "_"}
    return {
        name: getattr(kind, name) for name in (only.split(", ") if only else found) if name not in {*theirs, "false"}
    }


def parameters(thing):
    listed = inspect.signature(thing).parameters.values()
    return [str(each.replace(annotation=each.empty, default=each.empty)) for each in listed]


def test_all_that_is_offered_is_listed():
    offered = {
        f"{package.__name__}.{name}"
        for package in (piquet_env, piquet_agents, piquet_train)
        for name in package.__all__
    }
    texts = [page.read_text("utf-8") for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))]
    codes = [code for text in texts for code in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)]
    for code in codes + [path.read_text("utf-8") for path in (ROOT / "examples").glob("*.py")]:
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("piquet_"):
                offered |= {f"{node.module}.{each.name}" for each in node.names}
    offered |= {name for text in texts for name in re.findall(r"`(piquet_(?:env|agents|train)(?:\.\w+)+)[`(]", text)}
    modules = {name.rpartition(".")[0] for name in LISTED}
    assert len(offered) > 40
    modules |= {f"piquet_env.piquet{variant}_v0" for variant in ("", "_normand", "_voleur", "_round_table")}
    assert offered - set(LISTED) - modules == set()
    assert [name for name in offered - modules if name.count(".") > 1] == []


@pytest.mark.parametrize("name", [name for name in LISTED if not name.rpartition(".")[2].isupper()])
def test_an_entry_describes_its_arguments_and_its_examples_hold(name):
    home, _, last = name.rpartition(".")
    entry = getattr(pkgutil.resolve_name(home), last)
    for each in (entry, *(members(entry, LISTED[name]).values() if inspect.isclass(entry) else ())):
        text = inspect.cleandoc(each.__doc__ or "")
        assert text, each
        takes = (
            "__init__" in vars(each) and not dataclasses.is_dataclass(each) if inspect.isclass(each) else callable(each)
        )
        if takes and not (inspect.isclass(each) and name in BUILT_BY_US):
            arguments = [argument for argument in parameters(each) if argument != "self"]
            arguments = [] if getattr(entry, "_is_protocol", False) else arguments
            assert [argument for argument in arguments if f"\n    {argument}: " not in text] == [], each
        test = doctest.DocTestParser().get_doctest(text, vars(inspect.getmodule(entry)).copy(), name, None, 0)
        assert doctest.DocTestRunner().run(test).failed == 0


def test_whatever_takes_options_takes_a_config():
    config = Config(pack="tiny", rules="club")
    seen = State(0, config=config).observe(0)
    built = [BatchEnv(1, config=config), piquet_v0.env(config=config), View(seen, config=config), Solver(config=config)]
    built += [Belief(seen, config=config), *sample_states(seen, 1, config=config), load("pimc", config=config)]
    seats = [PiquetGymEnv(config=config), PiquetVectorEnv(config=config), OwnTurns(config=config)._seat]
    assert all(each.config.but(on_illegal="raise", render_side="open") == config for each in seats)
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


def test_no_modules_import_each_other_in_a_circle():
    imports = {}
    for root in (ROOT, ROOT / "agents", ROOT / "train"):
        for path in root.glob("piquet_*/**/*.py"):
            found = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)]
            name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            imports[name] = {(node.module, each.name) for node in found for each in node.names}
    graph = {
        name: {f"{module}.{item}" if f"{module}.{item}" in imports else module for module, item in items}
        for name, items in imports.items()
    }
    assert len(graph) > 100
    TopologicalSorter(graph).prepare()


def test_another_variant_brings_its_own_number_of_players():
    assert Config(variant="voleur", stake=2).but(variant="normand") == Config(variant="normand", stake=2)
    table = Config(variant="round_table", players=5, tours=2)
    assert (table.but(variant="piquet"), table.but(variant="round_table")) == (Config(), table)
