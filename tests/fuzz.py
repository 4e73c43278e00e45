"""Spoilt input for everything public that leads to a kernel. Each call must answer properly or raise a PiquetError.

`python tests/fuzz.py ROUNDS SEED`, with NUMBA_BOUNDSCHECK=1, makes any stray index an IndexError.
"""

import pickle
import sys
from collections import Counter

import numpy as np

from piquet_agents import Belief, Solver, load
from piquet_agents.neural.features import featurize
from piquet_env import BatchEnv, PiquetError, State, View, action_name, card_name, discard_action, parse_cards
from piquet_env.engine.state import blank_game
from piquet_env.text.positions import one_line

TABLES = [
    {},
    {"rules": "club", "discard": "cards", "match": "hundred"},
    {"rules": {"proof": "challenge"}, "pack": "small"},
    {"variant": "voleur"},
    {"variant": "normand", "discard": "cards"},
    {"variant": "round_table"},
]
SEARCHERS = ["pimc:samples=2,threads=1", "ismcts:iterations=9,threads=1"]
ODD = [-1, 32, 99, 2**40, 2**70, 1.5, None, "", "ZZ", [], [[1], []], [-1], [3, 3], [40], np.array(3), {}, b"AS"]


class Fuzzer:
    def __init__(self, options, seed):
        self.options, self.random, self.outcomes = options, np.random.default_rng(seed), Counter()
        self.config = State(**options).config
        two, full = self.config.variant == "piquet", self.config.pack_name == "full"
        names = ["random", "heuristic"] + SEARCHERS * two + ["selfplay", "expert:samples=2,threads=1"] * (two and full)
        self.agents = [load(name, **options) for name in names]
        self.solver = Solver(**options) if two else None

    def attempt(self, call, *arguments, **named):
        try:
            result = call(*arguments, **named)
        except PiquetError:
            self.outcomes["refused"] += 1
            return None
        self.outcomes["answered"] += 1
        return result

    def position(self):
        game = State(int(self.random.integers(2**32)), **self.options)
        for _ in range(self.random.integers(45 if self.config.pack == "full" else 10)):
            if not game.is_over():
                legal = game.legal_actions()
                game.step(legal[-1] if self.random.random() < 0.5 else int(self.random.choice(legal)))
        return game

    def spoilt(self, seen):
        seen, highs, kind = seen.copy(), self.config.observation_highs, self.random.integers(5)
        if kind == 0:
            return self.random.integers(highs + 1).astype(np.int8) * (self.random.random(len(seen)) < 0.1)
        if kind == 1:  # the start of one real observation, and the end of another
            cut, other = self.random.integers(len(seen)), self.position()
            return np.concatenate([seen[:cut], other.observe(other.player)[cut:]])
        counts = np.flatnonzero(highs > 1) if kind == 2 else np.flatnonzero(seen) if kind == 3 else np.arange(len(seen))
        for place in self.random.choice(counts, self.random.integers(1, 4)):
            seen[place] = self.random.integers(highs[place] + 1)
        return seen

    def observations_and_masks(self):
        game = self.position()
        real, mask = game.observe_with_mask(game.player)
        seen = self.spoilt(real)
        narrower = mask * (self.random.random(len(mask)) < 0.5)
        for shown, allowed in ((seen, mask), (seen, narrower), (real, narrower), (real, self.position().action_mask())):
            for agent in self.agents:
                actions = self.attempt(agent.act, [shown], [allowed])
                assert actions is None or allowed[actions[0]]
                if hasattr(agent, "probabilities"):
                    chances = self.attempt(agent.probabilities, [shown], [allowed])
                    assert chances is None or abs(chances[0] @ allowed - 1) < 1e-6
        self.attempt(lambda: one_line(View(seen, **self.options)))
        if not self.config.is_round_table:
            featurize(seen[None], narrower[None] != 0, blank_game(self.config))  # SB3 passes any sample of the space
        if self.solver and (belief := self.attempt(Belief, seen, bool(self.random.integers(2)), **self.options)):
            self.attempt(lambda: belief.probabilities)
            for sample in self.attempt(belief.sample_states, 1) or () if seen[224:232].any() else ():
                self.finish(sample)

    def cards(self):
        odd, game = ODD[self.random.integers(len(ODD))], self.position()
        for call in (parse_cards, card_name, action_name, game.step, game.observe, game.finished_deal):
            self.attempt(call, odd)
        self.attempt(discard_action, odd, range(12))
        self.attempt(action_name, 80, odd)
        self.attempt(State, deals=[odd], **self.options)
        if self.solver:
            size, cards = int(self.random.integers(8)), self.random.permutation(32).tolist()
            tricks = self.random.integers(self.config.dealt.hand + 1, size=2).tolist()
            tricks[1] = self.config.dealt.hand - size - tricks[0]
            for hand, led in ((cards[:size], None), (cards[: size + 1], cards[-1]), (odd, None), (cards[:size], odd)):
                points = self.random.integers(40, size=2).tolist()
                self.attempt(self.solver.card_values, hand, cards[16 : 16 + size], led, tricks, points)
            self.attempt(self.solver.solve, game)
            belief = Belief(game.observe(0), **self.options)
            for call in (belief.holding, belief.follow, lambda which: belief.worlds(1, 0, which)):
                self.attempt(call, odd)

    def finish(self, game):
        for _ in range(10_000):
            game.truth()
            if game.is_over():
                return
            game.step(game.legal_actions()[0])
        raise AssertionError("the game does not end")

    def pickles(self):
        batch = BatchEnv(2, **self.options)
        step = batch.reset(options=self.position().opening())
        for _ in range(self.random.integers(30)):
            step = batch.step(step.action_mask.argmax(axis=1))
        for whole in (self.position(), batch):
            state = pickle.loads(pickle.dumps(whole.__getstate__()))
            scripts = state["_scripts"] if whole is batch else state["_start"].scripts
            arrays = [each.reshape(-1) for each in (*state["games"].values(), scripts) if each.size]
            array = arrays[self.random.integers(len(arrays))].view(np.uint8)
            array[self.random.integers(len(array))] = self.random.choice([0, 1, 2, 5, 40, 127, 128, 255])
            copy = object.__new__(type(whole))
            if self.attempt(lambda copy=copy, state=state: copy.__setstate__(state) or True):
                if whole is not batch:
                    self.finish(copy)
                    continue
                step = copy.restart(np.zeros(2, bool))
                for _ in range(60):
                    step = copy.step(step.action_mask.argmax(axis=1))


def fuzz(rounds, seed, tables=TABLES):
    outcomes = Counter()
    for options in tables:
        fuzzer = Fuzzer(options, seed)
        for _ in range(rounds):
            fuzzer.observations_and_masks(), fuzzer.cards(), fuzzer.pickles()
        outcomes += fuzzer.outcomes
    return outcomes


if __name__ == "__main__":
    print(dict(fuzz(*map(int, sys.argv[1:]))))
