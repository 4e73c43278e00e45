"""What the opponent can hold, worked out from one observation."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np

from piquet_agents.base import require_game
from piquet_agents.belief.deduction import CLUE, SINKS, card_chances
from piquet_agents.belief.legal_actions import adds_up
from piquet_agents.belief.observation import ASKED_DISCARD, NOT_ASKED, entry, plane, question
from piquet_agents.belief.possible import Impossible, possible_hands
from piquet_agents.belief.reading import Reading, read_opponent
from piquet_agents.belief.resampling import systematic_sample
from piquet_agents.belief.sampled_games import Worlds, imagine
from piquet_agents.loading import as_agent, game_for
from piquet_agents.positions import joined
from piquet_env._support.checks import as_array, brief, check_bool, check_int
from piquet_env._support.memory import require_memory
from piquet_env.batch import BatchEnv
from piquet_env.cards import ALL_CARDS
from piquet_env.config import Config
from piquet_env.engine.chance import fold_in, seed_key
from piquet_env.engine.layout import ROUNDS, SEAT
from piquet_env.engine.state import blank_game
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentOrSpec
from piquet_env.resumed import ResumedBatch
from piquet_env.state import State
from piquet_env.view import checked_observations

_LARGEST_KEY = 2**63 - 1
_BYTES_A_WORLD = 420


class Belief:
    """Every hand that the opponent can hold, given one observation of the two-player game.

    Args:
        observation: The vector, or PettingZoo's dict.
        weighted: If false, the hands are equally likely. If true, they are weighted by how a sensible opponent discards
            and calls.
        opponent: An agent with `probabilities`, or its spec. The hands are then weighted instead by its chance of
            having discarded, called and played as he did.
        samples: How many games are sampled to estimate those weights.
        **options: The game's [options](../environment.md#options), or `config=`. The opponent brings its own.

    Raises:
        PiquetError: No hand fits the observation, or the opponent has no `probabilities`.
    """

    _found: tuple[np.ndarray, np.ndarray] | None = None
    _reading: Reading | None = None

    def __init__(
        self,
        observation: Any,
        weighted: bool = True,
        opponent: AgentOrSpec | None = None,
        samples: int = 2000,
        **options: Any,
    ):
        config = game_for([] if opponent is None else [opponent], options)
        config.require_two_players("a belief")
        observation = checked_observations(observation, config, batch=False).copy()
        self._set_up(observation, config, check_bool("weighted", weighted) and opponent is None)
        if not adds_up(observation, self.blank):
            raise Impossible
        if opponent is not None:
            self._weigh_by(as_agent(opponent, 0, config=config), check_int("samples", samples, 1, 10**6))

    def _weigh_by(self, opponent: Any, samples: int) -> None:
        if not hasattr(opponent, "probabilities"):
            raise PiquetError("a belief weighs hands by the opponent's `probabilities`, and this agent has none")
        require_game(opponent, self.config)
        if entry(self.observation, 1, SEAT.exchanged):  # until then he has shown nothing
            self._reading = read_opponent(self.observation, self.config, opponent, samples)
            hands, prior = self._weighed
            self._found = hands, self._reading.weights_of(hands, prior)

    def _set_up(self, observation: np.ndarray, config: Config, weighted: bool) -> None:
        self.observation, self.config, self.blank, self.weighted = observation, config, blank_game(config), weighted
        self._sinks = SINKS if weighted else 1.0

    @property
    def _weighed(self) -> tuple[np.ndarray, np.ndarray]:
        # Not a cached_property, which in Python 3.11 has one lock for all beliefs, and so for all threads.
        if self._found is None:
            hands, weights = possible_hands(self.observation, self.blank, self._sinks, self.weighted)
            self._found = hands, weights / weights.sum()
        return self._found

    @property
    def hands(self) -> np.ndarray:
        """The cards that he may now hold: a bit mask for each possibility, which `cards_in` lists."""
        return self._weighed[0] & ~plane(self.observation, 1, SEAT.played)

    @property
    def weights(self) -> np.ndarray:
        """The probability of each of `hands`."""
        return self._weighed[1]

    @property
    def probabilities(self) -> np.ndarray:
        """For each of the 32 cards, the chance that he now holds it."""
        chances = np.zeros(32)
        card_chances(self.hands, self.weights, chances)
        return chances.clip(0, 1)

    def spread(self, n: int, key: int) -> np.ndarray:
        """Sample by systematic resampling, which covers the weights better than independent draws.

        Args:
            n: How many.
            key: An RNG key, which is any whole number under 2**63.

        Returns:
            Indices of `hands`.
        """
        return systematic_sample(self.weights, check_int("n", n), check_int("key", key, 0, _LARGEST_KEY))

    def worlds(self, n: int, key: int, which: np.ndarray | None = None) -> Worlds:
        """Sample games as the engine's records, for compiled search. `sample_states` gives them as `State`s.

        Args:
            n: How many.
            key: An RNG key.
            which: Indices of `hands` to use instead of a sample.

        Returns:
            The records, their packs, and their moves.

        Raises:
            PiquetError: An index is out of range, or no game gives the observation.
        """
        n, key = check_int("n", n), check_int("key", key, 0, _LARGEST_KEY)
        require_memory(n * _BYTES_A_WORLD, f"a sample of {n:,} games", "ask for fewer")
        if which is not None:
            hands = self._chosen(which)
        elif self.weighted and question(self.observation) <= ASKED_DISCARD:
            hands = np.zeros(n, np.int64)
        else:
            hands = np.random.default_rng(key).permutation(self._weighed[0][self.spread(n, key)])
        worlds, faithful = self._imagine(hands, key)
        if not faithful:
            raise Impossible
        return worlds

    def follow(self, which: int) -> State:
        """Deal one of the hands, and play as far as the observation can be followed.

        Args:
            which: An index of `hands`.

        Returns:
            That game.

        Raises:
            PiquetError: The index is out of range.
        """
        return self._states(self._imagine(self._chosen([which]), 0)[0])[0]

    def _chosen(self, which: Any) -> np.ndarray:
        hands, places = self._weighed[0], as_array("which", which)
        if places.ndim != 1 or places.dtype.kind not in "iu" or ((places < -len(hands)) | (places >= len(hands))).any():
            raise PiquetError(f"which must be indices of the {len(hands):,} hands, not {brief(which)}")
        return hands[places]

    def _imagine(self, hands: np.ndarray, key: int) -> tuple[Worlds, bool]:
        worlds = Worlds.blank(self.config, len(hands))
        exchanges = self._reading.exchanges_for(hands, key) if self._reading else np.full((len(hands), 2), -1)
        return worlds, imagine(
            self.observation,
            hands,
            exchanges,
            self.weighted,
            self._sinks,
            key,
            np.zeros(ROUNDS, CLUE),
            self.observation.copy(),
            *worlds,
        )

    def holding(self, cards: int) -> "Belief":
        """Add the knowledge that he holds some cards.

        Args:
            cards: A bit mask of them.

        Returns:
            A narrower belief.

        Raises:
            PiquetError: He cannot hold them.
        """
        cards = check_int("a mask of cards", cards, 0, ALL_CARDS)
        return self._only(self.hands & cards == cards)

    def _only(self, fits: np.ndarray) -> "Belief":
        narrower = copy.copy(self)
        if not fits.any():
            raise Impossible
        narrower._found = self._weighed[0][fits], self.weights[fits] / self.weights[fits].sum()
        return narrower

    def sample_states(self, n: int, seed: int | None = 0) -> list[State]:
        """Sample whole games that agree with the observation.

        Args:
            n: How many.
            seed: Fixes the sample.

        Returns:
            The games. The observer is player 0 in each.

        Raises:
            PiquetError: No game gives the observation.
        """
        n, key = check_int("n", n, 0, 10**6), seed_key(seed)
        generator = np.random.default_rng(key)
        if question(self.observation) != NOT_ASKED:
            return self._states(self.worlds(n, key, generator.choice(len(self.weights), n, p=self.weights)))
        # Off turn, a hand fits only if it gives the other player the decision that he is being asked for.
        states: list[State] = []
        for attempt, which in enumerate(generator.choice(len(self.weights), 50_000 + 100 * n, p=self.weights)):
            if len(states) == n:
                return states
            with suppress(Impossible):
                states += self._states(self.worlds(1, fold_in(key, attempt), np.array([which])))
        raise Impossible

    def batch(self, n: int, seed: int | None = 0) -> BatchEnv:
        """Sample whole games that agree with the observation, to play on together.

        Args:
            n: How many.
            seed: Fixes the sample.

        Returns:
            A batch in which the observer is player 0. Its `reset()` puts these games back, a finished game stays
            finished, and rewards are those from here on.

        Raises:
            PiquetError: No game gives the observation.
        """
        n = check_int("n", n, 1, 10**6)
        if question(self.observation) == NOT_ASKED:
            return ResumedBatch(self.config, joined([each.games for each in self.sample_states(n, seed)]))
        return ResumedBatch(self.config, self.worlds(n, seed_key(seed)).games)

    def _states(self, worlds: Worlds) -> list[State]:
        return [
            State._resumed(
                self.config, worlds.games[row : row + 1].copy(), worlds.packs[row], moves[moves >= 0].tolist()
            )
            for row, moves in enumerate(worlds.moves)
        ]


def belief_from(observation: np.ndarray, config: Config, weighted: bool) -> Belief:
    """From an observation that is already checked, or is only a draft."""
    belief = Belief.__new__(Belief)
    belief._set_up(observation, config, weighted)
    return belief


def agreeing(belief: Belief, other: Belief) -> Belief:
    """Only those of its hands that the other belief allows too."""
    return belief._only(np.isin(belief.hands, other.hands))


def sample_states(observation: Any, n: int, seed: int | None = 0, weighted: bool = True, **options: Any) -> list[State]:
    """Sample whole games that agree with an observation. It is `Belief(...).sample_states(n, seed)`.

    Args:
        observation: The vector, or PettingZoo's dict.
        n: How many.
        seed: Fixes the sample.
        weighted: As for `Belief`.
        **options: The game's [options](../environment.md#options), or `config=`.

    Returns:
        The games. The observer is player 0 in each.

    Raises:
        PiquetError: No game gives the observation.
    """
    return Belief(observation, weighted, **options).sample_states(n, seed)
