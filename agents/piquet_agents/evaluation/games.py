"""Playing a batch of games with an agent in each chair."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.isolation import is_stateless, opaque_ids
from piquet_agents.positions import joined, legal_counts, move_all
from piquet_env._compile.jit import kernel
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.engine.state import (
    BETWEEN_DEALS,
    FOR_CAPOT,
    FOR_CARDS,
    FOR_PIQUE,
    FOR_REPIQUE,
    OVER,
    player_in,
    side_of,
)
from piquet_env.engine.step import apply, next_deal
from piquet_env.errors import PiquetError
from piquet_env.opponents import actor_of, checked_actions

EVENTS = ("pique", "repique", "capot", "cards")
_REASONS = (FOR_PIQUE, FOR_REPIQUE, FOR_CAPOT, FOR_CARDS)
Words = dict[tuple[int, int], str]


class AgentFailure(PiquetError):
    """An agent raised, or gave an answer that is not allowed. The message says where."""


class Entrant(NamedTuple):
    """An agent with a name.

    Attributes:
        name: What messages call it.
        agent: An object with `act`, or a function of observations and masks.
    """

    name: str
    agent: Any


class Played(NamedTuple):
    """What `play_games` returns.

    Attributes:
        returns: By game and player.
        actions: By game and step, padded with -1.
        events: By player and seat, as in `Results`.
        seconds: The time that each player took.
        decisions: How many each made.
    """

    returns: np.ndarray  # [games, players]
    actions: np.ndarray  # [games, steps], padded with -1
    events: np.ndarray  # [players, seats, (deals, *EVENTS)]
    seconds: np.ndarray  # [players]
    decisions: np.ndarray  # [players]


@kernel
def _tally(games: np.ndarray, actions: np.ndarray, no_script: np.ndarray, events: np.ndarray) -> None:
    """Play the games again, stopping to look at the end of each deal."""
    for slot in range(len(games)):
        game = games[slot]
        for step in range(actions.shape[1]):
            if game.phase == OVER:
                break
            apply(game, actions[slot, step])
            if game.phase < BETWEEN_DEALS:
                continue
            for seat in range(len(game.hands)):
                counts = events[player_in(game, seat), seat]
                counts[0] += 1
                for event in range(len(_REASONS)):
                    counts[1 + event] += game.awarded[side_of(game, seat), _REASONS[event]] > 0
            if game.phase == BETWEEN_DEALS:
                next_deal(game, no_script)


def _ask(entrant: Entrant, observations: np.ndarray, masks: np.ndarray, ids: np.ndarray) -> np.ndarray:
    # Copies, so that an agent which writes to its input cannot get round the check.
    return checked_actions(actor_of(entrant.agent)(observations.copy(), masks.copy(), ids), masks, "it")


def _blame(entrant: Entrant, error: Exception, seed: int, deals: np.ndarray, *rows: np.ndarray) -> AgentFailure:
    """Find the game in which the agent fails, by asking about each alone."""
    first, number = int(deals[0]), int(deals[-1] - deals[0]) + 1
    for row, deal in enumerate(deals):
        try:
            _ask(entrant, *(each[row : row + 1] for each in rows))
        except Exception as alone:
            error, first, number = alone, int(deal), 1
            break
    fault = str(error) if isinstance(error, PiquetError) else f"it raised {type(error).__name__}: {error}"
    return AgentFailure(
        f"agent {entrant.name!r} failed: {fault}; reproduce with --seed {seed} --first-deal {first} --deals {number}"
    )


def _game_ids(lineup: Sequence[Entrant], config: Config, seed: int, deals: range, rotation: int) -> np.ndarray:
    """[players, deals]"""
    ids = (np.array(deals) * config.players + rotation) * config.players + np.arange(config.players)[:, None]
    # Our own agents use an id only as a random key, and their published figures depend on these.
    for player, entrant in enumerate(lineup):
        if not is_stateless(entrant.agent):
            names = [each.name for each in lineup]
            ids[player] = opaque_ids(deals, int(seed), config.options(), names, int(rotation), player)
    return ids


def play_games(
    lineup: Sequence[Entrant], config: Config, seed: int, deals: range, rotation: int = 0, words: Words | None = None
) -> Played:
    """Play a batch of games once, with fixed seats. The agents are used as they are, and not copied.

    Args:
        lineup: An entrant for each player.
        config: The game's options.
        seed: Fixes the cards.
        deals: Which of the seed's deals to play.
        rotation: Tells apart the ids of games with the same cards and the same names in each seat.
        words: A dict for what agents with `words` say, by game and step.

    Returns:
        What happened.

    Raises:
        AgentFailure: An agent raised, or chose an illegal action.
    """
    batch = BatchEnv(len(deals), seed, copy=False, autoreset=False, first_slot=deals.start, config=config)
    step = batch.reset()
    openings, numbers = batch.games.copy(), np.array(deals)
    ids = _game_ids(lineup, config, seed, deals, rotation)
    returns = np.zeros((len(deals), config.players))
    history: list[np.ndarray] = []
    seconds, decisions = np.zeros((2, config.players))
    while not step.terminated.all():
        actions = np.full(len(deals), -1)
        for player, entrant in enumerate(lineup):
            rows = np.flatnonzero((step.player == player) & ~step.terminated)
            if not len(rows):
                continue
            shown = step.observation[rows], step.action_mask[rows], ids[player, rows]
            started = time.perf_counter()
            try:
                actions[rows] = _ask(entrant, *shown)
            except AgentFailure:
                raise  # it already names the position
            except Exception as error:
                raise _blame(entrant, error, seed, numbers[rows], *shown) from error
            seconds[player] += time.perf_counter() - started
            decisions[player] += len(rows)
            if words is not None and isinstance(said := getattr(entrant.agent, "words", None), list):
                words |= {
                    (row, len(history)): str(each) for row, each in zip(rows.tolist(), said, strict=False) if each
                }
        history.append(actions)
        step = batch.step(actions)
        returns += step.rewards
    taken = np.ascontiguousarray(np.transpose(history))
    events = np.zeros((config.players, config.seats, 1 + len(EVENTS)), np.int64)
    _tally(openings, taken, np.zeros((0, 32), np.int8), events)
    return Played(returns, taken, events, seconds, decisions)


class Moves(NamedTuple):
    """Unforced decisions, in the order played."""

    games: np.ndarray  # as they stood
    actions: np.ndarray
    row: np.ndarray  # which game of the batch


def dealt_games(config: Config, seed: int, deals: range) -> np.ndarray:
    batch = BatchEnv(len(deals), seed, copy=False, first_slot=deals.start, config=config)
    batch.reset()
    batch.games["episode"] = deals
    return batch.games


def moves_in(dealt: np.ndarray, actions: np.ndarray) -> Moves:
    """`actions` are `play_games`'s."""
    games, found = dealt.copy(), []
    for column in np.ascontiguousarray(actions.T):
        rows = np.flatnonzero((legal_counts(games) > 1) & (column >= 0))
        found.append((games.take(rows), column[rows], rows))
        move_all(games, column, False)
    return Moves(*map(joined, zip(*found, strict=True)))
