"""Writing a file whole or not at all."""

import glob
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from piquet_env.errors import PiquetError

_WAITS = (0, 0.01, 0.05, 0.2, 0.5, 1)  # seconds


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "piquet-env"


def data_cache() -> Path:
    """For all that is cached but compiled code."""
    return Path(os.environ.get("PIQUET_CACHE_DIR") or cache_home())


def _own_output(path: Path) -> int | None:
    """The descriptor of standard output or error, if the path leads there, as /dev/stdout does."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or our own output, which must be written through and not replaced."""
    return path.exists() and not path.is_dir() and (not path.is_file() or _own_output(path) is not None)


def open_stream(path: Path) -> BinaryIO:
    descriptor = _own_output(path)
    return open(path if descriptor is None else os.dup(descriptor), "wb")


class FileHeld(PiquetError, PermissionError):
    """A file could not be replaced, as on Windows while another program has it open."""


def _put_in_place(draft: Path, target: Path) -> None:
    aside = target.with_name(f"{target.stem[:100]}.piquet-new{target.suffix}")
    for wait in _WAITS:  # a virus scanner or an indexer soon lets go
        time.sleep(wait)
        with suppress(PermissionError):
            draft.replace(target)
            break
    else:
        draft.replace(aside)
        raise FileHeld(f"cannot replace {target}, which another program may have open: the new one is {aside.name}")
    with suppress(OSError):
        aside.unlink()


@contextmanager
def replacing(path: str | PathLike) -> Iterator[Path]:
    """A draft to write, with the same suffix. Once complete it replaces `path`, or the file that `path` links to."""
    path = Path(path)
    if is_stream(path):
        with tempfile.TemporaryDirectory() as folder:
            yield (draft := Path(folder, f"draft{path.suffix}"))
            with open_stream(path) as stream:
                stream.write(draft.read_bytes())
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.stem[:100]}.{secrets.token_hex(4)}.piquet-draft{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        _put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Those that a killed process left for this file. Call it only while nothing else writes the file."""
    for draft in path.parent.glob(f".{glob.escape(path.stem)}.{'[0-9a-f]' * 8}.piquet-draft{path.suffix}"):
        draft.unlink()


def check_writable(*paths: str | PathLike | None, source: str | PathLike | None = None) -> None:
    """Refuse an output before long work, and not after it. None may replace another, or the file `source`."""
    taken = [] if source is None else [os.path.realpath(source)]
    for path in (Path(each) for each in paths if each is not None):
        target = Path(os.path.realpath(path))
        if is_stream(path):
            writable = os.access(path, os.W_OK)
        elif str(target) in taken:
            raise PiquetError(f"writing {path} would replace the records or the other output in it")
        else:
            folder = next((parent for parent in target.parents if parent.exists()), target)
            writable = not target.is_dir() and folder.is_dir() and os.access(folder, os.W_OK)
        if not writable:
            raise PiquetError(f"cannot write the file {path}")
        taken.append(str(target))


def write_text(path: str | PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def append_lines(path: Path, lines: bytes) -> None:
    """Add whole lines to a file. If it cannot grow to hold them all, it is left as it was."""
    with path.open("ab+", buffering=0) as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            lines = lines if file.read(1) == b"\n" else b"\n" + lines
        written = 0
        try:
            while written < len(lines):  # a full disk takes a part without complaint, and refuses the rest
                written += file.write(lines[written:])
        except OSError:
            if os.fstat(file.fileno()).st_size == size + written:  # nobody else has added to it
                file.truncate(size)
            raise


def encoding_of(head: bytes) -> str:
    """The encoding of a text file that starts so. Windows tools add a byte-order mark, or write UTF-16."""
    return "utf-16" if head[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
