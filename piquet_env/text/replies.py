"""Finding the move in a free reply, such as a language model's. Its errors can be sent back to the writer."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from piquet_env._support.checks import brief
from piquet_env.actions import (
    CALLS_OF,
    FIRST_DISCARD,
    PASS,
    Action,
    action_name,
    calls_meant,
    discard_action,
    discard_sizes,
)
from piquet_env.cards import Card, cards_text, parse_cards
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.text.calls import read_calls
from piquet_env.text.cards import RANK_OF, SUIT_OF
from piquet_env.text.description import ANSWER, allowed_by
from piquet_env.view import View

_TAIL = 4000  # characters: only the end of a longer reply is read
_LABELS = "answer|action|move|choice"
_JSON_KEY = re.compile(rf'"(?:{_LABELS}|cards?|discards?|call|play)"\s*:\s*', re.IGNORECASE)
_LABEL = re.compile(rf"\b(?:{_LABELS})(?:\s+is\b\s*:?|\s*[:=>])|\\boxed", re.IGNORECASE)
_DECORATION = re.compile(r"</\w+>|\\text\w*|[*_`\"“”{}\[\]$\ufe0f]")
# In prose, `as` and `ad` are words, so a card's letters must be capitals.
_CARD = re.compile(
    r"(?<!\w)(?:(?:10|[789])[CDHScdhs]|[TJQKA][CDHS]|(?i:10|[789TJQKA]) ?[♣♦♥♠](?![789TJQKA1])|[♣♦♥♠](?:10|[789TJQKA])+"
    rf"|(?i:(?:10|[789TJQKA]|{'|'.join(RANK_OF)}) of (?:{'|'.join(SUIT_OF)})))(?!\w)"
)
_DISCARDING = re.compile(r".*\b(?:discard(?:ing)?|put out|throw(?: away)?|exchange)\b:?", re.IGNORECASE)
_REASON = re.compile(r"\b(?:keep(?:ing)? (?!all\b)|and draw|because|since|so that)\b.*", re.IGNORECASE)
_NOTHING = re.compile(r"\b(?:nothing|none|no cards|pass|keep all|done)\b", re.IGNORECASE)
_DOUBT = re.compile(
    r"\b(?:not(?! good)|never|cannot|avoid|except|or|but|keep(?:ing)?(?! all))\b|n['’]t\b", re.IGNORECASE
)
_LEAD_IN = re.compile(r"^.*\b(?:call|declare|say|choose|announce|answer|will|I'll|I)\b:?", re.IGNORECASE)
_RANK_WORD = re.compile(rf"\b(?:10|[789TJQK]|(?i:{'|'.join(RANK_OF)}))\b")


class _NoMove(PiquetError):
    pass


def _phrases(reply: str) -> Iterator[str]:
    """Where the move may be, the best place first. A labelled answer is the only place."""
    text = reply.rpartition("</think>")[2].strip()
    text = text[-_TAIL:].partition(" ")[2] if len(text) > _TAIL else text
    values = []
    for key in _JSON_KEY.finditer(text):
        with suppress(ValueError, RecursionError):
            values.append(json.JSONDecoder().raw_decode(text, key.end())[0])
    if values := [each for each in values if isinstance(each, str | list)]:
        yield " ".join(" ".join(map(str, each)) or "nothing" if isinstance(each, list) else each for each in values)
        return
    *before, after = _LABEL.split(re.sub(r"[*`]", "", text))
    lines = [line.strip() for line in _DECORATION.sub(" ", after).splitlines() if re.search(r"\w", line)] or [""]
    yield lines[0] if before else lines[-1]
    if not before:
        yield " ".join(lines)


def _cards_in(phrase: str) -> list[Card]:
    with suppress(PiquetError):
        return list(dict.fromkeys(parse_cards(re.sub(r"(?i)^\W*(?:I\s+)?(?:play|lead)\b:?|!", "", phrase))))
    return list(dict.fromkeys(card for found in _CARD.findall(phrase) for card in parse_cards(found)))


def _plainly(phrase: str) -> str:
    if _DOUBT.search(phrase):
        raise PiquetError(f"{brief(phrase.strip())} could mean more than one move")
    return phrase


def _discards(phrase: str) -> list[Card]:
    if verb := _DISCARDING.match(phrase):
        _plainly(" ".join(verb[0].split()[-3:]))  # as in `do not discard`
    named = _REASON.sub("", _DISCARDING.sub("", phrase, count=1))
    cards = _cards_in(_plainly(named))
    if not cards and not _NOTHING.search(named):
        raise _NoMove("I found no cards to discard in your reply")
    with suppress(PiquetError):
        return parse_cards(named) if cards else cards
    if cards and _RANK_WORD.search(_CARD.sub("", named)):  # as in `the seven and eight of spades`
        raise PiquetError("write each card with its own suit")
    return cards


def _card(phrase: str, view: View) -> Card:
    gone = {*view.discards, *(card for player in view.players for card in player.played)}
    named = _cards_in(phrase)
    cards = [card for card in named if card not in gone] or named
    if not cards:
        raise _NoMove("I found no card in your reply")
    if len(cards) > 1:
        raise PiquetError(f"your reply could mean {' or '.join(map(action_name, cards))}")
    _plainly(_REASON.sub("", phrase) if _cards_in(_REASON.sub("", phrase)) else phrase)
    return cards[0]


def _call(phrase: str, view: View, allowed: list[Action]) -> Action:
    words = _REASON.sub("", phrase).strip(" .!")
    if view.asked not in CALLS_OF and words.lower() == "yes":
        return allowed[-1]
    said = []
    if re.search(r"[^\W\d]", words):  # a bare number could be an id, a size or pips
        with suppress(PiquetError):
            said = read_calls(_LEAD_IN.sub("", _plainly(words)))
    said = [each for each in said if not (each.answer and each.size is None)] or said
    usual = view.asked if view.asked in CALLS_OF else None
    meant = {call for each in said for call in calls_meant(each._replace(category=each.category or usual))}
    if not said:
        meant = {each for each in range(PASS, FIRST_DISCARD) if re.search(rf"(?i)\b{action_name(each)}\b", phrase)}
    if not meant:
        raise _NoMove("I found no call in your reply")
    fitting = meant & set(allowed) if len(said) == 1 else meant
    if len(fitting) > 1:
        raise PiquetError(f"your reply could mean {' or '.join(map(action_name, sorted(fitting)[-4:]))}")
    _plainly(words)
    return max(fitting or meant)


def _move_in(phrase: str, view: View, allowed: list[Action]) -> Action:
    if view.asked not in ("discard", "lead", "follow"):
        return _call(phrase, view, allowed)
    cards = _discards(phrase) if view.asked == "discard" else [_card(phrase, view)]
    if missing := [card for card in dict.fromkeys(cards) if card not in view.hand]:
        raise PiquetError(f"you do not hold {cards_text(missing)}")
    if allowed[0] < FIRST_DISCARD:
        if len(cards) > 1:
            raise PiquetError("discard one card at a time")
        return cards[0] if cards else PASS
    fewest, most = discard_sizes(allowed, view.config.pack_name)
    if not fewest <= len(cards) <= most:
        raise PiquetError(f"you must discard from {fewest} to {most} cards, not {len(cards)}")
    return discard_action(cards, view.hand, view.config.pack_name)


def _move(reply: str, view: View, allowed: list[Action]) -> Action:
    *likelier, last = _phrases(reply)
    for phrase in likelier:
        with suppress(_NoMove):
            return _move_in(phrase, view, allowed)
    return _move_in(last, view, allowed)


def parse(reply: str, observation: Any, action_mask: Any, config: Config) -> Action:
    """The move in a reply: after its last `Answer:`, in its JSON, or else on its last line.

    Args:
        reply: Free text. Only its last 4,000 characters are read.
        observation: The one that it answers.
        action_mask: Its mask.
        config: The game's options.

    Returns:
        An action that the mask allows.

    Raises:
        PiquetError: The reply names no move, could mean two, or names an illegal one. The message is for its writer.
    """
    view = View(observation, config=config)
    allowed = allowed_by(action_mask, view.config)
    if not isinstance(reply, str) or not view.asked or not allowed:
        raise PiquetError("a reply must be text, from a player who is asked for a move")
    try:
        action = _move(reply, view, allowed)
        if action not in allowed:
            why = ", as you must follow suit if you can" if view.asked == "follow" else ""
            raise PiquetError(f"{action_name(action, view.hand, view.config.pack_name)} is not allowed{why}")
    except PiquetError as error:
        wanted = f"one of: {', '.join(map(action_name, allowed))}" if allowed[0] < FIRST_DISCARD else "the cards"
        raise PiquetError(f'Not taken: {error}. End with a line that has "{ANSWER}" and then {wanted}.') from None
    return action
