import re
import shlex
import signal
import sys
from pathlib import Path

import pexpect
import pytest

from helpers import BLANCHE_SEED, TABLES
from piquet_env import read_records
from piquet_env.text.calls import NUMBERS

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
        answer = self.type(re.search("Hint: (.*)", self.type("hint"))[1])
        assert "Not so" not in answer
        return answer


@pytest.mark.slow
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
    assert "100 and 0 are certain" in person.type("odds")
    person = Person(*shlex.split(person.type("quit").split("piquet play")[1]))
    assert hand in COLOUR.sub("", person.screen)
    while person.asked:
        last = person.take_hint()
    assert person.child.wait() == 0
    (game,) = (record.replay() for record in read_records("games.jsonl"))
    assert f"Settlement: You {game.returns()[0]:+g}" in last
    assert re.search(r"the trick\. .*1 for the last trick.* this deal .* the difference: .*piquet review", last)
    assert next(read_records(last.split()[-1])).actions == game.history


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_a_newcomer_is_taught_and_a_number_is_the_size_of_a_call():
    person = Person("heuristic", "--seed", str(BLANCHE_SEED), "--save", "game.jsonl")
    assert re.search(
        "How to play.*Follow suit.*elder: the player after the dealer.*scores 10", person.screen, re.DOTALL
    )
    assert "none of your choices" in person.type("1")
    assert "You score 10 for carte blanche" in person.type("")
    screen = person.take_hint()
    size = len(re.search(r"Enter: point of \w+, (.*?), scores \d if it is the best.* Or sink", screen)[1].split())
    assert "none of your choices: point of" in person.type(str(size + 1))
    assert "tierce: a sequence of three" in person.type("terms")
    assert f'You: "Point of {NUMBERS[size]}."' in person.type(str(size))
    person.type("quit")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_the_command_that_a_stopped_server_prints_serves_the_same_game():
    words = "-m piquet_cli play random --web --no-browser --record r".split()
    # A test run in the background hands down an ignored SIGINT.
    child = pexpect.spawn(sys.executable, words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    child.expect(r"127.0.0.1:(\d+)/ .*\n", timeout=300)
    port = child.match[1].decode()
    child.sendintr()
    assert f"--record {Path('r').absolute()} --web --port {port} --no-browser" in child.read().decode()


@pytest.fixture
def follow_hints(monkeypatch, capsys):
    hints, screens = [], []

    def answer(prompt):
        screens.append(capsys.readouterr().out)
        hints.extend(re.findall("Hint: (.*)", screens[-1]))
        return hints.pop() if hints else "hint"

    monkeypatch.setattr("builtins.input", answer)
    return screens


@pytest.mark.slow
@pytest.mark.parametrize("options", [*TABLES[:3], {"match": "hundred", "rules": "proof=challenge"}], ids=str)
def test_any_table_is_played_to_its_settlement(piquet, follow_hints, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert "Settlement: You" in piquet("play", "heuristic", "--seed", 2, "--record", "games.jsonl", *flags)
    assert next(read_records("games.jsonl")).replay().is_over()
    told = "".join(follow_hints)
    assert ("Bout 2: " in told) == ("players" in options)
    assert bool(re.search(r"this deal .*Deal 2\.", told, re.DOTALL)) == ("players" in options or "match" in options)


def test_a_saved_game_is_not_replaced_and_runs_no_code(piquet, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    piquet("play", "random", "--save", "game.jsonl")
    assert "--resume" in piquet("play", "random", "--save", "game.jsonl", fails=True)
    Path("game.jsonl").write_text(
        Path("game.jsonl").read_text().replace('"opponent":"random"', '"opponent":"os:abort"')
    )
    assert "runs code" in piquet("play", "--resume", "game.jsonl", fails=True)
    assert "no unfinished game" in piquet("play", "--resume", fails=True)
