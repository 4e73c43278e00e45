"""Where machine code is kept between runs: one file for each kernel and set of argument types.

A file's name holds a digest of all that its code was made from, so a file is never out of date, and a folder of them
can be moved or made read-only.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from piquet_env._support.files import cache_home, replacing

COMPILING = "compiling kernels for first use; this takes a moment"
UNWRITABLE = (
    "there is no writable folder for compiled code, so every run compiles again; "
    "set NUMBA_CACHE_DIR to a folder that you can write to"
)
used: set[Path] = set()  # the files that this process has read or written
said: set[str] = set()


def say_once(line: str) -> None:
    if line not in said:
        said.add(line)
        print(f"piquet-env: {line}", file=sys.stderr, flush=True)


def folders() -> list[Path]:
    """All are read, and the first that can be written to takes new files."""
    packaged = Path(__file__).parents[1] / "__pycache__" / "kernels"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "piquet-env").absolute()]
    return [packaged, cache_home() / "kernels"]


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _read(name: str) -> bytes | None:
    """A damaged file counts as missing."""
    for folder in folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if stored[:32] == _checksum(name, stored[32:]):
                used.add(folder / name)
                return stored[32:]
    return None


def _lock(name: str, held: ExitStack) -> Path | None:
    """The folder to write to. The system drops the lock if its process dies."""
    from filelock import FileLock  # slow to import, and seldom needed

    for folder in folders():
        with suppress(OSError, NotImplementedError):  # some network file systems have no locks
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                held.enter_context(FileLock(folder / f"{name}.lock"))
                return folder
    return None


def machine_code(name: str, build: Callable[[], bytes]) -> bytes:
    """From the cache, or else built by one of the processes that want it while the others wait."""
    if code := _read(name):
        return code
    with ExitStack() as held:
        folder = _lock(name, held)
        if code := _read(name):
            return code
        say_once(COMPILING)
        code = build()
        with suppress(OSError):
            if folder is not None:
                with replacing(folder / name) as draft:
                    draft.write_bytes(_checksum(name, code) + code)
                used.add(folder / name)
                return code
    say_once(UNWRITABLE)
    return code
