"""How a lower layer reaches a higher one without importing it: through the distribution's entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from piquet_env.errors import MissingExtra


@cache
def plugin(group: str, name: str) -> Any:
    for found in entry_points(group=group, name=name):
        try:
            return found.load()
        except ModuleNotFoundError as error:
            raise MissingExtra(f"this needs {error.name}: run pip install 'piquet-env[train]'") from None
    raise MissingExtra("this needs the package to be installed: run pip install . in the clone")
