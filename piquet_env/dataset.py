"""Records as arrays, for imitation and offline learning."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from os import PathLike
from typing import NamedTuple

import numpy as np

from piquet_env._support.checks import check_int
from piquet_env.actions import PASS, Action, discard_action
from piquet_env.cards import cards_in
from piquet_env.engine.state import EXCHANGE
from piquet_env.record import Record, RecordError, read_records
from piquet_env.state import State


class _Columns(NamedTuple):
    observations: np.ndarray
    action_masks: np.ndarray
    actions: np.ndarray
    returns: np.ndarray
    players: np.ndarray
    games: np.ndarray


class Decisions(_Columns):
    """Arrays with a row for each decision. It unpacks into the first six.

    Attributes:
        observations: What the mover saw.
        action_masks: What he could do.
        actions: What he did.
        returns: His rewards from there to the end of the game.
        players: Who he was.
        games: Which of the file's records it is from, counting from 0.
        probabilities: His [chance of doing it](../records.md#the-chance-of-each-action); NaN if that was not kept.
    """

    probabilities: np.ndarray


def _decisions_of(*columns: np.ndarray) -> Decisions:
    decisions = Decisions(*columns[:-1])
    decisions.probabilities = columns[-1]
    return decisions


def _chances(record: Record) -> np.ndarray:
    given = record.notes.get("probabilities", [None] * len(record.actions))
    with suppress(TypeError, ValueError):
        chances = np.array(given, float)
        if chances.shape == (len(record.actions),) and not ((chances < 0) | (chances > 1)).any():
            return chances
    raise RecordError(f"{record.source}: its 'probabilities' must have a chance, or null, for each action")


def in_other_mode(twin: State, game: State, action: Action) -> Iterator[Action]:
    """The actions that keep `twin`, which has the other `discard`, level with this move of the exchange."""
    after, seat, exchanged = game.clone(), game.games["turn"].item(), game.games["exchanged"].item()
    after.step(action)
    if after.games["exchanged"].item() == exchanged:
        return  # he has more cards to pick
    cards = cards_in(after.games["discards"][0, seat])
    if twin.config.discard == "set":
        yield discard_action(cards, cards_in(twin.games["hands"][0, seat]), twin.config.pack_name)
        return
    yield from cards
    if twin.games["exchanged"].item() == exchanged:
        yield PASS


def _decisions(record: Record, number: int, discard: str | None) -> Decisions | None:
    rows, twin, chances = [], None, iter(_chances(record))
    for game, action in record.moves():
        if twin is None:
            twin = State.dealt(game.config.but(discard=discard or game.config.discard), 0, start=record.opening)
        if action is None or not game.action_mask()[action]:  # a forfeiting action is no example to learn from
            continue
        actions: Iterable[Action] = [action]
        chance = next(chances)
        if game.games["phase"].item() == EXCHANGE and twin.config.discard != game.config.discard:
            actions, chance = in_other_mode(twin, game, action), chance if discard == "cards" else np.nan
        for each in actions:
            observation, mask = twin.observe_with_mask(game.player)
            rows.append((observation, mask, each, game.returns()[game.player], game.player, number, chance))
            twin.step(each)
            chance = chance if np.isnan(chance) else 1.0  # the first pick has the chance of the whole set
    if not rows or not game.is_over():
        return None
    observations, masks, taken, so_far, players, *rest = (np.array(column) for column in zip(*rows, strict=True))
    returns = (np.array(game.returns())[players] - so_far).astype(np.float32)
    return _decisions_of(observations, masks, taken, returns, players, *rest)


def _joined(parts: list[Decisions]) -> Decisions:
    return _decisions_of(*map(np.concatenate, zip(*((*each, each.probabilities) for each in parts), strict=True)))


def iter_arrays(path: str | PathLike, games: int = 256, discard: str | None = None) -> Iterator[Decisions]:
    """Read the finished games of a record file as arrays, in constant memory.

    Args:
        path: The file.
        games: How many games go into each part.
        discard: `"cards"` or `"set"`, to have the games as that option would have asked for them.

    Yields:
        Their decisions.

    Raises:
        RecordError: A record is wrong, or the games have arrays of different widths.
    """
    parts, widths, games = [], None, check_int("games", games, 1)
    for number, record in enumerate(read_records(path)):
        if (part := _decisions(record, number, discard)) is None:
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


def load_arrays(path: str | PathLike, discard: str | None = None) -> Decisions:
    """Read all of `iter_arrays` at once.

    Args:
        path: The file.
        discard: As for `iter_arrays`.

    Returns:
        Its decisions.

    Raises:
        RecordError: A record is wrong, or no game is finished.
    """
    if not (parts := list(iter_arrays(path, discard=discard))):
        raise RecordError(f"{path} holds no finished game")
    return _joined(parts)
