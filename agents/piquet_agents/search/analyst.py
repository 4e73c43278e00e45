"""What each choice is worth, in sampled games. `expert`, advice and reviews all judge by it.

Ends are valued by match equity where the score matters, and otherwise by their points.
"""

from typing import NamedTuple

import numpy as np

from piquet_agents.belief.hands import Belief
from piquet_agents.belief.observation import (
    ASKED_DISCARD,
    ASKED_LEAD,
    ASKED_POINT,
    ASKED_SET,
    question,
)
from piquet_agents.belief.resampling import resampled
from piquet_agents.neural.agent import NetworkAgent
from piquet_agents.neural.shipped import expert_network
from piquet_agents.search.equity import minds_the_score, outlook, totals_in
from piquet_agents.search.inference import Reader
from piquet_agents.search.racing import A_POINT_EACH, likely_discards, outcomes, race
from piquet_agents.search.solving import solved
from piquet_agents.solver.endings import Range
from piquet_agents.solver.tally import MOST_IN_PLAY, Stakes
from piquet_env.config import Config
from piquet_env.engine.bits import gather
from piquet_env.engine.chance import fold_in
from piquet_env.engine.exchange import discard_id, discarded_by
from piquet_env.engine.layout import OWN
from piquet_env.engine.score import GAME
from piquet_env.engine.state import blank_game

STEPS_A_POINT = 4  # the solvers work in whole numbers
_PLAYOUTS_A_SAMPLE = 400
_ALL_TO_THE_SCORE = 9  # cards in hand. Solving to the score is eight times the work, and each card more doubles it
_DOUBT = 3  # standard errors
_PROPOSALS = 6  # discards that the network proposes
_BY_RULE_OF_THUMB = 20  # in about one hand in twenty, the best discard is not among those


class Valued(NamedTuple):
    actions: np.ndarray
    values: np.ndarray  # [actions, games]
    weights: np.ndarray  # of the games
    samples: float  # how many independent ones they stand for; infinite if they are all that there are

    @property
    def means(self) -> np.ndarray:
        return self.values @ self.weights

    def errors(self, beside: int) -> np.ndarray:
        """The standard error of each action's difference from the one in that place."""
        differences = self.values - self.values[beside]
        spread = (differences - (differences @ self.weights)[:, None]) ** 2 @ self.weights
        return np.sqrt(spread / max(1, self.samples - 1))

    def sure_gains(self, beside: int) -> np.ndarray:
        """What each action gains beyond doubt on the one in that place."""
        return self.means - self.means[beside] - _DOUBT * self.errors(beside)


def prior(network: NetworkAgent, observation: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """The network's chance of each of these actions."""
    mask = np.zeros((1, network.config.num_actions), bool)
    mask[0, legal] = True
    return network.policy(observation[None], mask)[0, legal]


def leaning(values: np.ndarray, chances: np.ndarray, trust: float) -> np.ndarray:
    """Values with a bonus of `trust` points for each factor of e in the network's chances."""
    return values + trust * np.log(chances + 1e-4)


def shortlist(network: NetworkAgent, observation: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """The sets of cards that are worth trying to put out."""
    likeliest = legal[np.argsort(-prior(network, observation, legal), kind="stable")[:_PROPOSALS]]
    proposed = [discarded_by(network.config.dealt.hand, gather(observation, OWN.hand), action) for action in likeliest]
    return np.union1d(proposed, likely_discards(observation, network.blank, legal, _BY_RULE_OF_THUMB))


def _equity_of_a_point(utility: np.ndarray) -> float:
    """The slope between two usual results of the play: 15 points to 5, and 5 to 15."""
    return (utility[15, 5] - utility[5, 15]) / 20


class Analyst:
    """It works with `discard="set"`. Without a `network` it has only the belief's rules of thumb."""

    def __init__(self, config: Config, samples: int, network: NetworkAgent | None, to_the_score: bool = True):
        self.config, self.samples, self.network = config, samples, network
        self.blank, self.reader = blank_game(config), network and Reader(network)
        self.to_the_score = to_the_score and minds_the_score(config)

    def utility(self, observation: np.ndarray) -> np.ndarray:
        return outlook(observation, self.config) if self.to_the_score else A_POINT_EACH

    def utility_in_play(self, observation: np.ndarray) -> np.ndarray:
        """By the points to come for the observer and for the other."""
        gains = np.arange(MOST_IN_PLAY)
        return outlook(observation, self.config, MOST_IN_PLAY) if self.to_the_score else gains[:, None] - gains

    def range(self, belief: Belief, size: int, key: int) -> tuple[Range, float]:
        """At most `size` of the opponent's hands, and how many independent samples they are worth."""
        belief.worlds(1, key)  # refuses an observation that no game gives, before the network reads it
        if self.reader:
            hands, weights = self.reader.range(belief, 2 * size, key)
            which, weights = resampled(weights, size, fold_in(key, 2))
        else:
            hands = belief.hands
            which, weights = resampled(belief.weights, size, key)
        complete = len(which) == len(belief.hands)
        return Range(hands[which], weights), np.inf if complete else size

    def _stakes(self, observation: np.ndarray, utility: np.ndarray) -> Stakes:
        own, other = totals_in(observation) if self.config.match == "hundred" else (0, 0)
        needs = GAME - own, GAME - other
        steps = (STEPS_A_POINT * utility).round().astype(np.int32)
        return Stakes(steps, needs, salt=abs(hash((steps.tobytes(), *needs))))

    def _affordable(self, observation: np.ndarray) -> int:
        """How many hands there is time to solve to the score."""
        cards = int(gather(observation, OWN.hand)).bit_count()
        return max(4, self.samples >> max(0, cards - _ALL_TO_THE_SCORE))

    def cards(self, belief: Belief, legal: np.ndarray, key: int, hurried: bool = False) -> Valued:
        """With open hands. If `hurried`, only some long hands are solved to the score, and they correct the rest."""
        (hands, weights), samples = self.range(belief, self.samples, key)
        if not self.to_the_score:
            return Valued(legal, solved(belief, hands)[legal], weights, samples)

        utility = self.utility_in_play(belief.observation)
        stakes = self._stakes(belief.observation, utility)
        equity_now = utility[0, 0]
        affordable = self._affordable(belief.observation)
        if not hurried or len(hands) <= affordable:
            return Valued(legal, equity_now + solved(belief, hands, stakes)[legal] / STEPS_A_POINT, weights, samples)

        # Solving for points is a control variate: it is done for every hand, and its mean error is sampled.
        rough = solved(belief, hands)[legal] * _equity_of_a_point(utility)
        which, shares = resampled(weights, affordable, fold_in(key, 4))
        errors = solved(belief, hands[which], stakes)[legal] / STEPS_A_POINT - rough[:, which]
        return Valued(legal, equity_now + rough + (errors @ shares)[:, None], weights, affordable)

    def played_out(self, belief: Belief, actions: np.ndarray, games: int, key: int) -> Valued:
        """Discards or calls, after which `heuristic` finishes the deal for both."""
        observation, choices = belief.observation, actions
        if question(observation) == ASKED_DISCARD:
            choices = np.array(
                [discarded_by(self.config.dealt.hand, gather(observation, OWN.hand), each) for each in actions]
            )
        values = outcomes(
            belief,
            choices,
            games,
            key,
            self.utility(observation),
            not ASKED_POINT <= question(observation) <= ASKED_SET,
        )
        return Valued(actions, values, np.full(games, 1 / games), games)

    def best_discards(self, belief: Belief, legal: np.ndarray, key: int, finalists: int = 2) -> np.ndarray:
        """The best first."""
        observation = belief.observation
        sets = shortlist(self.network, observation, legal) if self.network else np.zeros(0, np.int64)
        if len(sets) < finalists or not self.network:
            sets = np.union1d(sets, likely_discards(observation, self.blank, legal, max(32, finalists)))
        sets, values = race(belief, sets, _PLAYOUTS_A_SAMPLE * self.samples, key, finalists, self.utility(observation))
        size, hand = self.config.dealt.hand, gather(observation, OWN.hand)
        return np.array([discard_id(size, hand, each) for each in sets[np.argsort(-values, kind="stable")]])

    def values(self, belief: Belief, actions: np.ndarray, key: int) -> Valued:
        """Of these actions, whatever is asked."""
        if question(belief.observation) >= ASKED_LEAD:
            return self.cards(belief, actions, key)
        return self.played_out(belief, actions, 20 * self.samples, key)


def analyst_for(config: Config, samples: int) -> Analyst:
    """With `expert`'s network, where there is one."""
    return Analyst(config, samples, expert_network(config) if config.pack == "full" else None)
