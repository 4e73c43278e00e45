"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from piquet_env.errors import PiquetError


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "piquet-env"


@contextmanager
def replacing(path: str | PathLike) -> Iterator[Path]:
    """A draft to write, with the same suffix. It takes the place of `path` only once it is complete."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(*paths: str | PathLike | None, source: str | PathLike | None = None) -> None:
    """Refuse an output before long work, and not after it. None may replace the file `source`."""
    for path in (Path(each) for each in paths if each is not None):
        if source is not None and path.resolve() == Path(source).resolve():
            raise PiquetError(f"writing {path} would replace the records in it")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise PiquetError(f"cannot write the file {path}")


def write_text(path: str | PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def encoding_of(head: bytes) -> str:
    """The encoding of a text file that starts so. Windows tools add a byte-order mark, or write UTF-16."""
    return "utf-16" if head[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
