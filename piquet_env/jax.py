"""Pgx's API, for JAX. Each step is a callback into the one engine, so it runs on the CPU wherever the arrays live."""

import dataclasses
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from piquet_env._support.checks import check_action, check_bool, require
from piquet_env._support.sealed import are_sealed, write_seals
from piquet_env.config import Config, with_defaults
from piquet_env.engine import drive
from piquet_env.engine.state import blank_games
from piquet_env.errors import IllegalAction, PiquetError
from piquet_env.start import read_start
from piquet_env.text.refusals import refusal

jax: Any = require("jax", "jax")
jnp = jax.numpy
Array = Any
buffer_callback = require("jax.experimental.buffer_callback", "jax").buffer_callback


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One game, as a tree of arrays. Under `vmap` each has a leading axis.

    Attributes:
        current_player: Who is to move.
        observation: His, as int8.
        legal_action_mask: True for each action that he may take; all true in a finished game, as in Pgx.
        rewards: What the last step paid each player.
        terminated: Whether the game has ended.
        truncated: Always false, unless you set it, which stops the game.
    """

    current_player: Array
    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array
    _game: Array  # the engine's record, hidden cards included
    _seal: Array

    def replace(self, **changes: Array) -> "State":
        """Change some fields, as Pgx's wrappers do.

        Args:
            **changes: Their new values.

        Returns:
            A new state.
        """
        return dataclasses.replace(self, **changes)


def _state(*outputs: Array) -> State:
    *shown, game, seal = outputs
    return State(*shown, jnp.bool_(False), game, seal)  # type: ignore[call-arg]


class _Host:
    """The callbacks. Each fills `buffers`, which like its arguments have any number of leading axes."""

    def __init__(self, config: Config, autoreset: bool):
        self.config, self.autoreset = config, autoreset
        self.blank, self.start = blank_games(config), read_start(config, [None])
        self.words = self.blank.itemsize // 4
        self.salt = zlib.crc32(self.blank.tobytes() + str(self.blank.dtype).encode()) | 1

    def _records(self, words: np.ndarray) -> np.ndarray:
        return words.reshape(-1).view(self.blank.dtype)

    def _copy_in(self, game: Any, seal: Any, out: np.ndarray) -> np.ndarray:
        out[:] = np.asarray(game).reshape(out.shape)
        if not are_sealed(out, self.salt, np.asarray(seal).copy().reshape(-1)):
            raise PiquetError("this state did not come from this environment's init or step, or has been changed")
        return self._records(out)

    def _advance(self, outputs: list[np.ndarray], actions: np.ndarray, moving: np.ndarray) -> None:
        players, observations, masks, rewards, terminated, words, seals = outputs
        size, config = len(players), self.config
        player, paid = np.empty(size, np.int64), np.empty(rewards.shape)
        unused = np.empty(rewards.shape, np.int64), np.empty(size, np.int64)
        observations[:], masks[:] = 0, False
        rest = self.start.scripts, config.stake, observations, masks.view(np.int8), player, paid, terminated, *unused
        drive.step_many(self._records(words), 0, size, actions, moving, np.full(size, self.autoreset), *rest)
        players[:], rewards[:] = player, paid
        if not self.autoreset:
            masks[terminated] = True
        write_seals(words, self.salt, seals)

    def _flat(self, buffers: Any) -> list[np.ndarray]:
        arrays = [np.asarray(each) for each in buffers]
        return [each.reshape(arrays[0].size, *each.shape[arrays[0].ndim :]) for each in arrays]

    def init(self, context: Any, buffers: Any, bits: Any) -> None:
        outputs, halves = self._flat(buffers), np.asarray(bits).reshape(-1, 2).astype(np.int64)
        outputs[-2][:] = self.blank.view(np.uint32)
        zeros = np.zeros(len(halves), np.int64)
        drive.start_many(self._records(outputs[-2]), zeros == 0, halves << [30, 0], zeros, *self.start)
        self._advance(outputs, zeros, zeros != 0)

    def checked(self, out: np.ndarray, game: Any, seal: Any, action: Any, moving: Any) -> tuple[np.ndarray, np.ndarray]:
        """Copy the games to `out`, and give the actions and which games move."""
        games = self._copy_in(game, seal, out)
        actions, moving = np.asarray(action).astype(np.int64).reshape(-1), np.asarray(moving).copy().reshape(-1)
        if self.config.on_illegal == "raise":
            slot = drive.first_refused(games, 0, len(games), actions, moving, 0)
            if slot < len(games):
                refused = check_action(actions[slot], self.config.num_actions)
                raise refusal(games[slot : slot + 1], refused, self.config, f"game {slot}: ")
        return actions, moving

    def step(self, context: Any, buffers: Any, *arguments: Any) -> None:
        outputs = self._flat(buffers)
        self._advance(outputs, *self.checked(outputs[-2], *arguments))

    def observe(self, context: Any, buffers: Any, game: Any, seal: Any, player: Any) -> None:
        players = np.asarray(player).astype(np.int64).reshape(-1)
        if not ((players >= 0) & (players < self.config.players)).all():
            raise PiquetError(f"a player is from 0 to {self.config.players - 1}")
        games = self._copy_in(game, seal, np.empty((len(players), self.words), np.uint32))
        drive.observe_many(games, players, np.asarray(buffers[0]).reshape(len(players), -1))


def _on_host(fill: Callable[..., None], shapes: list[Any]) -> Callable[..., list[Array]]:
    """On the CPU, `fill` writes straight to XLA's buffers. Elsewhere JAX copies the arrays to the host and back."""

    def copying(*arguments: Array) -> list[np.ndarray]:
        leading = arguments[0].shape[:-1]
        fill(None, outputs := [np.empty(leading + each.shape, each.dtype) for each in shapes], *arguments)
        return outputs

    direct = buffer_callback(fill, shapes, vmap_method="broadcast_all")
    elsewhere = partial(jax.pure_callback, copying, shapes, vmap_method="broadcast_all")
    return jax.jit(partial(jax.lax.platform_dependent, cpu=direct, default=elsewhere))


class Env:
    """What `make` builds. `init`, `step` and `observe` are pure functions, for `jit`, `vmap` and `scan`.

    Args:
        autoreset: As for `make`.
        **options: Likewise.

    Attributes:
        num_players: How many play.
        num_actions: The length of a mask.
        observation_shape: That of an observation.

    Raises:
        PiquetError: An option is unknown.
    """

    id, version = "piquet", "v0"

    def __init__(self, autoreset: bool = False, **options: Any):
        self.config = config = Config.of(**with_defaults(options, on_illegal="forfeit"))
        self.num_players, self.num_actions = config.players, config.num_actions
        self.observation_shape = (config.observation_size,)
        self._host = host = _Host(config, check_bool("autoreset", autoreset))
        sizes = (), self.observation_shape, (self.num_actions,), (self.num_players,), (), (host.words,), ()
        kinds = jnp.int32, jnp.int8, bool, jnp.float32, bool, jnp.uint32, jnp.uint32
        shapes = list(map(jax.ShapeDtypeStruct, sizes, kinds))
        self._init, self._step = _on_host(host.init, shapes), _on_host(host.step, shapes)
        self._observe = _on_host(host.observe, shapes[1:2])

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Env, config=self.config), (self._host.autoreset,)

    def init(self, key: Array) -> State:
        """Deal a game.

        Args:
            key: A JAX key, which fixes all its deals.

        Returns:
            The game, at its first decision.
        """
        return _state(*self._init(jax.random.bits(key, (2,), jnp.uint32)))

    def step(self, state: State, action: Array, key: Array = None) -> State:
        """Take an action for `state.current_player`. A finished game stays, and pays nothing more.

        Args:
            state: The game.
            action: Its id. An illegal one forfeits, unless `on_illegal` is `"raise"`.
            key: Not used, as `init`'s key has fixed the cards.

        Returns:
            The game after it.

        Raises:
            IllegalAction: The action is not one whole number, or is illegal and `on_illegal` is `"raise"`. Under
                `jit`, `vmap` or `scan`, JAX turns the second into a `JaxRuntimeError` with the same message.
        """
        if (action := jnp.asarray(action)).shape or not jnp.issubdtype(action.dtype, jnp.integer):
            raise IllegalAction(f"an action is one whole number, not {action.dtype} of {action.shape}: use jax.vmap")
        stopped = state.truncated | (state.terminated & (not self._host.autoreset))
        arguments = state._game, state._seal, action, ~stopped
        if self.config.on_illegal == "raise" and not any(isinstance(each, jax.core.Tracer) for each in arguments):
            self._host.checked(np.empty((1, self._host.words), np.uint32), *arguments)
        after = _state(*self._step(*arguments))
        return after.replace(terminated=after.terminated | (state.terminated & stopped), truncated=state.truncated)

    def observe(self, state: State, player_id: Array = None) -> Array:
        """What one player knows, whether or not it is his turn.

        Args:
            state: The game.
            player_id: The player; by default the one to move.

        Returns:
            His observation.
        """
        player = state.current_player if player_id is None else jnp.asarray(player_id, jnp.int32)
        return self._observe(state._game, state._seal, player)[0]


def make(autoreset: bool = False, **options: Any) -> Env:
    """Piquet with [Pgx's API](../environment.md#jax). It steps on the CPU.

    Args:
        autoreset: Whether a finished game is replaced within the step, which keeps its `rewards` and `terminated`. That
            is what `pgx.experimental.auto_reset` does, without dealing a spare game at every step.
        **options: The game's [options](../environment.md#options), or `config=`. An illegal action forfeits by default.

    Returns:
        The environment.

    Raises:
        PiquetError: An option is unknown, or the `jax` extra is not installed.
    """
    return Env(autoreset, **options)
