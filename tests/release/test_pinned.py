"""Release 0.1.0, held still. The expected values in fixtures/release-1.json were computed by that release."""

import csv
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from helpers import FIXTURES, TABLES
from piquet_agents import arena, load
from piquet_agents.evaluation.reports.arena import write_csv
from piquet_agents.neural.features import featurize
from piquet_env import BatchEnv, Record, State
from piquet_env.engine.state import blank_game

MIXED = {"rules": {"proof": "challenge", "double_under_fifty": True}, "match": "hundred", "elder": "random"}
GAMES = [
    {"pack": pack} | options
    for pack in ("full", "small", "tiny")
    for options in (
        {},
        {"rules": "club", "discard": "cards", "reward": "dense", "match": "rubicon", "stake": 0.5},
        MIXED,
        {"declarations": "auto", "reward": "win"},
    )
]
GAMES += [table | options for table in TABLES for options in ({}, {"rules": "club", "discard": "cards"})]
GAMES += [{"variant": variant, "match": "hundred", "reward": "dense"} for variant in ("normand", "voleur")]
AGENTS = ["heuristic", "pimc:samples=16", "ismcts:iterations=60", "selfplay-1", "expert-1:samples=8", "expert-1"]
SECOND_AGENTS = ["selfplay-2", "expert-2:samples=8"]
POSITIONS = [{}, {"rules": "club"}, {"discard": "cards", "match": "hundred"}]
FEATURED = [{}, {"rules": "club", "discard": "cards", "match": "hundred"}, {"pack": "small"}, *TABLES[:2]]


def named(*parts):
    return json.dumps(parts, sort_keys=True)


def any_legal(step, turn):
    """Varied actions that depend on no library's random numbers. Two in three are the last legal, a full call."""
    counts = step.action_mask.sum(axis=1, dtype=np.int64)
    noise = (np.arange(len(counts)) * 7919 + turn * 104_729) ** 2 % 1_000_003
    places = np.where(noise % 3, counts - 1, noise % counts)
    return (step.action_mask.cumsum(axis=1, dtype=np.int64) > places[:, None]).argmax(axis=1)


def games_digest(options):
    total, batch = hashlib.sha256(), BatchEnv(16, seed=11, **options)
    step = batch.reset()
    for turn in range(600):
        for array in (*step, batch.state()):
            total.update(array.tobytes())
        step = batch.step(any_legal(step, turn))
    game = State(5, **options)
    while not game.is_over():
        game.step(game.legal_actions()[-1])
    total.update(Record.of(game).to_json().encode())
    return total.hexdigest()[:16]


def choices(spec, options):
    agent, batch = load(spec, 3, **options), BatchEnv(2 if spec == "expert-1" else 5, seed=12, **options)
    step, chosen = batch.reset(), []
    for turn in range(44):
        chosen += agent.act(step.observation, step.action_mask, np.arange(batch.num_envs)).tolist()
        step = batch.step(any_legal(step, turn))
    return " ".join(map(str, chosen))


def arena_report():
    report = arena(["heuristic", "random", "pimc:samples=2"], 12, seed=4, rules="club").report()
    for agent in report["agents"]:
        agent["ms_per_decision"] = 0.0
    return report


def flat(data, path=()):
    if isinstance(data, dict | list):
        pairs = data.items() if isinstance(data, dict) else enumerate(data)
        return {key: leaf for name, each in pairs for key, leaf in flat(each, (*path, name)).items()}
    return {path: data}


@pytest.fixture(scope="module")
def released():
    return json.loads((FIXTURES / "release-1.json").read_text())


@pytest.mark.parametrize("options", GAMES, ids=str)
def test_a_seed_gives_the_released_deals_observations_masks_and_rewards(released, options):
    assert games_digest(options) == released[named(options)]


@pytest.mark.slow
@pytest.mark.parametrize("options", POSITIONS, ids=str)
@pytest.mark.parametrize("spec", AGENTS)
def test_an_agent_makes_its_released_choices(released, spec, options):
    assert choices(spec, options) == released[named(spec, options)]


@pytest.mark.slow
@pytest.mark.parametrize("options", POSITIONS, ids=str)
@pytest.mark.parametrize("spec", SECOND_AGENTS)
def test_a_second_agent_makes_the_choices_that_its_figures_come_from(spec, options):
    assert choices(spec, options) == json.loads((FIXTURES / "agents-2.json").read_text())[named(spec, options)]


@pytest.mark.parametrize("options", FEATURED, ids=str)
def test_stored_networks_get_their_released_inputs(released, options):
    total, batch = hashlib.sha256(), BatchEnv(32, seed=13, **options)
    step = batch.reset()
    for turn in range(200):
        for array in featurize(step.observation, step.action_mask != 0, blank_game(batch.config)):
            total.update(array.tobytes())
        step = batch.step(any_legal(step, turn))
    assert total.hexdigest()[:16] == released[named("features", options)]


def test_the_arena_gives_every_released_key_its_released_value():
    stored, now = flat(json.loads((FIXTURES / "arena-1.json").read_text())), flat(arena_report())
    assert {key: now[key] for key in stored} == pytest.approx(stored, abs=1e-9)


def test_a_stored_arena_report_gives_the_released_csv():
    write_csv(json.loads((FIXTURES / "arena-1.json").read_text()), "arena.csv")
    now, then = (
        list(csv.DictReader(path.read_text().splitlines())) for path in (Path("arena.csv"), FIXTURES / "arena-1.csv")
    )
    assert now == [row | {"game": "the full pack, club rules"} for row in then]
