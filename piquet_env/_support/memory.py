"""How much memory there is, and how a process of our own keeps it."""

import ctypes
import math
import os
import platform
from contextlib import suppress
from pathlib import Path

from piquet_env.errors import PiquetError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ALWAYS_FITS = 2**26
MMAP_THRESHOLD, TRIM_THRESHOLD = 32 << 20, 512 << 20


def total_memory() -> float:
    """The bytes that this process may use; infinite where the system does not say."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse work that cannot fit. The system would accept it, and later kill the process."""
    if size > _ALWAYS_FITS and size > (total := total_memory()):
        raise PiquetError(f"{what} needs {size / 1e9:,.1f} GB of memory, and there is {total / 1e9:,.1f} GB: {remedy}")


def keep_freed_memory() -> None:
    """glibc gives large blocks back at once, and faulting them in again is a third of a training step on the CPU.

    It changes the whole process, so only the command calls it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, MMAP_THRESHOLD)
        mallopt(trim_threshold, TRIM_THRESHOLD)
