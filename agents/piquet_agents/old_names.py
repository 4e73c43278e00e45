"""What keeps programs written for release 0.1.0 working: its module paths, and its default responder."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from piquet_env.plugins import plugin

# Each old module, and the one that now has its contents.
MOVED = {
    "alphabeta": "solver.alphabeta",
    "belief": "belief.hands",
    "deduction": "belief.deduction",
    "discards": "discard_modes",
    "evaluation.sequence_form": "tabular.sequence_form",
    "expert": "search.expert",
    "features": "neural.features",
    "infosets": "tabular.information_states",
    "ismcts": "search.ismcts",
    "judge": "neural.judge",
    "knowledge": "belief.observation",
    "network": "neural.architecture",
    "neural": "neural.agent",
    "pimc": "search.pimc",
    "playout": "search.playouts",
    "search": "search.searcher",
    "selfplay": "neural.shipped",
    "simulation": "search.racing",
    "solver": "solver.open_hands",
    "suit_table": "solver.suit_facts",
    "table": "play",
    "table.advice": "play.advice",
    "table.server": "play.server",
    "table.session": "play.session",
    "table.story": "play.story",
    "tabular": "tabular.agent",
    "worlds": "belief.sampled_games",
}


def forwarder(old: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which finds a name in its new home."""

    def find(name: str) -> Any:
        # `from package import module` looks for an attribute first, which must not set off other imports.
        is_module = "__path__" in vars(sys.modules[old]) and importlib.util.find_spec(f"{old}.{name}")
        if not is_module and (name == "__all__" or not name.startswith("__")):
            names = vars(importlib.import_module(f"piquet_agents.{MOVED[old.partition('.')[2]]}"))
            if name == "__all__":
                return [each for each in names if not each.startswith("_")]
            if name in names:
                return names[name]
        raise AttributeError(f"module {old!r} has no attribute {name!r}")

    return find


class OldPaths:
    """Python's last resort in an import: it makes a module for an old path that has no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "piquet_agents" or old not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=old == "table")  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = forwarder(module.__name__)


def released_responder() -> Any:
    """What `benchmark(bound=True)` means. It belongs to the trainers, which this package does not import."""
    return plugin("piquet_agents", "lower_bound")
