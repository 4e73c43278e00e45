"""A session's prompts and screens in the terminal."""

import re

from rich.text import Text

from piquet_agents.play.session import Session
from piquet_cli.shared import console, odds_table
from piquet_env.actions import PASS, action_name, parse_action
from piquet_env.cards import SUIT_SYMBOLS, SUITS, cards_text, parse_cards
from piquet_env.errors import PiquetError, printable
from piquet_env.render.text import table_text

_COLOURS = {"C": "bold green", "D": "bold dark_orange", "H": "bold red", "S": "bold dodger_blue1"}
_CARD = re.compile(r"\b([789TJQKA])([CDHS])\b")
_HELP = """Type cards as AS, 10h, q♦ or king of clubs. For a call, type its number or its words; Enter takes the first.
hint: what the agent would do    odds: where the hidden cards are    table: show it again    quit: save and stop"""
_LESSONS = {
    "carte_blanche": "You hold no jack, queen or king, which scores 10.",
    "discard": "Put out weak cards and draw as many. Keep long suits, runs in a suit, and threes or fours of T to A.",
    "point": "The point is your longest suit. The longer one scores its length; if level, the more pips.",
    "sequence": "A sequence is a run in a suit. The better scores: tierce 3, quart 4, quint 15, and on to 18.",
    "set": "A set is three or four alike, tens or higher. The better scores: trio 3, quatorze 14.",
    "challenge": "A challenge makes your opponent show the cards that he declared.",
    "lead": "There are no trumps. Leads and captures score 1 with a counting card, and most of the tricks 10.",
    "follow": "Follow suit if you can. You need not win.",
}


class Terminal:
    def __init__(self, session: Session):
        self.session, self.out = session, console()
        self._told = 0
        self._taught: set[str] = set()

    def say(self, words: str, style: str = "") -> None:
        text, done = Text(style=style), 0
        for found in _CARD.finditer(words):
            symbol = SUIT_SYMBOLS[SUITS.index(found[2])] if self.out.encoding.startswith("utf") else found[2]
            text.append(words[done : found.start()]).append(found[1].replace("T", "10") + symbol, _COLOURS[found[2]])
            done = found.end()
        self.out.print(text.append(words[done:]))

    def _narrate(self) -> None:
        for line in self.session.narrator.lines[self._told :]:
            self.say(line, "yellow" if re.search(r" scores? \d|^Settlement|^The deal", line) else "")
        self._told = len(self.session.narrator.lines)

    def _prompt(self, asked: str) -> str:
        if asked == "discard":
            fewest, most = self.session.discard_limits
            return f"Put out {fewest} to {most} cards" + " (or none)" * (fewest == 0)
        if asked in ("lead", "follow"):
            legal = self.session.game.legal_actions()
            return "Your lead" if asked == "lead" else "Your card" + " (Enter plays the only one)" * (len(legal) == 1)
        self.say("   ".join(f"{at}) {name}" for at, (_, name) in enumerate(self.session.calls, start=1)))
        return "Your call"

    def _move(self, asked: str, typed: str) -> None:
        session, words = self.session, typed.lower()
        if asked == "discard":
            cards = re.sub(r"^(discard|put out)\b", "", words).strip()
            if not typed:
                raise PiquetError("type the cards to put out")
            session.discard([] if cards in ("none", "nothing", "pass") else parse_cards(cards))
        elif session.calls and (not typed or typed.isdecimal()):
            if not 1 <= int(typed[:4] or 1) <= len(session.calls):
                raise PiquetError(f"choose from 1 to {len(session.calls)}")
            session.move(session.calls[int(typed[:4] or 1) - 1][0])
        elif session.calls:
            begun = [action for action, name in session.calls if name.startswith(words.removeprefix("a "))]
            session.move(PASS if words in ("good", "no") else begun[0] if begun else parse_action(typed))
        elif typed:
            session.move(parse_action(typed, session.view.hand, session.config.pack_name))
        elif len(legal := session.game.legal_actions()) == 1:
            session.move(legal[0])
        else:
            raise PiquetError(f"type one of {', '.join(map(action_name, legal))}")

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
        else:
            return False
        return True

    def _turn(self) -> bool:
        """Ask until he moves; False if he quits."""
        asked, scene = self.session.view.asked or "", self.session.scene
        self.out.print()
        self.say("   ".join(f"{each.name}: {each.total} (tricks {each.tricks})" for each in scene.places), "dim")
        if asked not in self._taught:
            self._taught.add(asked)
            self.say(_LESSONS[asked], "dim")
        self.say(f"Your hand: {cards_text(scene.places[0].cards)}")
        while (typed := input(f"{self._prompt(asked)}> ").strip()).lower() not in ("quit", "q", "exit"):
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
        self.say(f"{self.session.scene.title}, against {printable(self.session.agent_name)}.", "bold")
        self.out.print(_HELP, style="dim")
        self._narrate()
        while not self.session.game.is_over() and self._turn():
            self._narrate()
