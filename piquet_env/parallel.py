"""PettingZoo's parallel API, over the AEC environment with fixed turns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from piquet_env._support.checks import brief, check_action, unknown
from piquet_env.actions import PASS
from piquet_env.aec import PiquetEnv
from piquet_env.errors import IllegalAction
from piquet_env.state import State

Observations = dict[str, dict[str, np.ndarray]]


class PiquetParallelEnv(ParallelEnv):
    """What `parallel_env` builds. At each step one player moves, and each of the others can only pass, which does
    nothing. Nothing in a player's [stream of observations](../environment.md#whose-turn-it-is) betrays a hidden call.

    Args:
        kind: The variant's AEC class.
        **options: The game's [options](../environment.md#options) or `config=`, and `record`.

    Raises:
        PiquetError: An option is unknown, or the file cannot be written.
    """

    def __init__(self, kind: type[PiquetEnv] = PiquetEnv, **options: Any):
        self._turns = turns = kind(**options)
        self.config, self.render_mode = turns.config, turns.render_mode
        self.metadata = turns.metadata | {"is_parallelizable": True}
        self.possible_agents, self.state_space = turns.possible_agents, turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Any:
        return self._turns.observation_space(agent)

    def action_space(self, agent: str) -> Any:
        return self._turns.action_space(agent)

    @property
    def game(self) -> State:
        """The whole game, hidden cards included. Never show it to an agent."""
        return self._turns.game

    def _observations(self) -> Observations:
        observation = {agent: self._turns.observe(agent) for agent in self.possible_agents}
        for agent, each in observation.items():
            if agent != self._turns.agent_selection or self.game.is_over():
                each["action_mask"][PASS] = 1
        return observation

    def _infos(self) -> dict[str, dict]:
        return {agent: {} for agent in self.possible_agents}

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[Observations, dict[str, dict]]:
        self._turns.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos()

    def _movers_action(self, actions: Any) -> Any:
        """Where illegal actions forfeit, as for a learner without masks, a waiting player's is ignored."""
        mover = self._turns.agent_selection
        if not isinstance(actions, Mapping) or mover not in actions:
            raise IllegalAction(f"give a dict with an action for {mover}, whose turn it is, not {brief(actions)}")
        for agent, action in actions.items():
            if agent not in self.agents:
                raise unknown("agent", agent, self.agents)
            waits = agent != mover and action is not None
            if waits and check_action(action, self.config.num_actions) != PASS and self.config.on_illegal == "raise":
                raise IllegalAction(f"{agent} is waiting, so his only action is the pass ({PASS}), not {action}")
        return actions[mover]

    def step(self, actions: Mapping[str, Any]) -> tuple[Observations, dict, dict, dict, dict]:
        if not self.agents:
            raise self._turns._no_game()
        self._turns.step(self._movers_action(actions))
        agents, over = self.agents, self.game.is_over()
        self.agents = [] if over else agents
        ended = dict.fromkeys(agents, over), dict.fromkeys(agents, False)
        return self._observations(), dict(self._turns.rewards), *ended, self._infos()

    def state(self) -> np.ndarray:
        return self._turns.state()

    def render(self) -> Any:
        return self._turns.render()

    def close(self) -> None:
        self._turns.close()
