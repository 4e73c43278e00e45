"""The searching response, held to the exact tools wherever they can judge it."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from helpers import ask, view, walk
from piquet_agents import AgentFailure, ExactGame, Processes, exploit, load, sample_states
from piquet_agents.evaluation.checked_policy import by_sets
from piquet_agents.evaluation.responder.agent import Responder
from piquet_agents.evaluation.responder.posterior import Posterior, topped_up
from piquet_agents.evaluation.responder.tree import Rows, search
from piquet_agents.oracles import Oracle, together
from piquet_agents.positions import joined
from piquet_env import Config, PiquetError, State, read_records
from piquet_train import imitate


def responder_to(agent, samples=32, **options):
    config = Config(**options)
    target = by_sets(load(agent, config=config) if isinstance(agent, str) else agent, config)
    return Responder(target, target, 0, samples), target


def mixed_table(game):
    return game.table(np.random.default_rng(0).random(game.sequences) ** 4)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "rules"), [("heuristic", "regency"), ("table", "club")])
def test_on_the_tiny_pack_it_is_the_exact_best_response(name, rules):
    game = ExactGame(pack="tiny", rules=rules)
    agent = mixed_table(game) if name == "table" else load(name, pack="tiny", rules=rules)
    responder, _ = responder_to(agent, pack="tiny", rules=rules)
    assert [game.value(responder, agent), -game.value(agent, responder)] == pytest.approx(game.evaluate(agent)[1:3])


def best_response(games, me, agent):
    """By brute force: the total won over weighted games that `me` cannot tell apart so far."""
    total, by_observation = 0.0, {}
    for state, weight in games:
        if state.is_over():
            total += weight * state.returns()[me]
        elif state.player == me:
            by_observation.setdefault(state.observe(me).tobytes(), []).append((state, weight))
        else:
            chances = agent.probabilities([state.observe(state.player)], [state.action_mask()])[0]
            by_observation.setdefault(None, []).extend(
                (moved(state, at), weight * chances[at]) for at in chances.nonzero()[0]
            )
    if None in by_observation:
        return total + best_response([each for group in by_observation.values() for each in group], me, agent)
    for group in by_observation.values():
        actions = group[0][0].legal_actions()
        total += max(
            best_response([(moved(state, at), weight) for state, weight in group], me, agent) for at in actions
        )
    return total


def moved(state, action):
    (after := state.clone()).step(int(action))
    return after


def test_an_ending_is_the_best_response_over_all_the_hands_and_not_open_hand_play():
    agent, seeing_pays = load("selfplay-1:temperature=3"), 0
    oracle = Oracle(by_sets(agent, Config()))
    for seed in range(12):
        state = next(
            each for each in walk(State(seed), seed) if len(view(each).hand) == 3 and view(each).asked == "lead"
        )
        samples, legal = sample_states(state.observe(state.player), 5, weighted=False), np.array(state.legal_actions())
        worlds = Rows.of(joined([each.games for each in samples]), np.full(5, 0.2))
        (values,) = together([search(worlds, legal, oracle, oracle, 1e6, 1.0, 0)])
        expected = [best_response([(moved(each, card), 0.2) for each in samples], 0, agent) for card in legal]
        assert values.mean(axis=1) == pytest.approx(expected, abs=1e-4)
        seeing_pays += sum(best_response([(each, 0.2)], 0, agent) for each in samples) > max(expected) + 1e-3
    assert seeing_pays


def test_the_sampled_posterior_is_the_exact_one():
    """On the small pack both can be had. The target's discards and calls are nothing like the proposals'."""
    responder, _ = responder_to("random", pack="small")
    checked = 0
    for seed in range(12):
        state = next(each for each in walk(State(seed, pack="small"), seed) if view(each).asked == "lead")
        if len(state.legal_actions()) > 1:
            (exact,) = together([responder.posterior(seen := state.observe(state.player))])
            nothing = Posterior(*(each[:0] for each in exact))
            (sampled,) = together([topped_up(nothing, seen, responder.target, 30_000, seed)])
            odds = [each.weights @ (each.games["hands"][:, 1, None] >> np.arange(32) & 1) for each in (exact, sampled)]
            assert odds[1] / sampled.weights.sum() == pytest.approx(odds[0] / exact.weights.sum(), abs=0.04)
            checked += 1
    assert checked > 5


def test_its_choices_do_not_change_with_cards_that_it_cannot_see():
    """A second responder meets each position cold, in another game, and beside other games."""
    (first, _), target, elsewhere = responder_to("selfplay-1", 4), load("selfplay-1"), State(9)
    state, differed = State(3), 0
    while not state.is_over():
        action = ask(first if state.player == 0 else target, state)
        if state.player == 0 and len(state.history) % 3 == 0:
            (other,) = sample_states(state.observe(0), 1, weighted=False)
            differed += not np.array_equal(other.observe(1), state.observe(1))
            shown = [other.observe(0), elsewhere.observe(0)], [other.action_mask(), elsewhere.action_mask()]
            assert responder_to("selfplay-1", 4)[0].act(*shown)[0] == action
        state.step(action)
    assert differed >= 3


def test_it_sinks_against_an_opponent_whom_that_misleads():
    game = ExactGame(pack="tiny")
    found = exploit(mixed_table(game), 500, pack="tiny")
    assert found.phases["calls"].is_above_zero()


@pytest.mark.slow
def test_the_command_reports_a_bound_with_its_leaks_and_keeps_the_released_keys(piquet):
    words = "exploit random --deals 8 --samples 2 --rules club --processes 1 --record leaks.jsonl".split()
    report = piquet(*words, "--json")
    assert {"piquet_exploit", "agent", "options", "lower_bound", "ci95", "deals", "steps"} < set(report)
    assert [report[key] for key in ("method", "responder", "deals", "exploit_found")] == ["bound", "search", 8, True]
    assert report["guide"] in ("heuristic", "selfplay-1")
    assert np.mean([each["mean"] for each in report["seats"].values()]) == pytest.approx(report["lower_bound"])
    assert sum(each["mean"] for each in report["phases"].values()) == pytest.approx(report["lower_bound"])
    for position, record in zip(report["positions"], read_records("leaks.jsonl"), strict=True):
        game, _ = list(record.moves())[position["move"] - 1]
        assert (view(game).asked, record.notes["agents"][game.player]) == (position["asked"], "response")
        assert json.loads(record.to_json()) == position["record"]
    assert "Costly position 3" in piquet(*words)


@pytest.mark.slow
def test_a_seed_fixes_the_result_however_the_work_is_spread():
    with Processes(2) as workers:
        spread = exploit("random", 140, seed=3, workers=workers, pack="tiny", discard="cards", stake=2)
    assert spread.report() == exploit("random", 140, seed=3, pack="tiny", discard="cards", stake=2).report()
    assert spread.bound.mean == pytest.approx(2 * 14.488, abs=1.5 * spread.bound.ci95)


def test_an_equilibrium_shows_no_exploit(piquet):
    piquet(*"train cfr --pack tiny --steps 300 --curve-deals 0 --report-deals 0 --out solved".split())
    assert "No exploit found" in piquet(
        *"exploit solved --pack tiny --responder search --deals 200 --processes 1".split()
    )


def test_time_stops_it_between_whole_parts():
    assert exploit("random", 10**6, minutes=1e-9, pack="tiny").report() == exploit("random", 128, pack="tiny").report()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_reports_the_deals_that_are_finished():
    code = """
import signal
from piquet_agents.evaluation.exploit import exploit
from piquet_agents.workers import Processes
signal.signal(signal.SIGINT, signal.default_int_handler)
with Processes(2) as workers:
    found = exploit("random", minutes=60, workers=workers, progress=lambda *all: print(flush=True), pack="tiny")
print(found.interrupted, found.bound.is_above_zero())"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[0].split() == ["True", "True"]


@pytest.mark.slow
def test_an_agent_without_probabilities_is_imitated_and_scored_as_it_really_plays():
    heuristic = load("heuristic", pack="tiny")
    with pytest.raises(PiquetError, match="imitate"):
        exploit(heuristic.act, 4, pack="tiny")
    found = exploit(heuristic.act, 200, imitate=imitate, pack="tiny")
    assert (found.modelled, set(found.trials)) == (True, {"search", "pimc"})
    assert 0 < found.bound.mean - found.bound.ci95 < 1.825


class Faulty:
    def __init__(self, fault):
        self.fault, self.act, self.random = fault, load("random", pack="tiny").act, np.random.default_rng(0)

    def probabilities(self, observations, masks):
        weights = masks * (self.random.random(masks.shape) if self.fault == "asked again" else 1.0)
        if self.fault == "raised KeyError" and observations[:, 4].any():
            raise KeyError("the jack of clubs")
        return weights / weights.sum(axis=1, keepdims=True) / (2 if self.fault == "sum to one" else 1)


@pytest.mark.parametrize("fault", ["raised KeyError", "sum to one", "asked again"])
def test_a_faulty_target_is_named_with_the_position(fault):
    held = "hand [^;]*JC" if "raised" in fault else "hand"
    with pytest.raises(AgentFailure, match=rf"^the agent.*{fault} at \[(elder|younger).*{held}"):
        exploit(Faulty(fault), 50, pack="tiny")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--responder search --match hundred", "--responder ppo"),
        ("--responder search --steps 5", "--steps is for"),
        ("--responder search --variant voleur", "two-player"),
        ("--responder ppo --samples 4", "--samples is for"),
        ("--steps 5", "--steps is for --responder ppo"),
        ("--exact --responder ppo --pack tiny", "no --responder"),
        ("--samples 0", "samples must be"),
        ("--interval 0", "interval must be"),
        ("--responder ppo --interval 1", "--interval is for"),
        ("--deals 0", "deals must be"),
    ],
)
def test_a_mistake_is_one_line(piquet, words, said):
    assert said in piquet("exploit", "random", *words.split(), fails=True)


@pytest.mark.parametrize(
    ("words", "responder"),
    [
        ("--bound --processes 1", "search"),
        ("--bound --reward win --steps 1", "ppo"),
        ("--bound --match hundred --steps 1", "ppo"),
        ("--responder ppo --steps 1", "ppo"),
    ],
)
def test_search_is_the_responder_wherever_it_works(piquet, words, responder):
    assert (
        piquet("exploit", "random", "--pack", "tiny", *words.split(), "--deals", 2, "--json")["responder"] == responder
    )


def test_it_leaves_a_discard_only_for_a_gain_that_it_can_show():
    games = [next(each for each in walk(State(seed), seed) if view(each).asked == "discard") for seed in range(10)]
    shown = [each.observe(each.player) for each in games], [each.action_mask() for each in games]
    for agent, departures in (("selfplay-2", range(2)), ("random", [10])):
        responder, target = responder_to(agent, 2)
        assert (responder.act(*shown) != target.probabilities(*shown).argmax(axis=1)).sum() in departures


@pytest.mark.slow
def test_two_agents_are_paired_on_the_same_deals(piquet):
    words = "exploit", "random", "heuristic", "--pack=tiny"
    exact = piquet(*words, "--json")["difference"]
    assert exact == {"mean": pytest.approx(14.488 - 1.825, abs=1e-3), "ci95": None}
    found = piquet(*words, "--bound", "--interval=0.8", "--processes=1", "--json")
    first, second = (np.array(each["values"]) for each in found["agents"])
    assert first.mean() == pytest.approx(found["agents"][0]["lower_bound"])
    assert second.tolist() == exploit("heuristic", len(first), pack="tiny").values
    assert found["difference"] == pytest.approx({"mean": (first - second).mean(), "ci95": 0.8})
    assert abs(found["difference"]["mean"] - exact["mean"]) < 1.5 * 0.8
    with pytest.raises(PiquetError, match="one seed"):
        exploit("random", 2, pack="tiny").less(exploit("random", 2, seed=1, pack="tiny"))


def test_a_run_that_is_too_short_says_so(piquet):
    assert "too short to tell" in piquet(*"exploit heuristic --pack tiny --bound --deals 1 --processes 1".split())
