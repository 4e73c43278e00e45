"""The Gymnasium APIs: one seat against an opponent, in one game or in a vector of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from piquet_env._support.by_game import METADATA, ByGame, OneSeat
from piquet_env._support.checks import as_array, check_action, check_choice, check_int
from piquet_env.errors import PiquetError, ResetNeeded
from piquet_env.opponents import Opponents
from piquet_env.start import is_list


class _Seeded(OneSeat):
    """The deals follow `np_random_seed`, or a generator that is assigned to `np_random`. Draws from it change none."""

    np_random: np.random.Generator
    np_random_seed: Any
    _followed: np.random.Generator | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_followed": state.get("_np_random")} | state)  # which release 0.1.0 did not keep

    def _seed_of_deals(self, seed: Any) -> Any:
        """`None` to go on with the present ones."""
        if seed is not None:
            return seed
        if self.np_random is self._followed:
            return None
        return int(self.np_random.integers(2**63)) if self.np_random_seed == -1 else self.np_random_seed


class PiquetGymEnv(_Seeded, gymnasium.Env):
    """What `gymnasium.make("piquet_env/Piquet-v0")` builds: one seat, drawn at random for each game, against an
    opponent.

    Args:
        opponent: An agent, its [spec](../agents.md), a function of observations and masks, or a
            [pool](../environment.md#opponent-pools) of them.
        **options: The game's [options](../environment.md#options), or `config=`. An illegal action forfeits by default.

    Raises:
        PiquetError: An option or the opponent is unknown.
    """

    metadata = METADATA

    def __init__(self, opponent: Opponents = "heuristic", **options: Any):
        self._seat(1, opponent, None, options)
        self.observation_space = self.seats.batch.observation_space
        self.action_space = self.seats.batch.action_space
        self._ended = False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        seed = seed if seed is None else check_int("seed", seed)
        self.seats.reset(self._seed_of_deals(seed), options)
        gymnasium.Env.reset(self, seed=seed)
        self._ended, self._followed = False, self.np_random
        return self._observed()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        if self._ended:
            raise ResetNeeded("the game is over: call reset() first")
        rewards, over = self.seats.step([check_action(action, self.config.num_actions)])
        self._ended = bool(over[0])
        observation, info = self._observed()
        return observation, float(rewards[0]), self._ended, False, info

    def _observed(self) -> tuple[np.ndarray, dict]:
        self._show()
        return self.seats.observation[0], self._info(self.seats.open_mask, 0)

    def action_masks(self) -> np.ndarray:
        """The mask, as sb3-contrib asks for it. A finished game's allows the pass, so that it is never all zero.

        Returns:
            True for each legal action.
        """
        return self.seats.open_mask[0].view(bool)

    def render(self) -> Any:
        return self._frame(0)

    def close(self) -> None:
        self._display.close()


class PiquetVectorEnv(_Seeded, ByGame, VectorEnv):
    """What `gymnasium.make_vec` builds, on one batch.

    Args:
        num_envs: How many games.
        opponent: An agent, its [spec](../agents.md), a function of observations and masks, or a
            [pool](../environment.md#opponent-pools) of them.
        autoreset_mode: When a finished game is replaced: any `gymnasium.vector.AutoresetMode`, or its value.
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: An option or the opponent is unknown.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    autoreset_mode = AutoresetMode.NEXT_STEP

    def __init__(
        self,
        num_envs: int = 1,
        opponent: Opponents = "heuristic",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ):
        mode = check_choice(
            "autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), [each.value for each in AutoresetMode]
        )
        self.autoreset_mode = AutoresetMode(mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self._seat(num_envs, opponent, None, options)
        self.num_envs = num_envs
        self.single_observation_space = self.seats.batch.observation_space
        self.single_action_space = self.seats.batch.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended = np.zeros(num_envs, bool)

    def _restart(self, seeds: Any, options: Any, where: np.ndarray | None) -> None:
        self.seats.reset(seeds, options, where)
        self._ended[slice(None) if where is None else where] = False

    def reset(self, *, seed: int | Sequence[int | None] | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        where = options.get("reset_mask") if isinstance(options, Mapping) else None
        seed = seed if seed is None or is_list(seed) else check_int("seed", seed)
        seeds = self._seed_of_deals(seed)
        if seeds is not None and not is_list(seeds):
            seeds = [seeds + game for game in range(self.num_envs)]
        self._restart(seeds, options, None if where is None else as_array("reset_mask", where))
        if isinstance(seed, int):
            VectorEnv.reset(self, seed=seed)
        self._followed = self.np_random
        if is_list(seed):
            self._np_random_seed = tuple(seed)  # type: ignore[arg-type, assignment]
        self._show()
        return self.seats.observation, self._infos()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        if self.autoreset_mode == AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded(f"game {self._ended.argmax()} is over: call reset(options={{'reset_mask': ...}}) first")
        (rewards, over), final = self.seats.step(actions), {}
        ended = over & ~self._ended
        if self.autoreset_mode != AutoresetMode.SAME_STEP:
            self.seats.restart(self._ended)
            self._ended = ended.copy()
        elif ended.any():
            last = np.full(self.num_envs, None)
            for slot, observation in zip(np.flatnonzero(ended), self.seats.observation[ended], strict=True):
                last[slot] = observation
            final = {"final_obs": last, "_final_obs": ended.copy()}
            final |= {"final_info": self._infos(ended), "_final_info": ended.copy()}
            self.seats.restart(ended)
        self._show()
        return self.seats.observation, rewards, ended, np.zeros_like(over), self._infos() | final

    def _infos(self, where: np.ndarray | None = None) -> dict[str, Any]:
        where = np.ones(self.num_envs, bool) if where is None else where
        infos = {"action_mask": self.seats.open_mask, "_action_mask": where.copy()}
        for slot in np.flatnonzero(where).tolist() if any(pool.several for pool in self.seats.pools) else ():
            self._add_info(infos, self.seats.met(slot), slot)
        return infos

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Read an attribute, as from Gymnasium's `SyncVectorEnv`.

        Args:
            name: The attribute, or a method without arguments.

        Returns:
            Its value for each game.
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute, such as `opponent`.

        Args:
            name: The attribute.
            values: One for all games, or a list with one for each.

        Raises:
            PiquetError: The list has another length, or this attribute cannot differ between games.
        """
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise PiquetError(f"a list has a value for each of the {self.num_envs} games: give a pool as a dict")
        self._set(name, values, range(self.num_envs))

    def call(self, name: str, *arguments: Any, **named: Any) -> tuple[Any, ...]:
        """Call a method of each game, as if it were a single environment.

        Args:
            name: The method, or an attribute.
            *arguments: For the method.
            **named: Likewise.

        Returns:
            What each game gives.
        """
        slots = range(self.num_envs)
        if not name.endswith("_wrapper_attr"):
            values = self._get(name, slots)
            if name == "opponent" or not callable(values[0]):
                return tuple(values)
        return tuple(self._call(name, slots, *arguments, **named))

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
