"""Code that is named and not imported: a higher layer's, through the distribution's entry points, and a user's."""

import ast
import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from piquet_env._support.checks import brief
from piquet_env.errors import MissingExtra, PiquetError, UserCodeError

IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")  # module:name
_named_here: dict[str, Any] = {}


@cache
def plugin(group: str, name: str) -> Any:
    for found in entry_points(group=group, name=name):
        try:
            return found.load()
        except ModuleNotFoundError as error:
            raise MissingExtra(f"this needs {error.name}: run pip install 'piquet-env[train]'") from None
    raise MissingExtra("this needs the package to be installed: run pip install . in the clone")


@contextmanager
def _current_folder() -> Iterator[None]:
    """Python does not always look there for a module."""
    here = os.getcwd()
    sys.path.append(here)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(here)]


def imported(path: str) -> Any:
    """What `module:name` names, among our own modules."""
    module, name = path.split(":")
    return getattr(importlib.import_module(module), name)


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    try:
        yield
    except PiquetError:
        raise
    except Exception as error:
        raise UserCodeError(f"{doing} raised {type(error).__name__}: {error}") from error


def path_of(thing: Any) -> str:
    """`module:name` for a class or a function. One that cannot be imported so is still known in this process."""
    module = thing.__module__
    script = getattr(sys.modules.get(module), "__file__", None)
    if module == "__main__" and script:
        module = Path(script).stem
    path = f"{module}:{thing.__name__}"
    _named_here[path] = thing
    return path


def _defines_class(module: str, name: str) -> bool:
    """By its source, without running it. Only its parent packages are imported."""
    found = importlib.util.find_spec(module)
    if found is None:
        raise ModuleNotFoundError(name=module)
    source = getattr(found.loader, "get_source", lambda module: None)(module) or ""
    return any(isinstance(node, ast.ClassDef) and node.name == name for node in ast.walk(ast.parse(source)))


def users_object(path: str, what: str, only_a_class: bool = False) -> Any:
    """What `module:name` names. With `only_a_class`, a module that defines no such class is not even imported."""
    if path in _named_here:
        return _named_here[path]
    module, _, name = path.partition(":")
    if not IMPORT_PATH.fullmatch(path):
        raise PiquetError(f"{what} is named as module:Name, not {brief(path)}")
    with users_code(f"importing {module} for {what} {path}"), _current_folder():
        try:
            if only_a_class and module not in sys.modules and not _defines_class(module, name):
                raise PiquetError(f"the module {module} defines no class {name}, which is {what}")
            found = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            raise PiquetError(
                f"{what} {path} needs the module {module}, which is not in the current folder or on PYTHONPATH"
            ) from None
    if not hasattr(found, name):
        raise PiquetError(f"the module {module} has no {name}, which is {what}")
    return getattr(found, name)
