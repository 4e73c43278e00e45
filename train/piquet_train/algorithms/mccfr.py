"""External-sampling Monte Carlo CFR (Lanctot et al. 2009), on the engine: it needs no sequence form."""

from typing import NamedTuple

import numpy as np

from piquet_agents.positions import skip_forced
from piquet_agents.storage import Tensors
from piquet_agents.tabular.agent import TabularAgent
from piquet_agents.tabular.information_states import Index, lengthened, refill, state_of
from piquet_agents.tabular.regrets import match_regrets
from piquet_agents.tabular.size import longest_game
from piquet_env._compile.jit import kernel
from piquet_env.actions import discard_sets
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in, fraction, seed_key
from piquet_env.engine.match import collect
from piquet_env.engine.state import ELDER, OVER, blank_games
from piquet_env.engine.step import apply, begin, count_legal, nth_legal
from piquet_env.errors import PiquetError

TRAVERSALS = 2000  # in one iteration, half for each seat
_HEADROOM = 2**17  # more new states than one traversal meets in any game that fits in memory


class Stack(NamedTuple):
    games: np.ndarray
    first: np.ndarray  # each level's first sequence
    tried: np.ndarray  # and how many of its actions have a value
    chances: np.ndarray
    values: np.ndarray
    scratch: np.ndarray
    no_script: np.ndarray


@kernel
def _traverse(
    seat: int, key: int, weight: float, index: Index, regrets: np.ndarray, average: np.ndarray, stack: Stack
) -> bool:
    """Try every action of this seat's, on one deal and one sample of the other's. False if the index is full."""
    game = stack.games[0]
    game.stream, game.totals[0], game.totals[1] = key, 0, 0
    begin(game, ELDER, stack.no_script)
    level = 0
    while True:
        game = stack.games[level]
        skip_forced(game)
        if game.phase != OVER:
            state, chances = state_of(index, game, stack.scratch), stack.chances[level]
            if state < 0:
                return False
            first, actions = index.first[state], count_legal(game)
            match_regrets(regrets, first, first + actions, chances, 0)
            if game.turn != seat:
                key = fold_in(key, 0)
                left, chosen = fraction(key), 0
                for place in range(actions):
                    average[first + place] += weight * chances[place]
                    chosen = place if left >= 0 and chances[place] > 0 else chosen
                    left -= chances[place]
                apply(game, nth_legal(game, chosen))
                continue
            stack.first[level], stack.tried[level] = first, 0
        else:
            value = collect(game, seat, 1.0)
            while True:
                level -= 1
                if level < 0:
                    return True
                values, actions = stack.values[level], count_legal(stack.games[level])
                values[stack.tried[level]] = value
                stack.tried[level] += 1
                if stack.tried[level] < actions:
                    break
                value = 0.0
                for place in range(actions):
                    value += stack.chances[level, place] * values[place]
                for place in range(actions):
                    regrets[stack.first[level] + place] += weight * (values[place] - value)
        stack.games[level + 1] = stack.games[level]
        apply(stack.games[level + 1], nth_legal(stack.games[level], stack.tried[level]))
        level += 1


@kernel
def _traverse_many(
    first: int, key: int, weight: float, index: Index, regrets: np.ndarray, average: np.ndarray, stack: Stack
) -> int:
    """How many are done by the time that the index needs more room; -1 if one has run out of it."""
    for traversal in range(first, TRAVERSALS):
        if index.size[0] + _HEADROOM > len(index.keys):
            return traversal
        if not _traverse(traversal % 2, fold_in(key, traversal), weight, index, regrets, average, stack):
            return -1
    return TRAVERSALS


class Sampler:
    """Iteration t has weight t, as in linear CFR."""

    def __init__(self, config: Config, seed: int):
        self.config, self.key, self.index = config, seed_key(seed), Index.new()
        self.widest, levels = max(22, len(discard_sets(config.pack))), longest_game(config) + 1  # 21 sequences, or pass
        self.regrets, self.average = np.zeros((2, self.widest * (len(self.index.keys) + 1)))
        counters, rows = np.zeros((2, levels), np.int64), np.zeros((2, levels, self.widest))
        scratch, no_script = np.empty(config.observation_size, np.int8), np.zeros((0, 32), np.int8)
        self.stack = Stack(blank_games(config, levels), counters[0], counters[1], rows[0], rows[1], scratch, no_script)

    def _grow(self) -> None:
        self.index = self.index.doubled()
        used, length = self.index.first[self.index.size[0]], self.widest * (len(self.index.keys) + 1)
        self.regrets, self.average = (lengthened(each[:used], length) for each in (self.regrets, self.average))

    def iterate(self, iteration: int) -> None:
        key, done = fold_in(self.key, iteration), 0
        while True:
            done = _traverse_many(done, key, iteration + 1.0, self.index, self.regrets, self.average, self.stack)
            if done == TRAVERSALS:
                return
            if done < 0:
                raise PiquetError("this game has too many information states for a table")
            self._grow()

    def state(self) -> Tensors:
        size = self.index.size[0]
        used = self.index.first[size]
        by_state = {"keys": self.index.keys[:size], "first": self.index.first[: size + 1]}
        return by_state | {"regrets": self.regrets[:used], "average": self.average[:used]}

    def table(self) -> TabularAgent:
        state = self.state()
        return TabularAgent(self.config, state["keys"].copy(), state["first"].copy(), state["average"].astype("f4"))

    def restore(self, state: Tensors) -> None:
        sizes = np.diff(state["first"])
        if sizes.shape != state["keys"].shape or ((sizes < 1) | (sizes > self.widest)).any():
            raise ValueError("not a table of this game")
        while len(self.index.keys) < len(sizes):
            self._grow()
        refill(self.index, state["keys"], state["first"])
        used = self.index.first[self.index.size[0]]
        self.regrets[:used], self.average[:used] = state["regrets"], state["average"]
