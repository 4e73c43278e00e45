"""Arrays of the engine's records, as search uses them: showing each to its mover, and moving them all."""

from collections.abc import Sequence

import numpy as np

from piquet_env._compile.jit import kernel
from piquet_env.actions import FIRST_DISCARD
from piquet_env.config import Config
from piquet_env.engine.drive import count_many
from piquet_env.engine.observe import observe_seat, write_mask
from piquet_env.engine.state import BETWEEN_DEALS, ELDER, Game, Seat
from piquet_env.engine.step import apply, begin, count_legal, nth_legal, wants_set

PHASES = ("discards", "calls", "cards")  # the kinds of decision, as reports name them


@kernel
def _show(games: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(games)):
        observe_seat(games[row], games[row].turn, observations[row])
        if masks.shape[1] > FIRST_DISCARD or not wants_set(games[row]):
            write_mask(games[row], masks[row])


def shown_to_movers(games: np.ndarray, config: Config, width: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Observations and boolean masks. A `width` of `FIRST_DISCARD` leaves the discard sets out."""
    observations = np.empty((len(games), config.observation_size), np.int8)
    masks = np.zeros((len(games), width or config.num_actions), np.int8)
    _show(games, observations, masks)
    return observations, masks.view(bool)


@kernel
def shows(game: Game, seat: Seat, observation: np.ndarray, scratch: np.ndarray) -> bool:
    observe_seat(game, seat, scratch)
    differences = 0
    for place in range(len(observation)):
        differences |= scratch[place] ^ observation[place]
    return differences == 0


@kernel
def skip_forced(game: Game) -> None:
    while game.phase < BETWEEN_DEALS and count_legal(game) == 1:
        apply(game, nth_legal(game, 0))


@kernel
def move_all(games: np.ndarray, actions: np.ndarray, and_forced: bool) -> None:
    """Take a legal action in each game, or none where it is negative; and perhaps the forced moves after it."""
    for row in range(len(games)):
        if actions[row] >= 0:
            apply(games[row], actions[row])
        if and_forced:
            skip_forced(games[row])


@kernel
def deal_all(games: np.ndarray, packs: np.ndarray) -> None:
    for row in range(len(games)):
        games[row].scripted = 1
        begin(games[row], ELDER, packs[row : row + 1])


@kernel
def move_by_place(games: np.ndarray, places: np.ndarray) -> None:
    """Take the legal action that has this place among each game's."""
    for row in range(len(games)):
        apply(games[row], nth_legal(games[row], places[row]))


@kernel
def _list_legal(games: np.ndarray, parents: np.ndarray, places: np.ndarray, actions: np.ndarray) -> None:
    found = 0
    for row in range(len(games)):
        for place in range(count_legal(games[row])):
            parents[found], places[found], actions[found] = row, place, nth_legal(games[row], place)
            found += 1


def legal_counts(games: np.ndarray) -> np.ndarray:
    counts = np.empty(len(games), np.int64)
    count_many(games, counts)
    return counts


def legal_moves(games: np.ndarray) -> np.ndarray:
    """[3, moves]: each move's game, its place among that game's moves, and its action."""
    moves = np.empty((3, legal_counts(games).sum()), np.int64)
    _list_legal(games, *moves)
    return moves


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, which would copy records field by field."""
    return np.concatenate([each.view(np.uint8) for each in parts]).view(parts[0].dtype)
