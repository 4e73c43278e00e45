"""A running commentary on a game: what is said and played, each score with its reason, and the moments to look at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from piquet_env.actions import Action
from piquet_env.cards import card_name, cards_text
from piquet_env.engine.state import BETWEEN_DEALS, FOR_REPIQUE, OVER, PLAY, REASONS, player_in, side_of
from piquet_env.render.scene import Scene, default_names, players_around, scene_of, view_of
from piquet_env.state import State
from piquet_env.text.scores import Rows, bout_result, by_reason, side_names, verdict
from piquet_env.text.speech import Line, conversation, does, sentence
from piquet_env.view import View


class Moment(NamedTuple):
    """What the game passes over on its way to the next decision."""

    kind: str  # "trick", "deal", or "bouts" for those that the viewer has waited through
    scene: Scene
    told: int  # how many lines there were by then


class Narrator:
    """Call `before` with each action and the game that is about to take it, and `catch_up` when it pauses.

    For one `viewer`, talk is gathered up to his own turns: how it fell into steps would betray a sunk call.
    With no viewer it tells everything.
    """

    def __init__(self, viewer: int | None = None, names: Sequence[str] | None = None):
        self.viewer, self.names = viewer, names
        self.lines: list[str] = []
        self.moments: list[Moment] = []
        self._deal, self._said, self._answered = -1, 0, 0
        self._awarded = np.zeros((4, len(REASONS)), int)
        self._drawn: set[int] = set()
        self._sheet: Rows = []
        self._bouts_missed: list[str] = []

    def _names(self, game: State) -> Sequence[str]:
        return self.names or default_names(game.config)

    def _view(self, game: State) -> View:
        viewer = int(player_in(game.games[0], 0)) if self.viewer is None else self.viewer
        return view_of(game.games, game.config, viewer)

    def scene(self, game: State) -> Scene:
        """The table, with what only the course of the game can tell: the latest words, and the score sheet."""
        record, config, names = game.games[0], game.config, self._names(game)
        scene = scene_of(game.games, config, "open" if self.viewer is None else self.viewer, names, self._answered)
        if record["phase"] >= BETWEEN_DEALS and scene.places:
            scene.summary = by_reason(record, config, names)
        if record["phase"] == OVER:
            scene.news = self._bouts_missed + verdict(record, config, names)
        if config.is_round_table:
            scene.sheet = [["bout", "winner", "wins", "from"], *self._sheet]
        elif config.match != "deal":
            totals = ["total", *map(str, record["totals"][: config.sides])]
            scene.sheet = [["deal", *side_names(record, config, names)], *self._sheet, totals]
        return scene

    def catch_up(self, game: State) -> None:
        record, view, names = game.games[0], self._view(game), self._names(game)
        if not view.players:
            return
        around = players_around(game.games, view)
        if record["deal"] != self._deal:
            self._deal, self._awarded[:], self._drawn = int(record["deal"]), 0, set()
            self._said = self._answered = 0
            elder = names[player_in(record, 0)]
            self.lines.append(f"Deal {self._deal + 1}. {elder} {'are' if elder == 'You' else 'is'} elder.")
        said = conversation(view)
        for line in said[self._said :]:
            player = around[line.who]
            self.lines.append(sentence(line, names[player]))
            if self.viewer in (None, player) and player not in self._drawn and line.words.startswith("I take"):
                self._tell_exchange(game, player)
        self._said, sides = len(said), side_names(record, game.config, names)
        for reason in range(FOR_REPIQUE, len(REASONS)):
            for seat in range(game.config.sides):
                side = int(side_of(record, seat))
                if points := int(record["awarded"][side, reason]) - self._awarded[side, reason]:
                    self.lines.append(sentence(Line(0, REASONS[reason], points), sides[side]))
                    self._awarded[side, reason] += points

    def _tell_exchange(self, game: State, player: int) -> None:
        self._drawn.add(player)
        own, name = view_of(game.games, game.config, player), self._names(game)[player]
        if own.drawn:
            self.lines.append(f"{name} put out {own.discards} and drew {own.drawn}.")
        if own.peeked:
            self.lines.append(f"{name} saw and left {cards_text(own.peeked)}.")

    def before(self, game: State, action: Action) -> None:
        playing, names = game.games["phase"].item() == PLAY, self._names(game)
        if playing or self.viewer in (None, game.player):
            self.catch_up(game)
        if self.viewer in (None, game.player):
            self._answered = self._said
        after, watching = game.finished_deal(action), bool(self._view(game).players)
        ended, taken = after.games["phase"].item() >= BETWEEN_DEALS, ""
        if playing and watching and after.games["played"].sum() != game.games["played"].sum():
            verb = "lead" if game.games["led"].item() < 0 else "play"
            self.lines.append(f"{does(names[game.player], verb)} {card_name(action)}.")
            if after.games["tricks"].sum() > game.games["tricks"].sum():
                scene = self.scene(after)
                self.lines.append(taken := f"{does(scene.places[scene.taker].name, 'take')} the trick.")
        if playing or ended or self.viewer is None:
            self.catch_up(after)
        if taken:
            scene.status, scene.summary, scene.news = taken, [], []
            self.moments.append(Moment("trick", scene, len(self.lines)))
        if ended:
            self._end_deal(after, watching)

    def _end_deal(self, game: State, watching: bool) -> None:
        record, config, names, news = game.games[0], game.config, self._names(game), []
        if watching:
            view = self._view(game)
            scores = zip(players_around(game.games, view), view.players, strict=True)
            self.lines.append("The deal: " + ", ".join(f"{names[at]} {each.points}" for at, each in scores) + ".")
        if not config.is_round_table:
            self._sheet.append([str(record["deal"] + 1), *map(str, record["points"][: config.sides])])
        elif record["deal"] % 2:
            line, row = bout_result(record, config, names)
            self.lines += (news := [line])
            self._bouts_missed += news * (not watching)
            self._sheet.append(row)
        returning = bool(news) and self.viewer == (record["bout"] + 2) % config.players
        if record["phase"] != OVER and (watching or returning):
            scene = self.scene(game)
            scene.status = f"End of deal {record['deal'] + 1}" if watching else "Meanwhile, at the round table"
            scene.news, self._bouts_missed = news if watching else self._bouts_missed, []
            self.moments.append(Moment("deal" if watching else "bouts", scene, len(self.lines)))

    def settle(self, game: State) -> None:
        """The closing lines of a game that is over."""
        config, names = game.config, self._names(game)
        if config.match != "deal":
            self.lines.append("Totals: " + ", ".join(map("{} {}".format, names, game.scores)) + ".")
        self.lines += verdict(game.games[0], config, names)
        sums = game.games["balances"][0, : config.players] * config.stake
        self.lines.append("Settlement: " + ", ".join(map("{} {:+g}".format, names, sums)) + ".")
