"""What the opponent can hold, worked out from one observation."""

import copy
import math
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.deduction import CLUE, SINKS, card_chances, open_places, weigh_hands
from piquet_agents.knowledge import ASKED_DISCARD, NOT_ASKED, entry, plane, question
from piquet_agents.legality import adds_up
from piquet_agents.worlds import MOST_MOVES, imagine
from piquet_env.cards import ALL_CARDS
from piquet_env.config import Config
from piquet_env.engine.chance import fork, fraction, seed_key
from piquet_env.engine.state import blank_games
from piquet_env.errors import PiquetError, as_array, brief, flag, whole
from piquet_env.layout import ROUNDS, SEAT
from piquet_env.memory import require_memory
from piquet_env.state import State
from piquet_env.view import checked_observations

_MOST_HANDS = math.comb(20, 12)
_LARGEST_KEY = 2**63 - 1
_BYTES_A_WORLD = 420


class Impossible(PiquetError):
    def __init__(self, *ignored: object) -> None:
        super().__init__("no hand of the opponent's fits this observation; are the options those of its game?")


class Worlds(NamedTuple):
    games: np.ndarray
    packs: np.ndarray
    moves: np.ndarray  # padded with -1


class Belief:
    """Every hand that the opponent can hold. `options` are the environment's.

    With `weighted=False` the hands are all that the rules allow, and equally likely. With `weighted=True`
    they are the same hands, weighted by how a sensible opponent discards and calls.
    """

    def __init__(self, observation: Any, weighted: bool = True, **options: Any):
        config = Config.of(**options)
        config.require_two_players("a belief")
        seen = checked_observations(observation, config, batch=False).copy()
        self._set_up(seen, config, blank_games(config), flag("weighted", weighted))
        if not adds_up(seen, self.rules[0]):
            raise Impossible

    @classmethod
    def of(cls, seen: np.ndarray, config: Config, rules: np.ndarray, weighted: bool) -> "Belief":
        """From an observation that is already checked."""
        belief = cls.__new__(cls)
        belief._set_up(seen, config, rules, weighted)
        return belief

    def _set_up(self, seen: np.ndarray, config: Config, rules: np.ndarray, weighted: bool) -> None:
        self.seen, self.config, self.rules, self.weighted = seen, config, rules, weighted
        self._sinks = SINKS if weighted else 1.0

    @cached_property
    def _weighed(self) -> tuple[np.ndarray, np.ndarray]:
        places, needed = open_places(self.seen, self.rules[0])
        room = math.comb(int(places).bit_count(), needed) if needed >= 0 else 0
        if not 0 < room <= _MOST_HANDS or not any(entry(self.seen, who, SEAT.elder) for who in range(2)):
            raise Impossible
        hands, weights = np.empty(room, np.int64), np.empty(room)
        clues = np.zeros(ROUNDS, CLUE)
        found = weigh_hands(self.seen, self.rules[0], clues, self._sinks, self.weighted, np.empty(8), hands, weights)
        if not found:
            raise Impossible
        return hands[:found], weights[:found] / weights[:found].sum()

    @property
    def hands(self) -> np.ndarray:
        """The cards that he may now hold, a mask for each possibility; `piquet_env.cards.cards_in` lists one."""
        return self._weighed[0] & ~plane(self.seen, 1, SEAT.played)

    @property
    def weights(self) -> np.ndarray:
        """The probability of each of `hands`."""
        return self._weighed[1]

    @property
    def probabilities(self) -> np.ndarray:
        """[32]: that he now holds each card."""
        chances = np.zeros(32)
        card_chances(self.hands, self.weights, chances)
        return chances.clip(0, 1)

    def spread(self, n: int, key: int) -> np.ndarray:
        """`n` indices of `hands`, evenly spaced through the weights, which covers them better than free draws."""
        return spaced(self.weights, whole("n", n), whole("key", key, 0, _LARGEST_KEY))

    def worlds(self, n: int, key: int, which: np.ndarray | None = None) -> Worlds:
        """Engine records for search: with `which` of `hands`, or else a fair sample in random order."""
        n, key = whole("n", n), whole("key", key, 0, _LARGEST_KEY)
        require_memory(n * _BYTES_A_WORLD, f"a sample of {n:,} games", "ask for fewer")
        if which is not None:
            hands = self._chosen(which)
        elif self.weighted and question(self.seen) <= ASKED_DISCARD:
            hands = np.zeros(n, np.int64)
        else:
            hands = np.random.default_rng(key).permutation(self._weighed[0][self.spread(n, key)])
        worlds, faithful = self._imagine(hands, key)
        if not faithful:
            raise Impossible
        return worlds

    def follow(self, which: int) -> State:
        """The game with one of `hands`, played as far as a rough draft of an observation can be followed."""
        return self._states(self._imagine(self._chosen([which]), 0)[0])[0]

    def _chosen(self, which: Any) -> np.ndarray:
        hands, places = self._weighed[0], as_array("which", which)
        if places.ndim != 1 or places.dtype.kind not in "iu" or ((places < -len(hands)) | (places >= len(hands))).any():
            raise PiquetError(f"which must be indices of the {len(hands):,} hands, not {brief(which)}")
        return hands[places]

    def _imagine(self, hands: np.ndarray, key: int) -> tuple[Worlds, bool]:
        n = len(hands)
        worlds = Worlds(blank_games(self.config, n), np.zeros((n, 32), np.int8), np.full((n, MOST_MOVES), -1, np.int16))
        return worlds, imagine(
            self.seen, hands, self.weighted, self._sinks, key, np.zeros(ROUNDS, CLUE), self.seen.copy(), *worlds
        )

    def holding(self, cards: int) -> "Belief":
        """This belief, told that he holds these cards."""
        cards = whole("a mask of cards", cards, 0, ALL_CARDS)
        narrower, fits = copy.copy(self), self.hands & cards == cards
        if not fits.any():
            raise Impossible
        narrower.__dict__["_weighed"] = self._weighed[0][fits], self.weights[fits] / self.weights[fits].sum()
        return narrower

    def sample_states(self, n: int, seed: int | None = 0) -> list[State]:
        n, key = whole("n", n, 0, 10**6), seed_key(seed)
        generator = np.random.default_rng(key)
        if question(self.seen) != NOT_ASKED:
            return self._states(self.worlds(n, key, generator.choice(len(self.weights), n, p=self.weights)))
        # Off turn, a hand fits only if it gives the other player the decision that he is being asked for.
        states: list[State] = []
        for attempt, which in enumerate(generator.choice(len(self.weights), 50_000 + 100 * n, p=self.weights)):
            if len(states) == n:
                return states
            with suppress(Impossible):
                states += self._states(self.worlds(1, fork(key, attempt), np.array([which])))
        raise Impossible

    def _states(self, worlds: Worlds) -> list[State]:
        return [
            State._resumed(
                self.config, worlds.games[row : row + 1].copy(), worlds.packs[row], moves[moves >= 0].tolist()
            )
            for row, moves in enumerate(worlds.moves)
        ]


def spaced(weights: np.ndarray, n: int, key: int) -> np.ndarray:
    """Systematic resampling: `n` indices, in order."""
    marks = (np.arange(n) + fraction(fork(key, 0))) / n
    return np.minimum(np.searchsorted(np.cumsum(weights), marks, side="right"), len(weights) - 1)


def sample_states(observation: Any, n: int, seed: int | None = 0, weighted: bool = True, **options: Any) -> list[State]:
    """`n` whole games that agree with the observation. The observer is player 0 in each."""
    return Belief(observation, weighted, **options).sample_states(n, seed)
