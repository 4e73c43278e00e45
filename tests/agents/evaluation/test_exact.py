from pathlib import Path

import numpy as np
import pytest

from piquet_agents import ExactGame, exploitability, load
from piquet_env import PiquetError

UNIFORM = {
    "regency": (32_960, 10.644444444, 24.723148148, 4.253703704, 28.976851852),
    "club": (22_176, 11.077777778, 24.966666667, 0.487037037, 25.453703704),
}


@pytest.mark.parametrize("rules", UNIFORM)
@pytest.mark.parametrize("discard", ["set", "cards"])
def test_the_tiny_packs_figures(piquet, rules, discard):
    report = piquet("exploit", "random", "--pack", "tiny", "--rules", rules, "--discard", discard, "--json")
    figures = [report[key] for key in ("value", "best_response_as_elder", "best_response_as_younger", "nash_conv")]
    assert [ExactGame(pack="tiny", rules=rules).form.games[0], *figures] == pytest.approx(UNIFORM[rules], abs=1e-9)
    assert report["exploitability"] == report["nash_conv"] / 2


def test_a_search_agent_is_measured_by_its_choices():
    class NoProbabilities:
        act = staticmethod(load("heuristic", pack="tiny").act)

    counted = exploitability(NoProbabilities(), repeats=2, pack="tiny")
    assert (counted, counted.how()) == (exploitability("heuristic", pack="tiny"), {"method": "exact"})


@pytest.mark.parametrize("repeats", [1, 8])
def test_a_figure_counted_from_choices_that_vary_is_called_sampled(piquet, monkeypatch, repeats):
    monkeypatch.syspath_prepend(".")
    make = "def make(**all):\n    agent = load('random', **all)\n    return lambda seen, masks: agent.act(seen, masks)"
    Path("mine_b.py").write_text(f"from piquet_agents import load\n{make}")
    words = "exploit", "mine_b:make", "--pack", "tiny", "--repeats", repeats
    reports = [piquet(*words, "--seed", seed, "--json") for seed in range(8)]
    assert {(each["method"], each["repeats"]) for each in reports} == {("sampled", repeats)}
    between_seeds = np.std([each["exploitability"] for each in reports], ddof=1)
    assert 0.5 < np.mean([each["spread"] for each in reports]) / between_seeds < 2
    assert "sampled, not exact" in piquet(*words)
    assert "(sampled, s.d." in piquet("benchmark", "mine_b:make", "--packs", "tiny", "--name", "mine")


def test_an_agent_that_wraps_a_table_is_evaluated_as_it_plays():
    game = ExactGame(pack="tiny")

    class Wrapper:
        inner = game.table(np.ones(game.sequences))
        probabilities = staticmethod(load("heuristic", pack="tiny").probabilities)

    assert game.evaluate(Wrapper()) == exploitability("heuristic", pack="tiny")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda uniform: -uniform, "negative"),
        (lambda uniform: uniform * np.nan, "NaN"),
        (lambda uniform: uniform * 0 + 1 / uniform.shape[1], "off the mask"),
        (lambda uniform: uniform * 0.9, "sum to one"),
    ],
)
def test_bad_probabilities_are_refused_showing_the_position(spoil, words):
    class Spoilt:
        def probabilities(self, observations, masks):
            return spoil(masks / masks.sum(axis=1, keepdims=True))

    with pytest.raises(PiquetError, match=rf"{words}.* at \[.*(elder|younger).*[9TJ][CD]"):
        exploitability(Spoilt(), pack="tiny")


def test_the_full_pack_is_refused_and_points_to_the_bound(piquet):
    assert "lower bound" in piquet("exploit", "random", "--exact", fails=True)
