"""The README and the docs are run. Commands get the smallest budget, and the tiny pack for the larger exact ones."""

import re
import shlex
from pathlib import Path

import pytest

from helpers import ROOT
from piquet_agents.evaluation.entries import panels
from piquet_agents.play.server import Server
from piquet_env.engine import layout

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
ROLLS = {"ppo", "judge", "coach"}
BRIEFLY = {
    "train": "--steps 1 --value-share 0 --curve-deals 0 --report-deals 1 --workers 0 --ray-address=",
    "arena": "--deals 2 --workers 0 --ray-address=",
    "exploit": "--deals 2 --repeats 1",
    "benchmark": "--packs tiny --no-bound",
    "advise": "--samples 8",
    "play": "--no-browser",
    "replay": "",
    "review": "--samples 4",
    "sweep": "--list",
    "tune": "--trials 1 --steps 1 --pack tiny",
    "compare": "",
    "inspect": "--deals 2",
    "export": "",
}


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page, piquet, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    monkeypatch.setattr(Server, "serve_forever", lambda self: None)
    text, names = page.read_text("utf-8"), {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            if named := re.match(r"# (\w+\.py)\n", code):
                Path(named[1]).write_text(code)
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            Path(code.split()[1]).write_text(code)
        elif language == "sh":
            for line in re.sub("--pack (small|eight)", "--pack tiny", code.replace("\\\n", "")).splitlines():
                words = shlex.split(line, comments=True)
                if words[:1] == ["piquet"] and words[1:] != ["warm"]:  # test_warm.py runs that
                    more = ["--steps=1"] if "--responder" in words else ["--games=16"] if {*words[2:3]} & ROLLS else []
                    piquet(*words[1:], *BRIEFLY[words[1]].split(), *more)
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or f"#-{anchor}\n" in linked.read_text("utf-8").lower().replace(" ", "-").replace("'", "")


def test_the_observation_table_is_the_layout():
    blocks = (layout.OWN_FIELDS, layout.OWN), (layout.SEAT_FIELDS, layout.SEAT), (layout.ACCOUNT_FIELDS, layout.ACCOUNT)
    pages = text_of("environment.md") + text_of("variants.md")
    for fields, starts in blocks:
        for field, start in zip(fields, starts, strict=False):
            assert f"| {start} | {field.size} | `{field.name}` | {field.meaning} |" in pages


def test_the_token_tables_are_the_layout():
    page = text_of("own-network.md")
    for number, (kind, meaning) in enumerate(layout.TOKEN_KINDS.items(), start=1):
        assert f"| {number} | {kind.replace('_', ' ')} | {meaning} |" in page
    assert all(f"| `{each.name}` | 0 to {each.high} | {each.meaning} |" in page for each in layout.TOKEN_FIELDS)


def test_the_baseline_tables_are_the_shipped_results():
    for panel in panels():
        for cells in panel.rows():
            assert f"| {' | '.join(cells)} |".replace("shipped, ", "") in text_of("benchmark.md")


def test_the_annotated_deal_is_what_the_engine_tells(piquet):
    told = piquet("replay", ROOT / "docs" / "tutorial.jsonl")
    quoted = "".join(re.findall(r"^```text\n(.*?)^```", text_of("tutorial.md"), re.MULTILINE | re.DOTALL)).splitlines()
    assert len(quoted) > 30
    lines = iter(told.splitlines())
    assert all(line in lines for line in quoted)
