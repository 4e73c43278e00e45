"""The arena's games as records, added to a file without repeating those that it holds."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from piquet_agents.evaluation.checked_policy import CheckedPolicy
from piquet_agents.evaluation.games import Played, Words
from piquet_env._support.files import is_stream
from piquet_env.batch import BatchEnv
from piquet_env.config import Config
from piquet_env.engine.chance import seed_key
from piquet_env.record import Record, RecordWriter, read_records
from piquet_env.state import State

_MOST_WORDS = 2**16  # characters in a record, which may be 1 MB when each is escaped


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
        # Whether the chances are kept counts, but not their last digits, which vary with the size of a batch.
        notes = record.notes | {"agents": names, "probabilities": "probabilities" in record.notes}
        game = [record.options, record.opening, record.actions, notes]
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


def chances_of(played: Played, agents: Sequence[Any], config: Config, seed: int, deals: range) -> np.ndarray:
    """[games, steps]: the chance that its agent gave each action; NaN for one that has no `probabilities`."""
    batch = BatchEnv(len(deals), seed, copy=False, autoreset=False, first_slot=deals.start, config=config)
    policies = {at: CheckedPolicy(each, config) for at, each in enumerate(agents) if hasattr(each, "probabilities")}
    step, chances = batch.reset(), np.full(played.actions.shape, np.nan)
    for number, actions in enumerate(played.actions.T):
        for player, policy in policies.items():
            if len(rows := np.flatnonzero((step.player == player) & (actions >= 0))):
                given = policy.policy(step.observation[rows], step.action_mask[rows] != 0)
                chances[rows, number] = given[np.arange(len(rows)), actions[rows]]
        step = batch.step(actions)
    return chances


def records_of(
    played: Played, names: list[str], config: Config, seed: int, deals: range, chances: np.ndarray | None, words: Words
) -> Iterator[Record]:
    for row, (deal, actions) in enumerate(zip(deals, played.actions, strict=True)):
        game = State.dealt(config, seed_key(seed), deal)
        for action in actions[actions >= 0].tolist():
            game.step(action)
        notes: dict[str, Any] = {"agents": names, "arena": {"seed": seed, "deal": deal}}
        if chances is not None:
            own = chances[row, actions >= 0]
            notes["probabilities"] = [None if np.isnan(each) else float(f"{each:.7g}") for each in own]
        said = [words.get((row, step), "") for step in range(len(game.history))] if words else []
        if any(said):
            notes["words"] = [each[-(_MOST_WORDS // len(said)) :] for each in said]
        yield Record.of(game, **notes)
