"""Objects that threads can share. Kernels release the GIL, so it protects nothing that they write to."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class Lock(type(threading.RLock())):  # type: ignore[misc]
    """A reentrant lock whose copy is a new lock, so that its owner can be copied and pickled."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type, tuple]:
        return Lock, ()


def one_at_a_time(method: Method) -> Method:
    """Run a method while holding its object's `_lock`."""

    @functools.wraps(method)
    def call(self: Any, *arguments: Any, **named: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **named)

    return cast(Method, call)


def computed_once(function: Method) -> Method:
    """A cache for costly tables. Threads that want one together wait for the first, and do not repeat its work."""
    cached, lock = functools.lru_cache(maxsize=16)(function), threading.RLock()

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with lock:
            return cached(*arguments)

    return cast(Method, call)
