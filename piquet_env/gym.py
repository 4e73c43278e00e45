"""The Gymnasium APIs: one seat against an opponent, in one game or in a vector of them."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from piquet_env.config import RENDER_MODES, with_defaults
from piquet_env.errors import ResetNeeded, whole
from piquet_env.legality import as_action
from piquet_env.render.display import FRAMES_A_SECOND, Display
from piquet_env.seat import Seats

_METADATA = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_A_SECOND}


class _OneSeat:
    """What the two APIs have in common."""

    def __init__(self, num_envs: int, opponent: Any, options: dict[str, Any]):
        self.seats = Seats(num_envs, opponent, **with_defaults(options, render_side="turn"))
        self.config = self.seats.config
        self.render_mode = self.config.render_mode
        self._display = Display(self.config)

    def _frame(self, slot: int) -> Any:
        self.seats.batch.require_games()
        return self._display.render_games(self.seats.batch.games[slot : slot + 1], int(self.seats.chairs[slot]))


class PiquetGymEnv(_OneSeat, gymnasium.Env):
    """What `gymnasium.make("piquet_env/Piquet-v0")` builds: one seat, drawn at random for each game, against an
    opponent.

    Args:
        opponent: An agent, its [spec](../agents.md), or a function of observations and masks.
        **options: The game's [options](../environment.md#options), or `config=`. An illegal action forfeits by default.

    Raises:
        PiquetError: An option or the opponent is unknown.
    """

    metadata = _METADATA

    def __init__(self, opponent: Any = "heuristic", **options: Any):
        super().__init__(1, opponent, options)
        self.observation_space = self.seats.batch.observation_space
        self.action_space = self.seats.batch.action_space
        self._ended = False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        seed = seed if seed is None else whole("seed", seed)
        self.seats.reset(seed, options)
        gymnasium.Env.reset(self, seed=seed)
        self._ended = False
        return self._seen()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        if self._ended:
            raise ResetNeeded("the game is over: call reset() first")
        rewards, over = self.seats.step([as_action(action, self.config)])
        self._ended = bool(over[0])
        observation, info = self._seen()
        return observation, float(rewards[0]), self._ended, False, info

    def _seen(self) -> tuple[np.ndarray, dict]:
        if self.render_mode == "human":
            self.render()
        return self.seats.observation[0], {"action_mask": self.seats.mask[0]}

    def action_masks(self) -> np.ndarray:
        """The mask, as sb3-contrib asks for it.

        Returns:
            True for each legal action.
        """
        return self.seats.mask[0].view(bool)

    def render(self) -> Any:
        return self._frame(0)

    def close(self) -> None:
        self._display.close()


class PiquetVectorEnv(_OneSeat, VectorEnv):
    """What `gymnasium.make_vec` builds, on one batch. A finished game is replaced at the next step.

    Args:
        num_envs: How many games.
        opponent: An agent, its [spec](../agents.md), or a function of observations and masks.
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: An option or the opponent is unknown.
    """

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, opponent: Any = "heuristic", **options: Any):
        super().__init__(num_envs, opponent, options)
        self.num_envs = num_envs
        self.single_observation_space = self.seats.batch.observation_space
        self.single_action_space = self.seats.batch.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended = np.zeros(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        seed = seed if seed is None else whole("seed", seed)
        self.seats.reset(seed, options)
        VectorEnv.reset(self, seed=seed)
        self._ended[:] = False
        return self.seats.observation, self._infos()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        rewards, over = self.seats.step(actions)
        self.seats.restart(self._ended)
        self._ended = over & ~self._ended
        return self.seats.observation, rewards, self._ended.copy(), np.zeros_like(over), self._infos()

    def _infos(self) -> dict[str, np.ndarray]:
        return {"action_mask": self.action_masks().view(np.int8), "_action_mask": np.ones(self.num_envs, bool)}

    def action_masks(self) -> np.ndarray:
        """The masks. A finished game ignores its action, and its mask allows the pass, so that no row is all zero.

        Returns:
            True for each legal action of each game.
        """
        return self.seats.open_mask.view(bool)

    def render(self) -> Any:
        return tuple(self._frame(slot) for slot in range(1 if self.render_mode == "human" else self.num_envs))

    def close_extras(self, **ignored: Any) -> None:
        self._display.close()
        self.seats.batch.close()
