"""`expert-2`: the first shipped network and search, playing to the score.

Discards are raced in playouts. Calls are the network's, but for those that it sinks. Cards are chosen by the solver,
against the hands that the network would have played so; the last few, by an equilibrium between both ranges.
"""

import numpy as np

from piquet_agents.base import Policy, digest
from piquet_agents.belief.hands import Belief, belief_from
from piquet_agents.belief.observation import ASKED_DISCARD, ASKED_LEAD, ASKED_POINT, ASKED_SET, question
from piquet_agents.discard_modes import in_mode
from piquet_agents.neural.agent import NetworkAgent, softened
from piquet_agents.neural.shipped import expert_network
from piquet_agents.positions import shown_to_movers
from piquet_agents.search.analyst import STEPS_A_POINT, Analyst, leaning, prior
from piquet_agents.search.playouts import call_in_full, lead_of
from piquet_agents.solver.endings import Range, equilibrium
from piquet_agents.threads import cores, in_threads
from piquet_env._compile.jit import kernel
from piquet_env._support.checks import check_bool, check_float, check_int
from piquet_env.actions import FIRST_DISCARD, PASS
from piquet_env.config import Config
from piquet_env.engine.bits import gather, wide
from piquet_env.engine.chance import fold_in
from piquet_env.engine.drive import observe_many
from piquet_env.engine.layout import OWN
from piquet_env.engine.step import apply

_RANGE = 16  # hands for each player in an ending
_OWN_HAND = 0.02  # the least weight of its real hand in its own range
_NEGLIGIBLE = 0.02  # a chance that is only the solver's remaining error
_MIXING = 0.03  # in points: cards that are worth about the same are mixed, so that they tell less
_DISCARDS_KEPT = 20_000


@kernel
def _declared(worlds: np.ndarray, calls: np.ndarray, spare: np.ndarray, out: np.ndarray) -> None:
    """The mover's lead at the end of the declarations, if after each call both call in full."""
    game = spare[0]
    for place in range(len(calls)):
        for world in range(len(worlds)):
            spare[0] = worlds[world]
            seat = wide(game.turn)
            apply(game, calls[place])
            call_in_full(game)
            out[place, world] = lead_of(game, seat)


class Expert(Policy):
    """Its probabilities depend on its seed and the observation alone."""

    cheap = False

    def __init__(
        self,
        network: NetworkAgent,
        seed: int | None,
        samples: int,
        trust: float,
        threads: int,
        secrecy: float,
        ending: int,
        to_the_score: bool,
    ):
        super().__init__(network.config, seed)
        samples, to_the_score = check_int("samples", samples, 1, 10_000), check_bool("to_the_score", to_the_score)
        self.network, self.analyst = network, Analyst(network.config, samples, network, to_the_score)
        self.trust, self.threads = check_float("trust", trust), check_int("threads", threads, 0, 1024) or cores()
        self.secrecy, self.ending = check_float("secrecy", secrecy, -1), check_int("ending", ending, 0, 5)
        self._discards: dict[int, int] = {}  # with `discard="cards"`, each pick asks again

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        chances, open_rows = masks.astype(np.float64), np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)

        def work(place: int) -> None:
            observation, legal = observations[row := open_rows[place]], np.flatnonzero(masks[row])
            chances[row, legal] = self.chances(belief_from(observation, self.config, True), legal)

        in_threads(work, len(open_rows), self.threads)
        return chances

    def chances(self, belief: Belief, legal: np.ndarray) -> np.ndarray:
        observation, asked, key = (
            belief.observation,
            question(belief.observation),
            fold_in(self.key, digest(belief.observation) >> 1),
        )
        if asked == ASKED_DISCARD:
            return legal == self._discard(belief, legal, key)
        if asked < ASKED_LEAD:
            return legal == self._call(belief, legal, key)
        if (
            int(gather(observation, OWN.hand)).bit_count() <= self.ending
            and (chances := self._ending(belief, key)[legal]).any()
        ):
            return chances / chances.sum()
        values = self.analyst.cards(belief, legal, key, hurried=True).means
        merits = leaning(values, prior(self.network, observation, legal), self.trust)
        return softened(merits[None], _MIXING)[0]

    def _discard(self, belief: Belief, legal: np.ndarray, key: int) -> int:
        name = key ^ hash(legal.tobytes())
        if (action := self._discards.get(name)) is None:
            if len(self._discards) >= _DISCARDS_KEPT:
                self._discards.clear()
            action = self._discards[name] = self.analyst.best_discards(belief, legal, key)[0]
        return action

    def _call(self, belief: Belief, legal: np.ndarray, key: int) -> int:
        holding, games = ASKED_POINT <= question(belief.observation) <= ASKED_SET, 8 * self.analyst.samples
        frank = holding and self.secrecy < 0
        usual = len(legal) - 1 if frank else int(prior(self.network, belief.observation, legal).argmax())
        if self.analyst.to_the_score:
            gains = self.analyst.played_out(belief, legal, games, fold_in(key, 1)).sure_gains(usual)
            if gains.max() > self.trust:
                return legal[gains.argmax()]
        if holding and not frank and legal[0] == PASS:
            worlds, leads = belief.worlds(games, key).games, np.empty((2, games))
            _declared(worlds, legal[[0, -1]], worlds[:1].copy(), leads)
            if np.abs(leads[1] - leads[0]).mean() <= self.secrecy:
                return PASS
        return legal[usual]

    def _ending(self, belief: Belief, key: int) -> np.ndarray:
        """[32]. Its own range is the one that the opponent would see if he held his likeliest hand."""
        observation, (other, _) = belief.observation, self.analyst.range(belief, _RANGE, key)
        likeliest = np.flatnonzero(belief.hands == other.hands[other.weights.argmax()])
        start = belief.worlds(1, key, likeliest).games
        own = self.analyst.range(belief_from(_shown_to_other(start, self.config), self.config, True), _RANGE, key)[0]
        real_one = own.hands == (hand := gather(observation, OWN.hand))
        weight = max(_OWN_HAND, own.weights[real_one].sum())
        own = Range(np.append(hand, own.hands[~real_one]), np.append(weight, own.weights[~real_one]))
        utility = (STEPS_A_POINT * self.analyst.utility_in_play(observation)).round()
        found, chances = equilibrium(start, own, other, utility, len(observation)), np.zeros(FIRST_DISCARD)
        chances[shown_to_movers(start, self.config, FIRST_DISCARD)[1][0]] = found * (found >= _NEGLIGIBLE)
        return chances


def _shown_to_other(game: np.ndarray, config: Config) -> np.ndarray:
    """In a sampled game the observer is player 0."""
    observation = np.empty((1, config.observation_size), np.int8)
    observe_many(game, np.ones(1, np.int64), observation)
    return observation[0]


def expert(
    config: Config,
    seed: int | None = 0,
    samples: int = 48,
    trust: float = 0.15,
    threads: int = 0,
    secrecy: float = 0.02,
    ending: int = 4,
    to_the_score: bool = True,
) -> Policy:
    config.require_two_players("search")
    return in_mode(Expert(expert_network(config), seed, samples, trust, threads, secrecy, ending, to_the_score), config)
