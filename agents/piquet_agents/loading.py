"""From a name, a file or `module:factory` to an agent."""

import json
import os
import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.base import is_cheap
from piquet_agents.storage import read_tensors
from piquet_env._support.callbacks import parameters_of
from piquet_env._support.checks import brief, unknown
from piquet_env._support.plugins import IMPORT_PATH, imported, plugin
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, AgentOrSpec, actor_of
from piquet_env.view import observation_array

# Imported only when asked for, so that `random` does not wait for the searchers.
NAMED = {
    "random": "piquet_agents.random:RandomAgent",
    "heuristic": "piquet_agents.heuristic:HeuristicAgent",
    "pimc": "piquet_agents.search.pimc:PimcAgent",
    "ismcts": "piquet_agents.search.ismcts:IsmctsAgent",
    "selfplay": "piquet_agents.neural.shipped:selfplay",
    "expert": "piquet_agents.search.expert_2:expert",
    # A numbered name stands for one agent for good; the plain name is the best that we ship.
    "selfplay-1": "piquet_agents.neural.shipped:selfplay_1",
    "selfplay-2": "piquet_agents.neural.shipped:selfplay_2",
    "expert-1": "piquet_agents.search.expert:ExpertAgent",
    "expert-2": "piquet_agents.search.expert_2:expert",
}
ANY_VARIANT = ("random", "heuristic")
WEIGHTS_FILE = "agent.safetensors"
_NETWORKS = {
    "weights": "piquet_agents.neural.agent:stored_network",
    "plain weights": "piquet_agents.neural.plain:stored_plain",
}


def read_settings(text: str) -> dict[str, Any]:
    """`samples=64,weighted=false` as a dict."""
    settings = {}
    for setting in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise PiquetError(f"a setting is name=value, not {brief(setting)}")
        try:
            settings[key] = json.loads(value.lower() if value.lower() in ("true", "false") else value)
        except (ValueError, RecursionError):
            settings[key] = float(value) if re.fullmatch(r"\.\d+", value) else value
    return settings


def split_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """`pimc:samples=64` as its name and its settings."""
    name, colon, tail = spec.strip().rpartition(":")
    if not colon or "=" not in tail or os.path.exists(spec):
        return spec.strip(), {}
    return name, read_settings(tail)


def _build(name: str, factory: Callable[..., Any], settings: dict[str, Any], *arguments: Any) -> Any:
    allowed = parameters_of(factory)[len(arguments) :]
    for key in settings:
        if key not in allowed:
            raise unknown(f"setting of {name}", key, allowed)
    return factory(*arguments, **settings)


def _from_file(path: Path, config: Config, seed: int | None, temperature: float | None = None) -> Any:
    if path.suffix == ".zip":
        # SB3's format holds pickles, so it is opened only when named; its reader lives with the trainers.
        return plugin("piquet_agents", "load_sb3")(path, config, seed, 1 if temperature is None else temperature)
    if path.suffix.lower() in (".pt", ".pth", ".ckpt", ".pkl", ".pickle"):
        raise PiquetError(
            f"{path} is in a format of your own code's: write a function that builds an agent from it, "
            "and name that as module:factory"
        )
    header, tensors = read_tensors(path, *_NETWORKS, "table")
    if header["format"] in _NETWORKS:
        stored = imported(_NETWORKS[header["format"]])
        return stored(path, header, tensors, config, seed, 1 if temperature is None else temperature)
    if temperature is not None:
        raise PiquetError(f"{path} is a table, which has no temperature")
    return imported("piquet_agents.tabular.agent:stored_table")(path, header, tensors, config, seed)


def _from_factory(name: str, seed: int | None, options: dict[str, Any]) -> Any:
    try:
        factory = imported(name)
    except (ImportError, AttributeError) as error:
        raise PiquetError(f"cannot load the agent {name!r}: {error}") from None
    agent = factory(seed=seed, **options)
    actor_of(agent)
    return agent


class _AtRoundTable:
    """A two-player agent, shown only the deal that it is playing."""

    def __init__(self, agent: Any, size: int):
        self.agent, self.size, self.cheap = agent, size, is_cheap(agent)
        if hasattr(agent, "probabilities"):
            self.probabilities = self._probabilities

    def _deals(self, observations: Any) -> np.ndarray:
        return np.ascontiguousarray(np.atleast_1d(observation_array(observations))[..., : self.size])

    def _probabilities(self, observations: Any, action_masks: Any) -> Any:
        return self.agent.probabilities(self._deals(observations), action_masks)

    def act(self, observations: Any, action_masks: Any, game_ids: Any = None) -> Any:
        if game_ids is None:
            return getattr(self.agent, "act", self.agent)(self._deals(observations), action_masks)
        return actor_of(self.agent)(self._deals(observations), action_masks, game_ids)


def load(spec: str | PathLike, seed: int | None = 0, **options: Any) -> Any:
    """Build an agent.

    Args:
        spec: A name, a file or `module:factory`, with any settings, as in `pimc:samples=16`. [Agents](../agents.md)
            lists them.
        seed: Fixes its random choices.
        **options: The game's [options](../environment.md#options), or `config=`.

    Returns:
        An object with `act` and, for most, `probabilities`.

    Raises:
        PiquetError: The spec or a setting is unknown, or the agent cannot play this game.
    """
    config = Config.of(**options)
    if not isinstance(spec, str | PathLike):
        raise PiquetError(f"an agent is given by a name, a file or module:factory, not {brief(spec)}")
    if config.is_round_table:
        pair = config.two_handed()
        if split_spec(os.fspath(spec))[0] in NAMED:
            pair = pair.but(reward="points")  # it is the balance that wins, and not a deal
        return _AtRoundTable(load(spec, seed, config=pair), pair.observation_size)
    name, settings = split_spec(os.fspath(spec))
    if name in NAMED:
        if config.seats > 2 and name not in ANY_VARIANT:
            raise PiquetError(
                f"{name} plays only two-handed; {config.variant} takes {', '.join(ANY_VARIANT)}, "
                "or weights that were trained for it"
            )
        return _build(name, imported(NAMED[name]), settings, config, seed)
    path = Path(name).expanduser()
    if name and path.exists():
        return _build(name, _from_file, settings, path / WEIGHTS_FILE if path.is_dir() else path, config, seed)
    if IMPORT_PATH.fullmatch(name) and name.split(":")[0] not in NAMED:
        return _from_factory(name, seed, (config.options() if "config" in options else options) | settings)
    if path.suffix or len(path.parts) > 1:
        raise PiquetError(f"there is no file {name}")
    raise unknown("agent", name, [*NAMED, "a file", "module:factory"])


def as_agent(agent: AgentOrSpec, seed: int | None, **options: Any) -> AgentLike:
    """An agent as it is, or a spec loaded."""
    return load(agent, seed, **options) if isinstance(agent, str | PathLike) else agent


def name_of(agent: AgentOrSpec) -> str:
    """What results call an agent or a spec."""
    return os.fspath(agent) if isinstance(agent, str | PathLike) else type(agent).__name__
