"""What each choice is worth, in sampled games. `expert`, advice and reviews all judge by it.

Ends are valued by match equity where the score matters, and otherwise by their points.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.belief.hands import Belief, spaced
from piquet_agents.belief.observation import (
    ASKED_DISCARD,
    ASKED_LEAD,
    ASKED_POINT,
    ASKED_SET,
    entry,
    led_and_winning,
    number,
    question,
)
from piquet_agents.neural.agent import NetworkAgent
from piquet_agents.neural.shipped import selfplay_1
from piquet_agents.search.equity import minds_the_score, outlook, totals_in
from piquet_agents.search.expert import shortlist
from piquet_agents.search.inference import Reader, sampled
from piquet_agents.search.racing import A_POINT_EACH, likely_discards, outcomes, race
from piquet_agents.solver.alphabeta import Memory, card_values
from piquet_agents.solver.endings import Range
from piquet_agents.solver.tally import FOR_POINTS, MOST_IN_PLAY, Stakes, packed, pique_needed
from piquet_agents.threads import in_pieces
from piquet_env.config import Config
from piquet_env.engine.bits import gather
from piquet_env.engine.chance import fork
from piquet_env.engine.exchange import discard_id, discarded_by
from piquet_env.engine.jit import kernel
from piquet_env.engine.score import GAME
from piquet_env.engine.state import Game, blank_game, counting_cards
from piquet_env.layout import OWN, SEAT

STEPS_A_POINT = 4  # the solvers work in whole numbers
_PLAYOUTS_A_SAMPLE = 400
_ALL_TO_THE_SCORE = 9  # cards in hand. Solving to the score is eight times the work, and each card more doubles it
_DOUBT = 3  # standard errors
_threads = threading.local()


class Valued(NamedTuple):
    actions: np.ndarray
    worth: np.ndarray  # [actions, games]
    weights: np.ndarray  # of the games
    samples: float  # how many independent ones they stand for; infinite if they are all that there are

    @property
    def means(self) -> np.ndarray:
        return self.worth @ self.weights

    def errors(self, beside: int) -> np.ndarray:
        """The standard error of each action's difference from the one in that place."""
        differences = self.worth - self.worth[beside]
        spread = (differences - (differences @ self.weights)[:, None]) ** 2 @ self.weights
        return np.sqrt(spread / max(1, self.samples - 1))

    def sure_gains(self, beside: int) -> np.ndarray:
        """What each action gains beyond doubt on the one in that place."""
        return self.means - self.means[beside] - _DOUBT * self.errors(beside)


@kernel
def _solve_each(seen: np.ndarray, blank: Game, hands: np.ndarray, memory: Memory, out: np.ndarray) -> None:
    tally = pique_needed(number(seen, 0, SEAT.points, 3), number(seen, 1, SEAT.points, 3))
    tally = packed(0, 0, 1, tally) if len(memory.stakes.worth) else tally
    for row in range(len(hands)):
        mover = (gather(seen, OWN.hand), hands[row], entry(seen, 0, SEAT.tricks), entry(seen, 1, SEAT.tricks), tally)
        card_values(mover, led_and_winning(seen, blank)[0], memory, out[row])


def _solved(belief: Belief, hands: np.ndarray, stakes: Stakes) -> np.ndarray:
    """[32, hands]"""
    memories, kind = vars(_threads), (counting_cards(belief.blank), stakes is FOR_POINTS)
    if (memory := memories.get(str(kind))) is None:
        memory = memories[str(kind)] = Memory.new(kind[0], 16 if stakes is FOR_POINTS else 18)
    values = np.zeros((len(hands), 32))
    for piece in in_pieces(len(hands), 16):
        _solve_each(belief.seen, belief.blank, hands[piece], memory._replace(stakes=stakes), values[piece])
    return values.T


class Analyst:
    """It works with `discard="set"`. Without a `network` it has only the belief's rules of thumb."""

    def __init__(self, config: Config, samples: int, network: NetworkAgent | None, to_the_score: bool = True):
        self.config, self.samples, self.network = config, samples, network
        self.blank, self.reader = blank_game(config), network and Reader(network)
        self.to_the_score = to_the_score and minds_the_score(config)

    def worth(self, seen: np.ndarray) -> np.ndarray:
        return outlook(seen, self.config) if self.to_the_score else A_POINT_EACH

    def worth_in_play(self, seen: np.ndarray) -> np.ndarray:
        """By the points to come for the observer and for the other."""
        gains = np.arange(MOST_IN_PLAY)
        return outlook(seen, self.config, MOST_IN_PLAY) if self.to_the_score else gains[:, None] - gains

    def range(self, belief: Belief, size: int, key: int) -> tuple[Range, float]:
        """At most `size` of the opponent's hands, and how many independent samples they are worth."""
        belief.worlds(1, key)  # refuses an observation that no game gives, before the solver trusts it
        if self.reader:
            hands, weights = self.reader.range(belief, 2 * size, key)
        else:
            which, weights = sampled(belief, size, key)
            hands = belief.hands[which]
        if len(hands) > size:
            which, repeats = np.unique(spaced(weights, size, fork(key, 2)), return_counts=True)
            hands, weights = hands[which], repeats / size
        whole = len(hands) == len(belief.hands)
        return Range(hands, weights), np.inf if whole else size

    def cards(self, belief: Belief, legal: np.ndarray, key: int, hurried: bool = False) -> Valued:
        """With open hands. If `hurried`, only some long hands are solved to the score, and they correct the rest."""
        seen, ((hands, weights), samples) = belief.seen, self.range(belief, self.samples, key)
        if not self.to_the_score:
            return Valued(legal, _solved(belief, hands, FOR_POINTS)[legal], weights, samples)
        worth = self.worth_in_play(seen)
        own, other = (GAME - each if self.config.match == "hundred" else GAME for each in totals_in(seen))
        steps = (STEPS_A_POINT * worth).round().astype(np.int32)
        stakes = Stakes(steps, (own, other), abs(hash((steps.tobytes(), own, other))))
        some = self.samples >> max(0, int(gather(seen, OWN.hand)).bit_count() - _ALL_TO_THE_SCORE)
        if not hurried or len(hands) <= (some := max(4, some)):
            return Valued(legal, worth[0, 0] + _solved(belief, hands, stakes)[legal] / STEPS_A_POINT, weights, samples)
        which, repeats = np.unique(spaced(weights, some, fork(key, 4)), return_counts=True)
        rough = _solved(belief, hands, FOR_POINTS)[legal] * (worth[15, 5] - worth[5, 15]) / 20
        errors = _solved(belief, hands[which], stakes)[legal] / STEPS_A_POINT - rough[:, which]
        return Valued(legal, worth[0, 0] + rough + (errors @ repeats / some)[:, None], weights, some)

    def played_out(self, belief: Belief, actions: np.ndarray, games: int, key: int) -> Valued:
        """Discards or calls, after which `heuristic` finishes the deal for both."""
        seen, choices = belief.seen, actions
        if question(seen) == ASKED_DISCARD:
            choices = np.array([discarded_by(self.config.dealt.hand, gather(seen, OWN.hand), each) for each in actions])
        worth = outcomes(belief, choices, games, key, self.worth(seen), not ASKED_POINT <= question(seen) <= ASKED_SET)
        return Valued(actions, worth, np.full(games, 1 / games), games)

    def best_discards(self, belief: Belief, legal: np.ndarray, key: int, finalists: int = 2) -> np.ndarray:
        """The best first."""
        seen = belief.seen
        sets = shortlist(self.network, seen, legal) if self.network else np.zeros(0, np.int64)
        if len(sets) < finalists or not self.network:
            sets = np.union1d(sets, likely_discards(seen, self.blank, legal, max(32, finalists)))
        sets, values = race(belief, sets, _PLAYOUTS_A_SAMPLE * self.samples, key, finalists, self.worth(seen))
        size, hand = self.config.dealt.hand, gather(seen, OWN.hand)
        return np.array([discard_id(size, hand, each) for each in sets[np.argsort(-values, kind="stable")]])

    def values(self, belief: Belief, actions: np.ndarray, key: int) -> Valued:
        """Of these actions, whatever is asked."""
        if question(belief.seen) >= ASKED_LEAD:
            return self.cards(belief, actions, key)
        return self.played_out(belief, actions, 20 * self.samples, key)


def analyst_for(config: Config, samples: int) -> Analyst:
    """With `expert`'s network, where there is one."""
    network: Any = selfplay_1(config, temperature=1) if config.pack == "full" else None
    return Analyst(config, samples, network)
