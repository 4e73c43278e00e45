"""The environment beside its peers: random legal play, with the observation and mask built at each decision."""

import os
import random
import shutil
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pettingzoo
import pgx
import psutil
import pyspiel
from common import ROOT, best_rates, main, python, row
from pgx.experimental import auto_reset

import piquet_env.jax
from piquet_agents import arena
from piquet_env import BatchEnv, history, piquet_v0, read_records
from piquet_env._compile.jit import kernel
from piquet_env.engine.bits import count, gather, nth

FIRST_STEP = """
from piquet_env import piquet_v0
env = piquet_v0.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""


def aec_games(env: Any) -> Callable[[], int]:
    """The README's loop."""

    def play() -> int:
        env.reset()
        decisions = 0
        for agent in env.agent_iter():
            observation, _, over, _, _ = env.last()
            env.step(None if over else env.action_space(agent).sample(observation["action_mask"]))
            decisions += not over
        return decisions

    return play


def jax_steps(env: Any, step: Callable[..., Any], size: int = 1024, length: int = 100) -> Callable[[], int]:
    """Each side's observation is kept in the scan's state, and the choice is by the mask's running total."""

    def move(state: Any, key: Any) -> tuple[Any, None]:
        choosing, stepping = jax.random.split(key)
        totals = state.legal_action_mask.astype(np.float32) @ np.tri(env.num_actions, dtype=np.float32).T
        action = (totals <= jax.random.uniform(choosing, (size, 1)) * totals[:, -1:]).sum(axis=1)
        return jax.vmap(step)(state, action, jax.random.split(stepping, size)), None

    run = jax.jit(lambda state, key: jax.lax.scan(move, state, jax.random.split(key, length))[0])
    states = [jax.vmap(env.init)(jax.random.split(jax.random.key(0), size))]

    def play() -> int:
        states[0] = jax.block_until_ready(run(states[0], jax.random.key(random.getrandbits(30))))
        return size * length

    return play


def skat_games() -> Callable[[], int]:
    game = pyspiel.load_game("skat")

    def play() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                legal = state.legal_actions()
            else:
                state.observation_tensor()
                legal = np.array(state.legal_actions_mask()).nonzero()[0]
                decisions += 1
            state.apply_action(legal[int(random.random() * len(legal))])
        return decisions

    return play


@kernel
def pick(masks: np.ndarray, counts: np.ndarray, draws: np.ndarray, actions: np.ndarray) -> None:
    """`nonzero` and a uniform choice, for each row. It reads a mask 32 entries at a time, up to the choice."""
    for slot in range(len(masks)):
        left, at, last = int(draws[slot] * counts[slot]), 32, masks.shape[1] - 32
        legal, base = gather(masks[slot], 0) | gather(masks[slot], 32) << 32, 0
        while left >= count(legal):
            left, at = left - count(legal), at + 32
            legal, base = gather(masks[slot], min(at, last)) >> max(0, at - last), at
        actions[slot] = base + nth(legal, left)


def batch_steps(size: int = 1024, **options: Any) -> Callable[[], int]:
    batch, generator, actions = BatchEnv(size, copy=False, **options), np.random.default_rng(0), np.empty(size, int)
    masks = batch.reset().action_mask

    def play() -> int:
        for draws in generator.random((10, size)):
            pick(masks, batch.legal_counts(), draws, actions)
            batch.step(actions)
        return 10 * size

    return play


def _on_one_core(jobs: dict[str, tuple[Callable[[], int], tuple[str, ...]]]) -> None:
    """Linux only. XLA has threads of its own, so the whole process is held to one core."""
    allowed, threads = os.sched_getaffinity(0), psutil.Process().threads
    for each in threads():
        os.sched_setaffinity(each.id, {min(allowed)})
    rates = best_rates({name: job for name, (job, _) in jobs.items()})
    for each in threads():
        os.sched_setaffinity(each.id, allowed)
    for name, (_, peers) in jobs.items():
        row(name, f"{rates[name]:,.0f}", ", ".join(f"{rates[name] / rates[peer]:.2f} times {peer}" for peer in peers))


def speed() -> None:
    """decisions a second on one core, with the choice of actions included"""
    leduc, ours = pgx.make("leduc_holdem"), piquet_env.jax.make(autoreset=True, discard="cards")
    wrapped = piquet_env.jax.make(discard="cards")
    _on_one_core(
        {
            "leduc_holdem_v4": (aec_games(pettingzoo.make("aec", "classic/leduc_holdem-v4")), ()),
            "piquet_v0": (aec_games(piquet_v0.env()), ("leduc_holdem_v4",)),
            "skat": (skat_games(), ()),
            "Pgx": (jax_steps(leduc, auto_reset(leduc.step, leduc.init)), ()),
            "batch, cards": (batch_steps(discard="cards"), ("skat", "Pgx")),
            "batch, set": (batch_steps(), ("skat",)),
            "JAX, cards": (jax_steps(ours, ours.step), ("Pgx",)),
            "JAX, cards, Pgx's auto_reset": (jax_steps(wrapped, auto_reset(wrapped.step, wrapped.init)), ("Pgx",)),
        }
    )


def variants() -> None:
    """batches, beside that of two players"""
    for discard in ("cards", "set"):
        jobs: dict[str, Any] = {discard: (batch_steps(discard=discard), ())}
        for variant, players in (("normand", 3), ("voleur", 4), ("round_table", 7)):
            jobs[variant] = batch_steps(discard=discard, variant=variant, players=players), (discard,)
        _on_one_core(jobs)


def tokens() -> None:
    """observations a second through `history` on one core, from all stages of a deal, beside a batch's decisions"""
    batch, generator = BatchEnv(1024, discard="cards"), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(400):
        step = batch.step((step.action_mask * generator.uniform(0.1, 1, step.action_mask.shape)).argmax(axis=1))
    _on_one_core(
        {
            "batch": (batch_steps(discard="cards"), ()),
            "history": (lambda: len(history(step.observation)[1]), ("batch",)),
        }
    )


def threads() -> None:
    """32,768 games with discard="cards": decisions a second within `step`"""
    rates = {1: 0.0, 2: 0.0}
    for number in [*rates] * 3:
        batch = BatchEnv(2**15, copy=False, threads=number, discard="cards")
        actions, seconds = np.empty(2**15, int), 0.0
        masks = batch.reset().action_mask
        for _ in range(100):
            pick(masks, batch.legal_counts(), np.random.random(len(masks)), actions)
            seconds -= time.perf_counter()
            batch.step(actions)
            seconds += time.perf_counter()
        rates[number] = max(rates[number], 100 * len(masks) / seconds)
    row(*(f"{rate:,.0f}" for rate in rates.values()), f"{rates[2] / rates[1]:.2f} times")


def memory() -> None:
    """bytes of state a game, and the growth of the process over ten million steps"""
    play, process = batch_steps(), psutil.Process()
    play()
    before = process.memory_info().rss
    steps = sum(play() for _ in range(1000))
    row(BatchEnv(1).games.itemsize, f"{process.memory_info().rss - before:,} bytes in {steps:,} steps")


def start_up() -> None:
    """seconds from a fresh process to its first step"""

    def timed(folder: str) -> float:
        started = time.perf_counter()
        python(FIRST_STEP, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": f"{folder}/cache", "NUMBA_CACHE_DIR": ""})
        return time.perf_counter() - started

    for install in ("writable", "read-only"):
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "piquet_env")
            shutil.copytree(ROOT / "piquet_env", copy, ignore=shutil.ignore_patterns("__pycache__"))
            # A file in each cache folder's place bars even a superuser.
            for package in copy.rglob("__init__.py") if install == "read-only" else ():
                package.with_name("__pycache__").touch()
            row(install, f"{timed(folder):.1f} at first", f"{min(timed(folder) for _ in range(3)):.2f} after")


def frames() -> None:
    """milliseconds for a picture: the first, which draws the cards, and the rest of 30 games"""
    env, times = piquet_v0.env(render_mode="rgb_array"), []
    for seed in range(30):
        env.reset(seed=seed)
        while not env.game.is_over():
            env.step(random.choice(env.game.legal_actions()))
            started = time.perf_counter()
            env.render()
            times.append(1000 * (time.perf_counter() - started))
    row(f"first {times[0]:.0f}", f"mean {np.mean(times[1:]):.1f}", f"95th centile {np.percentile(times[1:], 95):.1f}")


def records() -> None:
    """reading and replaying records: games, seconds, and the peak of memory while reading"""
    with tempfile.TemporaryDirectory() as folder:
        for games in (1000, 10_000):
            path = Path(folder, f"{games}.jsonl")
            arena(["random", "heuristic"], games // 2, record=path)
            started = time.perf_counter()
            for record in read_records(path):
                record.replay()
            seconds = time.perf_counter() - started
            tracemalloc.start()
            row(sum(1 for _ in read_records(path)), f"{seconds:.2f}", f"{tracemalloc.get_traced_memory()[1]:,} bytes")
            tracemalloc.stop()


if __name__ == "__main__":
    main(speed, variants, tokens, threads, memory, start_up, frames, records)
