"""An agent's costly decisions, in words and as records."""

import json
import math
from dataclasses import dataclass
from typing import Any

from piquet_agents.evaluation.responder.referee import Leak
from piquet_env.actions import action_name
from piquet_env.config import Config
from piquet_env.engine.chance import seed_key
from piquet_env.record import Record
from piquet_env.render.ansi import table_text
from piquet_env.render.scene import scene_of
from piquet_env.state import State
from piquet_env.view import View


@dataclass(frozen=True)
class Position:
    """A decision at which the response did not do what the agent would have done in its place.

    Attributes:
        seat: `"elder"` or `"younger"`.
        asked: What was to be decided, as in `View.asked`.
        agent_plays: The agent's action.
        better: The response's.
        expected: The search's own estimate of the difference; `None` if the response does not search.
        realised: The difference that it makes if the agent finishes the deal in both seats, on average over the cards
            that the player cannot see.
        text: All that the player knew, in words.
        move: The move's number in `record`, from 1.
        record: The whole game, in which the response has this seat.
    """

    seat: str
    asked: str
    agent_plays: str
    better: str
    expected: float | None
    realised: float
    text: str
    move: int
    record: Record

    def report(self) -> dict[str, Any]:
        """The position as JSON data.

        Returns:
            Its attributes, with the record in its stored form.
        """
        return vars(self) | {"record": json.loads(self.record.to_json())}


def position_of(leak: Leak, agent: str, config: Config, seed: int) -> Position:
    game, order = State.dealt(config, seed_key(seed), leak.deal), 1 - 2 * leak.seat
    for action in leak.actions[: leak.number]:
        game.step(action)
    view = View(game.observe(leak.seat), config=config)
    text = table_text(scene_of(game.games, config, leak.seat, ["Player", "Opponent"][::order]))
    if view.tricks:
        text += "\nPlayed: " + ", ".join(str(trick.cards) for trick in view.tricks)
    instead, better = (action_name(each, view.hand, config.pack) for each in (leak.instead, leak.actions[leak.number]))
    for action in leak.actions[leak.number :]:
        game.step(action)
    notes = {"move": leak.number + 1, "agent_plays": instead}
    return Position(
        seat="elder" if view.elder else "younger",
        asked=view.asked or "",
        agent_plays=instead,
        better=better,
        expected=None if math.isnan(leak.expected) else leak.expected,
        realised=leak.gain,
        text=text,
        move=leak.number + 1,
        record=Record.of(game, agents=["response", agent][::order], leak=notes),
    )
