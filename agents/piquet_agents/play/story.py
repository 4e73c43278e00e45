"""From what a player types about a deal to his observation of it.

His words make a draft observation. The belief finds a hand for the opponent that fits, and replaying that game
on the engine gives the true observation, scores and all.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.belief.hands import Impossible, belief_from
from piquet_env.actions import (
    CALLS,
    FIRST_SEQUENCE,
    FIRST_SET,
    NUMBERS,
    PASS,
    SEQUENCE_NAMES,
    SET_NAMES,
    key_words,
    parse_action,
)
from piquet_env.cards import SUIT_NAMES, Card, card_name, cards_in, mask_of, parse_cards
from piquet_env.config import Config
from piquet_env.engine.deal import is_blanche
from piquet_env.engine.exchange import exchange_limits
from piquet_env.engine.holdings import calls_in, pips_of, point_cards
from piquet_env.engine.play import beats, playable
from piquet_env.engine.state import POINT, blank_game
from piquet_env.errors import PiquetError, brief, one_of, whole
from piquet_env.layout import OWN, ROUNDS, ROUNDS_OF, SEAT
from piquet_env.view import View

_KINDS = tuple(ROUNDS_OF)
_SIZES: dict[tuple[str, ...], tuple[str, int]] = {(name,): ("sequence", size) for size, name in SEQUENCE_NAMES.items()}
_SIZES |= {(name,): ("set", size) for size, name in SET_NAMES.items()}
_SIZES |= {
    (kind, NUMBERS[size]): (kind, size)
    for kind, sizes in (("sequence", range(3, 9)), ("set", (3, 4)))
    for size in sizes
}


class Said(NamedTuple):
    category: str
    size: int  # 0 for a pass
    height: int | None
    text: str


def _read_call(text: str) -> Said:
    pips = re.search(r"(?:making\s+)?\b(\d\d)\b\W*$", text) if "point" in text.lower() else None
    words = key_words(text[: pips.start()] if pips else text)
    if len(words) == 2 and words[0] in ("no", "pass") and words[1].rstrip("s") in _KINDS:
        return Said(words[1].rstrip("s"), 0, None, text)
    if words in _SIZES:
        return Said(*_SIZES[words], None, text)
    try:
        action = parse_action(" ".join(words))
        size, height = CALLS[action]
    except (PiquetError, KeyError):
        raise PiquetError(
            f"{brief(text)} is no call that a hand could make: write, for instance, point 5, point 5 making 48, "
            "quart, quint to the king, trio of aces or no sequence"
        ) from None
    if action < FIRST_SEQUENCE:
        return Said("point", size, int(pips[1]) if pips else None, text)
    return Said("sequence" if action < FIRST_SET else "set", size, height, text)


def read_calls(text: str) -> dict[int, Said]:
    """By round."""
    rounds: dict[int, Said] = {}
    for part in filter(None, map(str.strip, re.split(r"[,;.\n]", text))):
        said = _read_call(part)
        free = [at for at in ROUNDS_OF[said.category] if at not in rounds]
        if not free:
            raise PiquetError(f"{part!r} is one {said.category} too many")
        rounds[free[0]] = said
    return rounds


@dataclass(frozen=True)
class Story:
    """Cards are text. `hand` is his twelve, as dealt or after the exchange, or what is left of them."""

    seat: str
    hand: Any
    discarded: Any = None
    drew: Any = ""
    peeked: Any = ""  # in the order of the stock
    they_drew: int | None = None
    blanche: str | None = None  # who declared carte blanche: "me" or "them"
    calls: str = ""
    their_calls: str = ""
    shown: Any = ""  # cards that they are known to have held
    play: Any = ""  # both players' cards, in order
    scores: Sequence[int] = (0, 0)  # before this deal: his and theirs


class Position(NamedTuple):
    config: Config
    observation: np.ndarray
    mask: np.ndarray
    holding: int  # cards that the opponent is known still to hold


class _Draft:
    def __init__(self, story: Story, config: Config):
        self.story, self.config, self.size = story, config, config.dealt.hand
        self.elder = one_of("seat", str(story.seat).strip().lower(), ("elder", "younger")) == "elder"
        self.seen = np.zeros(config.observation_size, np.int8)
        self.own, self.other = (self.seen[OWN.end + who * SEAT.end :][: SEAT.end] for who in range(2))
        (self.own if self.elder else self.other)[SEAT.elder] = 1
        self.play, self.out = self.cards(story.play), self.cards(story.discarded or "")
        self.mine, self.theirs = read_calls(story.calls), read_calls(story.their_calls)
        self.exchanged = story.discarded is not None
        if not self.exchanged and (self.play or self.mine or self.theirs or story.drew):
            raise PiquetError("say which cards you put out (--discarded; '' for none)")

    def cards(self, text: Any) -> list[Card]:
        cards = [] if isinstance(text, str) and text.strip().lower() in ("none", "nothing") else parse_cards(text)
        if strays := cards_in(mask_of(cards) & ~self.config.dealt.cards):
            raise PiquetError(f"{card_name(strays[0])} is not in the {self.config.pack} pack")
        return cards

    def tricks(self) -> tuple[list[Card], list[Card]]:
        """His played cards and theirs. The story must end with him to play."""
        played: tuple[list[Card], list[Card]] = [], []
        turn = 0 if self.elder else 1
        for place, card in enumerate(self.play[: 2 * self.size]):
            played[turn].append(card)
            self.seen[OWN.trick_number + card] = place // 2 + 1
            turn = turn if place % 2 and beats(card, self.play[place - 1]) else 1 - turn
        if len(self.play) >= 2 * self.size:
            raise PiquetError("all the cards have been played")
        if self.play and turn != 0:
            raise PiquetError("it is your opponent's turn: add his card to the play")
        return played

    def hands(self) -> None:
        story, (mine, theirs) = self.story, self.tricks()
        typed, drew, peeked = self.cards(story.hand), self.cards(story.drew), self.cards(story.peeked)
        as_dealt = bool(drew) and not set(drew) & set(typed) and set(self.out) <= set(typed)
        kept = set(typed) - set(self.out) | set(drew) if as_dealt else set(typed)
        if len(kept) == self.size and (foreign := [card for card in mine if card not in kept]):
            raise PiquetError(f"it was your turn when {card_name(foreign[0])} was played, and you do not hold it")
        self.held = sorted(kept | set(mine))
        if self.out and not drew and set(self.out) <= set(typed):
            raise PiquetError("say which cards you drew (--drew), or give your hand as it was after the exchange")
        mask_of(self.held + self.out + theirs + [card for card in peeked if card not in theirs])
        mask_of(self.held + self.out + self.cards(story.shown))
        if len(self.held) != self.size:
            raise PiquetError(f"a hand has {self.size} cards, and yours comes to {len(self.held)}")
        if drew and (len(drew) != len(self.out) or not set(drew) <= set(self.held)):
            raise PiquetError(f"you put out {len(self.out)}, so you drew as many, and they are in your hand")
        # Which cards he drew matters only to carte blanche, so untold they may be any that were not low.
        drew = drew or sorted(self.held, key=lambda card: bool(is_blanche(1 << card)))[: len(self.out)]
        self.follow_suit(mine, theirs)
        for field, cards in (
            (OWN.hand, set(self.held) - set(mine)),
            (OWN.discards, self.out),
            (OWN.drawn, drew),
            (OWN.peeked, peeked),
        ):
            self.seen[[field + card for card in cards]] = 1
        self.own[[SEAT.played + card for card in mine]] = 1
        self.other[[SEAT.played + card for card in theirs]] = 1
        if story.blanche is not None:
            mine_is = one_of("blanche", story.blanche, ("me", "them")) == "me"
            if mine_is and not is_blanche(mask_of(set(self.held) - set(drew) | set(self.out))):
                raise PiquetError("you were dealt a court card, so you had no carte blanche")
            (self.own if mine_is else self.other)[SEAT.carte_blanche] = 1
        self.exchange(peeked)

    def follow_suit(self, mine: list[Card], theirs: list[Card]) -> None:
        for place in range(1, len(self.play), 2):
            led, card = self.play[place - 1 : place + 1]
            known = self.held if card in mine else {*theirs, *self.cards(self.story.shown)}
            left = mask_of(set(known) - set(self.play[:place]))
            if not playable(left, led) >> card & 1:
                who = "you" if card in mine else "your opponent"
                raise PiquetError(f"a revoke: {who} played {card_name(card)} but could follow {SUIT_NAMES[led // 8]}")

    def exchange(self, peeked: list[Card]) -> None:
        dealt, given = self.config.dealt, self.story.they_drew
        self.own[SEAT.exchanged] = self.exchanged
        if self.elder and not self.exchanged:
            return
        if given is None:
            raise PiquetError("say how many cards your opponent drew (--they-drew)")
        counts = [("you", len(self.out) if self.exchanged else None), ("your opponent", given)]
        drawn = 0
        for seat, (who, draws) in enumerate(counts if self.elder else counts[::-1]):
            if draws is not None:
                limits = exchange_limits(blank_game(self.config), seat, drawn)
                drawn += whole(f"the number of cards that {who} exchanged", draws, *map(int, limits))
        left = (dealt.elder_draws - len(self.out)) * (self.elder and self.config.rules.elder_peeks)
        if peeked and len(peeked) != left:
            raise PiquetError(f"by these rules you saw {left} cards of the stock, not {len(peeked)}")
        self.own[SEAT.draws], self.other[SEAT.draws], self.other[SEAT.exchanged] = len(self.out), given, 1
        self.seen[[OWN.peeked_taken + card for card in peeked[:given]]] = 1

    def own_call(self, said: Said) -> Said:
        """With the height that his hand gives it."""
        hand = mask_of(self.held)
        true = int(calls_in(POINT + _KINDS.index(said.category), hand))
        fitting = [height for call, (size, height) in CALLS.items() if true >> call - PASS & 1 and size == said.size]
        if said.category == "point" and fitting:
            fitting = [int(pips_of(point_cards(hand, said.size)))]
        if not fitting or said.height not in (None, *fitting):
            raise PiquetError(f"your hand cannot make the call {said.text!r}")
        return said._replace(height=fitting[-1] if said.height is None else said.height)

    def declarations(self) -> None:
        """Whatever is not told is a pass, up to his first decision after the last thing that is."""
        if not self.exchanged:
            return
        last_own = max(self.mine, default=-1)
        last = ROUNDS if self.play else max(last_own, max(self.theirs, default=-1) - (not self.elder))
        self.own[SEAT.passed : SEAT.passed + min(ROUNDS, last + 1)] = 1
        self.other[SEAT.passed : SEAT.passed + ROUNDS] = 1
        self.mine = {at: self.own_call(said) if said.size else said for at, said in self.mine.items()}
        for block, calls in ((self.own, self.mine), (self.other, self.theirs)):
            for at, said in calls.items():
                block[SEAT.passed + at], block[SEAT.size + at] = said.size == 0, said.size
                if said.height is not None and at == 0:
                    block[SEAT.pips : SEAT.pips + 2] = divmod(said.height, 10)
                elif said.height is not None:
                    block[SEAT.height + at] = said.height + 1
        for at, said in self.theirs.items():
            if not self.elder and said.height is None and said.size == self.own[SEAT.size + at] > 0:
                raise PiquetError(f"you matched {said.text!r}, so you heard how high it was: add that")

    def check_against(self, view: View) -> None:
        for player, calls, who in ((view.me, self.mine, "your"), (view.opponent, self.theirs, "your opponent's")):
            made = {call.round: call.size for call in player.calls}
            for at, said in calls.items():
                if said.size and made.get(at) != said.size:
                    raise PiquetError(f"{who} call {said.text!r} could not be made at that point of the declarations")
        if view.over:
            raise PiquetError("the game was over before that")
        if view.asked is None:
            raise PiquetError("it is your opponent's turn: add the card that he led")


def position_of(story: Story, **options: Any) -> Position:
    config = Config.of(**options)
    config.require_two_players("advice")
    # Proofs are taken as `shown` gives them, and peeks only if they are told, so that no card is invented.
    rules = replace(config.rules, proof="never", elder_peeks=config.rules.elder_peeks and bool(story.peeked))
    draft = _Draft(story, config)
    draft.hands()
    draft.declarations()
    config = config.but(rules=rules, discard="set", declarations="choose")
    if len(story.scores) != 2:
        raise PiquetError(f"scores are two totals, yours and your opponent's, not {brief(story.scores)}")
    for block, total in zip((draft.own, draft.other), story.scores, strict=True):
        total = whole("a total", total, 0, 99 if config.match == "hundred" else 9999)
        block[SEAT.total : SEAT.total + 4] = [int(digit) for digit in f"{total:04}"]
    undecided = not draft.exchanged and story.blanche is None and not story.they_drew
    draft.seen[OWN.asked + (0 if undecided else 1)] = 1
    holding = mask_of(set(draft.cards(story.shown)) - set(draft.play))
    belief = belief_from(draft.seen, config, False)
    try:
        state = belief.holding(holding).follow(0)
    except Impossible:
        raise PiquetError(
            "no hand could make your opponent's calls and plays, given your cards; check their sizes, heights and order"
        ) from None
    draft.check_against(View(state.observe(0), config=config))
    return Position(config, state.observe(0), state.action_mask(), holding)
