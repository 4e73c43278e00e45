"""The best choices in a position, with what each is worth, and the odds of each hidden card."""

from typing import Any

import numpy as np

from piquet_agents.belief.hands import Belief
from piquet_agents.play.story import Story, position_of
from piquet_agents.search.analyst import Analyst, analyst_for
from piquet_agents.search.equity import as_reward
from piquet_env._support.checks import check_int
from piquet_env.actions import action_name
from piquet_env.cards import Card, card_name, cards_in
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.view import View

ODDS_ASSUME = "100 and 0 are certain. The rest assume that he discards sensibly and seldom sinks a call."
_NEARLY = 1e-9


def hidden_odds(belief: Belief, view: View) -> dict[Card, float]:
    """That the opponent holds each card not in his own hand, his discards or the tricks. 0 and 1 are certainties."""
    placed = {*view.hand, *view.discards, *view.me.played, *view.opponent.played}
    chances = belief.probabilities.clip(_NEARLY, 1 - _NEARLY)
    chances[cards_in(np.bitwise_and.reduce(belief.hands))] = 1
    chances[cards_in(~np.bitwise_or.reduce(belief.hands))] = 0
    return {card: float(chances[card]) for card in cards_in(view.config.dealt.cards) if card not in placed}


def percent(chance: float) -> str:
    """Only a certainty is rounded to 0 or 100."""
    text = f"{100 * chance:.0f}"
    return text if chance in (0, 1) else {"0": "<1", "100": ">99"}.get(text, text)


def advise(story: Story, samples: int = 256, top: int = 5, seed: int = 0, **options: Any) -> dict[str, Any]:
    """`points` is what he can expect to gain on his opponent in the rest of the deal.

    Where the score matters, `equity` is the reward that he can expect from the whole game, and sets the order.
    """
    config, observation, mask, belief = position_of(story, **options)
    analyst, key = analyst_for(config, check_int("samples", samples, 1, 100_000)), seed_key(seed)
    view, choices, top = View(observation, config=config), np.flatnonzero(mask), check_int("top", top, 1, 100)
    calling = view.asked not in ("discard", "lead", "follow")
    if view.asked == "discard":
        choices = analyst.best_discards(belief, choices, key, finalists=top)
    elif calling:
        choices = choices[::-1]  # the full call first, which sinking must beat beyond doubt
    valued = analyst.values(belief, choices, fold_in(key, 1))
    figures = {"points": valued.means}
    if analyst.to_the_score:
        points = Analyst(config, analyst.samples, analyst.network, False).values(belief, choices, fold_in(key, 1))
        figures = {"points": points.means, "equity": as_reward(valued.means, config)}
    merits = valued.sure_gains(0) if calling else valued.means
    return {
        "piquet_advice": 1,
        "asked": view.asked,
        "points": [view.me.points, view.opponent.points],
        "choices": [
            {"action": int(choices[at]), "name": action_name(choices[at], view.hand, config.pack)}
            | {name: float(each[at]) for name, each in figures.items()}
            for at in np.argsort(-merits.round(9), kind="stable")[:top]
        ],
        "hands": len(belief.hands),
        "odds": {card_name(card): chance for card, chance in hidden_odds(belief, view).items()},
    }
