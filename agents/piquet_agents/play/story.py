"""From what a player types about a deal to his observation of it.

His words make a draft observation. The belief finds a hand for the opponent that fits, and replaying that game
on the engine gives the true observation, scores and all.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.belief.deduction import SINKS
from piquet_agents.belief.hands import Belief, agreeing, belief_from
from piquet_agents.belief.possible import Impossible, possible_hands
from piquet_agents.play.rounds import in_rounds
from piquet_env._support.checks import brief, check_choice, check_int
from piquet_env.actions import CALLS, CALLS_OF, PASS, action_name, calls_meant
from piquet_env.cards import SUIT_NAMES, Card, card_name, cards_in, mask_of, parse_cards
from piquet_env.config import Config
from piquet_env.engine.bits import suit_cards
from piquet_env.engine.deal import is_blanche
from piquet_env.engine.exchange import exchange_limits
from piquet_env.engine.holdings import SUIT_PIPS, called_cards, calls_in, pips_of, use_up
from piquet_env.engine.layout import OWN, ROUNDS, ROUNDS_OF, SEAT
from piquet_env.engine.play import beats, playable
from piquet_env.engine.state import POINT, blank_game
from piquet_env.errors import PiquetError
from piquet_env.text.calls import BETTER, EQUAL, HIGHER, LEVEL, LOWER, Said, read_calls
from piquet_env.view import View

_SEATS = {"dealer": "younger", "non-dealer": "elder"}
_PHASES = {category: POINT + at for at, category in enumerate(ROUNDS_OF)}


def seat_named(text: Any) -> str:
    """Younger is the dealer."""
    return _SEATS.get(word := str(text).strip().lower(), word)


def _heights(category: str, size: int) -> list[int]:
    if category == "point":
        return sorted({int(pips) for cards, pips in enumerate(SUIT_PIPS) if cards.bit_count() == size})
    return [CALLS[call][1] for call in CALLS_OF[category] if CALLS[call][0] == size]


def _in_words(said: Said) -> str:
    name = action_name(calls_meant(said)[-1])
    if said.category == "point":
        return name if said.height is None else f"{name} making {said.height}"
    return name.split()[0] if said.height is None else name


def _bears_out(answer: Said, call: Said) -> bool:
    """Whether an answer such as `not good` is the true one, now that both calls are known."""
    held = answer.size or 0, answer.height or 0
    heard = call.size or 0, call.height or 0
    if held == heard:
        return answer.answer in (LEVEL, EQUAL)
    return answer.answer in ((LEVEL, BETTER, HIGHER) if held > heard else (LEVEL, LOWER))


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
    deals_played: int = 0


class ToldPosition(NamedTuple):
    config: Config
    observation: np.ndarray
    mask: np.ndarray
    belief: Belief  # with all that was told, which can be more than the rules let him hear


def _with_asides(story: Story, my_words: list[Said], their_words: list[Said]) -> Story:
    """Carte blanche and `I take three` may be told among the calls."""
    for who, calls in (("me", my_words), ("them", their_words)):
        for said in calls:
            if said.category == "carte blanche" and story.blanche is None:
                story = replace(story, blanche=who)
            if said.category == "draws" and who == "them" and story.they_drew is None:
                story = replace(story, they_drew=said.size)
    return story


def _declared(words: list[Said]) -> list[Said]:
    """Without the asides."""
    return [said for said in words if said.category in (None, *ROUNDS_OF)]


class _Draft:
    """The observation, filled in step by step. "My" is the teller's, and "their" his opponent's.

    `my_facts` and `their_facts` are the observation's two public blocks. `my_calls` and `their_calls` are by round.
    """

    def __init__(self, story: Story, config: Config):
        my_words, their_words = read_calls(story.calls), read_calls(story.their_calls)
        self.story = _with_asides(story, my_words, their_words)
        self.config = config
        self.size = config.dealt.hand
        self.elder = check_choice("seat", seat_named(story.seat), ("elder", "younger")) == "elder"

        self.observation = np.zeros(config.observation_size, np.int8)
        self.my_facts, self.their_facts = self.observation[OWN.end :].reshape(2, SEAT.end)
        self.my_facts[SEAT.elder] = self.elder
        self.their_facts[SEAT.elder] = not self.elder

        self.play = self.cards(story.play)
        self.out = self.cards(story.discarded or "")
        self.shown = self.cards(story.shown)
        pairwise = config.rules.melds == "pairwise"
        if self.elder:
            self.my_calls, self.their_calls = in_rounds(_declared(my_words), _declared(their_words), pairwise)
        else:
            self.their_calls, self.my_calls = in_rounds(_declared(their_words), _declared(my_words), pairwise)
        self.exchanged = story.discarded is not None
        if not self.exchanged and (self.play or self.my_calls or self.their_calls or story.drew):
            raise PiquetError("say which cards you put out (--discarded; '' for none)")

    def cards(self, text: Any) -> list[Card]:
        cards = [] if isinstance(text, str) and text.strip(" .").lower() in ("none", "nothing") else parse_cards(text)
        if strays := cards_in(mask_of(cards) & ~self.config.dealt.cards):
            raise PiquetError(f"{card_name(strays[0])} is not in the {self.config.pack} pack")
        return cards

    def tricks(self) -> tuple[list[Card], list[Card]]:
        """His played cards and theirs. The story must end with him to play."""
        played: tuple[list[Card], list[Card]] = [], []
        turn = 0 if self.elder else 1
        for place, card in enumerate(self.play[: 2 * self.size]):
            played[turn].append(card)
            self.observation[OWN.trick_number + card] = place // 2 + 1
            turn = turn if place % 2 and beats(card, self.play[place - 1]) else 1 - turn
        if len(self.play) >= 2 * self.size:
            raise PiquetError("all the cards have been played")
        if self.play and turn != 0:
            raise PiquetError("it is your opponent's turn: add his card to the play")
        return played

    def hands(self) -> None:
        story = self.story
        my_cards, their_cards = self.tricks()
        typed, drew, peeked = self.cards(story.hand), self.cards(story.drew), self.cards(story.peeked)
        as_dealt = bool(drew) and not set(drew) & set(typed) and set(self.out) <= set(typed)
        kept = set(typed) - set(self.out) | set(drew) if as_dealt else set(typed)
        if len(kept) == self.size and (foreign := [card for card in my_cards if card not in kept]):
            raise PiquetError(f"it was your turn when {card_name(foreign[0])} was played, and you do not hold it")
        self.held = sorted(kept | set(my_cards))
        if self.out and not drew and set(self.out) <= set(typed):
            raise PiquetError("say which cards you drew (--drew), or give your hand as it was after the exchange")
        mask_of(self.held + self.out + their_cards + [card for card in peeked if card not in their_cards])
        mask_of(self.held + self.out + self.shown)
        if len(self.held) != self.size:
            raise PiquetError(f"a hand has {self.size} cards, and yours comes to {len(self.held)}")
        if drew and (len(drew) != len(self.out) or not set(drew) <= set(self.held)):
            raise PiquetError(f"you put out {len(self.out)}, so you drew as many, and they are in your hand")
        # Which cards he drew matters only to carte blanche, so untold they may be any that were not low.
        drew = drew or sorted(self.held, key=lambda card: bool(is_blanche(1 << card)))[: len(self.out)]
        self.follow_suit(my_cards, their_cards)
        for field, cards in (
            (OWN.hand, set(self.held) - set(my_cards)),
            (OWN.discards, self.out),
            (OWN.drawn, drew),
            (OWN.peeked, peeked),
        ):
            self.observation[[field + card for card in cards]] = 1
        self.my_facts[[SEAT.played + card for card in my_cards]] = 1
        self.their_facts[[SEAT.played + card for card in their_cards]] = 1
        if story.blanche is not None:
            i_declared = check_choice("blanche", str(story.blanche).strip().lower(), ("me", "them")) == "me"
            if i_declared and not is_blanche(mask_of(set(self.held) - set(drew) | set(self.out))):
                raise PiquetError("you were dealt a court card, so you had no carte blanche")
            (self.my_facts if i_declared else self.their_facts)[SEAT.carte_blanche] = 1
        self.exchange(peeked)

    def follow_suit(self, my_cards: list[Card], their_cards: list[Card]) -> None:
        for place in range(1, len(self.play), 2):
            led, card = self.play[place - 1 : place + 1]
            known = self.held if card in my_cards else {*their_cards, *self.shown}
            left = mask_of(set(known) - set(self.play[:place]))
            if not playable(left, led) >> card & 1:
                who = "you" if card in my_cards else "your opponent"
                raise PiquetError(f"a revoke: {who} played {card_name(card)} but could follow {SUIT_NAMES[led // 8]}")

    def exchange(self, peeked: list[Card]) -> None:
        dealt, given = self.config.dealt, self.story.they_drew
        self.my_facts[SEAT.exchanged] = self.exchanged
        if self.elder and not self.exchanged:
            return
        if given is None:
            raise PiquetError("say how many cards your opponent drew (--they-drew)")
        counts = [("you", len(self.out) if self.exchanged else None), ("your opponent", given)]
        drawn = 0
        for seat, (who, draws) in enumerate(counts if self.elder else counts[::-1]):
            if draws is not None:
                limits = exchange_limits(blank_game(self.config), seat, drawn)
                drawn += check_int(f"the number of cards that {who} exchanged", draws, *map(int, limits))
        left = (dealt.elder_draws - len(self.out)) * (self.elder and self.config.rules.elder_peeks)
        if peeked and len(peeked) != left:
            raise PiquetError(f"by these rules you saw {left} cards of the stock, not {len(peeked)}")
        self.my_facts[SEAT.draws], self.their_facts[SEAT.draws], self.their_facts[SEAT.exchanged] = (
            len(self.out),
            given,
            1,
        )
        self.observation[[OWN.peeked_taken + card for card in peeked[:given]]] = 1

    def complete_my_calls(self) -> None:
        """His hand gives whatever his words leave open: the best call that fits them."""
        for category, rounds in ROUNDS_OF.items():
            phase, unused = _PHASES[category], mask_of(self.held)
            for at in rounds:
                said, call = self.my_calls.get(at), PASS
                if said and said.size != 0:
                    heard = self.their_calls[at].size if said.answer and said.answer != BETTER else None
                    cards = unused if said.suit is None else unused & suit_cards(said.suit)
                    true = int(calls_in(phase, cards))
                    fitting = calls_meant(said._replace(size=said.size or heard))
                    call = max((each for each in fitting if true >> each - PASS & 1), default=PASS)
                    size, height = CALLS.get(call, (0, 0))
                    height = int(pips_of(called_cards(phase, cards, call))) if category == "point" else height
                    if call == PASS or said.height not in (None, height):
                        raise PiquetError(f"your hand cannot make the call {said.text!r}")
                    self.my_calls[at] = said._replace(size=size, height=height)
                unused = int(use_up(phase, unused, call)[1])

    def complete_their_calls(self) -> None:
        """What his own calls, and an answer, tell of theirs."""
        for at, said in self.their_calls.items():
            my_call = self.my_calls.get(at, Said(None, 0, None, ""))
            if EQUAL in (said.answer, my_call.answer) and my_call.size and said.size in (None, my_call.size):
                said = said._replace(size=my_call.size, height=my_call.height if said.height is None else said.height)
            elif said.answer and said.size is None and (said.answer != BETTER or said.height is not None):
                said = said._replace(size=my_call.size)
            if said.size is None and said.answer != BETTER:
                raise PiquetError(f"{said.text!r} does not say how many cards: add that, as in five cards or quart")
            if not self.elder and said.height is None and said.size == my_call.size != 0:
                raise PiquetError(f"you matched {said.text!r}, so you heard how high it was: add that")
            if my_call.answer and said.size and my_call.size and not _bears_out(my_call, said):
                raise PiquetError(f"with your hand, {my_call.text!r} is not the answer to {said.text!r}")
            if said.category == "sequence" and said.size and said.height is not None and said.suit is not None:
                self.shown += [8 * said.suit + said.height - step for step in range(said.size)]
            self.their_calls[at] = said

    def enter(self, block: np.ndarray, at: int, said: Said) -> None:
        block[SEAT.passed + at], block[SEAT.size + at] = not said.size, said.size or 0
        if at == 0:
            block[SEAT.pips : SEAT.pips + 2] = divmod(said.height or 0, 10)
        else:
            block[SEAT.height + at] = 0 if said.height is None else said.height + 1

    def declarations(self) -> None:
        """Whatever is not told is a pass, up to his first decision after the last thing that is."""
        if not self.exchanged:
            return
        my_last = max(self.my_calls, default=-1)
        last = ROUNDS if self.play else max(my_last, max(self.their_calls, default=-1) - (not self.elder))
        self.my_facts[SEAT.passed : SEAT.passed + min(ROUNDS, last + 1)] = 1
        self.their_facts[SEAT.passed : SEAT.passed + ROUNDS] = 1
        self.complete_my_calls()
        self.complete_their_calls()
        for block, calls in ((self.my_facts, self.my_calls), (self.their_facts, self.their_calls)):
            for at, said in calls.items():
                self.enter(block, at, said)

    def guess_their_calls(self, config: Config) -> None:
        """A bare `not good` is taken for the likeliest call that beats his, and he is told if it could be another."""
        for at, said in sorted(self.their_calls.items()):
            if said.answer not in (BETTER, HIGHER) or said.height is not None:
                continue
            my_call, category, weights = self.my_calls[at], said.category or "", {}
            sizes = sorted({CALLS[call][0] for call in calls_meant(said)})
            higher = [each for each in _heights(category, my_call.size or 0) if each > (my_call.height or 0)]
            guesses = [said._replace(size=my_call.size, height=each) for each in higher if my_call.size in sizes]
            untold = [SEAT.passed + each for each in range(at + 1, ROUNDS) if each not in self.their_calls]
            self.their_facts[untold] = 0  # or they would count as sinking, against every long suit
            for guess in guesses + [said._replace(size=each) for each in sizes if each > (my_call.size or 0)]:
                self.enter(self.their_facts, at, guess)
                with suppress(Impossible):
                    weights[guess] = possible_hands(self.observation, blank_game(config), SINKS, True)[1].sum()
            self.their_facts[untold] = 1
            if not weights:
                raise Impossible
            self.their_calls[at] = max(weights, key=weights.__getitem__)
            self.enter(self.their_facts, at, self.their_calls[at])
            if len(weights) > 1:
                taken = (
                    f"it is taken for the likeliest, {_in_words(self.their_calls[at])}. Add the call if you heard it"
                )
                warnings.warn(f"{said.text!r} fits {len(weights)} calls that beat yours: {taken}", stacklevel=1)

    def check_against(self, view: View) -> None:
        for player, calls, who in (
            (view.me, self.my_calls, "your"),
            (view.opponent, self.their_calls, "your opponent's"),
        ):
            made = {call.round: call.size for call in player.calls}
            for at, said in calls.items():
                if said.size and made.get(at) != said.size:
                    raise PiquetError(f"{who} call {said.text!r} could not be made at that point of the declarations")
        if view.over:
            raise PiquetError("the game was over before that")
        if view.asked is None:
            raise PiquetError("it is your opponent's turn: add the card that he led")


def position_of(story: Story, **options: Any) -> ToldPosition:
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
    for block, total in zip((draft.my_facts, draft.their_facts), story.scores, strict=True):
        total = check_int("a total", total, 0, 99 if config.match == "hundred" else 9999)
        block[SEAT.total : SEAT.total + 4] = [int(digit) for digit in f"{total:04}"]
    played = check_int("deals played", story.deals_played, 0, {"deal": 0, "hundred": 99, "rubicon": 7}[config.match])
    draft.observation[OWN.deal : OWN.deal + 3] = [int(digit) for digit in f"{played:03}"]
    undecided = not draft.exchanged and draft.story.blanche is None and not draft.story.they_drew
    draft.observation[OWN.asked + (0 if undecided else 1)] = 1
    try:
        draft.guess_their_calls(config)
        told = belief_from(draft.observation, config, False).holding(mask_of(set(draft.shown) - set(draft.play)))
        state = told.follow(0)
    except Impossible:
        raise PiquetError(
            "no hand could make your opponent's calls and plays, given your cards; check their sizes, heights and order"
        ) from None
    draft.check_against(View(state.observe(0), config=config))
    observation = state.observe(0)
    return ToldPosition(
        config, observation, state.action_mask(), agreeing(belief_from(observation, config, True), told)
    )
