import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from helpers import FIXTURES, after_exchange, ask, finished, options, pack_of, say, seeds, view
from piquet_agents import features, knowledge, load
from piquet_agents.evaluation.arena import arena
from piquet_agents.selfplay import shipped_weights
from piquet_env import BatchEnv, Config, PiquetError, State, action_name

QUICK = ["random", "heuristic", "pimc:samples=4", "ismcts:iterations=20", "selfplay", "expert:samples=4"]


def choice(agent, state):
    return action_name(ask(load(agent, **state.config.options()), state), view(state).hand)


@pytest.mark.parametrize("agent", QUICK)
@settings(max_examples=8)
@given(data=st.data(), seed=seeds)
def test_every_agent_finishes_any_kind_of_game(agent, data, seed):
    chosen = data.draw(options(packs=["full"]) if agent in QUICK[-2:] else options())
    assert finished(State(seed, **chosen), seed, agent).is_over()


@pytest.mark.parametrize("agent", ["pimc:samples=8", "ismcts:iterations=50", "expert:samples=8"])
def test_search_depends_on_the_seed_and_not_on_threads(agent):
    def actions(seed, threads):
        batch, player = BatchEnv(20), load(f"{agent},threads={threads}", seed)
        step, taken = batch.reset(), []
        for _ in range(20):
            taken.append(player.act(step.observation, step.action_mask, np.arange(20)).tolist())
            step = batch.step(taken[-1])
        return taken

    assert actions(1, 1) == actions(1, 2) != actions(2, 2)


@pytest.mark.parametrize(
    ("agent", "opponent", "deals"),
    [("heuristic", "random", 50), ("selfplay", "heuristic", 600), ("pimc:samples=8", "heuristic", 300)],
)
@pytest.mark.parametrize("rules", ["regency", "club"])
def test_the_better_agent_wins(agent, opponent, deals, rules):
    mean, ci95 = arena([agent, opponent], deals, seed=5, rules=rules).versus()
    assert mean > ci95


def test_the_heuristic_keeps_its_point_and_its_aces():
    state = State(deals=[pack_of("AS KS QS JS 8S AH AD 9H 7H 8D 9C 7C")])
    assert choice("heuristic", state) == "discard 7C 9C 8D 7H 9H"


def test_the_heuristic_guards_a_king_as_younger():
    state = State(deals=[pack_of("AH QH JH TH 8H AD KD QD JD AC KC QC", "AS KS QS JS 8S KH 9H 9D 8D 7D 8C 7C")])
    discards = choice("heuristic", say(state, "discard AC KC QC JD 8H")).split()[1:]
    assert len(discards) == 3
    assert not {"KH", "9H"} & set(discards)


def test_the_heuristic_calls_what_it_holds_and_runs_its_suit():
    state = after_exchange("AS KS QS JS TS AH AD 8H 7H 8D 8C 7C", "9S 7S KH QH 9H KD JD 9D AC QC JC 9C")
    for call in ("point of five", "quint to the ace", "trio of aces"):
        assert choice("heuristic", state) == call
        say(state, call)
    assert choice("heuristic", state) in "AS KS QS JS TS".split()


def test_a_set_policy_picks_cards_with_the_same_chances():
    by_sets, by_cards = (load("selfplay:temperature=1", discard=discard) for discard in ("set", "cards"))
    whole = State(3)
    chances = by_sets.probabilities([whole.observe(0)], [whole.action_mask()])[0]
    wanted = action_name(chances.argmax(), view(whole).hand).split()[1:]

    def reach(state, left):
        if view(state).asked != "discard" or state.player:
            return 1.0
        row = by_cards.probabilities([state.observe(0)], [state.action_mask()])[0]
        named = {action_name(action): row[action] for action in state.legal_actions()}
        steps = [(card, left - {card}) for card in left] or [("pass", left)]
        return sum(named[name] * reach(say(state.clone(), name), rest) for name, rest in steps if named[name])

    assert reach(State(3, discard="cards"), set(wanted)) == pytest.approx(chances.max())


@pytest.mark.parametrize("rules", ["regency", "club"])
def test_the_shipped_weights_are_small_and_say_how_they_were_trained(rules):
    path = shipped_weights(Config.of(rules=rules))
    header = json.loads(safe_open(path, "numpy").metadata()["piquet"])
    assert path.stat().st_size < 5e6
    for run, algorithm in ((header["network_run"], "ppo"), (header["run"], "judge")):
        assert (run["algorithm"], run["environment"].get("rules", "regency")) == (algorithm, rules)


def test_the_networks_inputs_use_no_agents_code():
    used = {each.py_func.__module__ for each in vars(features).values() if hasattr(each, "py_func")}
    assert {name for name in used if name.startswith("piquet_agents")} == {features.__name__, knowledge.__name__}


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
    ],
)
def test_a_bad_spec_is_refused(spec, words):
    with pytest.raises(PiquetError, match=words):
        load(spec)


def test_an_agent_refuses_an_empty_mask_and_another_games_masks():
    state = State(0)
    with pytest.raises(PiquetError, match="own turn"):
        load("heuristic").act([state.observe(0)], [state.action_mask() * 0])
    with pytest.raises(PiquetError, match="environment's options"):
        load("heuristic", discard="cards").act([state.observe(0)], [state.action_mask()])


def rewritten(tensors=None, **changes):
    source = FIXTURES / "ppo-1" / "agent.safetensors"
    header = json.loads(safe_open(source, "numpy").metadata()["piquet"]) | changes
    save_file(load_file(source) | (tensors or {}), "changed.safetensors", {"piquet": json.dumps(header)})
    return "changed.safetensors"


def test_a_bad_weights_file_is_refused_with_the_cause():
    source = FIXTURES / "ppo-1" / "agent.safetensors"
    Path("cut.safetensors").write_bytes(source.read_bytes()[:-10])
    save_file({"x": np.zeros(1)}, "foreign.safetensors")
    cases = {
        "truncated": lambda: "cut.safetensors",
        "not a piquet-env": lambda: "foreign.safetensors",
        "observation version 7": lambda: rewritten(observation=7),
        "upgrade": lambda: rewritten(version=2),
        "for the small pack": lambda: rewritten(options={"pack": "small"}),
        "damaged": lambda: rewritten({"suit_in.bias": np.full(8, np.nan, np.float32)}),
        "do not fit": lambda: rewritten({"judge_table": np.zeros((3, 3), np.float32)}),
    }
    for words, make in cases.items():
        with pytest.raises(PiquetError, match=words):
            load(make(), pack="tiny")
