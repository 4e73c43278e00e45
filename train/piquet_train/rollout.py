"""Whole games of self-play on the batch, as a record with a row for each decision."""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from piquet_agents.base import fold_in_each
from piquet_env._compile.jit import kernel
from piquet_env.batch import BatchEnv, Step
from piquet_env.config import Config
from piquet_env.engine.chance import seed_key
from piquet_env.opponents import AgentLike, actor_of, checked_actions
from piquet_train.rows import stacked

Notes = TypeVar("Notes")
TYPICAL_DEAL, TYPICAL_MATCH = 30, 100  # in points: the units in which networks learn values


class Turn(NamedTuple):
    """The decisions that a policy is asked for at one step."""

    observations: np.ndarray
    masks: np.ndarray
    slots: np.ndarray  # which game of the rollout
    players: np.ndarray  # and whose turn
    games: np.ndarray  # the true games, for a critic only
    keys: np.ndarray  # randomness for this decision
    seat_keys: np.ndarray  # randomness that stays the same for this player throughout his game


class Decided(NamedTuple, Generic[Notes]):
    """A policy's answer to a `Turn`."""

    actions: np.ndarray
    notes: Notes  # a record of all that the loss will need
    kl_penalty: np.ndarray | None = None  # the mover's side pays this to the others, as a part of the rewards


class Rollout(NamedTuple, Generic[Notes]):
    """A row for each decision that was not forced.

    A reward is all that the player got until his next row. So a settlement that is paid on another's move, or after
    forced cards, reaches whoever earned it.
    """

    actions: np.ndarray
    notes: Notes  # None if there are no rows
    rewards: np.ndarray
    following: np.ndarray  # the same player's next row, or -1
    decisions: int  # with the forced ones
    env_seconds: float


class _Ledger:
    """Links each player's rows, and lays each reward on the last row of the player who gets it."""

    def __init__(self, games: int, config: Config):
        self.config = config
        self.size = 0
        self._latest = np.full((games, config.players), -1)
        self._links: list[tuple[np.ndarray, np.ndarray]] = []
        self._payments: list[tuple[np.ndarray, np.ndarray]] = []

    def add_rows(self, games: np.ndarray, players: np.ndarray) -> None:
        added = self.size + np.arange(len(games))
        self._links.append((self._latest[games, players], added))
        self._latest[games, players] = added
        self.size += len(games)

    def charge(self, games: np.ndarray, players: np.ndarray, amounts: np.ndarray) -> None:
        sides = self.config.sides
        pays = np.arange(self.config.players) % sides == players[:, None] % sides
        shares = np.where(pays, -1, 1 / (sides - 1)) * amounts[:, None]
        self._payments.append((self._latest[games].ravel(), shares.ravel()))

    def pay(self, rewards: np.ndarray) -> None:
        paid = rewards != 0
        self._payments.append((self._latest[paid], rewards[paid] * reward_scale(self.config)))

    def closed(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's reward, and the row that follows it."""
        # The spare last entry takes what belongs to row -1: that which came before a player's first decision.
        rewards = np.zeros(self.size + 1, np.float32)
        following = np.full(self.size + 1, -1)
        for earners, amounts in self._payments:
            rewards[earners] += amounts
        for earlier, later in self._links:
            following[earlier] = later
        return rewards[:-1], following[:-1]


def dense(config: Config) -> Config:
    """Dense rewards have the same sum, and spare the critic from carrying points that are already scored."""
    return config.but(reward="dense") if config.reward == "points" else config


def reward_scale(config: Config) -> float:
    """Brings a game's reward to about 1."""
    if config.reward == "win":
        return 1
    return 1 / (config.stake * (TYPICAL_DEAL if config.match == "deal" else TYPICAL_MATCH))


def _opponents_actions(opponent: AgentLike, step: Step, rows: np.ndarray, game_keys: np.ndarray) -> np.ndarray:
    actions = actor_of(opponent)(step.observation[rows], step.action_mask[rows], game_keys[rows] >> 2)
    return checked_actions(actions, step.action_mask[rows], "the opponent")


def play(
    config: Config, seed: int, slots: range, policy: Callable[[Turn], Decided[Notes]], opponent: AgentLike | None = None
) -> Rollout[Notes]:
    """Play one game in each slot. With an `opponent`, the policy has one side of each game, and each equally often."""
    config = dense(config)
    batch = BatchEnv(len(slots), seed, copy=False, autoreset=False, first_slot=slots.start, config=config)
    numbers = np.array(slots)
    game_keys = fold_in_each(numbers + (seed_key(seed) >> 1), 0)
    ledger = _Ledger(len(slots), config)
    answers: list[Decided[Notes]] = []
    decisions = moves = 0
    env_seconds = 0.0
    step = batch.reset()
    while not step.terminated.all():
        moves += 1
        decisions += int((~step.terminated).sum())
        masks = step.action_mask.view(bool)
        actions = masks.argmax(axis=1)  # right wherever the move is forced
        choosing = batch.legal_counts() > 1
        if opponent is not None:
            theirs = np.flatnonzero(choosing & (step.player % config.sides != numbers % config.sides))
            if len(theirs):
                actions[theirs] = _opponents_actions(opponent, step, theirs, game_keys)
            choosing[theirs] = False
        rows = np.flatnonzero(choosing)
        if len(rows):
            players = step.player[rows]
            turn = Turn(
                observations=step.observation[rows],
                masks=masks[rows],
                slots=numbers[rows],
                players=players,
                games=batch.games.take(rows),
                keys=fold_in_each(game_keys[rows], moves),
                seat_keys=fold_in_each(game_keys[rows] ^ players, 0),
            )
            answers.append(decided := policy(turn))
            actions[rows] = decided.actions
            ledger.add_rows(rows, players)
            if decided.kl_penalty is not None:
                ledger.charge(rows, players, decided.kl_penalty)
        started = time.perf_counter()
        step = batch.step(actions)
        env_seconds += time.perf_counter() - started
        ledger.pay(step.rewards)
    every: Decided[Any] = stacked(answers) if answers else Decided(np.zeros(0, np.int64), None)
    return Rollout(every.actions, every.notes, *ledger.closed(), decisions, env_seconds)


def split(games: int, chunks: int) -> list[range]:
    cuts = sorted({games * part // chunks for part in range(chunks + 1)})
    return [range(first, end) for first, end in pairwise(cuts)]


def joined(rollouts: list[Rollout[Notes]]) -> Rollout[Notes]:
    if len(rollouts) == 1:
        return rollouts[0]
    parts, size = [], 0
    for each in [each for each in rollouts if len(each.actions)] or rollouts[:1]:
        parts.append(each._replace(following=np.where(each.following < 0, -1, each.following + size)))
        size += len(each.actions)
    return stacked(parts)._replace(
        decisions=sum(each.decisions for each in rollouts), env_seconds=sum(each.env_seconds for each in rollouts)
    )


@kernel
def _advantages(
    rewards: np.ndarray, values: np.ndarray, following: np.ndarray, decays: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(out) - 1, -1, -1):
        later = following[row]
        ahead = values[later] + decays[later] * out[later] if later >= 0 else 0.0
        out[row] = rewards[row] + ahead - values[row]


def advantages(
    rewards: np.ndarray, values: np.ndarray, following: np.ndarray, gae_lambda: float | np.ndarray
) -> np.ndarray:
    """Undiscounted GAE (Schulman et al. 2016), along each player's own decisions.

    A(t) = r(t) + V(t') - V(t) + λ(t') A(t'), where t' follows t. An array gives λ on arriving at each row.
    """
    out = np.empty_like(rewards)
    _advantages(rewards, values, following, np.full(len(out), gae_lambda, np.float64), out)
    return out
