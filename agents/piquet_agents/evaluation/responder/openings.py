"""How much a deal offers a responder, judged before it is played.

A few deals give most of the bound: those in which a card or two can turn the majority of tricks, or a capot. A quick
look ahead with open hands finds many of them. It is taken in each real deal, and in others that are never played. The
difference has mean zero, so any multiple of it can be taken from the deal's result. This is the regression estimator
of two-phase sampling (Cochran 1977, chapter 12).
"""

import numpy as np

from piquet_agents.evaluation.games import dealt_games
from piquet_agents.evaluation.responder.model import Model
from piquet_agents.evaluation.responder.tree import NOBODY, points_of
from piquet_agents.positions import legal_moves, move_all
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.engine.state import EXCHANGE, OVER, PLAY

_DOUBT = 30  # deals: with so many, half of the slope that they show is used


def _played(games: np.ndarray, model: Model, until: int, peeking: int = NOBODY) -> np.ndarray:
    """Up to this phase, by the target's likeliest calls and cards. The `peeking` seat takes `_best_cards` instead."""
    games = games.copy()
    while (going := games["phase"] < until).any():
        actions = np.full(len(games), -1)
        exchanging = games["phase"] <= EXCHANGE
        for oracle, wanted in ((model.actor, exchanging), (model.oracle, going & ~exchanging)):
            if len(rows := np.flatnonzero(wanted)):
                actions[rows] = oracle.ask(games.take(rows)).likeliest()
        if len(rows := np.flatnonzero(going & (games["turn"] == peeking))):
            actions[rows] = _best_cards(games.take(rows), actions[rows], peeking, model)
        move_all(games, actions, True)
    return games


def _best_cards(games: np.ndarray, usual: np.ndarray, seat: int, model: Model) -> np.ndarray:
    """In each true game, if the target then plays both hands. The `usual` card wins a tie."""
    parents, _, cards = legal_moves(games)
    after = games.take(parents)
    move_all(after, cards, True)
    order = np.lexsort((cards == usual[parents], points_of(_played(after, model, OVER), seat), parents))
    return cards[order[np.searchsorted(parents, np.arange(len(games)), "right") - 1]]


def openings(dealt: np.ndarray, model: Model) -> np.ndarray:
    """For each deal, the root of what peeking gains, which has shorter tails than the gain itself."""
    first_leads = _played(dealt, model, PLAY)
    as_elder, as_younger = (points_of(_played(first_leads, model, OVER, seat), 0) for seat in range(2))
    return np.sqrt((as_elder - as_younger).clip(0))


def surprising_openings(model: Model, others: int, seed: int, deals: range) -> np.ndarray:
    """Each deal's opening, less the mean of so many others."""
    unplayed = range(others * deals.start, others * deals.stop)
    usual = openings(dealt_games(model.config, fold_in(seed_key(seed), 7) >> 1, unplayed), model)
    return openings(dealt_games(model.config, seed, deals), model) - usual.reshape(-1, others).mean(axis=1)


def luck_of(values: np.ndarray, surprises: np.ndarray) -> np.ndarray:
    """What to take from each deal's value. Its slope is fitted to the other deals, so that its mean stays zero."""

    def of_others(terms: np.ndarray) -> np.ndarray:
        return terms.sum() - terms

    others = max(1, len(values) - 1)
    covariance = of_others(surprises * values) - of_others(surprises) * of_others(values) / others
    slopes = covariance / (of_others(surprises**2) + 1e-9)
    return surprises * slopes * others / (others + _DOUBT)
