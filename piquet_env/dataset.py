"""Records as arrays, for imitation and offline learning."""

from collections.abc import Iterator
from os import PathLike
from typing import NamedTuple

import numpy as np

from piquet_env._support.checks import check_int
from piquet_env.record import Record, RecordError, read_records


class Decisions(NamedTuple):
    """Arrays with a row for each decision.

    Attributes:
        observations: What the mover saw.
        action_masks: What he could do.
        actions: What he did.
        returns: His rewards from there to the end of the game.
        players: Who he was.
        games: Which of the file's records it is from, counting from 0.
    """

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
    decisions = Decisions(*(np.array(column) for column in zip(*rows, strict=True)))
    return decisions._replace(
        returns=(np.array(game.returns())[decisions.players] - decisions.returns).astype(np.float32)
    )


def _joined(parts: list[Decisions]) -> Decisions:
    return Decisions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def iter_arrays(path: str | PathLike, games: int = 256) -> Iterator[Decisions]:
    """Read the finished games of a record file as arrays, in constant memory.

    Args:
        path: The file.
        games: How many games go into each part.

    Yields:
        Their decisions.

    Raises:
        RecordError: A record is wrong, or the games have arrays of different widths.
    """
    parts, widths, games = [], None, check_int("games", games, 1)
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
    """Read all of `iter_arrays` at once.

    Args:
        path: The file.

    Returns:
        Its decisions.

    Raises:
        RecordError: A record is wrong, or no game is finished.
    """
    if not (parts := list(iter_arrays(path))):
        raise RecordError(f"{path} holds no finished game")
    return _joined(parts)
