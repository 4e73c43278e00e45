"""Why an action is refused, in words that a player can act on."""

from typing import Any

import numpy as np

from piquet_env.actions import FIRST_DISCARD, FIRST_POINT, PASS, Action, action_name, discard_sets, discard_sizes
from piquet_env.cards import SUIT_NAMES, card_name, cards_in
from piquet_env.config import Config
from piquet_env.engine.drive import legal_actions
from piquet_env.engine.state import EXCHANGE, OVER, PLAY
from piquet_env.errors import IllegalAction

_QUESTIONS = ("carte blanche", "a discard", "the point", "a sequence", "a set", "a challenge", "a card")


def _reason(game: Any, action: Action, legal: list[Action], config: Config) -> str:
    hand = cards_in(game["hands"][game["turn"]])
    if action < PASS and legal[0] < PASS:
        if action not in hand:
            return f"you do not hold {card_name(action)}"
        return f"you must follow {SUIT_NAMES[game['led'] // 8]}"
    if game["phase"] == EXCHANGE and action == PASS and config.discard == "cards":
        return "you must put out at least one card"
    if action >= FIRST_DISCARD and legal[0] >= FIRST_DISCARD:
        return f"you may not put out {len(discard_sets(config.pack_name)[action - FIRST_DISCARD])} cards"
    if FIRST_POINT <= action < FIRST_DISCARD and legal[-1] >= FIRST_POINT and legal[0] == PASS:
        return f"you cannot call that for {_QUESTIONS[game['phase']]} now"
    return f"you are asked for {_QUESTIONS[min(game['phase'], PLAY)]}"


def refusal(games: np.ndarray, action: Action, config: Config, where: str = "") -> IllegalAction:
    """The error for an in-range action that the one game in `games` does not allow."""
    if games[0]["phase"] == OVER:
        return IllegalAction(f"{where}the game is over, so no action is legal")
    legal = legal_actions(games, config)
    if legal[0] >= FIRST_DISCARD:
        fewest, most = discard_sizes(legal, config.pack_name)
        allowed = f"discards of {fewest} to {most} cards ({legal[0]} to {legal[-1]})"
    else:
        allowed = ", ".join(f"{action_name(each)} ({each})" for each in legal)
    reason = _reason(games[0], action, legal, config)
    name = action_name(action, pack=config.pack_name)
    return IllegalAction(f"{where}action {action} ({name}) is illegal: {reason}; legal: {allowed}", reason)
