"""Action ids and their names. docs/environment.md has the table."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations
from typing import Any, TypeAlias

from piquet_env._support.checks import brief, check_int
from piquet_env.cards import ACE, RANK_NAMES, TEN, Card, card_name, cards_in, cards_text, mask_of, parse_cards
from piquet_env.engine.packs import PACKS, name_of_pack, pack_called
from piquet_env.errors import PiquetError
from piquet_env.text.calls import NUMBERS, SEQUENCE_NAMES, SET_NAMES, Said, read_calls

Action: TypeAlias = int
PackOption: TypeAlias = str | Mapping[str, Any]

PASS = 32
CARTE_BLANCHE = 33
CHALLENGE = 34
FIRST_POINT = 35
FIRST_SEQUENCE = 43
FIRST_SET = 64
FIRST_DISCARD = 74

# (size, height) of each call. A point's height, its pips, is no part of its id.
CALLS: dict[Action, tuple[int, int]] = dict(
    enumerate(
        [(size, 0) for size in range(1, 9)]
        + [(size, top) for size in range(3, 9) for top in range(size - 1, ACE + 1)]
        + [(size, rank) for size in (3, 4) for rank in range(TEN, ACE + 1)],
        start=FIRST_POINT,
    )
)
CALLS_OF = {
    "point": range(FIRST_POINT, FIRST_SEQUENCE),
    "sequence": range(FIRST_SEQUENCE, FIRST_SET),
    "set": range(FIRST_SET, FIRST_DISCARD),
}
_BY_NAME: dict[str | None, Action] = {"carte blanche": CARTE_BLANCHE, "challenge": CHALLENGE}


@cache
def slot_sets(hand: int, most: int) -> tuple[tuple[int, ...], ...]:
    """Every choice of up to `most` slots of a hand, in the order of their action ids."""
    return tuple(slots for size in range(most + 1) for slots in combinations(range(hand), size))


def discard_sets(pack: PackOption = "full") -> tuple[tuple[int, ...], ...]:
    """The hand slots of each discard action, from `FIRST_DISCARD` on."""
    dealt = pack_called(name_of_pack(pack, PACKS))
    return slot_sets(dealt.hand, dealt.most_discards) if dealt.stock else ()


def discard_sizes(allowed: list[Action], pack: str) -> tuple[int, int]:
    """The fewest cards and the most, in these discard actions."""
    sets = discard_sets(pack)
    return len(sets[allowed[0] - FIRST_DISCARD]), len(sets[allowed[-1] - FIRST_DISCARD])


@cache
def _discard_ids(pack: str) -> dict[tuple[int, ...], Action]:
    return {slots: action for action, slots in enumerate(discard_sets(pack), start=FIRST_DISCARD)}


def discard_action(cards: Iterable[Card], hand: Iterable[Card], pack: PackOption = "full") -> Action:
    """The id of the action that puts these cards out, with `discard="set"`.

    Args:
        cards: The cards to discard, as ids or text.
        hand: The whole hand that they come from.
        pack: The game's `pack` option.

    Returns:
        The action id.

    Raises:
        PiquetError: A card is not in the hand or is there twice, or there are too many.

    Examples:
        >>> discard_action([0], range(12))
        75
    """
    held, cards = cards_in(mask_of(parse_cards(hand))), parse_cards(cards)
    mask_of(cards)
    for card in cards:
        if card not in held:
            raise PiquetError(f"you do not hold {card_name(card)}")
    return _slots_action([held.index(card) for card in cards], pack)


def _slots_action(slots: list[int], given: PackOption) -> Action:
    pack = name_of_pack(given, PACKS)
    action = _discard_ids(pack).get(tuple(sorted(slots)))
    if action is None:
        dealt = pack_called(pack)
        raise PiquetError(f"a discard is {dealt.most_discards} cards at most, of a hand of {dealt.hand}")
    return action


def action_name(action: Action, hand: Iterable[Card] | None = None, pack: PackOption = "full") -> str:
    """An action in words.

    Args:
        action: The action id.
        hand: The player's hand. With it a discard is named by its cards, and without it by their places in the hand.
        pack: The game's `pack` option.

    Returns:
        Text such as `AS`, `point of five` or `quint to the king`, which `parse_action` reads back.

    Raises:
        PiquetError: The id is out of range.

    Examples:
        >>> action_name(39)
        'point of five'
    """
    action = check_int("an action", action, 0, FIRST_DISCARD + len(discard_sets(pack)) - 1)
    if action < PASS:
        return card_name(action)
    if action < FIRST_POINT:
        return ("pass", "carte blanche", "challenge")[action - PASS]
    if action >= FIRST_DISCARD:
        slots, held = discard_sets(pack)[action - FIRST_DISCARD], sorted(parse_cards(() if hand is None else hand))
        if not slots:
            return "discard nothing"
        if len(held) == pack_called(name_of_pack(pack, PACKS)).hand:
            return "discard " + cards_text(held[slot] for slot in slots)
        return "discard slots " + " ".join(map(str, slots))
    size, height = CALLS[action]
    if action < FIRST_SEQUENCE:
        return f"point of {NUMBERS[size]}"
    if action < FIRST_SET:
        return f"{SEQUENCE_NAMES[size]} to the {RANK_NAMES[height]}"
    return f"{SET_NAMES[size]} of {RANK_NAMES[height]}s"


def calls_meant(said: Said) -> list[Action]:
    """The actions that fit the words, in rising order."""
    if said.category in _BY_NAME or (said.size == 0 and said.category != "draws"):
        return [_BY_NAME.get(said.category, PASS)]
    return [
        call
        for category, calls in CALLS_OF.items()
        for call in calls
        if said.category in (None, category)
        and said.size in (None, CALLS[call][0])
        and (category == "point" or said.height in (None, CALLS[call][1]))
    ]


def _one_call(text: str) -> Action | None:
    try:
        (said,) = read_calls(text)
    except ValueError:
        return None
    if len(meant := calls_meant(said)) > 1:
        some = " or ".join(map(action_name, (meant[0], meant[-1])))
        raise PiquetError(f"{brief(text)} is no action, as it fits several calls, such as {some}: say which")
    return meant[0] if meant else None


def parse_action(text: str, hand: Iterable[Card] | None = None, pack: PackOption = "full") -> Action:
    """The reverse of `action_name`. It also reads [table speech](../playing.md#writing-cards-and-calls).

    Args:
        text: A card, a call, `pass`, or `discard` and some cards.
        hand: The player's hand, which is needed to read a discard by its cards.
        pack: The game's `pack` option.

    Returns:
        The action id. Whether it is legal is not checked.

    Raises:
        PiquetError: The text names no action.

    Examples:
        >>> parse_action("three kings")
        67
    """
    if not isinstance(text, str):
        raise PiquetError(f"an action's name must be text, not {brief(text)}")
    if re.fullmatch(r"[\s#(]*\d+[\s.)]*", text[:100]):
        raise PiquetError(f"{brief(text)} is no action: a bare number could be an id or a call, so use words")
    verb, rest = (re.sub(r"^\s*put out\b", "discard", text.lower()).split(maxsplit=1) + ["", ""])[:2]
    if verb.rstrip(":") == "discard":
        if rest.strip() in ("", "nothing", "none"):
            return _slots_action([], pack)
        if rest.startswith("slots"):
            return _slots_action([int(slot) for slot in re.findall(r"\d{1,9}", rest)], pack)
        if hand is None:
            raise PiquetError("to read a discard by its cards, give the hand too")
        return discard_action(parse_cards(rest), hand, pack)
    try:
        (card,) = parse_cards(rest if verb == "play" else text)
    except ValueError:
        if (action := _one_call(text)) is not None:
            return action
        raise PiquetError(
            f"{brief(text)} is no action: give one card (AS), a call (point of five, quint to the king, "
            "trio of aces), pass, or a discard (discard 7C 8D)"
        ) from None
    return card
