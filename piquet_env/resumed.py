"""A batch of games that are already under way."""

from typing import Any

import numpy as np

from piquet_env._support.snapshot import facts_of, games_from
from piquet_env.batch import BatchEnv, Step
from piquet_env.config import Config
from piquet_env.engine import drive
from piquet_env.errors import PiquetError
from piquet_env.locks import one_at_a_time
from piquet_env.start import read_start


class ResumedBatch(BatchEnv):
    """`games` are sound records of the engine's. Any later deals of their matches are shuffled."""

    def __init__(self, config: Config, games: np.ndarray):
        super().__init__(len(games), autoreset=False, config=config)
        games["scripted"] = 0
        if config.reward == "dense":  # the points so far were paid before the batch began
            for slot in range(len(games)):
                drive.collect_one(games[slot : slot + 1], config.stake, np.empty(config.players))
        self.games = games.copy()
        self._first = games
        self._scripts = read_start(config, [None]).scripts

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_first": facts_of(self._first)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._first = games_from(self.config, state["_first"])

    @one_at_a_time
    def reset(self, seed: Any = None, options: Any = None, where: np.ndarray | None = None) -> Step:
        """Put the games back as they were."""
        if seed is not None or options is not None:
            raise PiquetError("a batch of sampled games takes no seed or options: ask the belief for another")
        np.copyto(self.games, self._first, where=True if where is None else self._flags(where))
        return self._advance(self._idle, self._none, self._none)
