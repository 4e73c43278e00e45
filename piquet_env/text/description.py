"""All that a player knows, and what he is asked: as JSON data, and as text made from that."""

import json
from typing import Any

import numpy as np

from piquet_env._support.checks import as_array
from piquet_env.actions import FIRST_DISCARD, PASS, Action, action_name, discard_sizes
from piquet_env.cards import RANKS, card_name
from piquet_env.config import Config
from piquet_env.engine.layout import ROUNDS_OF
from piquet_env.errors import PiquetError
from piquet_env.view import Call, Cards, Player, View

ANSWER = "Answer:"
_NAMES = {2: ("you", "opponent"), 3: ("you", "left", "right"), 4: ("you", "left", "partner", "right")}
_OWN_CARDS = {
    "hand": "Your hand",
    "discards": "You discarded",
    "drawn": "You drew",
    "peeked": "You saw and left in the stock",
    "peeked_taken": "Of those, your opponent drew",
}
_TASKS = {
    "carte_blanche": "Declare carte blanche, or pass",
    "discard": "Discard one card at a time; pass ends your exchange",
    "point": "Call your point",
    "sequence": "Call a sequence",
    "set": "Call a set",
    "challenge": "Challenge, or pass",
    "lead": "Lead a card",
    "follow": "Play a card to this trick",
}


def allowed_by(action_mask: Any, config: Config) -> list[Action]:
    mask = as_array("action_mask", action_mask)
    if mask.shape != (config.num_actions,):
        raise PiquetError(f"action_mask must have shape ({config.num_actions},), not {mask.shape}")
    return np.flatnonzero(mask).tolist()


def _named(cards: Cards) -> list[str]:
    return [card_name(card) for card in cards]


def _call(call: Call) -> dict[str, Any]:
    height = call.height if call.height is None or call.category == "point" else RANKS[call.height]
    return call._asdict() | {"round": call.round - ROUNDS_OF[call.category].start + 1, "height": height}


def _player(player: Player, name: str) -> dict[str, Any]:
    return vars(player) | {
        "name": name,
        "played": _named(player.played),
        "shown": {group: _named(cards) for group, cards in player.shown.items()},
        "calls": [_call(call) for call in player.calls],
    }


def _question(view: View, allowed: list[Action]) -> dict[str, Any]:
    if not view.asked or not allowed:
        return {"asked": view.asked}
    how = f'End your reply with a line that has "{ANSWER}" and then '
    if allowed[0] < FIRST_DISCARD:
        choices = [action_name(each) for each in (allowed if allowed[0] < PASS else reversed(allowed))]
        return {"asked": view.asked, "choices": choices, "how": f"{how}your choice."}
    fewest, most = discard_sizes(allowed, view.config.pack_name)
    how += "the cards." if fewest else 'the cards, or "nothing".'
    return {"asked": view.asked, "fewest": fewest, "most": most, "how": how}


def _facts(view: View, allowed: list[Action]) -> dict[str, Any]:
    names = _NAMES[view.config.seats]
    return {
        "deal": view.deal + 1,
        "over": view.over,
        **{group: _named(getattr(view, group)) for group in _OWN_CARDS},
        "players": [_player(player, name) for player, name in zip(view.players, names, strict=False)],
        "tricks": [{"leader": names[trick.leader], "cards": _named(trick.cards)} for trick in view.tricks],
        "table": [
            {"balance": balance, "bouts": bouts} for balance, bouts in zip(view.balances, view.bouts, strict=True)
        ],
        **_question(view, allowed),
    }


def _said(call: dict[str, Any]) -> str:
    word = {"point": "making", "sequence": "to the", "set": "of rank"}[call["category"]]
    height = "" if call["height"] is None else f" {word} {call['height']}"
    return (f"called {call['size']}{height}" if call["size"] else "passed") + (" and scored" if call["scored"] else "")


def _course(players: list[dict[str, Any]], tricks: list[dict[str, Any]]) -> list[str]:
    """The public events of the deal. `players` are in their order from elder."""
    lines = [f"Carte blanche: {each['name']}." for each in players if each["carte_blanche"]]
    if exchanged := [f"{each['name']} {each['draws']}" for each in players if each["draws"] is not None]:
        lines.append(f"Cards exchanged: {', '.join(exchanged)}.")
    for category, rounds in ROUNDS_OF.items():
        for number in range(1, len(rounds) + 1):
            this_round = [
                f"{each['name']} {_said(call)}"
                for each in players
                for call in each["calls"]
                if (call["category"], call["round"]) == (category, number)
            ]
            title = category.capitalize() if number == 1 else f"{category.capitalize()}, round {number}"
            lines += [f"{title}: {', '.join(this_round)}."] if this_round else []
    for each in players:
        if each["challenged"] is not None:
            lines.append(f"{'Challenged' if each['challenged'] else 'Did not challenge'}: {each['name']}.")
        lines += [f"Shown by {each['name']} for {group}: {' '.join(cards)}." for group, cards in each["shown"].items()]
    names = [each["name"] for each in players]
    for number, trick in enumerate(tricks, start=1):
        first = names.index(trick["leader"])
        cards = [f"{names[(first + place) % len(names)]} {card}" for place, card in enumerate(trick["cards"])]
        lines.append(f"Trick {number}: {', '.join(cards)}.")
    return lines


def _text(facts: dict[str, Any], config: Config) -> str:
    players = sorted(facts["players"], key=lambda each: each["seat"])
    lines = ["You are waiting for your next bout."]
    if players:
        lines = [f"Deal {facts['deal']}. Elder: {players[0]['name']}."]
        lines += [f"{title}: {' '.join(facts[group])}." for group, title in _OWN_CARDS.items() if facts[group]]
        lines += _course(players, facts["tricks"])
        lines.append("Points in this deal: " + ", ".join(f"{each['name']} {each['points']}" for each in players) + ".")
    if any(each["total"] != each["points"] for each in players):
        lines.append("Totals: " + ", ".join(f"{each['name']} {each['total']}" for each in players) + ".")
    if config.is_round_table:
        accounts = [f"{each['balance']:+} after {each['bouts']} bouts" for each in facts["table"]]
        lines.append(f"Balances, from you round the table: {', '.join(accounts)}.")
    if "choices" in facts:
        lines += [f"{_TASKS[facts['asked']]}. Your choices: {', '.join(facts['choices'])}.", facts["how"]]
    elif "most" in facts:
        lines += [f"Discard from {facts['fewest']} to {facts['most']} of your cards.", facts["how"]]
    else:
        lines.append("The game is over." if facts["over"] else f"You are asked for: {facts['asked'] or 'nothing'}.")
    return "\n".join(lines)


def describe(observation: Any, action_mask: Any, config: Config, as_json: bool = False) -> str:
    """All that a player knows and nothing more, with what he is asked and how to answer.

    Two observations give the same text only if they are equal.

    Args:
        observation: The vector, or PettingZoo's dict.
        action_mask: Its mask.
        config: The game's options.
        as_json: Whether to give the same facts as [JSON](../language-models.md#the-game-in-words).

    Raises:
        PiquetError: The observation or the mask is not of this game.
    """
    view = View(observation, config=config)
    facts = _facts(view, allowed_by(action_mask, view.config))
    return json.dumps(facts) if as_json else _text(facts, view.config)
