"""The PettingZoo API. It checks the order of calls itself: `OrderEnforcingWrapper` would triple a step's cost."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from pettingzoo import AECEnv

from piquet_env._support.checks import brief, check_bool, unknown
from piquet_env.config import RENDER_MODES, Config, with_defaults
from piquet_env.engine.chance import seed_key
from piquet_env.errors import IllegalAction, InUse, PiquetError, ResetNeeded
from piquet_env.fixed_turns import FixedTurns
from piquet_env.record import Record, RecordWriter
from piquet_env.render.display import FRAMES_A_SECOND, Display
from piquet_env.spaces import action_space, mask_space, vector_space
from piquet_env.state import State


class PiquetEnv(AECEnv):
    """Piquet as a PettingZoo AEC environment. Its methods are [PettingZoo's, as described here](../environment.md).

    Args:
        record: A file to add each finished game to.
        fixed_turns: Whether to ask a player even if he has nothing to declare, so that
            [whose turn it is](../environment.md#whose-turn-it-is) betrays nothing.
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: An option is unknown, or the file cannot be written.
    """

    variant = "piquet"
    _moving = fixed_turns = False  # for a pickle of release 0.1.0, which has neither
    metadata = {
        "name": "piquet_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": FRAMES_A_SECOND,
        "is_parallelizable": False,
    }

    def __init__(self, record: str | PathLike | None = None, fixed_turns: bool = True, **options: Any):
        self.config = config = Config.of(**with_defaults(options, variant=self.variant))
        if config.variant != self.variant:
            raise unknown(f"variant for {self.metadata['name']}", config.variant, [self.variant])
        self.render_mode, self.fixed_turns = config.render_mode, check_bool("fixed_turns", fixed_turns)
        self.possible_agents = [f"player_{player}" for player in range(config.players)]
        self.observation_spaces = {
            agent: Dict(observation=vector_space(config.observation_highs), action_mask=mask_space(config))
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: action_space(config) for agent in self.possible_agents}
        self.state_space = vector_space(config.state_highs)
        self.agents: list[str] = []
        self._players = {agent: player for player, agent in enumerate(self.possible_agents)}
        self._writer = None if record is None else RecordWriter(record)
        self._display = Display(config)
        self._game: State | None = None
        self._key: int | None = None  # drawn at the first reset, so that copies made before it deal other cards
        self._episode = -1
        self._steps = 0
        self._rewarded = False

    def observation_space(self, agent: str) -> Dict:
        return self.observation_spaces[self.possible_agents[self._player(agent)]]  # type: ignore[return-value]

    def action_space(self, agent: str) -> Any:
        try:
            return self.action_spaces[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self.possible_agents) from None

    def _player(self, agent: str) -> int:
        try:
            return self._players[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self.possible_agents) from None

    @property
    def game(self) -> State:
        """The whole game, hidden cards included. Never show it to an agent."""
        if self._game is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._game

    @property
    def scores(self) -> list[int]:
        """Each player's total so far."""
        return self.game.scores

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if self._moving:
            raise InUse
        if seed is None and self._key is not None:
            key, episode = self._key, self._episode + 1
        else:
            key, episode = seed_key(seed), 0
        self._game = (FixedTurns if self.fixed_turns else State).dealt(self.config, key, 0, episode, options)
        self._key, self._episode = key, episode
        self.agents = agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self.infos: dict[str, dict] = {agent: {} for agent in agents}
        self.agent_selection = agents[self._game.player]
        self._rewarded = False
        self._steps += 1
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        observation, mask = (self._game or self.game).observe_with_mask(self._player(agent))
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise self._no_game()
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def _no_game(self) -> ResetNeeded:
        return ResetNeeded(f"{'the game is over' if self._game else 'there is no game yet'}: call reset() first")

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:  # type: ignore[override]
        if self._game is None:
            raise self._no_game()
        return self._turns(max_iter)

    def _turns(self, most: int) -> Iterator[str]:
        steps = -1
        while self.agents and most > 0:
            if steps == self._steps:
                raise PiquetError("call step() or reset() in each round of agent_iter()")
            steps = self._steps
            most -= 1
            yield self.agent_selection

    def step(self, action: Any) -> None:
        if self._moving:
            raise InUse
        self._moving = True  # as in State.step
        try:
            self._step(action)
        finally:
            self._moving = False

    def _step(self, action: Any) -> None:
        game = self._game
        if game is None or not self.agents:
            raise self._no_game()
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise IllegalAction(f"the game is over, so {agent}'s only action is None, not {brief(action)}")
            self._was_dead_step(None)
            self._steps += 1
            return
        paid = game.step(action)
        self._steps += 1
        self._cumulative_rewards[agent] = 0.0
        if paid or self._rewarded:
            self.rewards = dict(zip(self.possible_agents, game.rewards.tolist(), strict=True))
            self._accumulate_rewards()
            self._rewarded = paid
        self.agent_selection = self.possible_agents[game.player]
        if game.is_over():
            self.terminations = dict.fromkeys(self.agents, True)
            if self._writer:
                self._writer.write(Record.of(game))
        if self.render_mode == "human":
            self.render()

    def state(self) -> np.ndarray:
        return self.game.truth()

    def render(self) -> Any:
        return self._display.render(self.game)

    def close(self) -> None:
        self._display.close()
