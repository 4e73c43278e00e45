"""Games that the responder cannot tell from the real one, weighted so that an average over them is unbiased.

The real game is one draw from the prior: a shuffle, and the target's discard. So are the others, which deal again the
cards that the responder has not seen. Each is then weighted by the target's chance of the calls and cards that were
heard and seen. Given the whole set, a game's weight is therefore in proportion to its chance of being the real one, and

    E[sum(w * f(game)) / sum(w)] = E[f(real game)]

for any f, however few the games. Without the real game among them, the ratio would be biased. This is the invariance of
conditional importance sampling (Andrieu, Doucet and Holenstein 2010, "Particle Markov chain Monte Carlo methods").
"""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from piquet_agents.evaluation.responder.model import Model
from piquet_agents.evaluation.responder.posterior import dealt_from
from piquet_agents.oracles import Asking
from piquet_agents.positions import legal_moves, move_all, shows
from piquet_env._compile.jit import kernel
from piquet_env.cards import cards_in
from piquet_env.config import Config
from piquet_env.engine.bits import gather
from piquet_env.engine.chance import fold_in
from piquet_env.engine.layout import OWN
from piquet_env.engine.observe import observe_seat
from piquet_env.engine.state import EXCHANGE, PLAY, dealt_hand

_DEALS_A_HAND = 16  # more deals than this for each hand that the target can hold would add little
# Rounding can break a tie between actions one way in the real game, and the other way when the target is asked again.
_LEAST_CHANCE = 1e-9


class Lookalikes(NamedTuple):
    games: np.ndarray
    weights: np.ndarray  # they sum to one


class RealGame(NamedTuple):
    """One deal, step by step, forced moves included."""

    games: np.ndarray  # as it stood before each action, and at the end
    actions: np.ndarray
    seat: int  # the responder's

    def observation(self, number: int, config: Config) -> np.ndarray:
        out = np.empty(config.observation_size, np.int8)
        observe_seat(self.games[number], self.seat, out)
        return out

    def is_exchanged(self, number: int) -> bool:
        return bool(self.games["phase"][number] > EXCHANGE)

    def kind(self, number: int) -> int:
        """An action's place in `PHASES`."""
        return {EXCHANGE: 0, PLAY: 2}.get(self.games["phase"][number], 1)


@kernel
def _compare(games: np.ndarray, seat: int, observation: np.ndarray, scratch: np.ndarray, same: np.ndarray) -> None:
    for row in range(len(games)):
        same[row] = shows(games[row], seat, observation, scratch)


def _alike(games: np.ndarray, real: RealGame, number: int, config: Config) -> np.ndarray:
    """The rows that look as the real game did before this action, and are at the same step."""
    observation, same = real.observation(number, config), np.empty(len(games), bool)
    _compare(games, real.seat, observation, observation.copy(), same)
    for name in ("phase", "turn"):
        same &= games[name] == real.games[name][number]
    return np.flatnonzero(same)


def _dealt_again(real: RealGame, number: int, most: int, config: Config, key: int) -> np.ndarray:
    """The real deal, and then others. The cards that the responder has seen before this action keep their places."""
    first, observation = real.games[0], real.observation(number, config)
    pack = np.array([*cards_in(int(first.hands[0])), *cards_in(int(first.hands[1])), *first.stock[: first.stock_size]])
    seen = dealt_hand(first, real.seat) | gather(observation, OWN.drawn) | gather(observation, OWN.peeked)
    unseen = np.flatnonzero(~np.isin(pack, cards_in(seen)))
    size = min(most, _DEALS_A_HAND * math.comb(len(unseen), config.dealt.hand))
    packs, generator = np.tile(pack, (size, 1)), np.random.default_rng(key)
    packs[1:, unseen] = generator.permuted(packs[1:, unseen], axis=1)
    return dealt_from(packs, config, generator)


def _followed(before: Lookalikes, real: RealGame, number: int, model: Model) -> Asking[Lookalikes]:
    """Those that still look alike after one more action."""
    now, parents = real.games[number], np.arange(len(before.games))
    weighed = now.turn != real.seat and now.phase != EXCHANGE
    if weighed:
        parents, _, actions = legal_moves(before.games)
    elif now.turn == real.seat:
        actions = np.full(len(parents), real.actions[number])
    else:
        actions = (yield model.actor, before.games).likeliest()
        actions[0] = real.actions[number]  # the first game is the real one
    games = before.games.take(parents)
    move_all(games, actions, False)
    kept = _alike(games, real, number + 1, model.config)
    weights = before.weights[parents[kept]]
    if weighed and len(kept) > 1:
        chances = yield from model.oracle.chances_of(before.games.take(parents[kept]), actions[kept])
        weights = weights * np.maximum(chances, _LEAST_CHANCE)
    return Lookalikes(games.take(kept), weights / weights.sum())


def _before_each(real: RealGame, numbers: list[int], most: int, model: Model, key: int) -> Asking[list[Lookalikes]]:
    games = _dealt_again(real, numbers[0], most, model.config, key)
    games = games.take(_alike(games, real, 0, model.config))
    steps = [Lookalikes(games, np.full(len(games), 1 / len(games)))]
    for number in range(numbers[-1]):
        steps.append((yield from _followed(steps[-1], real, number, model)))
    return [steps[number] for number in numbers]


def lookalikes(
    real: RealGame, numbers: Sequence[int], deals: tuple[int, int], model: Model, key: int
) -> Asking[list[Lookalikes]]:
    """Before each of these actions, which are in order.

    The cards are dealt again so many times for those up to the responder's discard, and then for those after his draw.
    """
    found: list[Lookalikes] = []
    for stage, group in groupby(numbers, real.is_exchanged):
        found += yield from _before_each(real, list(group), deals[stage], model, fold_in(key, int(stage)))
    return found
