"""From a spec to an agent, and to the game that it is for."""

import json
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from piquet_agents.base import is_cheap
from piquet_agents.neural.agent import stored_network
from piquet_agents.neural.onnx import OnnxModel, onnx_agent
from piquet_agents.neural.plain import stored_plain
from piquet_agents.neural.values import stored_values
from piquet_agents.specs import LANGUAGE_MODELS, NAMED, name_of, resolve
from piquet_agents.storage import read_header, read_tensors, stored_config
from piquet_agents.tabular.agent import stored_table
from piquet_env._support.callbacks import parameters_of
from piquet_env._support.checks import unknown
from piquet_env._support.plugins import imported, plugin, users_code, users_object
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentLike, AgentOrSpec, actor_of
from piquet_env.view import observation_array

ANY_VARIANT = ("random", "heuristic", *LANGUAGE_MODELS)
_NETWORKS = {"weights": stored_network, "plain weights": stored_plain}
AGENT_FILES = (*_NETWORKS, "module weights", "table")


def _build(name: str, factory: Callable[..., Any], settings: dict[str, Any], *arguments: Any) -> Any:
    allowed = parameters_of(factory)[len(arguments) :]
    for key in settings:
        if key not in allowed:
            raise unknown(f"setting of {name}", key, allowed)
    return factory(*arguments, **settings)


def _refuse_pickles(path: Path) -> None:
    if path.suffix.lower() in (".pt", ".pth", ".ckpt", ".pkl", ".pickle"):
        raise PiquetError(
            f"{path} is in a format of your own code's: write a function that builds an agent from it, "
            "and name that as module:factory"
        )


def _options_in_zip(path: Path) -> Config | None:
    """SB3 writes an action space's attributes as JSON beside its pickle, and ours has its game's options."""
    with suppress(OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return Config.of(**json.loads(archive.read("data"))["action_space"]["options"])
    return None


def own_game(agent: AgentOrSpec) -> Config | None:
    """The game that a file was trained for, or that an object was built for. A name or a factory takes any."""
    if not isinstance(agent, str | PathLike):
        config = getattr(agent, "config", None)
        return config if isinstance(config, Config) else None
    kind, name, _ = resolve(agent)
    if kind != "file":
        return None
    _refuse_pickles(Path(name))
    if Path(name).suffix.lower() == ".onnx":
        return OnnxModel(Path(name)).config
    if Path(name).suffix == ".zip":
        return _options_in_zip(Path(name))
    return stored_config(name, read_header(name, *AGENT_FILES))


def _brought(agent: AgentOrSpec) -> dict[str, Any]:
    config = own_game(agent)
    if config is None:
        return {}
    options = {name: getattr(config, name) for name in ("pack", "declarations", "match", "variant")}
    options |= {"rules": config.rules.plain(), "reward": "win" if config.reward == "win" else "points"}
    if config.is_round_table:
        options |= {"players": config.players, "tours": config.tours}
    # A file plays under either `discard`, and an object only under its own.
    return options if isinstance(agent, str | PathLike) else options | {"discard": config.discard}


def game_for(agents: Iterable[AgentOrSpec], options: dict[str, Any]) -> Config:
    """The options given, and for the rest those that the agents bring. A `config` leaves none open."""
    if options.get("config") is not None:
        return Config.of(**options)
    brought: dict[str, tuple[Any, str]] = {}
    for agent in agents:
        for name, value in _brought(agent).items():
            agreed, first = brought.setdefault(name, (value, name_of(agent)))
            if value != agreed and name not in options:
                raise PiquetError(
                    f"{first} is for {name}={agreed!r}, and {name_of(agent)} for {name}={value!r}: say which to play"
                )
    return Config.of(**{name: value for name, (value, _) in brought.items()} | options)


def _from_file(path: Path, config: Config, seed: int | None, temperature: float | None = None) -> Any:
    if path.suffix == ".zip":
        # SB3's format holds pickles, so it is opened only when named; its reader lives with the trainers.
        return plugin("piquet_agents", "load_sb3")(path, config, seed, 1 if temperature is None else temperature)
    if path.suffix.lower() == ".onnx":
        return onnx_agent(path, config, seed, 1 if temperature is None else temperature)
    _refuse_pickles(path)
    header, tensors = read_tensors(path, *AGENT_FILES)
    if header["format"] != "table":
        stored = _NETWORKS.get(header["format"]) or plugin("piquet_agents", "load_module")
        agent = stored(path, header, tensors, config, seed, 1 if temperature is None else temperature)
    elif temperature is None:
        agent = stored_table(path, header, tensors, config, seed)
    else:
        raise PiquetError(f"{path} is a table, which has no temperature")
    agent.value_function = stored_values(path, tensors, config)
    return agent


def _from_factory(name: str, seed: int | None, options: dict[str, Any]) -> Any:
    factory = users_object(name, "the agent")
    if not callable(factory):
        raise PiquetError(
            f"{name} is an object: name a class or a function that makes the agent, as factory(seed=..., **options)"
        )
    with users_code(f"the agent {name}"):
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
        **options: The game's [options](../environment.md#options), or `config=`. A file brings its own for the rest.

    Returns:
        An object with `act` and, for most, `probabilities`.

    Raises:
        PiquetError: The spec or a setting is unknown, or the agent cannot play this game.
    """
    kind, name, settings = resolve(spec)
    config = game_for([spec], options)
    if config.is_round_table and name not in LANGUAGE_MODELS:  # they are told of the whole table
        pair = config.two_handed()
        if kind == "shipped":
            pair = pair.but(reward="points")  # it is the balance that wins, and not a deal
        return _AtRoundTable(load(spec, seed, config=pair), pair.observation_size)
    if kind == "file":
        return _build(name, _from_file, settings, Path(name), config, seed)
    if kind == "factory":
        return _from_factory(name, seed, (config.options() if "config" in options else options) | settings)
    if config.seats > 2 and name not in ANY_VARIANT:
        raise PiquetError(
            f"{name} plays only two-handed; {config.variant} takes {', '.join(ANY_VARIANT)}, "
            "or weights that were trained for it"
        )
    return _build(name, imported(NAMED[name]), settings, config, seed)


def as_agent(agent: AgentOrSpec, seed: int | None, **options: Any) -> AgentLike:
    """An agent as it is, or a spec loaded."""
    return load(agent, seed, **options) if isinstance(agent, str | PathLike) else agent
