"""A native Stable-Baselines3 `VecEnv` on the batch."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from piquet_env._support.by_game import METADATA, ByGame
from piquet_env.opponents import Opponents
from piquet_env.render.display import Display


class PiquetVecEnv(ByGame, VecEnv):
    """A Stable-Baselines3 `VecEnv` on one batch: a seat of each game, drawn at random, against an opponent.

    Args:
        num_envs: How many games.
        opponent: An agent, its [spec](../agents.md), a function of observations and masks, or a
            [pool](../environment.md#opponent-pools) of them.
        seed: Fixes the deals.
        reward_scale: Multiplies every reward.
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: An option or the opponent is unknown.
    """

    def __init__(
        self,
        num_envs: int,
        opponent: Opponents = "heuristic",
        seed: int | None = None,
        reward_scale: float = 1,
        **options: Any,
    ):
        self._seat(num_envs, opponent, seed, options)
        self.reward_scale = reward_scale
        VecEnv.__init__(self, num_envs, self.seats.batch.observation_space, self.seats.batch.action_space)
        self.metadata = dict(METADATA)

    def __setstate__(self, state: dict[str, Any]) -> None:
        config = state["seats"].config
        vars(self).update({"config": config, "_display": Display(config)} | state)  # release 0.1.0 kept neither

    def reset(self) -> np.ndarray:
        self.seats.reset(self._seeds, self._options if any(self._options) else None)
        self._reset_seeds()
        self._reset_options()
        self._note_resets(range(self.num_envs))
        return self.seats.observation

    def _note_resets(self, slots: Iterable[int]) -> None:
        masks = self.seats.mask
        for slot in slots:
            self.reset_infos[slot] = self._info(masks, slot) | {"action_mask": masks[slot].copy()}
        self._show()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        rewards, over = self.seats.step(self._actions)
        masks, finished = self.seats.open_mask, np.flatnonzero(over)
        infos = [self._info(masks, slot) | {"TimeLimit.truncated": False} for slot in range(self.num_envs)]
        if len(finished):
            for slot, observation in zip(finished, self.seats.observation[finished], strict=True):
                infos[slot]["terminal_observation"] = observation
            self.seats.restart(over)
        self._note_resets(finished)
        return self.seats.observation, (rewards * self.reward_scale).astype(np.float32), over, infos

    def action_masks(self) -> np.ndarray:
        """The masks, as sb3-contrib asks for them.

        Returns:
            True for each legal action of each game.
        """
        return self.seats.mask.view(bool)

    def _chosen(self, indices: Any) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        return self._slots([indices] if isinstance(indices, int | np.integer) else indices)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **named: Any) -> list[Any]:
        return self._call(method_name, self._chosen(indices), *arguments, **named)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return self._get(attr_name, self._chosen(indices))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        slots = self._chosen(indices)
        self._set(attr_name, [value] * len(slots), slots)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._chosen(indices)]

    def get_images(self) -> list[np.ndarray | None]:
        return [self._frame(slot) if self.render_mode == "rgb_array" else None for slot in range(self.num_envs)]

    def close(self) -> None:
        self._display.close()
        self.seats.batch.close()
