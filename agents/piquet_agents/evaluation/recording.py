"""Adding games to a record file without repeating those that it holds."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from os import PathLike

from piquet_env._support.files import is_stream
from piquet_env.record import Record, RecordWriter, read_records


class NewRecords:
    """`same_as` gives, for the name of a copy of an agent, the name of the first. Their games are one game."""

    def __init__(self, path: str | PathLike, same_as: Mapping[str, str] | None = None):
        self._writer = RecordWriter(path)
        self._same_as = same_as or {}
        path = self._writer.path
        self._known = set() if is_stream(path) else set(map(self._key, read_records(path)))

    def _key(self, record: Record) -> bytes:
        agents = record.notes.get("agents")
        names = [self._same_as.get(str(name), name) for name in agents] if isinstance(agents, list) else agents
        game = [record.options, record.opening, record.actions, record.notes | {"agents": names}]
        return hashlib.blake2b(json.dumps(game, sort_keys=True).encode(), digest_size=16).digest()

    def write(self, records: Iterable[Record]) -> None:
        new: dict[bytes, Record] = {}
        for record in records:
            key = self._key(record)
            if key not in self._known:
                new.setdefault(key, record)
        if new:
            self._writer.write(*new.values())
        self._known |= new.keys()
