"""What a player is asked, and what he may say, in plain words. It uses only what he knows."""

from collections.abc import Sequence
from typing import NamedTuple

from piquet_env.actions import CARTE_BLANCHE, CHALLENGE, FIRST_DISCARD, FIRST_POINT, PASS, Action, action_name
from piquet_env.cards import SUIT_NAMES, Card, cards_in
from piquet_env.engine.deal import BLANCHE_POINTS
from piquet_env.engine.holdings import WORTH, use_up
from piquet_env.render.scene import for_display
from piquet_env.state import State
from piquet_env.text.calls import NUMBERS
from piquet_env.view import View

SINKING = "It gives up points to hide what you hold, and you cannot call it later. It seldom pays."
_HOLDINGS = {
    "point": "point, your longest suit",
    "sequence": "{} sequence, a run in one suit",
    "set": "{} set, three or four of a kind",
}


class Option(NamedTuple):
    action: Action
    name: str
    cards: list[Card]
    worth: str
    sinks: bool


def options(game: State) -> list[Option]:
    """What the player to move may say, with the full call first."""
    record, found = game.games[0], []
    legal = [each for each in reversed(game.legal_actions()) if PASS <= each < FIRST_DISCARD]
    for action in legal:
        cards: list[Card] = []
        sinks = action != legal[0] and legal[0] != CHALLENGE
        worth = "scores nothing" if sinks else ""
        if action == CARTE_BLANCHE:
            worth = f"scores {BLANCHE_POINTS}"
        if action >= FIRST_POINT:
            held = use_up(int(record["phase"]), int(record["unused"][record["turn"]]), action)[0]
            cards = for_display(cards_in(held))
            worth = f"scores {WORTH[action]}{' if it is the best' if record['scorer'] < 0 else ''}"
        found.append(Option(action, action_name(action), cards, worth, sinks))
    return found


def _to_call(game: State, view: View, names: Sequence[str]) -> str:
    record, asked = game.games[0], view.asked or ""
    if record["scorer"] >= 0:
        return f"{'Your side' if game.config.has_partners else 'You'} had the best {asked}, so your others score too."
    holding = _HOLDINGS[asked].format("next" if any(call.category == asked for call in view.me.calls) else "best")
    heard = [(call, name) for name, player in zip(names, view.players, strict=True) for call in player.calls]
    size, name = max(((call.size, name) for call, name in heard if call.round == record["call_round"]), default=(0, ""))
    if size:
        return f"{name} has called a {asked} of {NUMBERS[size]}: answer with your {holding}."
    return f"Call your {holding}: only the best call scores."


def prompt(game: State, view: View, names: Sequence[str], discards: tuple[int, int]) -> str:
    """One sentence for the player to move. `names` go round the table from him."""
    if view.asked == "carte_blanche":
        return f"You were dealt no jack, queen or king, so you may declare carte blanche for {BLANCHE_POINTS}."
    if view.asked == "discard":
        fewest, most = discards
        many = f"{fewest} to {most}" if 0 < fewest < most else f"{'' if fewest else 'up to '}{most}"
        cards = "cards" if most > 1 else "card"
        return f"Choose {many} {cards} that you do not want, and you will draw as many from the stock."
    if view.asked == "challenge":
        return "You may challenge, to be shown the cards that were called against you, or pass."
    if view.asked == "lead":
        return "Lead any card: the highest card of its suit takes the trick, as there are no trumps."
    if view.asked != "follow":
        return _to_call(game, view, names)
    suit = SUIT_NAMES[view.trick[0] // 8]
    if any(card // 8 == view.trick[0] // 8 for card in view.hand):
        return f"Play one of your {suit}, since that suit was led: the highest takes the trick."
    return f"You have no {suit}, so play any card, though it cannot take the trick."
