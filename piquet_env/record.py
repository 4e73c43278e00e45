"""Games as lines of JSON. docs/records.md describes the format."""

import io
import json
import os
import warnings
import weakref
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from piquet_env._support.checks import brief, check_int
from piquet_env._support.files import append_lines, encoding_of, is_stream, open_stream
from piquet_env._support.json_objects import json_objects
from piquet_env.actions import Action, parse_action
from piquet_env.cards import cards_in, cards_text, parse_cards
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.state import State

VERSION = 2  # which adds `deals_played`. A record without it is written as version 1, which every release reads
LONGEST_RECORD = 2**20


class RecordError(PiquetError):
    """A record that cannot be read, or that the engine does not bear out."""


@dataclass
class Record:
    """One game, in a form that can be [stored and replayed](../records.md).

    Attributes:
        options: The game's, where they are not the defaults.
        opening: The options of the `reset` that deals it.
        actions: Their ids or, in a file written by hand, their names.
        result: The final scores and the settlement; `None` while the game is unfinished.
        notes: Any JSON data, such as the agents' names.
        check: A running checksum of the moves.
        source: The file and line, for messages.
    """

    options: dict[str, Any]
    opening: dict[str, Any]  # reset's options: deals, elder, scores
    actions: list[Any]  # ids; a file may give names instead
    result: dict[str, Any] | None = None  # None while the game is unfinished
    notes: dict[str, Any] = field(default_factory=dict)
    check: str | None = None
    source: str = field(default="record", compare=False)

    @staticmethod
    def of(game: State, **notes: Any) -> "Record":
        """Record a game as far as it has gone.

        Args:
            game: The game.
            **notes: JSON data to keep with it.

        Returns:
            The record.
        """
        options = {key: value for key, value in game.config.options().items() if not key.startswith("render")}
        opening = game.opening()
        check = _check(opening, game.history)
        return Record(options, opening, list(game.history), _result(game), notes, check)

    def to_json(self) -> str:
        """Write the record.

        Returns:
            One line of JSON.
        """
        version = 2 if self.opening.get("deals_played") else 1
        data = {"piquet_record": version, "options": self.options, **self.opening, "actions": self.actions}
        data |= {"result": self.result, "check": self.check} | ({"notes": self.notes} if self.notes else {})
        return json.dumps(data, separators=(",", ":"))

    @staticmethod
    def from_json(text: str, source: str = "record") -> "Record":
        """Read one record.

        Args:
            text: Its JSON.
            source: What messages call it.

        Returns:
            The record, not yet checked against the engine.

        Raises:
            RecordError: The text is not a record, or is of a later version.
        """
        try:
            data = json.loads(text)
            if not isinstance(data, dict) or "piquet_record" not in data:
                raise PiquetError("this is not a Piquet record: it has no 'piquet_record' version")
            if check_int("the record's version", data["piquet_record"], 1) > VERSION:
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
            } | ({"deals_played": data["deals_played"]} if data.get("deals_played") else {})
        except (ValueError, RecursionError) as error:
            raise RecordError(f"{source}: {error}") from None
        notes = data.get("notes") or {}
        return Record(data["options"], opening, data["actions"], data.get("result"), notes, data.get("check"), source)

    def moves(self, key: int = 0) -> Iterator[tuple[State, Action | None]]:
        """Go through the game, checking it against the engine.

        Args:
            key: The RNG key for any deals that come after an unfinished record ends.

        Yields:
            The game before each action, with that action; and last the final position, with `None`.

        Raises:
            RecordError: A move is illegal or has been altered.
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
            if len(game.opening()["deals"]) > len(self.opening["deals"]):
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
        """Play the game to the end of the record.

        Args:
            key: As for `moves`.

        Returns:
            The final position.

        Raises:
            RecordError: A move is illegal or has been altered.
        """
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
    parts = [opening[key] for key in ("deals", "elder", "scores", "deals_played") if key in opening]
    return zlib.crc32(json.dumps(parts).encode())


def _next_check(crc: int, action: Action) -> int:
    return zlib.crc32(b"%d " % action, crc)


def _digits(crc: int) -> str:
    return f"{crc & 255:02x}"


def _check(opening: dict[str, Any], actions: list[Action]) -> str:
    """A byte of running checksum for each move, so that a change which is still legal can be located."""
    crc = _first_check(opening)
    return "".join(_digits(crc := _next_check(crc, action)) for action in actions)


class RecordWriter:
    """Adds records to a file, all of one call or none. It can be copied and pickled."""

    def __init__(self, path: str | PathLike):
        if not isinstance(path, str | PathLike):
            raise PiquetError(f"record must be a file's path, not {brief(path)}")
        self.path = Path(path).absolute()
        if is_stream(self.path):
            return
        try:
            Path(os.path.realpath(self.path)).parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab+") as file:
                file.seek(0)
                head = file.read(4096)
        except OSError as error:
            raise PiquetError(f"cannot record to {path}: {error.strerror}") from None
        start = head.removeprefix(b"\xef\xbb\xbf").strip()
        if start and b'"piquet_record"' not in start and not b'{"piquet_record"'.startswith(start):
            raise PiquetError(f"{path} holds something other than UTF-8 records: name another file")

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path}

    @cached_property
    def _stream(self) -> BinaryIO:
        """Kept open, as closing a pipe tells its reader that no more will come."""
        stream = open_stream(self.path)
        weakref.finalize(self, stream.raw.close)  # type: ignore[attr-defined]
        return stream

    def write(self, *records: Record) -> None:
        lines = "".join(record.to_json() + "\n" for record in records).encode()
        try:
            if is_stream(self.path):
                self._stream.write(lines)
                self._stream.flush()
            else:
                append_lines(self.path, lines)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise OSError(error.errno, f"cannot record to {self.path}: {error.strerror}") from None


def read_records(path: str | PathLike) -> Iterator[Record]:
    """Read a file or a pipe, in constant memory. A record that is cut off is skipped with a warning.

    Args:
        path: The file.

    Yields:
        Each record. `Record.replay` checks one against the engine.

    Raises:
        RecordError: The file cannot be read, or holds something else.
    """
    try:
        raw = open(path, "rb")
    except OSError as error:
        raise RecordError(f"cannot read {path}: {error.strerror}") from None
    with raw, io.TextIOWrapper(raw, encoding_of(raw.peek(2)), errors="replace") as file:
        for line, text, complete in json_objects(file, LONGEST_RECORD):
            source = f"{path}, line {line}"
            if len(text) > LONGEST_RECORD:
                raise RecordError(f"{source}: a record may be 1 MB at most")
            if complete:
                yield Record.from_json(text, source)
            else:
                warnings.warn(f"{source}: this record is cut off, and is skipped", stacklevel=2)
