"""The pieces of work that go to workers. Each depends only on its arguments, so the workers change no result."""

import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from piquet_agents.base import Policy
from piquet_agents.evaluation.games import Entrant, play_games
from piquet_agents.evaluation.responder.agent import Responder
from piquet_agents.evaluation.responder.oracles import Actor, by_sets
from piquet_agents.evaluation.responder.referee import Scored, dealt_games, moves_in, score
from piquet_agents.loading import as_agent, load
from piquet_agents.positions import shown_to_movers
from piquet_env.config import Config

SEARCH, ITSELF = "search", "itself"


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


@lru_cache(maxsize=1)
def _target(match: Match) -> tuple[Policy, Policy]:
    """The target, and what is asked in its place."""
    target = by_sets(as_agent(match.target, match.seed, config=match.config), match.config)
    return target, target if match.model is None else by_sets(match.model, target.config)


@lru_cache(maxsize=1)
def _responder(match: Match, who: Candidate) -> Any:
    model = _target(match)[1]
    if who.responder != SEARCH:
        return load(who.responder, match.seed + 1, config=model.config)
    guide = model if who.guide == ITSELF else by_sets(load(who.guide, config=model.config), model.config)
    return Responder(model, guide, match.seed + 1, match.samples, match.endings)


def forget() -> None:
    _target.cache_clear()
    _responder.cache_clear()


def scored(match: Match, who: Candidate, seed: int, deals: range) -> Scored:
    target, model = _target(match)
    real = Actor(target)
    return score(_responder(match, who), real, real if model is target else Actor(model), seed, deals)


def self_play(match: Match, seed: int, deals: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The observations, masks and actions of the target's unforced decisions against itself."""
    target = Actor(_target(match)[0])
    played = play_games([Entrant("the target", target)] * 2, target.config, seed, deals)
    moves = moves_in(dealt_games(target.config, seed, deals), played.actions)
    return *shown_to_movers(moves.games, target.config), moves.actions
