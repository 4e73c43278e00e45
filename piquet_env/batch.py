"""Many games, stepped together."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from piquet_env._support.checks import as_array, brief, check_bool, check_int
from piquet_env._support.memory import require_memory
from piquet_env._support.snapshot import facts_of, unpickled_games
from piquet_env.config import Config
from piquet_env.engine import drive
from piquet_env.engine.chance import seed_key
from piquet_env.engine.state import OVER, blank_games
from piquet_env.errors import IllegalAction, PiquetError, ResetNeeded
from piquet_env.locks import Lock, one_at_a_time
from piquet_env.record import Record, RecordWriter
from piquet_env.spaces import action_space, vector_space
from piquet_env.start import is_list, merged_scripts, read_start
from piquet_env.state import State
from piquet_env.text.refusals import refusal

MOST_ENVS = 2**24
_LARGEST_PART = 2048


class Step(NamedTuple):
    """What a batch returns. Each array has a row for each game.

    Attributes:
        observation: That of the player to move.
        action_mask: 1 for each action that he may take.
        player: Who is to move.
        rewards: A column for each player.
        terminated: Whether the game ended at this step.
        scores: Each player's total; the final ones where the game ended.
        episode: How many games this slot has finished.
    """

    observation: np.ndarray  # [n, d], of `player`
    action_mask: np.ndarray  # [n, a]
    player: np.ndarray  # [n]
    rewards: np.ndarray  # [n, players]
    terminated: np.ndarray  # [n]
    scores: np.ndarray  # [n, players]; the final ones where terminated
    episode: np.ndarray  # [n]: how many games the slot has finished


class BatchEnv:
    """Many games, stepped together. Each has a fixed place in the arrays, called its slot.

    Args:
        num_envs: How many games.
        seed: Fixes all the deals. With `None`, fresh ones are drawn at the first reset.
        copy: If false, each step reuses the last one's arrays, which you must not write to.
        autoreset: If false, a finished game stays, and ignores its action, until `restart`.
        threads: How many threads share each step.
        first_slot: Slot `i` is dealt what slot `first_slot + i` of any batch with this seed is dealt.
        record: A file to add each finished game to.
        **options: The game's [options](../environment.md#options), or `config=`.

    Raises:
        PiquetError: An argument is out of range, or the batch would not fit in memory.

    Examples:
        >>> batch = BatchEnv(8, discard="cards")
        >>> batch.step(batch.reset().action_mask.argmax(axis=1)).observation.shape
        (8, 662)
    """

    def __init__(
        self,
        num_envs: int,
        seed: int | None = 0,
        copy: bool = True,
        autoreset: bool = True,
        threads: int = 1,
        first_slot: int = 0,
        record: str | PathLike | None = None,
        **options: Any,
    ):
        self.config = config = Config.of(**options)
        self.num_envs = check_int("num_envs", num_envs, 1, MOST_ENVS)
        self.copy, self.autoreset = check_bool("copy", copy), check_bool("autoreset", autoreset)
        self.threads = check_int("threads", threads, 1, 1024)
        self.first_slot = check_int("first_slot", first_slot, 0, 2**60)
        self.observation_space = vector_space(config.observation_highs)
        self.action_space = action_space(config)
        self.state_space = vector_space(config.state_highs)
        outputs = config.observation_size + config.num_actions + 16 * config.players + 33
        size = self.num_envs * (blank_games(config).itemsize + outputs * (2 if self.copy else 1))
        require_memory(size, f"a batch of {self.num_envs:,} games", 'use fewer, or discard="cards" or copy=False')
        self.games = blank_games(config, self.num_envs)
        self._origins = self._origins_from(seed_key(seed))
        self._unseeded = seed is None
        self._all, self._none = np.ones(self.num_envs, bool), np.zeros(self.num_envs, bool)
        self._idle = np.zeros(self.num_envs, np.int64)
        self._scripts: np.ndarray | None = None
        self._out: Step | None = None
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: a forked child inherits no threads
        self._lock = Lock()
        self._writer = None if record is None else RecordWriter(record)
        self._followed: list[State] = []

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {"games": facts_of(self.games), "_pools": {}, "_out": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_unseeded": False} | state, _pools={}, _out=None, _lock=Lock())
        if "_key" in state:  # from release 0.1.0
            self._origins = self._origins_from(state["_key"])
        if self._scripts is None:
            self.games = blank_games(self.config, self.num_envs)
        else:
            self.games, self._scripts = unpickled_games(self.config, state["games"], self._scripts)
        sound = (self._origins.shape, self._origins.dtype) == ((self.num_envs, 2), np.int64)
        if not len(self.games) == self.num_envs == len(self._all) == len(self._none) == len(self._idle) or not sound:
            raise PiquetError("this pickled batch is damaged: it has lost some of its games")

    def _origins_from(self, key: int) -> np.ndarray:
        """[games, 2]: the key and the slot that each game's deals come from."""
        return np.stack(np.broadcast_arrays(key, self.first_slot + np.arange(self.num_envs, dtype=np.int64)), axis=1)

    def _seeded(self, seed: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which games get a new seed, and their origins."""
        if seed is None:
            return self._none, self._origins
        if not is_list(seed):
            return self._all, self._origins_from(seed_key(seed))
        if len(seed) != self.num_envs:
            raise PiquetError(f"give one seed, or {self.num_envs} of them, not {len(seed)}")
        keys = [(0 if each is None else seed_key(each), 0) for each in seed]
        return np.array([each is not None for each in seed]), np.array(keys, np.int64)

    @one_at_a_time
    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping | Sequence[Mapping | None] | None = None,
        where: np.ndarray | None = None,
    ) -> Step:
        """Start games afresh.

        Args:
            seed: A new seed; without one, each slot gets its next deal. With a list, each game is dealt what a single
                game with its seed is.
            options: The [options of a reset](../environment.md#starting-a-game), for all games or a list with one for
                each.
            where: Booleans: only these games start, and the others stay as they are.

        Returns:
            The next decision of each game.

        Raises:
            PiquetError: The options do not describe a game.
        """
        each: Any = options if is_list(options) else [options]
        if is_list(options) and len(each) != self.num_envs:
            raise PiquetError(f"give one dict of options, or {self.num_envs} of them, not {len(each)}")
        where = self._all if where is None else self._flags(where)
        if not where.all():
            self.require_games()
        start, (seeded, origins) = read_start(self.config, each), self._seeded(seed)
        first = self._scripts is None
        if first and self._unseeded:  # only now, so that copies made earlier deal other cards
            self._origins = self._origins_from(seed_key(None))
        episodes = np.where(seeded | first, 0, self.games["episode"] + 1).astype(np.int64)
        self._origins = np.where((seeded & where)[:, None], origins, self._origins)
        drive.start_many(self.games, where, self._origins, episodes, *start)
        self._scripts = start.scripts if self._scripts is None else merged_scripts(self._scripts, start.scripts, where)
        if self._writer:
            self._followed = [
                self._follow(slot, each[slot % len(each)]) if where[slot] else self._followed[slot]
                for slot in range(self.num_envs)
            ]
        return self._advance(self._idle, self._none, self._none)

    @one_at_a_time
    def step(self, actions: Any, where: np.ndarray | None = None) -> Step:
        """Take an action in each game.

        Args:
            actions: An integer array with one for each game.
            where: Booleans: only these games move.

        Returns:
            The next decision of each game, and what this step paid.

        Raises:
            IllegalAction: An action is illegal. No game has moved.
            ResetNeeded: There are no games yet.
        """
        moving = self._all if where is None else self._flags(where)
        actions = self._checked(actions, moving)
        stepped = np.flatnonzero(moving & (self.games["phase"] != OVER)) if self._writer else ()
        step = self._advance(actions, moving, self._all if self.autoreset else self._none)
        finished = []
        for slot in stepped:
            game = self._followed[slot]
            game.step(actions[slot])
            if game.is_over():
                finished.append(Record.of(game))
                if self.autoreset:
                    self._followed[slot] = self._follow(slot)
        if finished and self._writer:
            self._writer.write(*finished)
        return step

    @one_at_a_time
    def restart(self, where: np.ndarray) -> Step:
        """Replace finished games, as `autoreset` would have.

        Args:
            where: Booleans: which games to replace, if they are finished.

        Returns:
            The next decision of each game.

        Raises:
            PiquetError: `where` is not a boolean for each game.
        """
        where = self._flags(where)
        finished = np.flatnonzero(where & (self.games["phase"] == OVER)) if self._writer else ()
        step = self._advance(self._idle, self._none, where)
        for slot in finished:
            self._followed[slot] = self._follow(slot)
        return step

    @one_at_a_time
    def observe(self, players: Any) -> np.ndarray:
        """What a player knows, whether or not it is his turn.

        Args:
            players: One player for all games, or one for each.

        Returns:
            An observation for each game.

        Raises:
            PiquetError: There is no such player.
        """
        self.require_games()
        given = as_array("players", players)
        fits = given.dtype.kind in "iu" and given.shape in ((), (self.num_envs,))
        if not fits or given.min() < 0 or given.max() >= self.config.players:
            raise PiquetError(
                f"give one player from 0 to {self.config.players - 1}, or one for each game, not {brief(players)}"
            )
        out = np.empty((self.num_envs, self.config.observation_size), np.int8)
        drive.observe_many(self.games, np.broadcast_to(given, self.num_envs).astype(np.int64), out)
        return out

    @one_at_a_time
    def state(self) -> np.ndarray:
        """The whole truth, for a centralised critic.

        Returns:
            For each game, every player's observation and then each card's place in the stock.
        """
        self.require_games()
        require_memory(self.num_envs * self.state_space.shape[0], "the state of this batch", "use fewer games")
        out = np.empty((self.num_envs, *self.state_space.shape), np.int8)
        drive.state_many(self.games, out)
        return out

    @one_at_a_time
    def legal_counts(self) -> np.ndarray:
        """Count the legal actions without reading the masks.

        Returns:
            A number for each game.
        """
        self.require_games()
        out = np.empty(self.num_envs, np.int64)
        drive.count_many(self.games, out)
        return out

    @one_at_a_time
    def close(self) -> None:
        """Stop the batch's threads."""
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown()

    def _follow(self, slot: Any, options: Mapping | None = None) -> State:
        (key, place), episode = self._origins[slot].tolist(), int(self.games["episode"][slot])
        return State.dealt(self.config, key, place, episode, options)

    def require_games(self) -> None:
        """Check that the batch has been reset.

        Raises:
            ResetNeeded: It has not.
        """
        if self._scripts is None:
            raise ResetNeeded("there are no games yet: call reset() first")

    def _flags(self, where: Any) -> np.ndarray:
        where = as_array("where", where)
        if where.shape != (self.num_envs,) or where.dtype != bool:
            raise PiquetError(f"where must be {self.num_envs} booleans, not {where.dtype} of shape {where.shape}")
        return where.copy()

    def _checked(self, given: Any, moving: np.ndarray) -> np.ndarray:
        self.require_games()
        try:
            actions = np.asarray(given)
        except ValueError:
            raise IllegalAction(f"actions must have shape ({self.num_envs},), not {brief(given)}") from None
        if actions.shape != (self.num_envs,):
            raise IllegalAction(f"actions must have shape ({self.num_envs},), not {actions.shape}")
        if actions.dtype.kind not in "iu":
            raise IllegalAction(f"actions must be whole numbers in an integer array, not {actions.dtype}")
        checked = actions.astype(np.int64)
        limit = self.config.num_actions if self.config.on_illegal == "forfeit" else 0
        slot = min(self._in_parts(drive.first_refused, checked, moving, limit))
        if slot == self.num_envs:
            return checked
        action, last = int(actions[slot]), self.config.num_actions - 1
        if not 0 <= action <= last:
            raise IllegalAction(f"game {slot}: action {action} is out of range: ids run from 0 to {last}")
        raise refusal(self.games[slot : slot + 1], action, self.config, f"game {slot}: ")

    def _advance(self, actions: np.ndarray, moving: np.ndarray, restarting: np.ndarray) -> Step:
        self.require_games()
        out = self._out = self._arrays() if self.copy or self._out is None else self._out
        self._in_parts(drive.step_many, actions, moving, restarting, self._scripts, self.config.stake, *out)
        return out

    def _in_parts(self, work: Callable[..., Any], *shared: Any) -> list[Any]:
        """What a kernel gives for each part of the games. Threads take parts in turn, so a slow one holds none up."""
        if self.threads == 1:
            return [work(self.games, 0, self.num_envs, *shared)]
        if (pool := self._pools.get(os.getpid())) is None:
            pool = self._pools[os.getpid()] = ThreadPoolExecutor(self.threads - 1)
        size = min(_LARGEST_PART, -(-self.num_envs // self.threads))
        firsts = iter(range(0, self.num_envs, size))

        def take_parts() -> list[Any]:
            return [work(self.games, first, min(first + size, self.num_envs), *shared) for first in firsts]

        others = [pool.submit(take_parts) for _ in range(self.threads - 1)]
        try:
            return take_parts() + [each for other in others for each in other.result()]
        except BaseException:
            wait(others)  # after Ctrl-C, no thread may still be writing to the games
            raise

    def _arrays(self) -> Step:
        games, config = self.num_envs, self.config
        return Step(
            np.zeros((games, config.observation_size), np.int8),
            np.zeros((games, config.num_actions), np.int8),
            np.empty(games, np.int64),
            np.empty((games, config.players), np.float64),
            np.empty(games, bool),
            np.empty((games, config.players), np.int64),
            np.empty(games, np.int64),
        )
