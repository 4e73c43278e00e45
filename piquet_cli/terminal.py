"""A session's prompts and screens in the terminal."""

import os
import re
import select
import sys
from contextlib import suppress

from rich.text import Text

from piquet_agents.play.prompts import SINKING, Option
from piquet_agents.play.session import Session
from piquet_cli.advise import odds_table
from piquet_cli.shared import console, table_of
from piquet_env._support.checks import brief, printable
from piquet_env.actions import CALLS_OF, PASS, Action, action_name, calls_meant, parse_action
from piquet_env.cards import SUIT_SYMBOLS, SUITS, cards_text, parse_cards
from piquet_env.errors import PiquetError
from piquet_env.render.ansi import table_text
from piquet_env.render.scene import Scene
from piquet_env.text.calls import read_calls
from piquet_env.text.primer import how_to_play, terms

_COLOURS = {"C": "bold green", "D": "bold dark_orange", "H": "bold red", "S": "bold dodger_blue1"}
_CARD = re.compile(r"\b([789TJQKA])([CDHS])\b")
_HELP = """Type cards as AS, 10h, q♦ or king of clubs. Enter makes the full call; a number is a call of so many cards.
hint: what our best agent would do    odds: where the hidden cards are    table: show it again    score: the score sheet
rules: how to play    terms: the game's words    quit: save and stop"""


def _call_typed(typed: str, asked: str, options: list[Option]) -> Action:
    """The best that fits the words. A number is a size, so that it never means another number."""
    if typed.lower() in ("", "y", "yes"):
        return options[0].action
    if typed.lower() == "n":
        return PASS
    calls = []
    with suppress(PiquetError):
        calls = read_calls(typed)
    said = calls[-1] if len(calls) == 1 or (len(calls) == 2 and calls[0].answer) else None
    if said and (said.category or asked in CALLS_OF or said.size in (0, None)):
        meant = calls_meant(said._replace(category=said.category or asked))
        if said.answer and said.size is None:
            return options[0].action
        for option in options:
            if option.action in meant and (said.suit is None or {card // 8 for card in option.cards} <= {said.suit}):
                return option.action
    raise PiquetError(f"{brief(typed)} is none of your choices: {', '.join(each.name for each in options)}")


def _answer(prompt: str) -> str:
    """An Enter that was pressed before the question was on the screen is no answer to it."""
    while True:
        is_early = os.name == "posix" and sys.stdin.isatty() and select.select([sys.stdin], [], [], 0)[0]
        typed = input(prompt).strip()
        if typed or not is_early:
            return typed


class Terminal:
    def __init__(self, session: Session):
        self.session, self.out = session, console()
        self._told, self._sinking_told = 0, False
        self._untaught = terms(session.config)
        self._term = re.compile(rf"\b({'|'.join(self._untaught)})\b")

    def say(self, words: str, style: str = "") -> None:
        text, done = Text(style=style), 0
        for found in _CARD.finditer(words):
            symbol = SUIT_SYMBOLS[SUITS.index(found[2])] if self.out.encoding.startswith("utf") else found[2]
            text.append(words[done : found.start()]).append(found[1].replace("T", "10") + symbol, _COLOURS[found[2]])
            done = found.end()
        self.out.print(text.append(words[done:]))

    def teach(self, words: str, style: str = "") -> None:
        """Say it, and explain each term that he has not met."""
        self.say(words, style)
        for term in self._term.findall(words.lower()):
            if meaning := self._untaught.pop(term, None):
                self.say(f"    ({term}: {meaning})", "dim")

    def _show(self, *tables: list[list[str]]) -> None:
        for rows in filter(None, tables):
            self.out.print(table_of(*rows))

    def _tell(self, end: int) -> None:
        for line in self.session.narrator.lines[self._told : end]:
            self.teach(line, "yellow" if re.search(r" scores? \d|^Settlement|^The deal|^Bout", line) else "")
        self._told = max(self._told, end)

    def _narrate(self) -> None:
        narrator = self.session.narrator
        for kind, scene, told in narrator.moments:
            if kind != "trick":
                self._tell(told)
                self._show(scene.summary, scene.sheet if scene.sheet[1:] else [])
        if self.session.game.is_over():
            self._tell(max(at for at, line in enumerate(narrator.lines) if line.startswith("The deal: ")) + 1)
            self._show(self.session.scene.summary, self.session.scene.sheet)
        self._tell(len(narrator.lines))
        if self.session.warning:
            self.say(self.session.warning, "red")

    def _offer(self, options: list[Option]) -> None:
        def described(option: Option) -> str:
            return ", ".join(filter(None, [option.name, cards_text(option.cards), option.worth]))

        self.teach(f"  Enter: {described(options[0])}")
        if not options[-1].sinks:
            self.say("  Or type pass.")
            return
        advice = "  Or sink, by typing a lesser call."
        self.teach(advice if self._sinking_told else f"{advice} {SINKING}", "dim")
        self._sinking_told = True
        for option in options[1:]:
            self.say(f"      {described(option)}", "dim")

    def _prompt(self, asked: str) -> str:
        if asked == "discard":
            fewest, most = self.session.discard_limits
            return f"Put out {fewest} to {most} cards" + ("" if fewest else " (or none)")
        if asked in ("lead", "follow"):
            legal = self.session.game.legal_actions()
            return "Your lead" if asked == "lead" else "Your card" + " (Enter plays the only one)" * (len(legal) == 1)
        return "Your call"

    def _move(self, asked: str, typed: str) -> None:
        session = self.session
        if asked == "discard":
            cards = re.sub(r"^(discard|put out)\b", "", typed.lower()).strip(" .")
            if not cards:
                raise PiquetError("type the cards to put out")
            session.discard([] if cards in ("none", "nothing", "pass", "0", "keep all") else parse_cards(cards))
        elif options := session.options:
            session.move(_call_typed(typed, asked, options))
        elif typed:
            session.move(parse_action(typed, session.view.hand, session.config.pack_name))
        elif len(legal := session.game.legal_actions()) == 1:
            session.move(legal[0])
        else:
            raise PiquetError(f"type one of {', '.join(map(action_name, legal))}")

    def _rules(self) -> None:
        self.say("How to play", "bold")
        for heading, text in how_to_play(self.session.config):
            self.say(f"{heading}. {text}")

    def _scores(self, scene: Scene) -> None:
        self.say("   ".join(f"{each.name}: {each.total} (tricks {each.tricks})" for each in scene.places), "dim")

    def _aside(self, word: str) -> bool:
        """Answer what is not a move, if that is what was typed."""
        session = self.session
        if word in ("help", "h"):
            self.out.print(_HELP)
        elif word in ("hint", "?"):
            self.say(f"Hint: {session.hint()}")
        elif word == "table":
            self.say(table_text(session.scene))
        elif word == "odds":
            odds = session.odds()
            self.out.print(odds_table(odds) if odds else "Odds are worked out only for two players.")
        elif word in ("rules", "how to play"):
            self._rules()
        elif word == "terms":
            self.say("\n".join(f"{term}: {meaning}" for term, meaning in terms(session.config).items()))
        elif word == "score":
            self._scores(session.scene)
            self._show(session.scene.sheet)
        else:
            return False
        return True

    def _turn(self) -> bool:
        """Ask until he moves; False if he quits."""
        asked, scene = self.session.view.asked or "", self.session.scene
        self.out.print()
        self._scores(scene)
        self.say(f"Your hand: {cards_text(scene.places[0].cards)}")
        self.teach(self.session.prompt)
        if options := self.session.options:
            self._offer(options)
        while (typed := _answer(f"{self._prompt(asked)}> ")).lower() not in ("quit", "q", "exit"):
            try:
                if not self._aside(typed.lower()):
                    self._move(asked, typed)
                    return True
            except PiquetError as error:
                if self.session.game.player != 0:
                    raise
                self.say(f"Not so: {error}.", "red")
        return False

    def run(self) -> None:
        self.say(f"{self.session.scene.title}, against {printable(self.session.agent_name)}.\n", "bold")
        self._rules()
        self.out.print(f"\n{_HELP}\n", style="dim")
        self._narrate()
        while not self.session.game.is_over() and self._turn():
            self._narrate()
