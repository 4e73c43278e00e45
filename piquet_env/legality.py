"""Why an action is refused, in words that a player can act on."""

import operator
from typing import Any

import numpy as np

from piquet_env.actions import FIRST_DISCARD, FIRST_POINT, PASS, Action, action_name, discard_sets
from piquet_env.cards import SUIT_NAMES, card_name, cards_in
from piquet_env.config import Config
from piquet_env.engine.drive import observe_one, player_to_move
from piquet_env.engine.state import EXCHANGE, OVER, PLAY
from piquet_env.errors import IllegalAction, brief

_QUESTIONS = ("carte blanche", "a discard", "the point", "a sequence", "a set", "a challenge", "a card")


def as_action(action: Any, config: Config) -> Action:
    """A whole number within the action space. Anything else is an error even where illegal actions forfeit."""
    try:
        number = None if isinstance(action, bool | np.bool_) else operator.index(action)
    except TypeError:
        number = None
    if number is None or not 0 <= number < config.num_actions:
        fault = "is not a whole number" if number is None else "is out of range"
        raise IllegalAction(f"action {brief(action)} {fault}: ids run from 0 to {config.num_actions - 1}")
    return number


def legal_actions(games: np.ndarray, config: Config) -> list[Action]:
    mask = np.zeros(config.num_actions, np.int8)
    observe_one(games, player_to_move(games), np.empty(config.observation_size, np.int8), mask)
    return mask.view(bool).nonzero()[0].tolist()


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
        fewest, most = (len(discard_sets(config.pack_name)[legal[at] - FIRST_DISCARD]) for at in (0, -1))
        allowed = f"discards of {fewest} to {most} cards ({legal[0]} to {legal[-1]})"
    else:
        allowed = ", ".join(f"{action_name(each)} ({each})" for each in legal)
    reason = _reason(games[0], action, legal, config)
    name = action_name(action, pack=config.pack_name)
    return IllegalAction(f"{where}action {action} ({name}) is illegal: {reason}; legal: {allowed}", reason)
