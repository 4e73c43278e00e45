"""The pieces of work that go to workers. Each depends only on its arguments, so the workers change no result."""

import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.evaluation.checked_policy import BySets, by_sets
from piquet_agents.evaluation.games import Entrant, dealt_games, moves_in, play_games
from piquet_agents.evaluation.responder.agent import Responder
from piquet_agents.evaluation.responder.model import Model
from piquet_agents.evaluation.responder.referee import Scored, played_from, score
from piquet_agents.isolation import Supply
from piquet_agents.loading import load
from piquet_agents.positions import shown_to_movers
from piquet_agents.specs import shipped
from piquet_env.config import Config

SEARCH, ITSELF = "search", "itself"
_REFEREES_SAMPLES = 8  # at least: with fewer, its own noise would be most of the interval


@dataclass(frozen=True)
class Match:
    """A target and how to respond to it. Agents are specs or objects."""

    target: Any = field(compare=False)
    config: Config  # the options that the target plays under
    seed: int  # the agents'; the deals have another
    samples: int
    endings: bool
    model: Any = field(compare=False)  # asked in the target's place, if that is too slow; otherwise None
    # Copies share it, so a worker knows one that it has seen, and keeps what the responder remembers.
    token: str = field(default_factory=secrets.token_hex, init=False)


class Candidate(NamedTuple):
    """Who responds, by name: `SEARCH`, or a shipped agent. `guide` is `ITSELF` for the target or its model."""

    responder: str
    guide: str = ITSELF


@lru_cache(maxsize=2)
def _supply(match: Match) -> Supply:
    return Supply(match.target, match.seed, match.config)


@lru_cache(maxsize=16)
def _players(match: Match, use: Candidate | None) -> list[Entrant]:
    """The target for real games, a copy for each seat."""
    return [Entrant("the target", BySets(_supply(match).take(), match.config)) for _ in range(2)]


@lru_cache(maxsize=2)
def _model(match: Match) -> Model:
    if match.model is not None:
        return Model(match.model, match.config.but(discard="set"))
    return Model(_supply(match).take(), match.config)


@lru_cache(maxsize=2)
def _responder(match: Match, who: Candidate) -> Entrant:
    model, name = _model(match).policy, f"the responder ({who.responder})"
    if who.responder != SEARCH:
        return Entrant(name, load(shipped(who.responder), match.seed + 1, config=model.config))
    guide = model if who.guide == ITSELF else by_sets(load(shipped(who.guide), config=model.config), model.config)
    return Entrant(name, Responder(model, guide, match.seed + 1, match.samples, match.endings))


def forget() -> None:
    for each in (_supply, _players, _model, _responder):
        each.cache_clear()


def scored(match: Match, who: Candidate, seed: int, deals: range) -> Scored:
    imitated, work = match.model is not None, max(match.samples, _REFEREES_SAMPLES)
    return score(_responder(match, who), _players(match, who), _model(match), imitated, work, seed, deals)


def won(match: Match, who: Candidate, seed: int, deals: range) -> np.ndarray:
    """In each deal's real games, on average over the seats."""
    game = _responder(match, who), _players(match, who), match.config.but(discard="set"), seed, deals
    return np.mean([played_from(seat, *game).returns[:, seat] for seat in range(2)], axis=0)


class Watched(NamedTuple):
    """Unforced decisions of the target's."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    games: np.ndarray


def self_play(match: Match, seed: int, deals: range) -> Watched:
    config = match.config.but(discard="set")
    played = play_games(_players(match, None), config, seed, deals)
    moves = moves_in(dealt_games(config, seed, deals), played.actions)
    return Watched(*shown_to_movers(moves.games, config), moves.actions, deals.start + moves.row)
