"""The best choices in a position, with their expected points, and the odds of each hidden card."""

from typing import Any

import numpy as np

from piquet_agents.belief.hands import Belief, belief_from
from piquet_agents.play.story import Story, position_of
from piquet_agents.search.pimc import PimcAgent
from piquet_env.actions import action_name, discard_action
from piquet_env.cards import Card, card_name, cards_in
from piquet_env.errors import whole
from piquet_env.view import View


def hidden_odds(belief: Belief, view: View) -> dict[Card, float]:
    """That the opponent holds each card whose place is not his own hand, his discards or the tricks."""
    placed = {*view.hand, *view.discards, *view.me.played, *view.opponent.played}
    chances = belief.probabilities
    return {card: float(chances[card]) for card in cards_in(view.config.dealt.cards) if card not in placed}


def advise(story: Story, samples: int = 256, top: int = 5, seed: int = 0, **options: Any) -> dict[str, Any]:
    """`points` is what the player can expect to gain on his opponent in the rest of the deal."""
    config, observation, mask, holding = position_of(story, **options)
    agent, view = PimcAgent(config, seed, samples), View(observation, config=config)
    belief = belief_from(observation, config, True).holding(holding)
    choices, values = agent.values(belief, np.flatnonzero(mask), agent.key, finalists=whole("top", top, 1, 100))
    if view.asked == "discard":
        choices = np.array([discard_action(cards_in(cards), view.hand, config.pack) for cards in choices])
    return {
        "piquet_advice": 1,
        "asked": view.asked,
        "points": [view.me.points, view.opponent.points],
        "choices": [
            {
                "action": int(choices[at]),
                "name": action_name(choices[at], view.hand, config.pack),
                "points": float(values[at]),
            }
            for at in np.argsort(-values.round(9), kind="stable")[:top]
        ],
        "hands": len(belief.hands),
        "odds": {card_name(card): chance for card, chance in hidden_odds(belief, view).items()},
    }
