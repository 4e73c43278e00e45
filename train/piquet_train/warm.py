"""Compiling every kernel ahead of use, by doing a little of everything that calls one.

It is in this package because it needs all the others. The trainers' kernels are left out if torch is not installed.
"""

import importlib.util
import os
import pickle
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from piquet_agents import Belief, MatchEquity, Solver, load
from piquet_agents.evaluation.arena import arena
from piquet_agents.evaluation.exact import ExactGame
from piquet_agents.evaluation.exploit import exploit
from piquet_agents.play.advice import advise
from piquet_agents.play.story import Story
from piquet_agents.workers import Processes
from piquet_env import BatchEnv, Config, Record, State, history
from piquet_env._compile import kernel_cache
from piquet_env._support.callbacks import ProgressCallback, as_progress
from piquet_env.actions import PASS
from piquet_env.config import VARIANTS
from piquet_env.engine.state import PLAY
from piquet_env.errors import PiquetError
from piquet_env.fixed_turns import FixedTurns
from piquet_env.render.replay import replay
from piquet_env.seat import Seats
from piquet_train.run import train

_BRIEFLY = {"steps": 1, "curve_deals": 0, "report_deals": 0, "value_share": 0}
_NETWORK = _BRIEFLY | {"suit_width": 8, "table_width": 8, "threads": 1}


def _game(variant: str) -> None:
    config = Config(variant=variant)
    game, batch = State(0, config=config), BatchEnv(2, config=config)
    while not game.is_over():
        game.step(game.legal_actions()[-1])
    FixedTurns(0, config=config).step(PASS)
    replay(Record.of(game))
    pickle.loads(pickle.dumps(game)).truth()
    batch.step(batch.reset().action_mask.argmax(axis=1))
    batch.legal_counts()
    history(batch.observe(0), config=config)
    arena(["heuristic", "random"], 1, config=config)
    if not config.is_round_table:
        Seats(1, "random", config=config).reset()
    batch.action_space.sample(np.ones(config.num_actions, np.int8))
    if importlib.util.find_spec("jax"):
        env = importlib.import_module("piquet_env.jax").make(config=config)
        state = env.init(importlib.import_module("jax").random.key(0))
        env.observe(env.step(state, state.legal_action_mask.argmax())).block_until_ready()


def _search() -> None:
    for discard in ("set", "cards"):
        arena(["pimc:samples=1,temperature=1", "ismcts:iterations=1", "expert:samples=2"], 1, discard=discard)
    arena(["expert:samples=2", "expert-1:samples=2"], 1, match="hundred")
    MatchEquity(match="rubicon").value(0, 0, 5)
    game, searcher = State(0, discard="cards"), load("pimc:samples=1", discard="cards")
    mask = game.action_mask()
    while mask.any():  # ever narrower, until the searcher has to leave its plan
        mask[searcher.act([game.observe(0)], [mask])] = 0
    while game.games["phase"].item() != PLAY:
        game.step(game.legal_actions()[-1])
    Solver().solve(game)
    Solver().value("AS", "KS", tricks=(5, 6))
    Belief(game.observe(0), opponent="random", samples=1, discard="cards").batch(1).reset()
    story = Story("elder", "9C JC 9D", "9H", they_drew=1, calls="point 2", play="9C TC TD")
    advise(story, samples=1, pack="small")


def _exact() -> None:
    game = ExactGame(pack="tiny")
    game.evaluate(load("heuristic", pack="tiny", discard="set"))
    game.evaluate(load("heuristic", pack="tiny").act, repeats=1)
    game.best_response("heuristic")
    for kind in (np.float32, np.float64):
        arena([game.table(np.ones(game.sequences, kind)), "random"], 1, pack="tiny")
    if _can_train():
        for method in ("dcfr", "mccfr"):
            _train("cfr", _BRIEFLY | {"method": method}, pack="tiny")


def _respond() -> None:
    for pack in ("tiny", "full"):
        exploit("selfplay" if pack == "full" else "random", 2, samples=2, pack=pack)


def _can_train() -> bool:
    return all(map(importlib.util.find_spec, ("torch", "tensorboard", "tomli_w", "matplotlib")))


def _train(algorithm: str, settings: dict[str, Any], **options: Any) -> str:
    out = tempfile.mkdtemp(dir=os.environ["PIQUET_CACHE_DIR"])
    train(algorithm, out, environment=options, **settings)
    return train(algorithm, out, resume=True)["agent"]


def _networks(variant: str) -> None:
    _train("nfsp", _NETWORK | {"games": 64, "updates": 1}, variant=variant)
    _train("escher", _NETWORK | {"games": 4, "updates": 1, "reservoir": 100}, variant=variant)
    weights = _train("ppo", _NETWORK | {"games": 4, "value_share": 0.05}, variant=variant, discard="cards")
    arena([weights, "random"], 1, variant=variant)
    if variant == "piquet":
        weights = _train("ppo", _NETWORK | {"games": 4})
        _train("judge", _BRIEFLY | {"games": 2, "threads": 1, "initial_weights": weights})
        _train("coach", _NETWORK | {"games": 2, "initial_weights": weights})


def _files_used(job: Callable[[], None]) -> set[Path]:
    kernel_cache.said.add(kernel_cache.COMPILING)
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, PIQUET_CACHE_DIR=folder):
        job()
    if kernel_cache.UNWRITABLE in kernel_cache.said:
        raise PiquetError(kernel_cache.UNWRITABLE)
    return kernel_cache.used


def warm(processes: int = 0, progress: ProgressCallback = None) -> list[Path]:
    """Compile all that is not yet cached, in this many processes or one a core, and give the cache's files."""
    jobs: list[Callable[[], None]] = [_search, _respond, *(partial(_game, variant) for variant in VARIANTS), _exact]
    jobs += [partial(_networks, variant) for variant in VARIANTS[:3] if _can_train()]
    files: set[Path] = set()
    with Processes(processes) as workers:
        for done, used in enumerate(workers.map(_files_used, ((job,) for job in jobs)), start=1):
            files |= used
            as_progress(progress)(done / len(jobs))
    return sorted(files)
