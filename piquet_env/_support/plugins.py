"""Code that is named and not imported: a higher layer's, through the distribution's entry points, and a user's."""

import importlib
import os
import re
import sys
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from piquet_env.errors import MissingExtra

IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")  # module:name


@cache
def plugin(group: str, name: str) -> Any:
    for found in entry_points(group=group, name=name):
        try:
            return found.load()
        except ModuleNotFoundError as error:
            raise MissingExtra(f"this needs {error.name}: run pip install 'piquet-env[train]'") from None
    raise MissingExtra("this needs the package to be installed: run pip install . in the clone")


def imported(path: str) -> Any:
    """What `module:name` names. The module may be in the current folder, where Python does not always look."""
    module, name = path.split(":")
    sys.path.append(here := os.getcwd())
    try:
        return getattr(importlib.import_module(module), name)
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(here)]
