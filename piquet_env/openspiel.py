"""`python_piquet` for OpenSpiel, on the same engine. Importing this module registers it.

It is one deal with `discard="set"`, where recall is perfect. Player 0 is elder. Chance deals each hand from its
lowest card up, so that a hand is one history, and then the stock in order.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import lru_cache
from math import comb
from typing import Any

import numpy as np

from piquet_env._support.checks import brief, require
from piquet_env._support.plugins import plugin
from piquet_env.actions import action_name
from piquet_env.cards import card_name, cards_in, cards_text, parse_cards
from piquet_env.config import Config
from piquet_env.engine.layout import OWN, SEAT
from piquet_env.engine.match import FORFEITS
from piquet_env.errors import IllegalAction, PiquetError
from piquet_env.rules import Rules
from piquet_env.state import State
from piquet_env.text.positions import facts, one_line, own_cards
from piquet_env.view import View

pyspiel: Any = require("pyspiel", "openspiel")

# OpenSpiel's parameters are flat, so each rule is one too: -1 or "" leaves it as in the preset.
# A parameter has one type, so a boolean rule is a number.
_RULES = {name: "" if isinstance(value, str) else -1 for name, value in asdict(Rules()).items()}
_PARAMETERS = {"rules": "regency", "pack": "full", "declarations": "choose"} | _RULES
_GAME_TYPE = pyspiel.GameType(
    short_name="python_piquet",
    long_name="Python Piquet",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_PARAMETERS,
)


def _as_declared(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: int(each) if name in _RULES and isinstance(each, bool) else each for name, each in parameters.items()}


def _config(parameters: dict[str, Any]) -> Config:
    rules = asdict(Rules.of(parameters["rules"]))
    for name, unset in _RULES.items():
        if (value := parameters[name]) != unset:
            rules[name] = bool(value) if isinstance(rules[name], bool) else value
    return Config.of(rules=rules, pack=parameters["pack"], declarations=parameters["declarations"])


class PiquetGame(pyspiel.Game):
    """What `pyspiel.load_game("python_piquet")` builds.

    Args:
        params: `rules`, `pack`, `declarations`, and any field of `Rules`. In `load_game` a boolean is 1 or 0.

    Raises:
        PiquetError: A value is unknown.
    """

    def __init__(self, params: dict[str, Any] | None = None):
        self.config = config = _config(_PARAMETERS | (params or {}))
        info = pyspiel.GameInfo(
            num_distinct_actions=config.num_actions,
            max_chance_outcomes=32,
            num_players=2,
            min_utility=-FORFEITS[0],
            max_utility=FORFEITS[0],
            utility_sum=0.0,
            max_game_length=2 * (config.dealt.hand + 12),
        )
        super().__init__(_GAME_TYPE, info, _as_declared(params or {}))

    def new_initial_state(self) -> "PiquetState":
        return PiquetState(self)

    def max_chance_nodes_in_history(self) -> int:
        return self.config.dealt.cards.bit_count()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.get_parameters(),)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "PiquetObserver | None":
        if params:
            raise PiquetError(f"python_piquet's observers take no parameters, not {brief(params)}")
        if not hasattr(iig_obs_type, "private_info"):
            return PiquetObserver(self.config)
        kinds = {
            (True, pyspiel.PrivateInfoType.SINGLE_PLAYER): PiquetObserver,
            (True, pyspiel.PrivateInfoType.NONE): PublicObserver,
            (False, pyspiel.PrivateInfoType.SINGLE_PLAYER): PrivateObserver,
        }
        kind = kinds.get((iig_obs_type.public_info, iig_obs_type.private_info))
        return kind(self.config) if kind else None

    def state_like(self, game: State) -> "PiquetState":
        """Convert one of our games.

        Args:
            game: A game of one deal.

        Returns:
            The OpenSpiel state with the same cards and actions.
        """
        state, size = self.new_initial_state(), self.config.dealt.hand
        pack = parse_cards(game.opening()["deals"][0])
        for action in sorted(pack[:size]) + sorted(pack[size : 2 * size]) + pack[2 * size :] + game.history:
            state.apply_action(action)
        return state


class _Shared:
    """Holds what OpenSpiel's clone need not copy."""

    def __init__(self, config: Config):
        self.config = config

    def __deepcopy__(self, memo: dict) -> "_Shared":
        return self


class PiquetState(pyspiel.State):
    def __init__(self, game: PiquetGame):
        super().__init__(game)
        self._shared = _Shared(game.config)
        self.pack = b""
        self.dealt_game: Any = None  # our State, once the cards are dealt

    def current_player(self) -> int:
        if self.dealt_game is None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self.dealt_game.is_over() else self.dealt_game.player

    def chance_outcomes(self) -> list[tuple[int, float]]:
        dealt = self._shared.config.dealt
        left = [card for card in cards_in(dealt.cards) if card not in self.pack]
        if len(self.pack) >= 2 * dealt.hand:
            return [(card, 1 / len(left)) for card in left]
        needed = dealt.hand - len(self.pack) % dealt.hand
        higher = left if needed == dealt.hand else [card for card in left if card > self.pack[-1]]
        ways = [comb(len(higher) - place - 1, needed - 1) for place in range(len(higher))]
        return [(card, each / sum(ways)) for card, each in zip(higher, ways, strict=True) if each]

    def _legal_actions(self, player: int) -> list[int]:
        return self.dealt_game.legal_actions()

    def _apply_action(self, action: int) -> None:
        if self.dealt_game is not None:
            self.dealt_game.step(action)
            return
        if action not in dict(self.chance_outcomes()):
            raise IllegalAction(f"chance cannot deal {action} here; it can deal {list(dict(self.chance_outcomes()))}")
        self.pack += bytes([action])
        if len(self.pack) == self._shared.config.dealt.cards.bit_count():
            self.dealt_game = State.dealt(self._shared.config, 0, start={"deals": [list(self.pack)]})

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"deal {card_name(action)}"
        return action_name(action, pack=self._shared.config.pack)

    def is_terminal(self) -> bool:
        return self.dealt_game is not None and self.dealt_game.is_over()

    def returns(self) -> list[float]:
        return [0.0, 0.0] if self.dealt_game is None else self.dealt_game.returns()

    def resample_from_infostate(self, player_id: int, probability_sampler: Callable[[], float]) -> "PiquetState":
        if self.dealt_game is None:  # nobody looks at his cards until all are dealt
            state = self.get_game().new_initial_state()
            for _ in self.pack:
                cards = state.legal_actions()  # all equally likely
                state.apply_action(cards[min(int(probability_sampler() * len(cards)), len(cards) - 1)])
            return state
        seed, config = int(probability_sampler() * 2**53), self._shared.config
        (world,) = plugin("piquet_env", "sample_states")(
            self.dealt_game.observe(player_id), 1, seed, False, config=config
        )
        return self.get_game().state_like(world)

    def __str__(self) -> str:
        actions = [] if self.dealt_game is None else self.dealt_game.history
        return "; ".join([cards_text(self.pack), *(self._action_to_string(0, action) for action in actions)])


@lru_cache(maxsize=2**17)
def _words(observation: bytes, config: Config) -> str:
    return one_line(View(np.frombuffer(observation, np.int8), config=config))


class PiquetObserver:
    """The observation is the information state, so one observer serves for both."""

    def __init__(self, config: Config):
        self.config = config
        self.tensor = np.zeros(config.observation_size, np.float32)
        self.dict = {"observation": self.tensor}

    def _observation(self, game: State, player: int) -> np.ndarray:
        return game.observe(player)

    def set_from(self, state: PiquetState, player: int) -> None:
        self.tensor[:] = 0 if state.dealt_game is None else self._observation(state.dealt_game, player)

    def string_from(self, state: PiquetState, player: int) -> str:
        if state.dealt_game is None:
            return f"{('elder', 'younger')[player]}; dealing"
        return _words(state.dealt_game.observe(player).tobytes(), self.config)


class PublicObserver(PiquetObserver):
    """Elder's observation without his cards or his question, and with his calls as younger heard them."""

    def _observation(self, game: State, player: int) -> np.ndarray:
        observation = game.observe(0)
        observation[: OWN.trick] = observation[OWN.asked : OWN.over] = 0
        observation[OWN.end : OWN.end + SEAT.end] = game.observe(1)[OWN.end + SEAT.end :]
        return observation

    def string_from(self, state: PiquetState, player: int) -> str:
        if state.dealt_game is None:
            return "dealing"
        view = View(self._observation(state.dealt_game, player), config=self.config)
        return f"elder: {facts(view.me)}; younger: {facts(view.opponent)}"


class PrivateObserver(PiquetObserver):
    """The cards that only this player knows of."""

    def _observation(self, game: State, player: int) -> np.ndarray:
        observation = game.observe(player)
        observation[OWN.trick :] = 0
        return observation

    def string_from(self, state: PiquetState, player: int) -> str:
        if state.dealt_game is None:
            return "dealing"
        return "; ".join(own_cards(View(state.dealt_game.observe(player), config=self.config)))


pyspiel.register_game(_GAME_TYPE, PiquetGame)
