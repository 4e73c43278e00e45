import importlib.metadata
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from helpers import FIXTURES
from piquet_agents import ExactGame, baselines, benchmark, load
from piquet_agents.evaluation.benchmark import PROTOCOL
from piquet_agents.evaluation.reports.benchmark import html_report, ranking
from piquet_env import PiquetError


class OnlyTiny:
    """Like a network, it has an output for each of one pack's actions."""

    def __init__(self, tilt):
        self.weights = np.arange(1, 78) ** tilt

    def probabilities(self, observations, masks):
        return masks * self.weights / (masks * self.weights).sum(axis=1, keepdims=True)

    def act(self, observations, masks):
        return self.probabilities(observations, masks).argmax(axis=1)


def test_seeds_are_one_entry_and_are_measured_exactly_on_the_packs_that_they_fit():
    agents, game = [OnlyTiny(tilt) for tilt in (0, 1, 2)], ExactGame(pack="tiny")
    result = benchmark(agents, "<b>mine</b>")
    assert (list(result["packs"]), set(result["skipped"])) == (["tiny"], {"eight", "small", "full"})
    figures = result["packs"]["tiny"]["figures"]
    ends = [game.evaluate(each).exploitability for each in agents]
    wanted = {"mean": np.mean(ends), "ci95": 4.303 * np.std(ends, ddof=1) / 3**0.5, "method": "exact"}
    assert figures["exploitability"] == pytest.approx(wanted)
    won = [(game.value(each, "heuristic") - game.value("heuristic", each)) / 2 for each in agents]
    assert figures["heuristic"]["mean"] == pytest.approx(np.mean(won))
    rows, own, *_ = ranking(result, baselines(), "tiny")
    assert rows[own][:3] == ["<b>mine</b> (this run)", str(own), "3"]
    ranked = [float(row[-1].split()[0]) for row in rows[1:]]
    assert ranked == sorted(ranked) and len(ranked) > 9
    page = html_report(result, baselines())
    assert "<b>" not in page and "The full pack</h2><p>Skipped: " in page


def test_a_referees_seed_is_recorded_and_an_empty_cell_says_why(piquet, monkeypatch):
    monkeypatch.setitem(PROTOCOL, "deals", 20)
    words = "benchmark", "heuristic", "--packs", "full", "--no-bound", "--overwrite"
    results = [piquet(*words, *seed, "--json") for seed in ((), ("--seed", 7), ("--seed", 7))]
    assert [each["seed"] for each in results] == [PROTOCOL["seed"], 7, 7]
    assert results[0]["packs"] != results[1]["packs"] == results[2]["packs"]
    said = piquet(*words)
    assert "heuristic (this run)" in said and "Not measured: the responder was turned off." in said
    assert "the responder was turned off" in Path("benchmark/report.html").read_text("utf-8")


def test_an_agent_without_probabilities_is_sampled_and_the_responder_bounds_the_full_pack(monkeypatch):
    monkeypatch.setitem(PROTOCOL, "deals", 20)
    monkeypatch.setitem(PROTOCOL, "responder", {"deals": 4, "samples": 1})
    agents = {pack: load("random", pack=pack).act for pack in ("tiny", "eight")} | {
        "full": load("heuristic", discard="cards")
    }
    found = {pack: each["figures"] for pack, each in benchmark(agents)["packs"].items()}
    assert [each["exploitability"].get("method") for each in found.values()] == ["sampled", None, "bound"]
    assert "probabilities" in found["eight"]["exploitability"]["missing"]
    assert all(each["heuristic"]["method"] == "sampled" for each in found.values())


def test_the_shipped_baselines_are_what_the_protocol_gives():
    (shipped,) = [each for each in baselines() if each["name"] == "heuristic"]
    assert shipped["protocol"] == PROTOCOL
    for key, figure in benchmark("heuristic", packs=["tiny"])["packs"]["tiny"]["figures"].items():
        assert figure == pytest.approx(shipped["packs"]["tiny"]["figures"][key])


def test_a_stored_result_can_stand_in_a_report():
    stored = json.loads((FIXTURES / "benchmark-2.json").read_text())
    assert stored["protocol"] == PROTOCOL
    assert "<td>1.825" in html_report(stored, [])


def test_what_cannot_be_measured_is_refused(piquet):
    with pytest.raises(PiquetError, match="given twice"):
        benchmark(["random", "random"])
    assert "plays none" in piquet("benchmark", "random", "selfplay", "--packs", "tiny", fails=True)
    Path("mine.pt").write_bytes(b"PK")
    assert "module:factory" in piquet("benchmark", "mine.pt", fails=True)
    assert not Path("benchmark").exists()


def test_a_result_names_its_protocol_and_its_release_as_stored_ones_do():
    stored = [json.loads((FIXTURES / f"benchmark-{number}.json").read_text()) for number in (1, 2)]
    results = [*stored, benchmark("random", packs=["tiny"])]
    assert [(each["piquet_benchmark"], each["protocol"]["version"]) for each in results] == [(1, 1), (2, 2), (2, 2)]
    assert [each["release"] for each in results] == ["0.1.0", "0.1.0", importlib.metadata.version("piquet-env")]


def test_the_report_is_one_page_that_keeps_names_as_text_and_is_not_overwritten(piquet):
    name = "<script>alert(1)</script> $x_{$"
    result = piquet("benchmark", "heuristic", "--packs", "tiny", "--name", name, "--json")
    assert result == json.loads(Path("benchmark/benchmark.json").read_text())
    tags, words, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("src", "data:")[:5]))
    parser.handle_data = words.append
    parser.feed(Path("benchmark/report.html").read_text("utf-8"))
    assert f"{name} (this run)" in words
    assert {source for _, source in tags} == {"data:"}
    assert "script" not in dict(tags)
    assert "--overwrite" in piquet("benchmark", "random", "--packs", "tiny", fails=True)
