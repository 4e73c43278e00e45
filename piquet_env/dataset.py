"""Records as arrays, for imitation and offline learning."""

from collections.abc import Iterator
from os import PathLike
from typing import NamedTuple

import numpy as np

from piquet_env.errors import whole
from piquet_env.record import Record, RecordError, read_records


class Decisions(NamedTuple):
    """A row for each decision."""

    observations: np.ndarray
    action_masks: np.ndarray
    actions: np.ndarray
    returns: np.ndarray  # the mover's rewards from here to the end of the game
    players: np.ndarray
    games: np.ndarray  # which of the file's records, from 0


def _decisions(record: Record, number: int) -> Decisions | None:
    rows = []
    for game, action in record.moves():
        if action is not None:
            observation, mask = game.observe_with_mask(game.player)
            if mask[action]:  # a forfeiting action is no example to learn from
                rows.append((observation, mask, action, game.returns()[game.player], game.player, number))
    if not rows or not game.is_over():
        return None
    table = Decisions(*(np.array(column) for column in zip(*rows, strict=True)))
    return table._replace(returns=(np.array(game.returns())[table.players] - table.returns).astype(np.float32))


def _joined(parts: list[Decisions]) -> Decisions:
    return Decisions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def iter_arrays(path: str | PathLike, games: int = 256) -> Iterator[Decisions]:
    """The finished games of a file, checked against the engine, `games` at a time in constant memory."""
    parts, widths, games = [], None, whole("games", games, 1)
    for number, record in enumerate(read_records(path)):
        if (part := _decisions(record, number)) is None:
            continue
        own = part.observations.shape[1], part.action_masks.shape[1]
        if own != (widths := widths or own):
            raise RecordError(
                f"{record.source}: its observations and masks have sizes {own}, and earlier games' {widths}: "
                "keep games with other options in another file"
            )
        parts.append(part)
        if len(parts) == games:
            yield _joined(parts)
            parts = []
    if parts:
        yield _joined(parts)


def load_arrays(path: str | PathLike) -> Decisions:
    """All of `iter_arrays` at once."""
    if not (parts := list(iter_arrays(path))):
        raise RecordError(f"{path} holds no finished game")
    return _joined(parts)
