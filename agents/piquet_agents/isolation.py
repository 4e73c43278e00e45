"""Keeping an agent that may take notes from learning, in one seat, what it must not know in another."""

import copy
import hashlib
import json
from collections.abc import Iterable
from os import PathLike
from types import MethodType
from typing import Any

import numpy as np

from piquet_agents.loading import load
from piquet_env.config import Config
from piquet_env.opponents import AgentLike, AgentOrSpec


def is_stateless(agent: Any) -> bool:
    """Whether it is known to keep no notes: it is of a class that we ship, and so is any agent that it wraps."""
    while type(agent).__module__.startswith(("piquet_agents.", "piquet_train.")):
        attributes = vars(agent)
        if attributes.keys() & {"act", "choose", "policy"}:
            return False
        agent = attributes.get("inner", attributes.get("agent"))
        if agent is None:
            return True
    return False


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    """A deep copy, which shares only the parts that cannot be copied, such as a lock or a connection."""
    if id(value) in memo:
        return memo[id(value)]
    try:
        duplicate = copy.deepcopy(value, attempt := dict(memo))
    except Exception:  # a user's object can raise anything
        pass
    else:
        memo |= attempt
        return duplicate
    memo[id(value)] = value
    if isinstance(value, MethodType):
        return MethodType(value.__func__, _copied(value.__self__, memo))
    if type(value) in (list, tuple):
        return type(value)(_copied(each, memo) for each in value)
    if type(value) is dict:
        return {key: _copied(each, memo) for key, each in value.items()}
    try:
        duplicate = memo[id(value)] = copy.copy(value)
        vars(duplicate).update({name: _copied(each, memo) for name, each in vars(value).items()})
    except Exception:
        return value
    return duplicate


def own_copy(agent: AgentLike) -> AgentLike:
    return agent if is_stateless(agent) else _copied(agent, {})


class Supply:
    """Gives an agent for each seat, which knows nothing of the others. A spec is loaded again, and an object copied."""

    def __init__(self, given: AgentOrSpec, seed: int, config: Config):
        self.given, self.seed, self.config = given, seed, config
        self.is_spec = isinstance(given, str | PathLike)
        self.sample: AgentLike = load(given, seed, config=config) if isinstance(given, str | PathLike) else given

    def take(self) -> AgentLike:
        if self.is_spec and not is_stateless(self.sample):
            return load(self.given, self.seed, config=self.config)  # type: ignore[arg-type]
        return own_copy(self.sample)


def opaque_ids(numbers: Iterable[int], *context: Any) -> np.ndarray:
    """A game id for each number, which tells nothing of it. Another context, which is JSON data, gives other ids."""
    key = hashlib.blake2b(json.dumps(context).encode(), digest_size=32).digest()
    digests = b"".join(hashlib.blake2b(b"%d" % number, key=key, digest_size=8).digest() for number in numbers)
    return (np.frombuffer(digests, "<u8") >> 2).astype(np.int64)
