"""Running independent jobs here, or on Ray workers."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from piquet_env.errors import PiquetError, require, whole


class Workers:
    """With a `count` or an `address`, jobs go to Ray: to a local one, or to that cluster."""

    def __init__(self, count: int = 0, address: str | None = None):
        self.count, self.address = whole("workers", count, 0, 100_000), address or None
        self._ray: Any = require("ray", "ray") if count or address else None
        self._ours = False

    def _connect(self) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        if self.address is None:
            self._ray.init("local", num_cpus=self.count, include_dashboard=False, _node_ip_address="127.0.0.1", **quiet)
        else:
            try:
                self._ray.init(self.address, **quiet)
            except (ConnectionError, ValueError) as error:
                raise PiquetError(f"cannot join the Ray cluster at {self.address}: {error}") from None
        self._ours = True

    def map(self, job: Callable[..., Any], arguments: Iterable[tuple]) -> Iterator[Any]:
        """`job(*each)` for each of `arguments`, in order."""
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
        return self._ray is not None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *ignored: object) -> None:
        if self._ours:
            self._ray.shutdown()
            self._ours = False
