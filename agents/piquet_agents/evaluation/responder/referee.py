"""Scoring a responder by real games, and finding where its winnings came from.

Each deal is played from both seats. The referee knows the cards, so at each of the responder's decisions it can let the
target finish the deal in both seats twice: after the responder's action, and after the target's own. These differences
add up to what the responder won beyond the target's own result in that seat.

At the discard that difference is mostly the luck of the unseen cards. The referee deals those again many times, and
takes the true deal's difference less their mean as a control variate. The true deal is one more draw of the same kind,
so its mean is zero, whatever the responder believed.
"""

from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import digest
from piquet_agents.evaluation.games import Entrant, Moves, dealt_games, moves_in, play_games
from piquet_agents.evaluation.responder.actor import Actor
from piquet_agents.evaluation.responder.agent import Responder
from piquet_agents.evaluation.responder.posterior import Posterior, deals_around, followed
from piquet_agents.evaluation.responder.tree import NOBODY, Rows, let_target_move, points_of
from piquet_agents.oracles import Asking, together
from piquet_agents.positions import shown_to_movers
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.engine.state import EXCHANGE, PLAY

PHASES = ("discards", "calls", "cards")
_REDEALS = 48


class Leak(NamedTuple):
    """A decision at which the responder did not do as the target would have."""

    expected: float  # the search's estimate of the gain; NaN without a search
    gain: float  # in this deal; for a discard, on average over the cards unseen
    position: int  # the digest of the responder's observation
    deal: int
    seat: int
    number: int
    instead: int  # the target's action
    actions: list[int]  # of the whole game


class Scored(NamedTuple):
    """In points, by deal and by the responder's seat."""

    won: np.ndarray
    luck: np.ndarray  # the control variate
    usual: np.ndarray  # what the target wins there from itself
    gains: np.ndarray  # also by phase
    leaks: list[Leak]


def _finished(games: np.ndarray, actions: Any, seat: int, actor: Actor) -> Asking[np.ndarray]:
    """What the seat wins in each game if, after this action, the actor plays both hands."""
    rows = Rows.of(games).after(np.arange(len(games)), np.broadcast_to(actions, len(games)).copy())
    rows = yield from let_target_move(rows, NOBODY, actor, 1.0, np.inf, 0)
    return actor.config.stake * points_of(rows.games, seat)[np.argsort(rows.world)]


def _difference(games: np.ndarray, actions: Any, instead: Any, seat: int, actor: Actor) -> Asking[np.ndarray]:
    return (yield from _finished(games, actions, seat, actor)) - (yield from _finished(games, instead, seat, actor))


def _on_other_deals(moves: Moves, at: int, instead: int, actor: Actor, key: int) -> Asking[float]:
    """The mean difference that this discard makes, over deals that the responder cannot tell from the true one."""
    steps = np.flatnonzero(moves.row[: at + 1] == moves.row[at])
    shown = shown_to_movers(moves.games.take(steps), actor.config)[0]
    games = deals_around(shown[0], actor.config, _REDEALS, key)
    alike = Posterior(games, np.ones(len(games)), np.ones(len(games)))
    for action, observation in zip([-1, *moves.actions[steps]], shown, strict=False):
        alike = yield from followed(alike, action, observation, actor, True, key)
    seat = int(moves.games["turn"][at])
    differences = yield from _difference(alike.games, moves.actions[at], instead, seat, actor)
    return float(differences.mean()) if len(differences) else np.nan


def score(responder: Entrant, targets: list[Entrant], model: Actor, imitated: bool, seed: int, deals: range) -> Scored:
    """`targets` has the target for each of the responder's seats, and plays the real games alone.

    `model` plays those that are imagined. If it is only an imitation, it cannot give a control variate.
    """
    config, dealt = model.config, dealt_games(model.config, seed, deals)
    (won, luck), gains, leaks = np.zeros((2, len(deals), 2)), np.zeros((len(deals), 2, len(PHASES))), []
    for seat in range(2):
        lineup = [targets[seat]] * 2
        lineup[seat] = responder
        played = play_games(lineup, config, seed, deals)
        won[:, seat], moves = played.returns[:, seat], moves_in(dealt, played.actions, seat)
        instead = model.ask(moves.games).actions if len(moves.games) else moves.actions
        differing = np.flatnonzero(instead != moves.actions)
        games = moves.games.take(differing)
        (differences,) = together([_difference(games, moves.actions[differing], instead[differing], seat, model)])
        phases = np.select([games["phase"] == EXCHANGE, games["phase"] == PLAY], [0, 2], 1)
        if not imitated:
            discards = np.flatnonzero(phases == 0)
            keys = [fold_in(fold_in(seed_key(seed), 2 + seat), deals[moves.row[at]]) for at in differing[discards]]
            jobs = zip(differing[discards], keys, strict=True)
            means = np.array(together([_on_other_deals(moves, at, instead[at], model, key) for at, key in jobs]))
            control = np.nan_to_num(differences[discards] - means)
            luck[moves.row[differing[discards]], seat] = control
            differences[discards] -= control
        np.add.at(gains[:, seat], (moves.row[differing], phases), differences)
        expected, shown = np.full(len(games), np.nan), shown_to_movers(games, config)
        if isinstance(responder.agent, Responder):
            expected[:] = [each.gain * config.stake for each in responder.agent.decisions(*shown)]
        for place, at in enumerate(differing):
            actions = played.actions[moves.row[at]]
            about = deals[moves.row[at]], seat, int(moves.number[at]), int(instead[at]), actions[actions >= 0].tolist()
            leaks.append(Leak(float(expected[place]), float(differences[place]), digest(shown[0][place]), *about))
    (elders,) = together([_finished(dealt, -1, 0, model)])
    return Scored(won, luck, np.stack([elders, -elders], axis=1), gains, leaks)
