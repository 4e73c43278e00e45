"""Scoring a responder by real games, with most of their luck taken out.

Let Q(s, a) be what a seat wins on average after action a, if the target then plays both hands, and pi the target's
policy. By the performance difference lemma (Kakade and Langford 2002), what the responder wins in a seat, beyond what
the target wins there from itself, has the same mean as the sum over the responder's decisions of

    A(s, a) = Q(s, a) - sum over b of pi(b) * Q(s, b).

The referee estimates each A by playouts, in games that the responder cannot tell from the real one. It shares no
sample with the responder, and believes nothing that the responder believes.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from piquet_agents.base import digest
from piquet_agents.belief.resampling import systematic_sample
from piquet_agents.evaluation.games import Entrant, Played, dealt_games, play_games
from piquet_agents.evaluation.responder.agent import Responder
from piquet_agents.evaluation.responder.lookalikes import Lookalikes, RealGame, lookalikes
from piquet_agents.evaluation.responder.model import Model
from piquet_agents.evaluation.responder.openings import luck_of, surprising_openings
from piquet_agents.evaluation.responder.tree import NOBODY, Rows, let_target_move, points_of
from piquet_agents.oracles import Asking, together
from piquet_agents.positions import PHASES, joined, legal_counts, move_all, shown_to_movers
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.engine.state import EXCHANGE

# The referee's work, for each of `samples`: up to the responder's discard, and after it.
_DEALS = (8, 48)  # dealt again, to find games that look alike
_PLAYOUTS = (8, 3)  # pairs, for an action that the target would never take
_SAMPLES_AN_OPENING = 3


class Leak(NamedTuple):
    """A decision at which the responder did not take the target's likeliest action."""

    expected: float  # the search's estimate of the gain; NaN without a search
    gain: float  # the referee's
    position: int  # the digest of the responder's observation
    deal: int
    seat: int
    number: int
    instead: int  # the target's action
    actions: list[int]  # of the whole game


class Scored(NamedTuple):
    """In points, by deal and by the responder's seat."""

    won: np.ndarray
    beyond: np.ndarray  # an unbiased estimate of `won`, less what the target wins there from itself
    gains: np.ndarray  # the advantages, summed by phase
    surprises: np.ndarray  # by deal alone: see openings.py
    leaks: list[Leak]

    @staticmethod
    def of(parts: list["Scored"]) -> "Scored":
        """All their deals, with the luck of the openings taken out of the cards."""
        won, beyond, gains, surprises = map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True))
        luck = luck_of(beyond.mean(axis=1), surprises)[:, None]
        gains[:, :, PHASES.index("cards")] -= luck
        return Scored(won, beyond - luck, gains, surprises, [])


class Advantage(NamedTuple):
    number: int  # of the action in its game
    points: float
    instead: int  # the target's likeliest action


def finished(rows: Rows, model: Model, key: int) -> Asking[np.ndarray]:
    """Each game at its end, if the target plays both hands. Rows of one `world` meet the same luck."""
    rows = rows._replace(sequence=np.arange(len(rows.games)))
    while len(exchanging := np.flatnonzero(rows.games["phase"] <= EXCHANGE)):
        actions = np.full(len(rows.games), -1)
        actions[exchanging] = (yield model.actor, rows.games.take(exchanging)).likeliest()
        move_all(rows.games, actions, True)
    rows = yield from let_target_move(rows, NOBODY, model.oracle, 1.0, 0, key)
    return rows.games.take(np.argsort(rows.sequence))


def _played_out(rows: Rows, seat: int, model: Model, key: int) -> Asking[np.ndarray]:
    return model.config.stake * points_of((yield from finished(rows, model, key)), seat)


def _advantage(
    real: RealGame, number: int, alike: Lookalikes, samples: int, model: Model, key: int
) -> Asking[Advantage]:
    """A = (1 - pi(a)) * E[Q(s, a) - Q(s, b)], where b is one of the target's other actions."""
    action, answers = real.actions[number], (yield model.oracle, real.games[number : number + 1])
    listed = slice(answers.first[answers.which[0]], answers.first[answers.which[0] + 1])
    others = answers.chances[listed] * (answers.actions[listed] != action)
    share, likeliest = others.sum(), int(answers.likeliest()[0])
    if not share:
        return Advantage(number, 0.0, likeliest)
    size = int(np.ceil(_PLAYOUTS[real.is_exchanged(number)] * samples * share))
    worlds = Rows.of(alike.games.take(systematic_sample(alike.weights, size, fold_in(key, 0))))
    instead = answers.actions[listed][systematic_sample(others / share, size, fold_in(key, 1))]
    instead = np.random.default_rng(key).permutation(instead)
    both = worlds.after(np.tile(np.arange(size), 2), np.concatenate([np.full(size, action), instead]))
    points = yield from _played_out(both, real.seat, model, fold_in(key, 2))
    return Advantage(number, float(share * (points[:size] - points[size:]).mean()), likeliest)


def advantages(games: list[RealGame], keys: list[int], model: Model, samples: int) -> list[list[Advantage]]:
    """Of each unforced decision of the responder's, by game."""
    deals = _DEALS[0] * samples, _DEALS[1] * samples
    decisions = [
        np.flatnonzero(((real.games["turn"] == real.seat) & (legal_counts(real.games) > 1))[:-1]).tolist()
        for real in games
    ]
    each_game = list(zip(games, decisions, keys, strict=True))
    found = together([lookalikes(real, numbers, deals, model, fold_in(key, 0)) for real, numbers, key in each_game])
    jobs = [
        _advantage(real, number, alike, samples, model, fold_in(fold_in(key, 1), number))
        for (real, numbers, key), sets in zip(each_game, found, strict=True)
        for number, alike in zip(numbers, sets, strict=True)
    ]
    valued = iter(together(jobs))
    return [list(islice(valued, len(numbers))) for numbers in decisions]


def replayed(dealt: np.ndarray, actions: np.ndarray, seat: int) -> list[RealGame]:
    """`actions` are `play_games`'s."""
    steps = [dealt.copy()]
    for column in np.ascontiguousarray(actions.T):
        steps.append(steps[-1].copy())
        move_all(steps[-1], column, False)
    games = joined(steps)
    taken = [each[each >= 0] for each in actions]
    return [
        RealGame(games.take(row + len(dealt) * np.arange(len(each) + 1)), each, seat) for row, each in enumerate(taken)
    ]


def _leak(real: RealGame, deal: int, found: Advantage, responder: Entrant, model: Model) -> Leak:
    shown, expected = shown_to_movers(real.games[found.number : found.number + 1], model.config), np.nan
    if isinstance(responder.agent, Responder):
        expected = responder.agent.decisions(*shown)[0].gain * model.config.stake
    position, actions = digest(shown[0][0]), real.actions.tolist()
    return Leak(expected, found.points, position, deal, real.seat, found.number, found.instead, actions)


def played_from(
    seat: int, responder: Entrant, targets: list[Entrant], config: Config, seed: int, deals: range
) -> Played:
    """The real games. `targets` has the target for each of the responder's seats."""
    return play_games([responder if each == seat else targets[seat] for each in range(2)], config, seed, deals)


def score(
    responder: Entrant, targets: list[Entrant], model: Model, imitated: bool, samples: int, seed: int, deals: range
) -> Scored:
    """`model` plays the imagined games. If it is an imitation, its advantages explain the result but are not it."""
    dealt = dealt_games(model.config, seed, deals)
    won, gains, leaks = np.zeros((len(deals), 2)), np.zeros((len(deals), 2, len(PHASES))), []
    for seat in range(2):
        played = played_from(seat, responder, targets, model.config, seed, deals)
        won[:, seat], games = played.returns[:, seat], replayed(dealt, played.actions, seat)
        keys = [fold_in(fold_in(seed_key(seed), 2 + seat), deal) for deal in deals]
        for row, (real, found) in enumerate(zip(games, advantages(games, keys, model, samples), strict=True)):
            for each in found:
                gains[row, seat, real.kind(each.number)] += each.points
                if each.instead != real.actions[each.number]:
                    leaks.append(_leak(real, deals[row], each, responder, model))
    surprises = surprising_openings(model, max(1, samples // _SAMPLES_AN_OPENING), seed, deals)
    if not imitated:
        return Scored(won, gains.sum(axis=2), gains, surprises, leaks)
    rows = Rows.of(dealt).after(np.arange(len(dealt)), np.full(len(dealt), -1))._replace(world=np.array(deals))
    (elders,) = together([_played_out(rows, 0, model, seed_key(seed))])
    return Scored(won, won - np.stack([elders, -elders], axis=1), gains, surprises, leaks)
