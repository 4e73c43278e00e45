"""A file of the replies that have been paid for."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from piquet_env.errors import PiquetError

VERSION = 1
_OURS = 0x50495155  # SQLite's `application_id`


class Reply(NamedTuple):
    text: str
    cut_off: bool
    prompt_tokens: int
    reply_tokens: int


class ReplyCache:
    """It is SQLite, so threads and processes can share it, and a kill leaves it whole."""

    def __init__(self, path: Path):
        self.path = path.expanduser().absolute()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._open() as file:
            file.execute("BEGIN IMMEDIATE")
            if not file.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                file.execute("CREATE TABLE replies (request TEXT PRIMARY KEY, reply TEXT)")
                file.execute(f"PRAGMA application_id = {_OURS}")
                file.execute(f"PRAGMA user_version = {VERSION}")
            if file.execute("PRAGMA application_id").fetchone()[0] != _OURS:
                raise PiquetError(f"{path} is another program's database: name another file as the cache")
            if file.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                raise PiquetError(f"{path} is from a newer release: upgrade piquet-env")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as file, file:
                yield file
        except sqlite3.Error as error:
            raise PiquetError(f"cannot use {self.path} as the cache of replies: {error}") from None

    def get(self, request: Any) -> Reply | None:
        with self._open() as file:
            found = file.execute("SELECT reply FROM replies WHERE request = ?", [_digest(request)]).fetchone()
        return Reply(*json.loads(found[0])) if found else None

    def put(self, request: Any, reply: Reply) -> None:
        with self._open() as file:
            file.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", [_digest(request), json.dumps(reply)])


def _digest(request: Any) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
