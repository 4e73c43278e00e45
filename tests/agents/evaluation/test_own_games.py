"""A stored agent is measured in its own game, and a path is a path."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers import FIXTURES
from piquet_agents import ExactGame, arena, benchmark, exploit, exploitability, inspect_policy, load, log_curve
from piquet_env import Config, PiquetError, PiquetGymEnv, load_arrays, read_records
from piquet_train import imitate, train
from piquet_train.imitation import split_by_game

BRIEFLY = {"steps": 1, "games": 8, "threads": 1, "suit_width": 8, "table_width": 8, "curve_deals": 0, "report_deals": 0}


@pytest.mark.slow
@pytest.mark.parametrize("option", [{"rules": "club"}, {"declarations": "auto"}], ids=str)
def test_a_run_brings_its_own_options_to_every_tool(option, piquet):
    train("ppo", "run", pack="tiny", **option, **BRIEFLY)
    own = Config(pack="tiny", **option)
    assert exploitability("run") == exploitability(load("run")) == exploitability("run", config=own)
    assert exploitability("run") != exploitability("run", config=Config(pack="tiny"))
    assert arena(["run", "random"], 1).config == exploit("run", 2).config == exploitability("run").config == own
    assert inspect_policy("run", limit=1)["options"] == piquet("exploit", "run", "--json")["options"] == own.options()
    assert (
        log_curve("curve", "run", 1, name="a", seed=0, budget=1)["exploitability"]
        == exploitability("run").exploitability
    )
    for words in ("exploit run", "arena run random --deals 1 --csv games.csv", "inspect run"):
        assert ("club rules" if "rules" in option else "declarations=auto") in piquet(*words.split())
    assert "the tiny pack" in Path("games.csv").read_text()
    for tool in (lambda: ExactGame(pack="tiny").evaluate("run"), lambda: benchmark("run")):
        with pytest.raises(PiquetError, match=r"is for the tiny pack.*(club|auto)"):
            tool()


def test_agents_that_disagree_are_refused_unless_the_option_is_given():
    train("ppo", "club", pack="tiny", rules="club", **BRIEFLY)
    with pytest.raises(PiquetError, match=r"club is for rules='club', and .*ppo-1 for rules='regency'"):
        arena(["club", FIXTURES / "ppo-1"], 1)
    assert arena(["club", FIXTURES / "ppo-1"], 1, rules="regency").config == Config(pack="tiny")


def test_an_sb3_model_brings_its_options_too():
    train("sb3", "run", pack="tiny", rules="club", steps=1, envs=2, threads=1, curve_deals=0, report_deals=0)
    assert arena(["run/model.zip", "random"], 1).config == Config(pack="tiny", rules="club")


def test_a_run_that_has_a_shipped_agents_name_is_never_taken_for_it():
    shipped, stored = exploitability("heuristic", pack="tiny"), exploitability(FIXTURES / "ppo-1")
    shutil.copytree(FIXTURES / "ppo-1", "heuristic")
    Path("random").mkdir()  # holds no agent
    assert exploitability(Path("heuristic")) == exploitability("./heuristic") == stored != shipped
    assert exploitability("shipped:heuristic", pack="tiny") == shipped
    assert arena(["shipped:heuristic", "random"], 1).names == ["heuristic", "random"]
    assert type(PiquetGymEnv(Path("heuristic"), pack="tiny").seats.pools[0].agents[0]).__name__ == "NetworkAgent"
    with pytest.raises(PiquetError, match=r"shipped:heuristic or \./heuristic"):
        load("heuristic", pack="tiny")
    with pytest.raises(PiquetError, match="no file selfplay-1"):
        load(Path("selfplay-1"))
    assert benchmark(Path("heuristic"))["packs"]["tiny"]["figures"]["heuristic"]["mean"] < -1


def test_an_imitation_starts_from_nothing_unless_it_is_given_a_start():
    arena(["random", "random"], 2, record="games.jsonl")
    data = load_arrays("games.jsonl")
    given = data.observations, data.action_masks, data.actions, Config(), 0
    assert arena([imitate(*given), "heuristic"], 200).versus().mean < -25
    assert arena([imitate(*given, data.games, start="selfplay-1"), "heuristic"], 200).versus().mean > -10


def test_an_imitation_is_validated_on_whole_games():
    games = np.arange(30).repeat(7)
    held_out, taught = split_by_game(games, np.random.default_rng(0))
    assert (len(held_out), len(taught), set(games[held_out]) & set(games[taught])) == (21, 189, set())


def test_an_arena_that_is_run_again_records_each_game_once():
    for deals in (30, 60, 60):
        arena(["heuristic", "random"], deals, record="games.jsonl", pack="tiny")
    arena(["heuristic", "random"], 60, seed=1, record="games.jsonl", pack="tiny")
    assert len(list(read_records("games.jsonl"))) == 240
    for _ in range(2):
        arena(["heuristic", "heuristic"], 60, record="twins.jsonl", pack="tiny")
    assert len(list(read_records("twins.jsonl"))) == 60
