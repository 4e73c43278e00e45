"""Whole games of self-play on the batch, as columns with a row for each decision."""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import forks
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.engine.chance import seed_key
from piquet_env.engine.jit import kernel
from piquet_env.opponents import actor_of, checked_actions

Columns = dict[str, np.ndarray]
TYPICAL_DEAL, TYPICAL_MATCH = 30, 100  # in points: the units in which networks learn values


class Turn(NamedTuple):
    """The decisions that a policy is asked for at one step."""

    observations: np.ndarray
    masks: np.ndarray
    slots: np.ndarray  # which game of the rollout
    sides: np.ndarray  # and whose turn: a player, or a partnership
    games: np.ndarray  # the true games, for a critic only
    keys: np.ndarray  # randomness for this decision
    seat_keys: np.ndarray  # randomness that stays the same for this player throughout his game

    def take(self, rows: np.ndarray) -> "Turn":
        return Turn(*(each.take(rows, 0) for each in self))


class Rollout(NamedTuple):
    """`columns` have a row for each decision that was not forced.

    Beside the policy's columns, `reward` is all that the player got until his next row, and `next` is that
    row, or -1. So a settlement paid on another's move, or after forced cards, reaches whoever earned it.
    """

    columns: Columns
    decisions: int  # with the forced ones
    env_seconds: float


def dense(config: Config) -> Config:
    """Dense rewards have the same sum, and spare the critic from carrying points that are already scored."""
    return config.but(reward="dense") if config.reward == "points" else config


def reward_scale(config: Config) -> float:
    """Brings a game's reward to about 1."""
    return (
        1
        if config.reward == "win"
        else 1 / (config.stake * (TYPICAL_DEAL if config.match == "deal" else TYPICAL_MATCH))
    )


def play(config: Config, seed: int, slots: range, policy: Callable[[Turn], Columns], opponent: Any = None) -> Rollout:
    """Play one game in each slot. `policy` gives columns of its own, `action` among them.

    If `toll` is among them too, the mover's side pays that to the others, as a part of the rewards.
    With an `opponent`, the policy has one side of each game, and each side equally often.
    """
    config = dense(config)
    batch = BatchEnv(len(slots), seed, copy=False, autoreset=False, first_slot=slots.start, config=config)
    step, scale = batch.reset(), reward_scale(config)
    numbers = np.array(slots)
    game_keys = forks(numbers + (seed_key(seed) >> 1), 0)
    sides = config.sides
    latest = np.full((len(slots), config.players), -1)
    parts: list[Columns] = []
    links, payments = [], []
    size = decisions = moves = 0
    env_seconds = 0.0
    while not step.terminated.all():
        masks, live = step.action_mask.view(bool), ~step.terminated
        actions = masks.argmax(axis=1)
        choosing = live & (batch.legal_counts() > 1)
        if opponent is not None:
            theirs = np.flatnonzero(choosing & (step.player % sides != numbers % sides))
            if len(theirs):
                shown = step.observation[theirs], step.action_mask[theirs], game_keys[theirs] >> 2
                actions[theirs] = checked_actions(actor_of(opponent)(*shown), masks[theirs], "the opponent")
            choosing[theirs] = False
        if len(rows := np.flatnonzero(choosing)):
            players, observations, shown_masks = step.player[rows], step.observation[rows], masks[rows]
            keys = forks(game_keys[rows], moves + 1), forks(game_keys[rows] ^ players, 0)
            parts.append(
                policy(Turn(observations, shown_masks, numbers[rows], players % sides, batch.games.take(rows), *keys))
            )
            actions[rows] = parts[-1]["action"]
            added = size + np.arange(len(rows))
            links.append((latest[rows, players], added))
            latest[rows, players] = added
            size += len(rows)
            if "toll" in parts[-1]:
                payers = np.arange(config.players) % sides == players[:, None] % sides
                shares = np.where(payers, -1, 1 / (sides - 1)) * parts[-1]["toll"][:, None]
                payments.append((latest[rows].ravel(), shares.ravel()))
        decisions, moves = decisions + int(live.sum()), moves + 1
        started = time.perf_counter()
        step = batch.step(actions)
        env_seconds += time.perf_counter() - started
        paid = step.rewards != 0
        payments.append((latest[paid], step.rewards[paid] * scale))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}
    # The spare last entry takes what belongs to row -1: that which came before a player's first decision.
    rewards, following = np.zeros(size + 1, np.float32), np.full(size + 1, -1)
    for earners, amounts in payments:
        rewards[earners] += amounts
    for earlier, later in links:
        following[earlier] = later
    return Rollout(columns | {"reward": rewards[:-1], "next": following[:-1]}, decisions, env_seconds)


def split(games: int, chunks: int) -> list[range]:
    cuts = sorted({games * part // chunks for part in range(chunks + 1)})
    return [range(first, end) for first, end in pairwise(cuts)]


def minibatches(order: np.ndarray, size: int) -> np.ndarray:
    """Parts of about `size` rows, all of one round length so that torch meets few shapes. A few rows are left out."""
    parts = max(1, round(len(order) / size))
    length = len(order) // parts
    length -= length % 64 if length > 256 else 0
    return order[: parts * length].reshape(parts, length)


def rows_of(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column.take(rows, 0) for name, column in columns.items()}


def joined(rollouts: list[Rollout]) -> Rollout:
    if len(rollouts) == 1:
        return rollouts[0]
    batches, size = [], 0
    for columns, *_ in rollouts:
        if rows := len(columns["next"]):
            batches.append(columns | {"next": np.where(columns["next"] < 0, -1, columns["next"] + size)})
            size += rows
    columns = {name: np.concatenate([each[name] for each in batches]) for name in batches[0]}
    return Rollout(columns, sum(each.decisions for each in rollouts), sum(each.env_seconds for each in rollouts))


@kernel
def _advantages(
    rewards: np.ndarray, values: np.ndarray, following: np.ndarray, decays: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(out) - 1, -1, -1):
        later = following[row]
        ahead = values[later] + decays[later] * out[later] if later >= 0 else 0.0
        out[row] = rewards[row] + ahead - values[row]


def advantages(columns: Columns, gae_lambda: float | np.ndarray) -> np.ndarray:
    """Undiscounted GAE, along each player's own decisions. An array gives the decay on arriving at each row."""
    if not len(out := np.empty_like(columns["reward"])):
        return out
    _advantages(columns["reward"], columns["value"], columns["next"], np.full(len(out), gae_lambda, np.float64), out)
    return out
