"""The open-hand solver, for users: positions are checked, and cards are text or ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from piquet_agents.solver.alphabeta import Node, Workspace, card_values, node_value
from piquet_agents.solver.tally import pique_needed
from piquet_env._support.checks import brief, check_int
from piquet_env.cards import Card, card_name, cards_in, mask_of, parse_card, parse_cards
from piquet_env.config import Config
from piquet_env.engine.play import playable
from piquet_env.engine.state import PLAY, blank_game, counting_cards
from piquet_env.errors import PiquetError
from piquet_env.locks import Lock, one_at_a_time
from piquet_env.start import is_list
from piquet_env.state import State


def _pair(what: str, pair: Any, most: int) -> tuple[int, int]:
    if not is_list(pair) or len(pair) != 2:
        raise PiquetError(f"{what} must be a pair, the mover's and the other's, not {brief(pair)}")
    return check_int(what, pair[0], 0, most), check_int(what, pair[1], 0, most)


class Solver:
    """Best play of the cards when both hands are known. Threads may share one, and take turns.

    A value is the points still to come in this deal, the mover's less the other's. A deal is solved to its end, even in
    a game to 100 that would stop sooner.

    Args:
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: The game is not for two players.

    Examples:
        >>> Solver().value("AS", "KS", tricks=(6, 5))
        12
    """

    def __init__(self, **options: Any):
        self.config = Config.of(**options)
        self.config.require_two_players("the solver")
        self.workspace = Workspace.new(counting_cards(blank_game(self.config)))
        self._lock = Lock()

    def __setstate__(self, state: dict[str, Any]) -> None:
        Solver.__init__(self, config=state["config"])

    @property
    def nodes(self) -> int:
        """How many positions at the start of a trick it has visited."""
        return int(self.workspace.nodes[0])

    @one_at_a_time
    def forget(self) -> None:
        """Empty its transposition table."""
        self.workspace.transpositions[:] = 0

    def card_values(
        self,
        hand: Any,
        other: Any,
        led: Any = None,
        tricks: Sequence[int] | None = None,
        points: Sequence[int] = (0, 0),
    ) -> dict[Card, int]:
        """Solve a position for every legal card.

        Args:
            hand: The mover's cards, as text or ids.
            other: The other player's.
            led: The card that the other has led, which has left his hand and has been scored.
            tricks: The tricks taken so far, the mover's first.
            points: The points scored in this deal so far, the mover's first.

        Returns:
            The value of each, by card id.

        Raises:
            PiquetError: The position is impossible.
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
        """Solve a position for its best card alone, which is faster.

        Args:
            hand: The mover's cards, as text or ids.
            other: The other player's.
            led: The card that the other has led, which has left his hand and has been scored.
            tricks: The tricks taken so far, the mover's first.
            points: The points scored in this deal so far, the mover's first.

        Returns:
            The value.

        Raises:
            PiquetError: The position is impossible.
        """
        node, card = self._position(hand, other, led, tricks, points)
        if card >= 0 or node[4]:
            return max(self._values(node, card).values())
        with self._lock:
            return int(node_value(node, 0, self.workspace))

    def solve(self, state: State) -> dict[Card, int]:
        """`card_values` for the player to move in a game.

        Args:
            state: A game in which cards are being played.

        Returns:
            The value of each legal card.

        Raises:
            PiquetError: The game is in another phase, or has other rules.
        """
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
        card_values(node, led, self.workspace, values)
        return {card: int(values[card]) for card in cards_in(playable(node[0], led))}

    def _position(self, hand: Any, other: Any, led: Any, tricks: Any, points: Any) -> tuple[Node, Card]:
        mine, theirs, led_cards = parse_cards(hand), parse_cards(other), [] if led is None else [parse_card(led)]
        if strays := cards_in(mask_of(mine + theirs + led_cards) & ~self.config.dealt.cards):
            raise PiquetError(f"{card_name(strays[0])} is not in the {self.config.pack} pack")
        size = self.config.dealt.hand
        if len(mine) != len(theirs) + len(led_cards):
            raise PiquetError(
                f"the hands are of unequal size: {len(mine)} and {len(theirs)}" + " with a card led" * len(led_cards)
            )
        if not 1 <= len(mine) <= size:
            raise PiquetError(f"a hand has 1 to {size} cards, not {len(mine)}")
        won = _pair("tricks", (0, 0) if tricks is None else tricks, size)
        if sum(won) + len(mine) != size:
            raise PiquetError(
                f"with {len(mine)} cards in hand, tricks must add up to {size - len(mine)}, not {sum(won)}"
            )
        node = mask_of(mine), mask_of(theirs), *won, pique_needed(*_pair("points", points, 250))
        return node, led_cards[0] if led_cards else -1
