"""`expert-1`: the first shipped network, joined with belief and search.

The network weighs the opponent's possible hands by how likely it would have been to play his cards, proposes
discards for simulation to check, and makes the calls. Cards are chosen by the solver, leaning to the network's.
"""

import numpy as np

from piquet_agents.belief.hands import Belief, Worlds, belief_from
from piquet_agents.belief.observation import ASKED_DISCARD, ASKED_LEAD, plane, question
from piquet_agents.belief.sampled_games import earlier_decisions
from piquet_agents.neural.agent import NetworkAgent
from piquet_agents.neural.shipped import selfplay_1
from piquet_agents.positions import shown_to_movers
from piquet_agents.search.pimc import solved_values
from piquet_agents.search.racing import likely_discards, race
from piquet_agents.search.searcher import Searcher
from piquet_env.actions import FIRST_DISCARD
from piquet_env.config import Config
from piquet_env.engine.bits import gather
from piquet_env.engine.exchange import discarded_by
from piquet_env.engine.state import PLAY
from piquet_env.errors import real, whole
from piquet_env.layout import OWN, SEAT

_PROPOSALS = 6
_BY_RULE_OF_THUMB = 20  # in about one hand in twenty, the best discard is not on the network's shortlist
_PLAYOUTS_A_SAMPLE = 400
_SURPRISE = 0.1  # how often the opponent is taken to act unlike the network


def prior(network: NetworkAgent, seen: np.ndarray, legal: np.ndarray) -> np.ndarray:
    mask = np.zeros((1, network.config.num_actions), bool)
    mask[0, legal] = True
    return network.policy(seen[None], mask)[0, legal]


def shortlist(network: NetworkAgent, seen: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """The sets of cards that are worth trying to put out."""
    likeliest = legal[np.argsort(-prior(network, seen, legal), kind="stable")[:_PROPOSALS]]
    proposed = [discarded_by(network.config.dealt.hand, gather(seen, OWN.hand), action) for action in likeliest]
    return np.union1d(proposed, likely_discards(seen, network.blank, legal, _BY_RULE_OF_THUMB))


class ExpertAgent(Searcher):
    """`trust` is the points that a factor of e in the network's probability for a card is worth."""

    def __init__(
        self,
        config: Config,
        seed: int | None = 0,
        samples: int = 48,
        trust: float = 0.15,
        threads: int = 0,
    ):
        super().__init__(config, seed, threads)
        self.samples, self.trust = whole("samples", samples, 1, 10_000), real("trust", trust)
        self.by_sets = config.but(discard="set")
        self.network: NetworkAgent = selfplay_1(self.by_sets, seed, temperature=1)  # type: ignore[assignment]

    def _likelihoods(self, worlds: Worlds) -> np.ndarray:
        earlier = earlier_decisions(worlds, own=False)
        cards = np.flatnonzero(earlier.games["phase"] == PLAY)
        observations, legal = shown_to_movers(earlier.games.take(cards), self.config, FIRST_DISCARD)
        chances = self.network.policy(observations, legal)[np.arange(len(cards)), earlier.actions[cards]]
        chances = (1 - _SURPRISE) * chances + _SURPRISE / legal.sum(axis=1)
        return np.exp(np.bincount(earlier.world[cards], np.log(chances), len(worlds.games)))

    def _card_values(self, belief: Belief, key: int) -> np.ndarray:
        which, weights = np.arange(len(belief.hands)), belief.weights
        if len(which) > self.samples:
            which, repeats = np.unique(belief.spread(self.samples, key), return_counts=True)
            weights = repeats / self.samples
        if len(which) > 1 and plane(belief.seen, 1, SEAT.played):
            weights = weights * self._likelihoods(belief.worlds(len(which), key, which))
        return solved_values(belief, belief.hands[which], weights / weights.sum(), self.samples, key)

    def likely_discards(self, seen: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return shortlist(self.network, seen, legal)

    def _discard(self, belief: Belief, legal: np.ndarray, key: int) -> int:
        finalists, values = race(
            belief, self.likely_discards(belief.seen, legal), _PLAYOUTS_A_SAMPLE * self.samples, key
        )
        return int(finalists[values.argmax()])

    def decide(self, seen: np.ndarray, legal: np.ndarray, key: int) -> int:
        belief, asked = belief_from(seen, self.config, True), question(seen)
        if asked == ASKED_DISCARD:
            return self._discard(belief, legal, key)
        merits = prior(self.network, seen, legal)
        if asked >= ASKED_LEAD:
            merits = self._card_values(belief, key)[legal] + self.trust * np.log(merits + 1e-4)
        return int(legal[merits.argmax()])
