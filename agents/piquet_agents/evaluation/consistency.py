"""Whether an agent's `act` plays the policy that its `probabilities` state.

It plays real games, and each action is bet on by several rival accounts of how it was drawn. If the stated policy is
true, the mean of their likelihood ratios is a martingale that starts at 1. By Ville's inequality it then passes
`1 / _FALSE_ALARMS` with at most that chance.
"""

import secrets

import numpy as np

from piquet_agents.base import is_cheap
from piquet_agents.evaluation.checked_policy import CheckedPolicy
from piquet_agents.evaluation.games import Entrant, play_games
from piquet_agents.isolation import is_stateless, own_copy
from piquet_agents.loading import load
from piquet_agents.specs import shipped
from piquet_env.actions import action_name
from piquet_env.config import Config
from piquet_env.opponents import AgentLike
from piquet_env.view import View

_FALSE_ALARMS = 1e-7
_GAMES, _GAMES_OF_A_SMALL_PACK, _GAMES_IF_SLOW = 64, 1024, 16  # in each chair
_SMALL_HAND = 3
_POWERS = {"more evenly than they say": (0, 0.5, 0.8), "more greedily than they say": (1.25, 2, 1000)}
_TILTS = (-8, -1, 1, 8)


def _rivals(stated: np.ndarray, places: np.ndarray, earlier: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Each rival's weights. `places` has each action's middle in the cumulative distribution, from -1/2 to 1/2."""
    relative = stated / stated.max(axis=1, keepdims=True)
    rivals = [(how, relative**power * (stated > 0)) for how, powers in _POWERS.items() for power in powers]
    for tilt in _TILTS:
        rivals.append(("with a bias towards the first or the last", stated * np.exp(tilt * places)))
        following = np.sign(earlier)[:, None] * places
        rivals.append(("in a way that depends on its earlier choices", stated * np.exp(tilt * following)))
    return rivals


class _Watched:
    """Plays as the agent does, and weighs the evidence."""

    def __init__(self, agent: AgentLike, config: Config, evidence: dict[int, float]):
        self.agent = CheckedPolicy(agent, config)
        self.evidence = evidence  # each rival's log likelihood ratio
        self.last_places: dict[int, float] = {}  # by game

    def _refuse(self, how: str, observation: np.ndarray, stated: np.ndarray, action: int) -> Exception:
        config = self.agent.config
        chosen = action_name(action, View(observation, config=config).hand, config.pack_name)
        detail = f"it chose {chosen}, and they are {self.agent.listed(observation, stated > 0, stated)}"
        return self.agent.failure(
            f"'s act does not follow its probabilities: it chooses {how}, as", observation, detail
        )

    def act(self, observations: np.ndarray, action_masks: np.ndarray, game_ids: np.ndarray) -> np.ndarray:
        stated = self.agent.policy(observations, action_masks != 0)
        actions = self.agent.choose(observations, action_masks != 0, game_ids)
        chances = stated[np.arange(len(actions)), actions]
        if not chances.all():
            row = chances.argmin()
            raise self._refuse("what they rule out", observations[row], stated[row], actions[row])
        mixed = np.flatnonzero(chances < 1)
        if len(mixed):
            self._weigh(observations[mixed], stated[mixed], actions[mixed], game_ids[mixed].tolist())
        return actions

    def _weigh(self, observations: np.ndarray, stated: np.ndarray, actions: np.ndarray, games: list[int]) -> None:
        taken = np.arange(len(actions)), actions
        places = stated.cumsum(axis=1) - stated / 2 - 0.5
        earlier = np.array([self.last_places.get(game, 0.0) for game in games])
        self.last_places.update(zip(games, places[taken], strict=True))
        rivals = _rivals(stated, places, earlier)
        for number, (how, weights) in enumerate(rivals):
            with np.errstate(divide="ignore"):
                log_ratios = np.log(weights[taken] / weights.sum(axis=1) / stated[taken])
            self.evidence[number] = self.evidence.get(number, 0.0) + log_ratios.sum()
            if self.evidence[number] > np.log(len(rivals) / _FALSE_ALARMS):
                row = log_ratios.argmax()
                raise self._refuse(how, observations[row], stated[row], actions[row])


def play_checked(agent: AgentLike, config: Config, games: int) -> None:
    """Play a copy in each chair against random play, which reaches every position that the agent can meet."""
    random, evidence = Entrant("random", load(shipped("random"), config=config)), dict[int, float]()
    for chair in range(config.players):
        copied = own_copy(agent)
        player = _Watched(copied, config, evidence) if hasattr(agent, "probabilities") else copied
        lineup = [Entrant("being checked", player) if each == chair else random for each in range(config.players)]
        # Fresh ids, as an agent's notes may be where no copy can reach.
        play_games(lineup, config, 0, range(games), rotation=secrets.randbits(32))


def require_one_policy(agent: AgentLike, config: Config) -> None:
    """Refuse an agent whose `act` and `probabilities` disagree. One that has only either has nothing to compare."""
    if is_stateless(agent) or not hasattr(agent, "probabilities") or not callable(getattr(agent, "act", agent)):
        return
    small = config.dealt.hand <= _SMALL_HAND
    play_checked(agent, config, (_GAMES_OF_A_SMALL_PACK if small else _GAMES) if is_cheap(agent) else _GAMES_IF_SLOW)
