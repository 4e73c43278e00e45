"""A PettingZoo environment whose every step runs from one player's turn to his next."""

from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from pettingzoo import AECEnv

from piquet_env.config import with_defaults
from piquet_env.gym import PiquetGymEnv
from piquet_env.opponents import Opponents
from piquet_env.spaces import mask_space

LEARNER = "learner_0"
"""The name of the one agent in `OwnTurns`."""


class OwnTurns(AECEnv):
    """A PettingZoo environment with one agent, `LEARNER`, whose every step runs from one of its turns to the next.

    Use it with a library that keeps only the rows where an agent acted, and so would miss a reward paid on the
    opponent's card; or with one that shows whose turn it is, which betrays a concealed call. No mask is ever all zero.

    Args:
        opponent: An agent, its [spec](../agents.md), a function of observations and masks, or a
            [pool](../environment.md#opponent-pools) of them. For self-play, pass the learner's policy.
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: An option or the opponent is unknown.
    """

    metadata = PiquetGymEnv.metadata | {"name": "piquet_own_turns_v0", "is_parallelizable": False}

    def __init__(self, opponent: Opponents = "heuristic", **options: Any):
        self._seat = PiquetGymEnv(opponent, **with_defaults(options, on_illegal="raise"))
        self.render_mode = self._seat.render_mode
        self.possible_agents = [LEARNER]
        self.agents: list[str] = []
        observation = Dict(observation=self._seat.observation_space, action_mask=mask_space(self._seat.config))
        self.observation_spaces, self.action_spaces = {LEARNER: observation}, {LEARNER: self._seat.action_space}

    @property
    def opponent(self) -> Opponents:
        """It can be set at any time, to an agent or a [pool](../environment.md#opponent-pools)."""
        return self._seat.opponent

    @opponent.setter
    def opponent(self, given: Opponents) -> None:
        self._seat.opponent = given

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def _note(self, reward: float, over: bool) -> None:
        self.rewards, self._cumulative_rewards = {LEARNER: reward}, {LEARNER: reward}
        self.terminations, self.truncations = {LEARNER: over}, {LEARNER: False}
        self.infos: dict[str, dict] = {LEARNER: self._seat.seats.met(0)}

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        self._seat.reset(seed=seed, options=options)
        self.agents, self.agent_selection = [LEARNER], LEARNER
        self._note(0.0, False)

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        return {"observation": self._seat.seats.observation[0], "action_mask": self._seat.seats.open_mask[0]}

    def step(self, action: Any) -> None:
        if self.agents and self.terminations[LEARNER]:
            self._was_dead_step(None)  # the mask allows the pass, so any action is let go
            return
        _, reward, over, _, _ = self._seat.step(action)
        self._note(reward, over)

    def render(self) -> Any:
        return self._seat.render()

    def close(self) -> None:
        self._seat.close()
