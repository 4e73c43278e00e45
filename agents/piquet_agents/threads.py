"""Running rows of work on several threads, so that Ctrl-C or an error stops them all."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor

_this_thread = threading.local()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_pieces(size: int, piece: int) -> Iterator[slice]:
    """Slices of long work. A kernel cannot be interrupted, so it is between them that a thread stops."""
    for first in range(0, size, piece):
        if hasattr(_this_thread, "stop") and _this_thread.stop.is_set():
            raise CancelledError
        yield slice(first, min(size, first + piece))


def in_threads(work: Callable[[int], None], rows: int, threads: int) -> None:
    """Call `work(row)` for every row. Kernels release the GIL."""
    threads, waiting, stop = min(threads, rows), iter(range(rows)), threading.Event()

    def take_rows() -> None:
        for row in waiting:
            if stop.is_set():
                return
            work(row)

    def help_out() -> None:
        _this_thread.stop = stop
        take_rows()

    if threads <= 1:
        return take_rows()
    with ThreadPoolExecutor(threads - 1) as pool:
        try:
            helpers = [pool.submit(help_out) for _ in range(threads - 1)]
            take_rows()
            for helper in helpers:
                helper.result()
        finally:
            stop.set()
