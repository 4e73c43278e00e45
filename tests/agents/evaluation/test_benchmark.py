import importlib.metadata
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from helpers import FIXTURES
from piquet_agents import ExactGame, baselines, benchmark, load
from piquet_agents.base import draw
from piquet_agents.evaluation.benchmark import PROTOCOL
from piquet_agents.evaluation.reports.benchmark import html_report, ranking
from piquet_cli.main import main
from piquet_env import PiquetError


class OnlyTiny:
    """Like a network, it has an output for each of one pack's actions."""

    def __init__(self, tilt):
        self.weights, self.generator = np.arange(1, 78) ** tilt, np.random.default_rng(0)

    def probabilities(self, observations, masks):
        return masks * self.weights / (masks * self.weights).sum(axis=1, keepdims=True)

    def act(self, observations, masks):
        return draw(self.probabilities(observations, masks), self.generator.integers(2**63, size=len(masks)))


def test_seeds_are_one_entry_and_are_measured_exactly_on_the_packs_that_they_fit():
    agents, game = [OnlyTiny(tilt) for tilt in (0, 1, 2)], ExactGame(pack="tiny")
    result = benchmark(agents, "<b>mine</b>")
    assert (list(result["packs"]), set(result["skipped"])) == (["tiny"], {"eight", "small", "twenty", "full"})
    figures = result["packs"]["tiny"]["figures"]
    ends = [game.evaluate(each).exploitability for each in agents]
    wanted = {"mean": np.mean(ends), "ci95": 4.303 * np.std(ends, ddof=1) / 3**0.5, "method": "exact"}
    wanted |= dict(zip(("least", "median", "most"), sorted(ends), strict=True))
    assert figures["exploitability"] == pytest.approx(wanted)
    won = [(game.value(each, "heuristic") - game.value("heuristic", each)) / 2 for each in agents]
    assert figures["heuristic"]["mean"] == pytest.approx(np.mean(won))
    rows, own, *_ = ranking(result, baselines(), "tiny")
    assert rows[own][:3] == ["<b>mine</b> (this run)", str(own), "3"]
    ranked = [float(row[-1].split()[0]) for row in rows[1:]]
    assert ranked == sorted(ranked) and len(ranked) > 9
    page = html_report(result, baselines())
    assert "<b>" not in page and "The full pack</h2><p>Skipped: " in page


def test_a_fresh_seed_is_drawn_and_recorded_and_an_empty_cell_says_why(piquet, monkeypatch):
    monkeypatch.setitem(PROTOCOL, "deals", 20)
    words = "benchmark", "heuristic", "--packs", "full", "--no-bound", "--overwrite"
    results = [piquet(*words, "--json") for _ in range(2)]
    results.append(piquet(*words, "--seed", results[1]["seed"], "--json"))
    assert results[0]["seed"] != results[1]["seed"] == results[2]["seed"]
    assert results[0]["packs"] != results[1]["packs"] == results[2]["packs"]
    said = piquet(*words)
    assert "heuristic (this run)" in said and "Not measured: the responder was turned off." in said
    assert "the responder was turned off" in Path("benchmark/report.html").read_text("utf-8")


@pytest.mark.slow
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


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_result_can_stand_in_a_report(version):
    stored = json.loads((FIXTURES / f"benchmark-{version}.json").read_text())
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
    assert [(each["piquet_benchmark"], each["protocol"]["version"]) for each in results] == [(1, 1), (2, 2), (3, 3)]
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


def test_two_benchmarks_into_one_folder_are_both_kept(piquet, monkeypatch):
    def with_another_meanwhile(*arguments, **named):
        monkeypatch.setattr("piquet_cli.benchmark.benchmark", benchmark)
        assert main("benchmark random --packs tiny".split()) == 0
        return benchmark(*arguments, **named)

    monkeypatch.setattr("piquet_cli.benchmark.benchmark", with_another_meanwhile)
    assert "benchmark-2.json" in piquet("benchmark", "heuristic", "--packs", "tiny")
    names = {path.name: json.loads(path.read_text())["name"] for path in Path("benchmark").glob("*.json")}
    assert names == {"benchmark.json": "random", "benchmark-2.json": "heuristic"}


def test_a_result_that_cannot_be_saved_is_kept_elsewhere(piquet, monkeypatch):
    def full(*ignored):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("piquet_cli.benchmark.write_text", full)
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    said = piquet("benchmark", "heuristic", "--packs", "tiny", fails=True)
    assert json.loads(Path(re.search("the result is in (.*)", said)[1]).read_text())["name"] == "heuristic"
    assert not list(Path("benchmark").iterdir())


@pytest.mark.parametrize(("error", "key"), [(RuntimeError("tired"), "failed"), (KeyboardInterrupt(), "interrupted")])
def test_the_packs_that_are_done_are_kept_when_a_later_one_fails(error, key):
    def tiring(observations, masks):
        if len(masks) > 100:
            raise error
        return masks.argmax(axis=1)

    result = benchmark({"tiny": "heuristic", "full": tiring})
    assert list(result["packs"]) == ["tiny"]
    assert result[key]
