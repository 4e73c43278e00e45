"""Running independent jobs in this process, in several, or on Ray."""

import logging
import os
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from piquet_agents.threads import cores
from piquet_env._support.checks import check_int, require
from piquet_env._support.memory import MMAP_THRESHOLD, TRIM_THRESHOLD
from piquet_env.errors import PiquetError

_WORKER_ENVIRONMENT = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")},
    # Jobs keep compiled code and tables on purpose, which loky would take for a leak and end the worker for.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
    "MALLOC_MMAP_THRESHOLD_": str(MMAP_THRESHOLD),
    "MALLOC_TRIM_THRESHOLD_": str(TRIM_THRESHOLD),
}


def _check_answers(address: str) -> None:
    """Ray itself tries a dead address for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if host and port.isdecimal():
        try:
            socket.create_connection((host.strip("[]"), check_int("the port", int(port), 1, 65535)), timeout=10).close()
        except (OSError, UnicodeError) as error:
            raise PiquetError(f"cannot join the Ray cluster at {address}: {error}") from None


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Ray swaps the loopback address for the machine's own unless its support for clusters is off.

    It reads the variable at import: its workers have yet to, and this process may have done so long ago.
    """
    from unittest.mock import patch

    with ExitStack() as patches:
        patches.enter_context(patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
        try:
            patches.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        except (ImportError, AttributeError):
            raise PiquetError(
                "this release of Ray cannot be kept to the loopback address: "
                "start it yourself with `ray start --head`, and pass --ray-address"
            ) from None
        yield


def _serve(parent: int) -> None:
    """Make this process a worker, which is its parent's to stop, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    for each in (signal.SIGINT, signal.SIGTERM):  # they may be sent to every process of the command
        signal.signal(each, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _outcome(job: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return job(*arguments)
    except Exception as error:
        return error


class Workers:
    """Where independent jobs run. Use it in a `with` block, which stops what it started.

    Args:
        count: How many workers of a local Ray to start; 0 runs jobs in this process.
        address: A Ray cluster to join instead.

    Raises:
        PiquetError: Nothing answers at the address, or the `ray` extra is not installed.
    """

    def __init__(self, count: int = 0, address: str | None = None):
        self.count, self.address = check_int("workers", count, 0, 100_000), address or None
        if self.address:
            _check_answers(self.address)
        self._ray: Any = require("ray", "ray") if count or address else None
        self._undo = ExitStack()

    def _connect(self) -> None:
        from unittest.mock import patch

        self._undo.enter_context(patch.dict(os.environ, {"RAY_USAGE_STATS_ENABLED": "0"} | dict(os.environ)))
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        if self.address is None:
            self._undo.enter_context(_on_loopback())
            self._ray.init("local", num_cpus=self.count, include_dashboard=False, **quiet)
        else:
            try:
                self._ray.init(self.address, **quiet)
            except (ConnectionError, ValueError) as error:
                raise PiquetError(f"cannot join the Ray cluster at {self.address}: {error}") from None
        self._undo.callback(self._ray.shutdown)

    def map(self, job: Callable[..., Any], arguments: Iterable[tuple]) -> Iterator[Any]:
        """Run jobs. Each call's arguments are taken only when a worker is nearly ready for it.

        Args:
            job: A function.
            arguments: A tuple for each call.

        Yields:
            The results, in order.
        """
        if not self.remote:
            yield from (job(*each) for each in arguments)
            return
        submit, size = self._start(job)
        pending: deque[Any] = deque()
        for each in arguments:
            pending.append(submit(*each))
            if len(pending) >= 2 * size:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def outcomes(self, job: Callable[..., Any], arguments: Sequence[tuple]) -> Iterator[tuple[int, Any]]:
        """Run long jobs, of which some may fail without harm to the rest.

        Args:
            job: A function.
            arguments: A tuple for each call.

        Yields:
            As each call ends, its number, and its result or the exception that ended it.
        """
        if not self.remote:
            yield from ((number, _outcome(job, *each)) for number, each in enumerate(arguments))
            return
        submit = self._start(job)[0]
        pending = {submit(*each): number for number, each in enumerate(arguments)}
        while pending:
            (done,), _ = self._ray.wait(list(pending))
            yield pending.pop(done), _outcome(self._result, done)

    def _start(self, job: Callable[..., Any]) -> tuple[Callable[..., Any], int]:
        """A function that submits the job, and how many can run at once."""
        if not self._ray.is_initialized():
            handler = signal.getsignal(signal.SIGTERM)
            self._connect()
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray puts in its own
        return self._ray.remote(job).remote, max(1, int(self._ray.cluster_resources().get("CPU", 1)))

    def _result(self, pending: Any) -> Any:
        try:
            return self._ray.get(pending)
        except self._ray.exceptions.RayTaskError as error:
            raise (error.cause if isinstance(error.cause, PiquetError) else error) from None

    @property
    def remote(self) -> bool:
        """Whether jobs leave this process."""
        return self._ray is not None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *ignored: object) -> None:
        self._undo.close()


class Processes(Workers):
    """Workers that are processes of this machine, with one thread of linear algebra each. They need no extra.

    Args:
        count: How many; 0 for one a core.

    Raises:
        PiquetError: The count is not a whole number.
    """

    def __init__(self, count: int = 0):
        super().__init__()
        self.count = check_int("processes", count, 0, 1024) or cores()
        self._pool: Any = None

    @property
    def remote(self) -> bool:
        """Whether jobs leave this process."""
        return self.count > 1

    def _new_pool(self, size: int) -> Any:
        from loky import ProcessPoolExecutor  # which, unlike Python's own, can stop a worker in mid-job

        pool = ProcessPoolExecutor(size, initializer=_serve, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT)
        self._undo.callback(pool.shutdown, kill_workers=True)
        return pool

    def outcomes(self, job: Callable[..., Any], arguments: Sequence[tuple]) -> Iterator[tuple[int, Any]]:
        """As for `Workers`. Even a call that kills its process costs only itself.

        Args:
            job: A function.
            arguments: A tuple for each call.

        Yields:
            As each call ends, its number, and its result or the exception that ended it.
        """
        waiting, idle, running = deque(enumerate(arguments)), list[Any](), dict[Any, tuple[int, Any]]()
        while waiting or running:
            while waiting and len(running) < self.count:
                # A pool for each process, as the death of one breaks its whole pool.
                (number, each), pool = waiting.popleft(), idle.pop() if idle else self._new_pool(1)
                running[pool.submit(job, *each)] = number, pool
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                (number, pool), outcome = running.pop(done), _outcome(done.result)
                if not isinstance(outcome, BrokenExecutor):
                    idle.append(pool)
                yield number, outcome

    def _start(self, job: Callable[..., Any]) -> tuple[Callable[..., Any], int]:
        if self._pool is None:
            self._pool = self._new_pool(self.count)
            self._undo.callback(setattr, self, "_pool", None)
        return partial(self._pool.submit, job), self.count

    def _result(self, pending: Any) -> Any:
        return pending.result()
