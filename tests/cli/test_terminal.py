import re
import sys
from pathlib import Path

import pexpect
import pytest

from helpers import TABLES
from piquet_env import read_records

PROMPT = r"(Put out \d to \d cards|Your call|Your lead|Your card)[^>\n]*> "
COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Person:
    """Plays through a real terminal."""

    def __init__(self, *words):
        command = ["-m", "piquet_cli", "play", *words]
        self.child, self.screen = pexpect.spawn(sys.executable, command, encoding="utf-8", timeout=300), ""
        self.wait()

    def wait(self):
        self.asked = self.child.match[1] if self.child.expect([PROMPT, pexpect.EOF]) == 0 else None
        self.screen += self.child.before
        return " ".join(COLOUR.sub("", self.child.before).split())

    def type(self, line):
        self.child.sendline(line)
        return self.wait()

    def take_hint(self):
        answer = self.type(re.search(r"Hint: (.*?)( 1\)|$)", self.type("hint"))[1])
        assert "Not so" not in answer
        return answer


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_a_whole_game_through_a_terminal_with_mistakes_and_a_break(monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    person = Person("heuristic", "--seed", "1", "--elder", "1", "--record", "games.jsonl")
    assert re.search(r"\x1b\[[\d;]+m(10|[789JQKA])♥", person.screen)
    assert "Not so" in person.type("the big red one")
    assert "spades" in person.type("odds")
    while person.asked != "Your card":
        person.take_hint()
    hand, led = (
        re.findall("Your hand: (.*)", COLOUR.sub("", person.screen))[-1],
        re.findall(r"leads .*([♣♦♥♠])", person.screen)[-1],
    )
    assert led in hand
    assert "you must follow" in person.type(next(card for card in re.findall(r"\w+[♣♦♥♠]", hand) if led not in card))
    assert "--resume" in person.type("quit")
    person = Person("--resume", "--record", "games.jsonl")
    assert hand in COLOUR.sub("", person.screen)
    while person.asked:
        last = person.take_hint()
    assert person.child.wait() == 0
    (game,) = (record.replay() for record in read_records("games.jsonl"))
    assert f"Settlement: You {game.returns()[0]:+g}" in last
    assert "1 for the last trick" in last


@pytest.fixture
def follow_hints(monkeypatch, capsys):
    hints = []

    def answer(prompt):
        hints.extend(re.findall("Hint: (.*)", capsys.readouterr().out))
        return hints.pop() if hints else "hint"

    monkeypatch.setattr("builtins.input", answer)


@pytest.mark.parametrize("options", [*TABLES[:3], {"match": "hundred", "rules": "proof=challenge"}], ids=str)
def test_any_table_is_played_to_its_settlement(piquet, follow_hints, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert "Settlement: You" in piquet("play", "heuristic", "--seed", 2, "--record", "games.jsonl", *flags)
    assert next(read_records("games.jsonl")).replay().is_over()


def test_a_saved_game_is_not_replaced_and_runs_no_code(piquet, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    piquet("play", "random", "--save", "game.jsonl")
    assert "--resume" in piquet("play", "random", "--save", "game.jsonl", fails=True)
    Path("game.jsonl").write_text(
        Path("game.jsonl").read_text().replace('"opponent":"random"', '"opponent":"os:abort"')
    )
    assert "runs code" in piquet("play", "--resume", "game.jsonl", fails=True)
    assert "no unfinished game" in piquet("play", "--resume", fails=True)
