"""What the target's cards are, given that all his moves came from his own policy.

A posterior is a set of whole games with weights. From one of the responder's decisions to the next, each game makes the
responder's move and then the target's, and is kept if it still gives the observation. On a small pack the set starts as
every deal, and so is exact. On a large one it starts as a sample, and is topped up at each decision by importance
sampling: hands that fit the calls and cards are proposed, and weighted by the target's chance of playing them so.
"""

import math
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from piquet_agents.belief.importance import SURPRISE, Proposal, importance_sample
from piquet_agents.evaluation.responder.tree import Rows, let_target_move
from piquet_agents.oracles import Asking, Oracle
from piquet_agents.positions import deal_all, joined, shown_to_movers
from piquet_env.actions import FIRST_DISCARD
from piquet_env.cards import cards_in
from piquet_env.config import Config
from piquet_env.engine.bits import gather
from piquet_env.engine.chance import fold_in
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.engine.state import OVER, blank_games

_MOST_DEALS_LISTED = 2000
_BATCHES = 6  # of proposals, at most, in one top-up


class Posterior(NamedTuple):
    games: np.ndarray
    weights: np.ndarray
    squares: np.ndarray  # of the weights of the samples that were merged into each game; 0 if it is exact

    @property
    def effective_size(self) -> float:
        """How many equal samples the weights are worth (Kish)."""
        return self.weights.sum() ** 2 / self.squares.sum() if self.squares.any() else math.inf


def can_list_deals(config: Config) -> bool:
    hand, stock = config.dealt.hand, config.dealt.stock
    return math.comb(hand + stock, hand) * math.factorial(stock) <= _MOST_DEALS_LISTED


def deals_around(observation: np.ndarray, config: Config, samples: int | None, key: int) -> np.ndarray:
    """Games that have just been dealt, in which the observer has this hand: a sample of them, or all."""
    hand, size = gather(observation, OWN.hand), config.dealt.hand
    unseen, generator = cards_in(config.dealt.cards & ~hand), np.random.default_rng(key)
    if samples is None:
        hands = combinations(unseen, size)
        rest = np.array([his + stock for his in hands for stock in permutations(sorted({*unseen} - {*his}))])
    else:
        rest = generator.permuted(np.tile(unseen, (samples, 1)), axis=1)
    at = 0 if observation[OWN.end + SEAT.elder] else size
    packs = np.hstack([rest[:, :at], np.tile(cards_in(hand), (len(rest), 1)), rest[:, at:]])
    return dealt_from(packs, config, generator)


def dealt_from(packs: np.ndarray, config: Config, generator: np.random.Generator) -> np.ndarray:
    games, padded = blank_games(config, len(packs)), np.zeros((len(packs), 32), np.int8)
    padded[:, : packs.shape[1]] = packs
    deal_all(games, padded)
    games["episode"] = generator.integers(2**28, 2**29, len(games))  # beyond any real deal's number
    return games


def followed(
    before: Posterior, action: int, observation: np.ndarray, target: Oracle, exact: bool, key: int
) -> Asking[Posterior]:
    """After the responder's action (-1 at the start) and the target's moves: the games that give `observation`."""
    seat, size = 0 if observation[OWN.end + SEAT.elder] else 1, len(before.games)
    rows = Rows.of(before.games).after(np.arange(size), np.full(size, action))
    rows = yield from let_target_move(rows, seat, target, 1.0, math.inf if exact else 16 * size, key)
    shown = shown_to_movers(rows.games, target.config, FIRST_DISCARD)[0]
    rows = rows.take(np.flatnonzero((shown == observation).all(axis=1) & (rows.games["phase"] != OVER)))
    return Posterior(rows.games, before.weights[rows.world] * rows.reach, before.squares[rows.world] * rows.reach**2)


def topped_up(before: Posterior, observation: np.ndarray, target: Oracle, wanted: int, key: int) -> Asking[Posterior]:
    """With about `wanted` more games. Weights are not normalised, so an earlier sample counts as much as a new one."""
    proposal = Proposal.of(observation, target.config)
    parts, missing = [before], wanted
    for batch in range(_BATCHES):
        keys = fold_in(key, 2 * batch), fold_in(key, 2 * batch + 1)
        sample = yield from importance_sample(observation, target, proposal, wanted, *keys, cutoff=10 * SURPRISE)
        if sample is not None:
            parts.append(Posterior(sample.worlds.games, sample.weights, sample.weights**2))
            missing -= len(sample.weights)
        if missing < wanted / 3:
            break
    return _merged(Posterior(*map(joined, zip(*parts, strict=True))))


def _merged(samples: Posterior) -> Posterior:
    """One game for each hand, discards and calls of the target's. They differ only in which of his cards he drew."""
    games = samples.games
    facts = np.hstack([games[name].reshape(len(games), -1).astype(np.int64) for name in ("hands", "discards", "calls")])
    _, examples, groups = np.unique(facts, axis=0, return_index=True, return_inverse=True)
    weights, squares = (np.bincount(groups.ravel(), each) for each in samples[1:])
    kept = np.flatnonzero(weights >= 1e-2 * SURPRISE * weights.max())
    return Posterior(games.take(examples[kept]), weights[kept], squares[kept])
