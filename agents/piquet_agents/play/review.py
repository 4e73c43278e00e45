"""One player's decisions in a recorded game, each beside what a strong agent would have done with his knowledge."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from piquet_agents.belief.hands import belief_from
from piquet_agents.evaluation.arena import students_t
from piquet_agents.loading import load
from piquet_agents.search.analyst import Analyst, analyst_for
from piquet_agents.search.equity import as_reward
from piquet_agents.specs import best_agent, shipped
from piquet_env._support.callbacks import ProgressCallback, as_progress
from piquet_env._support.checks import check_int
from piquet_env.actions import FIRST_DISCARD, PASS, Action, action_name, discard_sets
from piquet_env.config import Config
from piquet_env.dataset import in_other_mode
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.engine.state import EXCHANGE
from piquet_env.record import Record
from piquet_env.render.replay import names_in
from piquet_env.state import State
from piquet_env.text.positions import in_words
from piquet_env.view import View


def _decisions(record: Record, player: int, config: Config) -> Iterator[tuple[int, int, State, Action]]:
    """Each move's number among all and among his, its position and its action, with each discard as one action."""
    game, turn = State.dealt(config, 0, start=record.opening), 0
    first: tuple[int, int] | None = None  # of a discard's picks
    for move, (before, action) in enumerate(record.moves(), start=1):
        if action is None or action not in before.legal_actions():  # the end, or a forfeit
            return
        turn += before.player == player
        first = first or (move, turn)
        picking = before.config.discard == "cards" and before.games["phase"].item() == EXCHANGE
        whole = next(in_other_mode(game, before, action), None) if picking else action
        if whole is None:  # he has more cards to pick
            continue
        if game.player == player and len(game.legal_actions()) > 1:
            yield *first, game.clone(), whole
        game.step(whole)
        first = None


def _choice(action: Action, view: View) -> dict[str, Any]:
    cards = [action] if action < PASS else []
    if action >= FIRST_DISCARD:
        cards = [view.hand[slot] for slot in discard_sets(view.config.pack)[action - FIRST_DISCARD]]
    return {"action": action, "name": action_name(action, view.hand, view.config.pack), "cards": cards}


def _where(view: View) -> str:
    parts = [] if view.config.match == "deal" else [f"deal {view.deal + 1}"]
    parts.append(f"trick {len(view.me.played) + 1}" if view.asked in ("lead", "follow") else view.asked or "")
    return ", ".join(parts).replace("_", " ").capitalize()


def _cost(analyst: Analyst, observation: np.ndarray, played: Action, advised: Action, key: int) -> tuple[float, float]:
    """On samples that the adviser did not choose by, which would flatter its choice."""
    if played == advised:
        return 0.0, 0.0
    valued = analyst.values(belief_from(observation, analyst.config, True), np.array([played, advised]), key)
    cost, error = as_reward(np.array([valued.means[1] - valued.means[0], valued.errors(0)[1]]), analyst.config)
    return round(float(cost), 9), students_t(valued.samples - 1) * float(error)


def review(
    record: Record,
    player: int = 0,
    samples: int = 256,
    seed: int = 0,
    name: str | None = None,
    watch: ProgressCallback = None,
) -> dict[str, Any]:
    """Judge one player's decisions, as `piquet review` does.

    Args:
        record: A two-player game, finished or not.
        player: Whose decisions.
        samples: How many of the opponent's hands each cost is measured on.
        seed: Fixes the samples.
        name: What to call him, if not what the record does.
        watch: Called with the fraction done.

    Returns:
        The data that [`--json`](../playing.md#reviewing-a-game) prints, with the costliest decision first.

    Raises:
        PiquetError: The record is not sound, or is of another variant.
    """
    config = record.replay().config.but(discard="set", on_illegal="raise")
    config.require_two_players("a review")
    player, adviser = check_int("player", player, 0, 1), best_agent(config)
    agent, analyst = (
        load(shipped(adviser), seed, config=config),
        analyst_for(config, check_int("samples", samples, 2, 100_000)),
    )
    name, places = name or names_in(record, config)[player], 3 if config.reward == "win" else 2
    decisions: list[dict[str, Any]] = []
    progress = as_progress(watch)
    for move, turn, game, played in _decisions(record, player, config):
        observation, mask = game.observe_with_mask(player)
        view, ask = View(observation, config=config), getattr(agent, "probabilities", None)
        advised = int(
            ask(observation[None], mask[None]).argmax() if ask else agent.act(observation[None], mask[None])[0]
        )
        cost, ci95 = _cost(analyst, observation, played, advised, fold_in(seed_key(seed), move))
        own, other = _choice(played, view), _choice(advised, view)
        as_good, comment = round(cost, places) <= 0, f"{name} chose {own['name']}"
        margin = f"{abs(cost):.{places}f} ± {ci95:.{places}f}"
        if played == advised:
            comment += f", as {adviser} would."
        elif not round(cost, places):
            comment += f", which does as well as {adviser}'s {other['name']}."
        elif as_good:
            comment += f", which beats {adviser}'s {other['name']} by {margin}."
        else:
            comment += f"; {adviser} would choose {other['name']}. Cost {margin}."
        decisions.append(
            {"move": move, "turn": turn, "deal": view.deal + 1, "asked": view.asked, "where": _where(view)}
            | {"position": in_words(view), "played": own, "advised": other, "as_good": as_good}
            | {"cost": cost, "ci95": ci95, "comment": comment}
        )
        progress(move / len(record.actions))
    total, good = sum(each["cost"] for each in decisions), sum(each["as_good"] for each in decisions)
    ci95 = float(np.linalg.norm([each["ci95"] for each in decisions]))
    unit = "points" if config.reward != "win" and config.stake == 1 else "reward"
    measure = unit if config.match == "deal" else f"{unit} of the whole match"
    headline = f"{name} chose at least as well as {adviser} would in {good} of {len(decisions)} decisions."
    if good < len(decisions):
        headline += f" The others cost {total:.{places}f} ± {ci95:.{places}f} in all, net of any gains."
    return {
        "piquet_review": 1,
        "player": player,
        "adviser": adviser,
        "unit": unit,
        "cost": total,
        "ci95": ci95,
        "headline": headline,
        "method": f"A cost is in {measure}, over the hands that the "
        "opponent could have held, with its 95% sampling error. After a card both are taken to play with open hands, "
        f"and after a discard or a call like heuristic. A cost below 0 says that the choice beat {adviser}'s.",
        "decisions": sorted(decisions, key=lambda each: (each["as_good"], -each["cost"])),
    }
