"""A running commentary on a game: what is said and played, and each score with its reason."""

from collections.abc import Sequence

import numpy as np

from piquet_env.actions import Action
from piquet_env.cards import card_name, cards_text
from piquet_env.engine.state import BETWEEN_DEALS, FOR_REPIQUE, PLAY, REASONS, player_in, side_of
from piquet_env.render.scene import default_names, players_around, view_of
from piquet_env.render.speech import Line, conversation, sentence
from piquet_env.state import State
from piquet_env.view import View


def _verb(name: str, verb: str) -> str:
    return f"{name} {verb}{'s' * (name != 'You')}"


class Narrator:
    """Call `before` with each action and the game that is about to take it, and `catch_up` when it pauses.

    For one `viewer`, talk is gathered up to his own turns: how it fell into steps would betray a sunk call.
    With no viewer it tells everything.
    """

    def __init__(self, viewer: int | None = None, names: Sequence[str] | None = None):
        self.viewer, self.names = viewer, names
        self.lines: list[str] = []
        self._deal, self._said = -1, 0
        self._awarded = np.zeros((4, len(REASONS)), int)
        self._drawn: set[int] = set()

    def _name(self, game: State, player: int) -> str:
        return (self.names or default_names(game.config))[player]

    def _view(self, game: State) -> View:
        viewer = int(player_in(game.games[0], 0)) if self.viewer is None else self.viewer
        return view_of(game.games, game.config, viewer)

    def catch_up(self, game: State) -> None:
        record, view = game.games[0], self._view(game)
        if not view.players:
            return
        around = players_around(game.games, view)
        if record["deal"] != self._deal:
            self._deal, self._said, self._awarded[:], self._drawn = int(record["deal"]), 0, 0, set()
            elder = self._name(game, int(player_in(record, 0)))
            self.lines.append(f"Deal {self._deal + 1}. {elder} {'are' if elder == 'You' else 'is'} elder.")
        said = conversation(view)
        for line in said[self._said :]:
            player = around[line.who]
            self.lines.append(sentence(line, self._name(game, player)))
            if self.viewer in (None, player) and player not in self._drawn and line.words.startswith("I take"):
                self._tell_exchange(game, player)
        self._said, paired = len(said), game.config.has_partners
        for reason in range(FOR_REPIQUE, len(REASONS)):
            for seat in range(game.config.sides):
                side = int(side_of(record, seat))
                if points := int(record["awarded"][side, reason]) - self._awarded[side, reason]:
                    partners = [self._name(game, player) for player in sorted(around)[side::2]]
                    name = self._name(game, int(player_in(record, seat)))
                    line = Line(0, REASONS[reason], points)
                    self.lines.append(sentence(line, f"The side of {' and '.join(partners)}" if paired else name))
                    self._awarded[side, reason] += points

    def _tell_exchange(self, game: State, player: int) -> None:
        self._drawn.add(player)
        own, name = view_of(game.games, game.config, player), self._name(game, player)
        if own.drawn:
            self.lines.append(f"{name} put out {own.discards} and drew {own.drawn}.")
        if own.peeked:
            self.lines.append(f"{name} saw and left {cards_text(own.peeked)}.")

    def before(self, game: State, action: Action) -> None:
        playing = game.games["phase"].item() == PLAY
        if playing or self.viewer in (None, game.player):
            self.catch_up(game)
        after, watching = game.finished_deal(action), bool(self._view(game).players)
        ended = after.games["phase"].item() >= BETWEEN_DEALS
        if playing and watching and after.games["played"].sum() != game.games["played"].sum():
            verb = "lead" if game.games["led"].item() < 0 else "play"
            self.lines.append(f"{_verb(self._name(game, game.player), verb)} {card_name(action)}.")
        if playing or ended or self.viewer is None:
            self.catch_up(after)
        if ended and watching:
            view = self._view(after)
            scores = zip(players_around(after.games, view), view.players, strict=True)
            self.lines.append(
                "The deal: " + ", ".join(f"{self._name(game, at)} {each.points}" for at, each in scores) + "."
            )

    def settle(self, game: State) -> None:
        """The closing lines of a game that is over."""
        if game.games["forfeited"].item():
            self.lines.append(f"{_verb(self._name(game, game.player), 'forfeit')} by an illegal action.")
        if game.config.match != "deal":
            totals = ", ".join(f"{self._name(game, player)} {total}" for player, total in enumerate(game.scores))
            self.lines.append(f"Totals: {totals}.")
        sums = game.games["balances"][0, : game.config.players] * game.config.stake
        self.lines.append(
            "Settlement: " + ", ".join(f"{self._name(game, at)} {each:+g}" for at, each in enumerate(sums)) + "."
        )
