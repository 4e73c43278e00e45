"""Action ids and their names. docs/environment.md has the table."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations
from typing import Any, TypeAlias

from piquet_env.cards import ACE, RANK_NAMES, TEN, Card, card_name, cards_in, cards_text, mask_of, parse_cards
from piquet_env.errors import PiquetError, brief, whole
from piquet_env.packs import PACKS, name_of_pack, pack_called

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

NUMBERS = ("none", "one", "two", "three", "four", "five", "six", "seven", "eight")
SEQUENCE_NAMES = {3: "tierce", 4: "quart", 5: "quint", 6: "sixieme", 7: "septieme", 8: "huitieme"}
SET_NAMES = {3: "trio", 4: "quatorze"}


@cache
def slot_sets(hand: int, most: int) -> tuple[tuple[int, ...], ...]:
    """Every choice of up to `most` slots of a hand, in the order of their action ids."""
    return tuple(slots for size in range(most + 1) for slots in combinations(range(hand), size))


def discard_sets(pack: PackOption = "full") -> tuple[tuple[int, ...], ...]:
    """The hand slots of each discard action, from `FIRST_DISCARD` on."""
    dealt = pack_called(name_of_pack(pack, PACKS))
    return slot_sets(dealt.hand, dealt.most_discards) if dealt.stock else ()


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
    action = whole("an action", action, 0, FIRST_DISCARD + len(discard_sets(pack)) - 1)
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


_SYNONYMS = (
    {str(number): word for number, word in enumerate(NUMBERS)}
    | dict(zip("9tjqka", RANK_NAMES[2:], strict=True))
    | {"10": "ten", "knave": "jack", "knaves": "jack", "major": "ace", "quarte": "quart", "quinte": "quint"}
    | {f"{name}s": name for name in RANK_NAMES}
)


def key_words(text: str) -> tuple[str, ...]:
    """The words of a call that carry its meaning, each in one spelling."""
    words = re.findall(r"\w+", text.lower().replace("è", "e"))
    if words[:1] == ["a"]:
        del words[0]
    return tuple(_SYNONYMS.get(word, word) for word in words if word not in ("of", "to", "the"))


@cache
def _spoken() -> dict[tuple[str, ...], Action]:
    spoken = {key_words(action_name(action)): action for action in range(PASS, FIRST_DISCARD)}
    for action, (size, height) in CALLS.items():
        if action >= FIRST_SET:
            spoken[NUMBERS[size], RANK_NAMES[height]] = action
        elif action >= FIRST_SEQUENCE:
            spoken["sequence", NUMBERS[size], RANK_NAMES[height]] = action
            if height == size - 1 and size < 8:
                spoken[SEQUENCE_NAMES[size], "minor"] = action
    return spoken


def parse_action(text: str, hand: Iterable[Card] | None = None, pack: PackOption = "full") -> Action:
    """The reverse of `action_name`. It also reads `point 5`, `tierce major`, `three kings` and `10h`.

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
    if (action := _spoken().get(key_words(text))) is not None:
        return action
    verb, rest = (text.lower().split(maxsplit=1) + ["", ""])[:2]
    if verb == "discard":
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
        raise PiquetError(
            f"{brief(text)} is no action: give one card (AS), a call (point of five, quint to the king, "
            "trio of aces), pass, or a discard (discard 7C 8D)"
        ) from None
    return card
