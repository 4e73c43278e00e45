import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from helpers import FIXTURES
from piquet_agents.evaluation.protocol import PROTOCOL, baselines, benchmark
from piquet_agents.evaluation.report import html_report
from piquet_agents.loading import NAMED


def test_version_1_of_the_benchmark_does_not_follow_the_best_weights(monkeypatch):
    monkeypatch.setitem(NAMED, "selfplay", NAMED["random"])
    result = benchmark("heuristic", packs=("full",), bound=False)["packs"]["full"]
    (shipped,) = [each["packs"]["full"] for each in baselines() if each["name"] == "heuristic"]
    assert result["versus"]["selfplay"] == pytest.approx(shipped["versus"]["selfplay"], abs=0.05)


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


@pytest.mark.parametrize(("says", "steps"), [("", 500_000), ("agent.cheap = False", 40_000)])
def test_an_agent_says_whether_it_is_cheap_and_the_protocol_uses_the_responder_that_it_is_given(
    monkeypatch, says, steps
):
    monkeypatch.syspath_prepend(".")
    factory = (
        f"from piquet_agents import load\ndef make(**given):\n agent = load('random', **given)\n {says}\n return agent"
    )
    Path(f"mine_{steps}.py").write_text(factory)
    result = benchmark(f"mine_{steps}:make", packs=("full",), bound=lambda spec, steps, *rest, config: {"steps": steps})
    assert result["packs"]["full"]["bound"] == {"steps": steps}
