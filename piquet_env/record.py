"""Games as lines of JSON. docs/records.md describes the format."""

import json
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from piquet_env.actions import Action, parse_action
from piquet_env.cards import cards_in, cards_text, parse_cards
from piquet_env.config import Config
from piquet_env.errors import PiquetError, brief, whole
from piquet_env.files import encoding_of
from piquet_env.state import State

VERSION = 1
LONGEST_RECORD = 2**20
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')


class RecordError(PiquetError):
    """A record that cannot be read, or that the engine does not bear out."""


@dataclass
class Record:
    options: dict[str, Any]
    opening: dict[str, Any]  # reset's options: deals, elder, scores
    actions: list[Any]  # ids; a file may give names instead
    result: dict[str, Any] | None = None  # None while the game is unfinished
    notes: dict[str, Any] = field(default_factory=dict)
    check: str | None = None
    source: str = field(default="record", compare=False)

    @staticmethod
    def of(game: State, **notes: Any) -> "Record":
        options = {key: value for key, value in game.config.options().items() if not key.startswith("render")}
        opening = game.opening()
        check = _check(opening, game.history)
        return Record(options, opening, list(game.history), _result(game), notes, check)

    def to_json(self) -> str:
        data = {"piquet_record": VERSION, "options": self.options, **self.opening, "actions": self.actions}
        data |= {"result": self.result, "check": self.check} | ({"notes": self.notes} if self.notes else {})
        return json.dumps(data, separators=(",", ":"))

    @staticmethod
    def from_json(text: str, source: str = "record") -> "Record":
        try:
            data = json.loads(text)
            if not isinstance(data, dict) or "piquet_record" not in data:
                raise PiquetError("this is not a Piquet record: it has no 'piquet_record' version")
            if whole("the record's version", data["piquet_record"], 1) > VERSION:
                raise PiquetError(
                    f"the record is version {data['piquet_record']}, and this release reads up to "
                    f"{VERSION}: upgrade piquet-env"
                )
            kinds = {"options": dict, "deals": list, "actions": list}
            kinds_if_given = {"result": dict, "notes": dict, "check": str}
            for key, kind in (kinds | kinds_if_given).items():
                if not isinstance(data.get(key), kind) and (key in kinds or data.get(key) is not None):
                    raise PiquetError(f"{key!r} must be a {kind.__name__}, not {brief(data.get(key))}")
            opening = {
                "deals": [cards_text(parse_cards(deal)) for deal in data["deals"]],
                "elder": data.get("elder"),
                "scores": data.get("scores"),
            }
        except (ValueError, RecursionError) as error:
            raise RecordError(f"{source}: {error}") from None
        notes = data.get("notes") or {}
        return Record(data["options"], opening, data["actions"], data.get("result"), notes, data.get("check"), source)

    def moves(self, key: int = 0) -> Iterator[tuple[State, Action | None]]:
        """The one game, before each action and last with None, checked as it goes.

        `key` shuffles any deals that come after an unfinished record ends.
        """
        where = self.source
        try:
            game = State.dealt(Config.of(**self.options), key, start=self.opening)
            crc = _first_check(game.opening() | {"deals": self.opening["deals"]})
            for number, given in enumerate(self.actions, start=1):
                where = f"{self.source}, move {number}"
                action = _named(game, given) if isinstance(given, str) else given
                before = game.clone()
                game.step(action)
                crc = _next_check(crc, action)
                if self.check is not None and self.check[2 * number - 2 : 2 * number].lower() != _digits(crc):
                    what = "this move or the deal" if number == 1 else "this move"
                    raise PiquetError(f"{what} has been altered: it does not match the record's 'check'")
                yield before, int(action)
            if game.games["deal"].item() >= len(self.opening["deals"]):
                raise PiquetError(f"deal {len(self.opening['deals']) + 1} is missing")
            if self.result != _result(game) and (self.result is not None or self.check is not None):
                raise PiquetError(
                    f"the result has been altered: the record has {json.dumps(self.result)[:200]}, "
                    f"and the moves give {json.dumps(_result(game))}"
                )
        except PiquetError as error:
            raise RecordError(f"{where}: {error}") from None
        yield game, None

    def replay(self, key: int = 0) -> State:
        """The game at the end of the record, checked against the engine."""
        for game, action in self.moves(key):
            if action is None:
                return game
        raise AssertionError("moves() ends with the last position")


def _named(game: State, name: str) -> Action:
    hand = cards_in(game.games["hands"][0, game.games["turn"].item()])
    return parse_action(name, hand, game.config.pack_name)


def _result(game: State) -> dict[str, Any] | None:
    return (
        {"scores": game.scores, "settlement": game.games["balances"][0, : game.config.players].tolist()}
        if game.is_over()
        else None
    )


def _first_check(opening: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps([opening["deals"], opening["elder"], opening["scores"]]).encode())


def _next_check(crc: int, action: Action) -> int:
    return zlib.crc32(b"%d " % action, crc)


def _digits(crc: int) -> str:
    return f"{crc & 255:02x}"


def _check(opening: dict[str, Any], actions: list[Action]) -> str:
    """A byte of running checksum for each move, so that a change which is still legal can be located."""
    crc = _first_check(opening)
    return "".join(_digits(crc := _next_check(crc, action)) for action in actions)


class RecordWriter:
    """Adds records to a file, each in one write. It holds nothing open, so it can be copied and pickled."""

    def __init__(self, path: str | PathLike):
        if not isinstance(path, str | PathLike):
            raise PiquetError(f"record must be a file's path, not {brief(path)}")
        self.path = Path(path).absolute()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab+") as file:
                file.seek(0)
                head = file.read(4096)
        except OSError as error:
            raise PiquetError(f"cannot record to {path}: {error.strerror}") from None
        start = head.removeprefix(b"\xef\xbb\xbf").strip()
        if start and b'"piquet_record"' not in start and not b'{"piquet_record"'.startswith(start):
            raise PiquetError(f"{path} holds something other than UTF-8 records: name another file")

    def write(self, *records: Record) -> None:
        lines = "".join(record.to_json() + "\n" for record in records).encode()
        with self.path.open("ab+", buffering=0) as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                lines = lines if file.read(1) == b"\n" else b"\n" + lines
            file.write(lines)


def _cut_off(source: str) -> None:
    warnings.warn(f"{source}: this record is cut off, and is skipped", stacklevel=3)


def read_records(path: str | PathLike) -> Iterator[Record]:
    """The records of a file, one at a time. `Record.replay` checks one against the engine."""
    try:
        with open(path, "rb") as raw:
            encoding = encoding_of(raw.read(2))
    except OSError as error:
        raise RecordError(f"cannot read {path}: {error.strerror}") from None
    with open(path, encoding=encoding, errors="replace") as file:
        parts: list[str] = []
        source, depth, size = "", 0, 0
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_RECORD + 2), ""), start=1):
            line = line.lstrip("\ufeff")
            if parts and line.startswith("{"):
                _cut_off(source)
                parts = []
            if not parts:
                source, depth, size = f"{path}, line {number}", 0, 0
            size += len(line.rstrip("\n"))
            if size > LONGEST_RECORD:
                raise RecordError(f"{source}: a record may be 1 MB at most")
            if not parts and not (line := line.lstrip("[], \t\n")):
                continue
            parts.append(line)
            bare = _STRING.sub("", line)
            depth += bare.count("{") - bare.count("}")
            if depth <= 0:
                yield Record.from_json("".join(parts).rstrip("], \t\n"), source)
                parts = []
        if parts:
            _cut_off(source)
