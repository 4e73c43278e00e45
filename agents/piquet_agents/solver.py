"""The open-hand solver, for users: positions are checked, and cards are text or ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from piquet_agents.alphabeta import Memory, Node, card_values, node_value, pique_needed
from piquet_env.cards import Card, card_name, cards_in, mask_of, parse_card, parse_cards
from piquet_env.config import Config
from piquet_env.engine.play import playable
from piquet_env.engine.state import PLAY, blank_games, counting_cards
from piquet_env.errors import PiquetError, brief, whole
from piquet_env.locks import Lock, one_at_a_time
from piquet_env.start import is_list
from piquet_env.state import State


def _pair(what: str, pair: Any, most: int) -> tuple[int, int]:
    if not is_list(pair) or len(pair) != 2:
        raise PiquetError(f"{what} must be a pair, the mover's and the other's, not {brief(pair)}")
    return whole(what, pair[0], 0, most), whole(what, pair[1], 0, most)


class Solver:
    """Values are the points still to come in this deal with best play, the mover's less the other's.

    `options` are the environment's. A game to 100 is solved as if the deal were played out.
    """

    def __init__(self, **options: Any):
        self.config = Config.of(**options)
        self.config.require_two_players("the solver")
        self.memory = Memory.new(counting_cards(blank_games(self.config)[0]))
        self._lock = Lock()

    def __setstate__(self, state: dict[str, Any]) -> None:
        Solver.__init__(self, config=state["config"])

    @property
    def nodes(self) -> int:
        """Trick-start nodes visited so far."""
        return int(self.memory.nodes[0])

    @one_at_a_time
    def forget(self) -> None:
        self.memory.table[:] = 0

    def card_values(
        self,
        hand: Any,
        other: Any,
        led: Any = None,
        tricks: Sequence[int] | None = None,
        points: Sequence[int] = (0, 0),
    ) -> dict[Card, int]:
        """The value of each legal card in `hand`. `tricks` and `points` are this deal's so far, the mover's first.

        `led` is the card that the other has led, which has left his hand and has been scored.
        """
        return self._values(*self._position(hand, other, led, tricks, points))

    def value(
        self,
        hand: Any,
        other: Any,
        led: Any = None,
        tricks: Sequence[int] | None = None,
        points: Sequence[int] = (0, 0),
    ) -> int:
        """The best of `card_values`, found faster."""
        node, card = self._position(hand, other, led, tricks, points)
        if card >= 0 or node[4]:
            return max(self._values(node, card).values())
        with self._lock:
            return int(node_value(node, 0, self.memory))

    def solve(self, state: State) -> dict[Card, int]:
        """`card_values` for the player to move in a game."""
        if not isinstance(state, State):
            raise PiquetError(f"solve takes a State, not {brief(state)}")
        game = state.clone().games[0]
        if game["phase"] != PLAY:
            raise PiquetError("the solver plays cards: this game is not at the play")
        if (state.config.seats, state.config.rules.small_cards_count) != (2, self.config.rules.small_cards_count):
            raise PiquetError("this game is scored by other rules than the solver's: give it the game's options")
        me, side = int(game["turn"]), (int(game["turn"]) + int(game["elder"])) % 2
        hands, tricks, points = game["hands"].tolist(), game["tricks"].tolist(), game["points"].tolist()
        node = hands[me], hands[1 - me], tricks[me], tricks[1 - me], pique_needed(points[side], points[1 - side])
        return self._values(node, int(game["led"]))

    @one_at_a_time
    def _values(self, node: Node, led: Card) -> dict[Card, int]:
        values = np.zeros(32)
        card_values(node, led, self.memory, values)
        return {card: int(values[card]) for card in cards_in(playable(node[0], led))}

    def _position(self, hand: Any, other: Any, led: Any, tricks: Any, points: Any) -> tuple[Node, Card]:
        mine, theirs, table = parse_cards(hand), parse_cards(other), [] if led is None else [parse_card(led)]
        if strays := cards_in(mask_of(mine + theirs + table) & ~self.config.dealt.cards):
            raise PiquetError(f"{card_name(strays[0])} is not in the {self.config.pack} pack")
        size = self.config.dealt.hand
        if len(mine) != len(theirs) + len(table):
            raise PiquetError(
                f"the hands are of unequal size: {len(mine)} and {len(theirs)}" + " with a card led" * len(table)
            )
        if not 1 <= len(mine) <= size:
            raise PiquetError(f"a hand has 1 to {size} cards, not {len(mine)}")
        won = _pair("tricks", (0, 0) if tricks is None else tricks, size)
        if sum(won) + len(mine) != size:
            raise PiquetError(
                f"with {len(mine)} cards in hand, tricks must add up to {size - len(mine)}, not {sum(won)}"
            )
        node = mask_of(mine), mask_of(theirs), *won, pique_needed(*_pair("points", points, 250))
        return node, table[0] if table else -1
