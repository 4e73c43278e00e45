"""What the APIs with one seat share, and a vector's games addressed one by one, as if each were an environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from piquet_env._support.checks import check_int
from piquet_env.config import RENDER_MODES, with_defaults
from piquet_env.errors import PiquetError
from piquet_env.opponents import Opponents, Pool
from piquet_env.render.display import FRAMES_A_SECOND, Display
from piquet_env.seat import Seats

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_A_SECOND}


class OneSeat:
    def _seat(self, num_envs: int, opponent: Opponents, seed: int | None, options: dict[str, Any]) -> None:
        self.seats = Seats(num_envs, opponent, seed, **with_defaults(options, render_side="turn"))
        self.config = self.seats.config
        self.render_mode = self.config.render_mode
        self._display = Display(self.config)

    @property
    def opponent(self) -> Opponents:
        """It can be set at any time, to an agent or a [pool](../environment.md#opponent-pools)."""
        return self.seats.opponent

    @opponent.setter
    def opponent(self, given: Opponents) -> None:
        self.seats.opponent = given

    def _frame(self, slot: int) -> Any:
        self.seats.batch.require_games()
        return self._display.render_games(self.seats.batch.games[slot : slot + 1], int(self.seats.chairs[slot]))

    def _show(self) -> None:
        """There is one window, which shows the first game."""
        if self.render_mode == "human":
            self._frame(0)

    def _info(self, masks: np.ndarray, slot: int) -> dict[str, Any]:
        return {"action_mask": masks[slot]} | self.seats.met(slot)


class ByGame(OneSeat):
    """`opponent`, and any attribute that a user adds, can differ from game to game. The rest are the whole vector's."""

    num_envs: int

    def _own(self) -> dict[str, dict[int, Any]]:
        return vars(self).setdefault("_by_game", {})

    def _slots(self, indices: Any) -> list[int]:
        return [
            check_int("a game's index", each, -self.num_envs, self.num_envs - 1) % self.num_envs for each in indices
        ]

    def _require_all(self, name: str, slots: Sequence[int]) -> None:
        if len(set(slots)) < self.num_envs:
            raise PiquetError(f"{name} belongs to the whole vector, and cannot be had for some games only")

    def _get(self, name: str, slots: Sequence[int]) -> list[Any]:
        if name == "opponent":
            return [self.seats.opponent_of(slot) for slot in slots]
        own = self._own().get(name, {})
        if name in ("observation_space", "action_space"):
            return [getattr(self.seats.batch, name) for _ in slots]
        return [own[slot] if slot in own else getattr(self, name) for slot in slots]

    def _set(self, name: str, values: Sequence[Any], slots: Sequence[int]) -> None:
        if name == "opponent":
            pools = {id(each): each for each in values}
            pools = {key: Pool(each, self.config) for key, each in pools.items()}  # all are loaded before any is seated
            for key, pool in pools.items():
                self.seats.seat_opponent(
                    pool, [slot for slot, each in zip(slots, values, strict=True) if id(each) == key]
                )
            return
        everywhere = len(set(slots)) == self.num_envs and all(each is values[0] for each in values)
        if name in self._own() or not hasattr(self, name):
            self._own().setdefault(name, {}).update(zip(slots, values, strict=True))
        elif not everywhere:
            self._require_all(name, ())
        if everywhere:
            setattr(self, name, values[0])

    def _restart(self, seeds: list[int | None], options: Any, where: np.ndarray) -> None:
        self.seats.reset(seeds, options, where)

    def _reset_some(self, slots: Sequence[int], seed: int | None = None, options: Any = None) -> list[Any]:
        self._restart([seed] * self.num_envs, options, np.isin(np.arange(self.num_envs), slots))
        observations, masks = self.seats.observation, self.seats.open_mask
        return [(observations[slot], self._info(masks, slot)) for slot in slots]

    def _call(self, name: str, slots: Sequence[int], *arguments: Any, **named: Any) -> list[Any]:
        """What each of these games would answer, if it were a `PiquetGymEnv`."""
        match name:
            case "action_masks":
                return list(self.seats.open_mask.view(bool)[list(slots)])
            case "reset":
                return self._reset_some(slots, *arguments, **named)
            case "render":
                return [
                    None if self.render_mode == "human" and slot != slots[0] else self._frame(slot) for slot in slots
                ]
            case "get_wrapper_attr":
                return self._get(*arguments, slots=slots, **named)  # type: ignore[misc]
            case "set_wrapper_attr":
                self._set(arguments[0], [arguments[1]] * len(slots), slots)
                return [True] * len(slots)
        if name in self._own():
            return [each(*arguments, **named) for each in self._get(name, slots)]
        method = getattr(self, name)
        self._require_all(name, slots)
        return [method(*arguments, **named)] * len(slots)
