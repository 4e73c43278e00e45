"""A native Stable-Baselines3 `VecEnv` on the batch."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from piquet_env.seat import Seats


class PiquetVecEnv(VecEnv):
    """A Stable-Baselines3 `VecEnv` on one batch: a seat of each game, drawn at random, against an opponent.

    Args:
        num_envs: How many games.
        opponent: An agent, its [spec](../agents.md), or a function of observations and masks.
        seed: Fixes the deals.
        reward_scale: Multiplies every reward.
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: An option or the opponent is unknown.
    """

    def __init__(
        self,
        num_envs: int,
        opponent: Any = "heuristic",
        seed: int | None = None,
        reward_scale: float = 1,
        **options: Any,
    ):
        self.seats = Seats(num_envs, opponent, seed, **options)
        self.reward_scale, self.render_mode = reward_scale, None
        super().__init__(num_envs, self.seats.batch.observation_space, self.seats.batch.action_space)

    def reset(self) -> np.ndarray:
        self.seats.reset(self._seeds[0], self._options if any(self._options) else None)
        self._reset_seeds()
        self._reset_options()
        return self.seats.observation

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        rewards, over = self.seats.step(self._actions)
        infos: list[dict] = [{} for _ in range(self.num_envs)]
        if over.any():
            final = self.seats.observation
            for slot in np.flatnonzero(over):
                infos[slot] = {"terminal_observation": final[slot], "TimeLimit.truncated": False}
            self.seats.restart(over)
        return self.seats.observation, (rewards * self.reward_scale).astype(np.float32), over, infos

    def action_masks(self) -> np.ndarray:
        """The masks, as sb3-contrib asks for them.

        Returns:
            True for each legal action of each game.
        """
        return self.seats.mask.view(bool)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **named: Any) -> list[Any]:
        by_game = getattr(self, method_name)(*arguments, **named)
        return [by_game[slot] if method_name == "action_masks" else by_game for slot in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self.seats.batch.close()
