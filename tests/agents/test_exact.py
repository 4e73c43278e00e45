import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from helpers import FIXTURES
from piquet_agents import load
from piquet_agents.discards import in_mode
from piquet_agents.evaluation import sequence_form
from piquet_agents.evaluation.arena import arena
from piquet_agents.evaluation.exact import ExactGame, exploitability
from piquet_agents.evaluation.protocol import PROTOCOL, baselines, benchmark
from piquet_agents.evaluation.report import html_report
from piquet_agents.evaluation.sequence_form import cache_path
from piquet_agents.loading import NAMED
from piquet_agents.tabular import TabularAgent
from piquet_env import Config, PiquetError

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
    Path("mine_b.py").write_text("from piquet_agents import load\ndef make(**all): return load('random', **all).act")
    words = "exploit", "mine_b:make", "--pack", "tiny", "--repeats", repeats
    reports = [piquet(*words, "--seed", seed, "--json") for seed in range(8)]
    assert {(each["method"], each["repeats"]) for each in reports} == {("sampled", repeats)}
    between_seeds = np.std([each["exploitability"] for each in reports], ddof=1)
    assert 0.5 < np.mean([each["spread"] for each in reports]) / between_seeds < 2
    assert "sampled, not exact" in piquet(*words)
    assert "(sampled: 4 repeats, s.d." in piquet("benchmark", "mine_b:make", "--packs", "tiny", "--name", "mine")
    stored = json.loads(Path("benchmark/benchmark.json").read_text())["packs"]["tiny"]
    assert (stored["method"], len(stored["exact"])) == ("sampled", 5)


def test_an_agent_that_wraps_a_table_is_evaluated_as_it_plays():
    game = ExactGame(pack="tiny")

    class Wrapper:
        inner = game.table(np.ones(game.sequences))
        probabilities = staticmethod(load("heuristic", pack="tiny").probabilities)

    assert game.evaluate(Wrapper()) == exploitability("heuristic", pack="tiny")


@pytest.mark.parametrize(("other", "words"), [({"pack": "small"}, "small pack"), ({"rules": "club"}, "rules='club'")])
@pytest.mark.parametrize("discard", ["set", "cards"])
def test_a_table_for_another_game_is_refused(other, words, discard):
    config = Config(**{"pack": "tiny"} | other)
    table = TabularAgent(config, np.zeros(0, np.int64), np.zeros(1, np.int32), np.zeros(0))
    for measure in (exploitability, lambda agent, **chosen: arena([agent, "random"], 2, **chosen)):
        with pytest.raises(PiquetError, match=words):
            measure(in_mode(table, config.but(discard=discard)), pack="tiny", discard=discard)


def test_a_cache_from_another_engine_is_rebuilt(monkeypatch, tmp_path):
    monkeypatch.setenv("PIQUET_CACHE_DIR", str(tmp_path))
    ExactGame(pack="tiny")
    monkeypatch.setattr(sequence_form, "engine_stamp", lambda config: "another")
    with pytest.warns(UserWarning, match="another engine"):
        ExactGame(pack="tiny")


def test_version_1_of_the_benchmark_does_not_follow_the_best_weights(monkeypatch):
    monkeypatch.setitem(NAMED, "selfplay", NAMED["random"])
    result = benchmark("heuristic", packs=("full",), bound=False)["packs"]["full"]
    (shipped,) = [each["packs"]["full"] for each in baselines() if each["name"] == "heuristic"]
    assert result["versus"]["selfplay"] == pytest.approx(shipped["versus"]["selfplay"], abs=0.05)


def test_a_table_plays_as_it_is_evaluated_and_survives_a_file():
    game = ExactGame(pack="tiny")
    table = game.table(np.random.default_rng(0).random(game.sequences) ** 4)
    table.save("table.safetensors")

    class Asked:
        probabilities = staticmethod(load("table.safetensors", pack="tiny", discard="cards").probabilities)

    assert exploitability(Asked(), pack="tiny", discard="cards") == pytest.approx(game.evaluate(table))
    assert abs(arena([table, "heuristic"], 2000, pack="tiny").versus().mean) < game.evaluate(table).exploitability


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


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:-100] + bytes([85]) * 100])
def test_a_damaged_cache_is_rebuilt(monkeypatch, tmp_path, damage):
    monkeypatch.setenv("PIQUET_CACHE_DIR", str(tmp_path))
    before, path = exploitability("random", pack="tiny"), cache_path(Config.of(pack="tiny"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match="rebuilt"):
        assert exploitability("random", pack="tiny") == before


def test_the_benchmark_gives_the_shipped_baseline_again_and_keeps_names_as_text(piquet):
    name = "<script>alert(1)</script> $x_{$"
    result = piquet("benchmark", "heuristic", "--packs", "tiny", "--name", name, "--json")
    (shipped,) = [each["packs"]["tiny"] for each in baselines() if each["name"] == "heuristic"]
    assert result == json.loads(Path("benchmark/benchmark.json").read_text())
    assert result["packs"]["tiny"]["exact"] == pytest.approx(shipped["exact"])
    tags, words, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("src", "data:")[:5]))
    parser.handle_data = words.append
    parser.feed(Path("benchmark/report.html").read_text("utf-8"))
    assert name in words
    assert {source for _, source in tags} == {"data:"}
    assert "script" not in dict(tags)
    assert "--overwrite" in piquet("benchmark", "random", "--packs", "tiny", fails=True)


def test_the_baselines_are_of_this_protocol():
    wanted = {"random", "heuristic", "PIMC", "ISMCTS", "CFR+", "MCCFR", "NFSP", "PPO", "MMD"}
    assert wanted <= {each["name"] for each in baselines()}
    assert all(each["protocol"] == PROTOCOL for each in baselines())


def test_a_version_1_result_can_stand_in_a_report():
    stored = json.loads((FIXTURES / "benchmark-1.json").read_text())
    assert stored["protocol"] == PROTOCOL
    assert f"{stored['packs']['tiny']['exact']['exploitability']:.4f}" in html_report(stored, [])
