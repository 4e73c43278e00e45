"""What a spec names: a shipped agent, a file or `module:factory`, with its settings."""

import json
import os
import re
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from piquet_env._support.checks import brief, unknown
from piquet_env._support.plugins import IMPORT_PATH
from piquet_env.config import Config
from piquet_env.errors import PiquetError
from piquet_env.opponents import AgentOrSpec

# Imported only when asked for, so that `random` does not wait for the searchers.
NAMED = {
    "random": "piquet_agents.random:RandomAgent",
    "heuristic": "piquet_agents.heuristic:HeuristicAgent",
    "pimc": "piquet_agents.search.pimc:PimcAgent",
    "ismcts": "piquet_agents.search.ismcts:IsmctsAgent",
    "selfplay": "piquet_agents.neural.shipped:selfplay",
    "expert": "piquet_agents.search.expert_2:expert",
    "llm": "piquet_agents.language.chat:ChatAgent",
    "hf": "piquet_agents.language.local:LocalModelAgent",
    # A numbered name stands for one agent for good; the plain name is the best that we ship.
    "selfplay-1": "piquet_agents.neural.shipped:selfplay_1",
    "selfplay-2": "piquet_agents.neural.shipped:selfplay_2",
    "expert-1": "piquet_agents.search.expert:ExpertAgent",
    "expert-2": "piquet_agents.search.expert_2:expert",
}
LANGUAGE_MODELS = ("llm", "hf")
WEIGHTS_FILE = "agent.safetensors"
_SHIPPED = "shipped:"


class Spec(NamedTuple):
    kind: Literal["shipped", "file", "factory"]
    name: str
    settings: dict[str, Any]


def shipped(name: str) -> str:
    """A spec for a shipped agent, whatever files the current folder holds."""
    return _SHIPPED + name


def best_agent(config: Config) -> str:
    return "expert" if config.pack_name == "full" else "pimc" if config.seats == 2 else "heuristic"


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
    if ours := re.fullmatch(rf"((?:{_SHIPPED})?(?:{'|'.join(NAMED)}))(:)(\s*\w+\s*=.*)", spec.strip()):
        name, colon, tail = ours.groups()  # its settings may have colons, as an address does
    if not colon or "=" not in tail or os.path.exists(spec):
        return spec.strip(), {}
    return name, read_settings(tail)


def _agent_file(path: Path) -> Path:
    return path / WEIGHTS_FILE if path.is_dir() else path


def resolve(spec: str | PathLike) -> Spec:
    if isinstance(spec, PathLike):
        return Spec("file", os.fspath(_agent_file(Path(spec).expanduser())), {})
    if not isinstance(spec, str):
        raise PiquetError(f"an agent is given by a name, a file or module:factory, not {brief(spec)}")
    name, settings = split_spec(spec)
    path = Path(name).expanduser()
    if name in NAMED and _agent_file(path).is_file():
        raise PiquetError(
            f"{name} could be the shipped agent or the {'run' if path.is_dir() else 'file'} of that name here: "
            f"write {shipped(name)} or {os.path.join(os.curdir, name)}"
        )
    if name.removeprefix(_SHIPPED) in NAMED:
        return Spec("shipped", name.removeprefix(_SHIPPED), settings)
    if name and path.exists():
        return Spec("file", os.fspath(_agent_file(path)), settings)
    if IMPORT_PATH.fullmatch(name) and name.split(":")[0] not in NAMED:
        return Spec("factory", name, settings)
    if path.suffix or os.path.dirname(name):
        raise PiquetError(f"there is no file {name}")
    raise unknown("agent", name, [*NAMED, "a file", "module:factory"])


def name_of(agent: AgentOrSpec) -> str:
    """What results call an agent or a spec."""
    return os.fspath(agent).removeprefix(_SHIPPED) if isinstance(agent, str | PathLike) else type(agent).__name__
