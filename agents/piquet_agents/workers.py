"""Running independent jobs here, or on Ray workers."""

import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from piquet_env.errors import PiquetError, require, whole


def _check_answers(address: str) -> None:
    """Ray itself tries a dead address for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if host and port.isdecimal():
        try:
            socket.create_connection((host.strip("[]"), whole("the port", int(port), 1, 65535)), timeout=10).close()
        except (OSError, UnicodeError) as error:
            raise PiquetError(f"cannot join the Ray cluster at {address}: {error}") from None


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Ray swaps the loopback address for the machine's own unless this is off.

    It reads the variable at import: its workers have yet to, and this process may have done so long ago.
    """
    from unittest.mock import patch

    from ray._private import ray_constants

    off = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    with patch.dict(os.environ, off), patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
        yield


class Workers:
    """Where independent jobs run. Use it in a `with` block, which stops what it started.

    Args:
        count: How many workers of a local Ray to start; 0 runs jobs in this process.
        address: A Ray cluster to join instead.

    Raises:
        PiquetError: Nothing answers at the address, or the `ray` extra is not installed.
    """

    def __init__(self, count: int = 0, address: str | None = None):
        self.count, self.address = whole("workers", count, 0, 100_000), address or None
        if self.address:
            _check_answers(self.address)
        self._ray: Any = require("ray", "ray") if count or address else None
        self._undo = ExitStack()

    def _connect(self) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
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
        """Run jobs.

        Args:
            job: A function.
            arguments: A tuple for each call.

        Yields:
            The results, in order.
        """
        if self._ray is None:
            yield from (job(*each) for each in arguments)
            return
        if not self._ray.is_initialized():
            self._connect()
        remote = self._ray.remote(job)
        for pending in [remote.remote(*each) for each in arguments]:
            try:
                yield self._ray.get(pending)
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
