"""Sharing objects among threads, forking, and Ctrl-C."""

import multiprocessing
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from helpers import view, walk
from piquet_agents import Belief, Solver, load
from piquet_env import BatchEnv, IllegalAction, InUse, Record, State
from piquet_env._compile.jit import kernel
from piquet_env.locks import computed_once


@pytest.fixture(autouse=True)
def switch_often():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def on_threads(work, inputs):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, inputs))


def test_one_solver_serves_several_threads():
    packs, solver = [random.Random(seed).sample(range(32), 24) for seed in range(300)], Solver()
    alone = [Solver().value(pack[:12], pack[12:]) for pack in packs]
    assert on_threads(lambda pack: solver.value(pack[:12], pack[12:]), packs) == alone


def test_one_belief_and_one_agent_serve_several_threads():
    state = next(each for each in walk(State(3), agent="heuristic") if view(each).asked == "lead")
    belief, agent = Belief(state.observe(0)), load("pimc:samples=4")

    def work(seed):
        action = agent.act([state.observe(0)], [state.action_mask()], [seed])[0]
        return action, [each.history for each in belief.sample_states(20, seed)]

    assert on_threads(work, range(100)) == list(map(work, range(100)))


def test_a_game_that_several_threads_step_stays_a_game():
    for seed in range(5):
        state = State(seed, match="rubicon", discard="cards")

        def work(_, state=state):
            while not state.is_over():
                with suppress(InUse, IllegalAction, IndexError):
                    Record.of(state.clone())
                    state.step(state.legal_actions()[0])

        on_threads(work, range(4))
        assert Record.of(state).replay().returns() == state.returns()


def test_a_batch_that_several_threads_step_takes_one_step_at_a_time():
    shared, alone = (BatchEnv(2000, discard="cards") for _ in range(2))
    first, taken = shared.reset(), []

    def work(_):
        for _ in range(30):
            with suppress(IllegalAction):
                shared.step(shared.restart(first.terminated).action_mask.argmax(axis=1))
                taken.append(1)

    on_threads(work, range(4))
    step = alone.reset()
    for _ in taken:
        step = alone.step(step.action_mask.argmax(axis=1))
    assert np.array_equal(shared.state(), alone.state())


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_threaded_batch_goes_on_in_a_forked_child():
    batch = BatchEnv(64, threads=2)
    actions = batch.reset().action_mask.argmax(axis=1)
    child = multiprocessing.get_context("fork").Process(target=batch.step, args=(actions,), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("agent", ["pimc:samples=2000", "ismcts:iterations=200000"])
def test_ctrl_c_stops_a_search_on_two_threads(agent):
    code = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
from piquet_agents import load
from piquet_env import BatchEnv
step = BatchEnv(5000).reset()
load("{agent[:-2]}").act(step.observation[:1], step.action_mask[:1])
print(flush=True)
load("{agent},threads=2").act(step.observation, step.action_mask)"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=120)[1]  # the whole search would take an hour
        finally:
            process.kill()


def test_threads_that_make_a_kernels_first_call_together_compile_it_once(monkeypatch):
    @kernel
    def next_number(number):
        return number + 1

    together, asked, compile_ = threading.Barrier(4), [], type(next_number).compile

    def counted(self, signature):
        asked.append(signature)
        if len(asked) <= 4:
            together.wait(60)  # so all four have found no entry
        return compile_(self, signature)

    monkeypatch.setattr(type(next_number), "compile", counted)
    assert on_threads(next_number, range(4)) == [1, 2, 3, 4]
    assert [next_number(number) for number in range(100)] == list(range(1, 101))
    assert len(asked) == 4


def test_threads_that_want_one_table_together_make_it_once():
    made = []

    @computed_once
    def table(size):
        made.append(size)
        time.sleep(0.05)
        return size

    assert (on_threads(table, [7] * 4), made) == ([7] * 4, [7])
