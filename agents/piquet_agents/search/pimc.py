"""Perfect-information Monte Carlo: sample the hidden cards, solve each sample, and take the best on average."""

import threading

import numpy as np

from piquet_agents.base import draw
from piquet_agents.belief.hands import Belief, belief_from, spaced
from piquet_agents.belief.observation import ASKED_DISCARD, ASKED_LEAD, entry, led_and_winning, number, question
from piquet_agents.search.racing import likely_discards, outcomes, race
from piquet_agents.search.searcher import Searcher
from piquet_agents.solver.alphabeta import Memory, mean_card_values
from piquet_agents.solver.tally import pique_needed
from piquet_agents.threads import in_pieces
from piquet_env.config import Config
from piquet_env.engine.bits import gather
from piquet_env.engine.chance import fork
from piquet_env.engine.jit import kernel
from piquet_env.engine.state import Game, counting_cards
from piquet_env.errors import flag, real, whole
from piquet_env.layout import OWN, SEAT

PLAYOUTS_A_SAMPLE = 150  # a playout is that much cheaper than solving a full hand
_threads = threading.local()


def _memory(counting: int) -> Memory:
    if getattr(_threads, "counting", None) != counting:
        _threads.counting, _threads.memory = counting, Memory.new(counting)
    return _threads.memory


@kernel
def _solve_all(
    seen: np.ndarray,
    blank: Game,
    hands: np.ndarray,
    weights: np.ndarray,
    memory: Memory,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    pique = pique_needed(number(seen, 0, SEAT.points, 3), number(seen, 1, SEAT.points, 3))
    mover = (gather(seen, OWN.hand), 0, entry(seen, 0, SEAT.tricks), entry(seen, 1, SEAT.tricks), pique)
    mean_card_values(mover, led_and_winning(seen, blank)[0], hands, weights, memory, scratch, out)


def solved_values(belief: Belief, hands: np.ndarray, weights: np.ndarray, samples: int, key: int) -> np.ndarray:
    """[32]: each legal card's mean open-hand value, over at most `samples` of these hands."""
    belief.worlds(1, key)  # refuses an observation that no game gives, before the solver trusts it
    if len(hands) > samples:
        which, repeats = np.unique(spaced(weights, samples, key), return_counts=True)
        hands, weights = hands[which], repeats / samples
    blank, values = belief.blank, np.zeros(32)
    memory, scratch = _memory(counting_cards(blank)), np.zeros(32)
    for piece in in_pieces(len(hands), 64):
        _solve_all(belief.seen, blank, hands[piece], weights[piece], memory, scratch, values)
    return values


class PimcAgent(Searcher):
    """Cards are chosen by solving `samples` hands; discards and calls by heuristic playouts.

    With a `temperature`, in points, it draws among its choices by their values.
    """

    def __init__(
        self,
        config: Config,
        seed: int | None = 0,
        samples: int = 64,
        temperature: float = 0,
        weighted: bool = True,
        threads: int = 0,
    ):
        super().__init__(config, seed, threads)
        self.samples = whole("samples", samples, 1, 100_000)
        self.temperature, self.weighted = real("temperature", temperature), flag("weighted", weighted)

    def values(self, belief: Belief, legal: np.ndarray, key: int, finalists: int = 2) -> tuple[np.ndarray, np.ndarray]:
        """The choices (as `decide` gives them) and the points that each is expected to gain from here."""
        asked = question(belief.seen)
        if asked >= ASKED_LEAD:
            return legal, solved_values(belief, belief.hands, belief.weights, self.samples, key)[legal]
        if asked == ASKED_DISCARD:
            sets = likely_discards(belief.seen, self.blank, legal, max(finalists, min(32, self.samples)))
            return race(belief, sets, PLAYOUTS_A_SAMPLE * self.samples, key, finalists)
        results = outcomes(belief, legal, max(8, self.samples), key)
        # Sinking seldom pays, so it is credited only with what it gains beyond doubt.
        doubt = 3 * (results - results[-1]).std(axis=1) / np.sqrt(results.shape[1])
        return legal[::-1], (results.mean(axis=1) - doubt)[::-1]

    def decide(self, seen: np.ndarray, legal: np.ndarray, key: int) -> int:
        choices, values = self.values(belief_from(seen, self.config, self.weighted), legal, key)
        if self.temperature:
            weights = np.exp((values - values.max()) / self.temperature)
            return int(choices[draw(weights[None], np.array([fork(key, 1)]))[0]])
        return int(choices[values.round(9).argmax()])
