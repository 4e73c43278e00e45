"""Our agents as OpenSpiel bots and policies, and OpenSpiel's policies as our agents."""

from typing import Any

import numpy as np

from piquet_agents.base import Policy, as_distribution, require_game, within
from piquet_agents.belief.hands import belief_from
from piquet_agents.belief.legal_actions import legal_masks
from piquet_agents.discard_modes import in_mode
from piquet_agents.evaluation.checked_policy import CheckedPolicy
from piquet_agents.isolation import own_copy
from piquet_agents.loading import as_agent
from piquet_env._support.checks import require
from piquet_env.errors import PiquetError
from piquet_env.openspiel import PiquetGame, pyspiel
from piquet_env.opponents import AgentOrSpec, actor_of, checked_actions

_policies: Any = require("open_spiel.python.policy", "openspiel")


def _loaded(game: PiquetGame, agent: AgentOrSpec, seed: int) -> Any:
    loaded = as_agent(agent, seed, config=game.config)
    require_game(loaded, game.config)
    return loaded


def _shown(state: Any) -> tuple[np.ndarray, np.ndarray]:
    observation, mask = state.dealt_game.observe_with_mask(state.dealt_game.player)
    return observation[None], mask[None]


class AgentBot(pyspiel.Bot):
    """One of our agents as an OpenSpiel bot. It is shown only its observation and mask.

    Args:
        game: A `python_piquet` game.
        agent: An agent, its spec or its path, or a function of observations and masks.
        seed: For loading a spec.

    Raises:
        PiquetError: The spec is unknown.
    """

    def __init__(self, game: PiquetGame, agent: AgentOrSpec, seed: int = 0):
        pyspiel.Bot.__init__(self)
        self.game, self.agent = game, own_copy(_loaded(game, agent, seed))
        self._games = self._moves = 0
        actor_of(self.agent)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.game, self.agent), vars(self)

    def restart_at(self, state: Any) -> None:
        pass

    def step(self, state: Any) -> int:
        self._games += (moves := len(state.history())) <= self._moves  # not every caller says when a game starts
        self._moves, (observations, masks), ids = moves, _shown(state), np.array([self._games])
        return int(checked_actions(actor_of(self.agent)(observations, masks.copy(), ids), masks, "the agent")[0])


class AgentPolicy(_policies.Policy):
    """One of our agents as an OpenSpiel policy.

    Args:
        game: A `python_piquet` game.
        agent: An agent that has `probabilities`, or its spec.
        seed: For loading a spec.

    Raises:
        PiquetError: The spec is unknown.
    """

    def __init__(self, game: PiquetGame, agent: AgentOrSpec, seed: int = 0):
        super().__init__(game, [0, 1])
        self.agent = _loaded(game, agent, seed)
        if not hasattr(self.agent, "probabilities"):
            raise PiquetError("a policy needs an agent with `probabilities`: for one without, use AgentBot")
        self.checked = CheckedPolicy(self.agent, game.config)

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        observations, masks = _shown(state)
        chances = self.checked.policy(observations, masks != 0)[0]
        return {int(action): float(chances[action]) for action in np.flatnonzero(masks[0])}


class _FromPolicy(Policy):
    def __init__(self, game: PiquetGame, policy: Any, seed: int):
        super().__init__(game.config, seed)
        self.game, self.theirs = game, policy

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        probabilities = np.zeros(masks.shape)
        for row, observation in enumerate(observations):
            # A policy is asked about a state, so it gets an imagined one that it cannot tell from the real.
            (world,) = belief_from(observation, self.config, False).sample_states(1)
            for action, chance in self.theirs.action_probabilities(self.game.state_like(world)).items():
                probabilities[row, action] = chance
        return within(as_distribution(probabilities, legal_masks(observations, self.config)), masks)


def policy_agent(game: PiquetGame, policy: Any, seed: int = 0, discard: str = "set") -> Policy:
    """An OpenSpiel policy as one of our agents, for the arena and the exact tools.

    Args:
        game: The `python_piquet` game that it is for.
        policy: The policy.
        seed: Fixes its random choices.
        discard: The `discard` option to play under.

    Returns:
        The agent.

    Raises:
        PiquetError: `discard` is unknown.
    """
    return in_mode(_FromPolicy(game, policy, seed), game.config.but(discard=discard))
