"""The checks that most input shares, and the wording of their errors."""

import difflib
import importlib
import math
import numbers
import operator
import reprlib
from collections.abc import Collection, Iterable
from types import ModuleType
from typing import Any

import numpy as np

from piquet_env.errors import IllegalAction, MissingExtra, PiquetError


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name or module}: run pip install 'piquet-env[{extra}]' "
            f"(in a clone, pip install '.[{extra}]')"
        ) from None


def brief(value: object) -> str:
    """A repr that keeps a message to one short line."""
    return " ".join(reprlib.repr(value).split())


def unknown(what: str, name: object, allowed: Iterable[object]) -> PiquetError:
    """The error for a name that is not among `allowed`, with the nearest as a hint."""
    names = [str(each) for each in allowed]
    near = difflib.get_close_matches(str(name)[:100], names, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    return PiquetError(f"unknown {what} {brief(name)}{hint}; allowed: {', '.join(names) or 'none'}")


def check_choice(what: str, value: Any, allowed: Collection[Any]) -> Any:
    if not (value is None or isinstance(value, str)) or value not in allowed:
        raise unknown(what, value, allowed)
    return value


def check_int(what: str, value: Any, least: int = 0, most: int | None = None) -> int:
    """`value` as an int within the limits."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < least or (most is not None and number > most):
        limits = f"of {least} or more" if most is None else f"from {least} to {most}"
        raise PiquetError(f"{what} must be a whole number {limits}, not {brief(value)}")
    return number


def check_float(what: str, value: Any, least: float = 0.0, most: float = math.inf) -> float:
    """`value` as a finite float within the limits."""
    numeric = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (numeric and least <= value <= min(most, 1e300)):
        limits = f"of {least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
        raise PiquetError(f"{what} must be a number {limits}, not {brief(value)}")
    return float(value)


def check_bool(what: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise PiquetError(f"{what} must be true or false, not {brief(value)}")
    return bool(value)


def as_array(what: str, value: Any) -> np.ndarray:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, OverflowError):
        raise PiquetError(f"{what} must be an array, with rows of one length, not {brief(value)}") from None


def printable(text: object) -> str:
    """A user's text without the control characters that would drive a terminal or break an SVG file."""
    return "".join(each if each.isprintable() else " " for each in str(text))


def check_action(action: Any, num_actions: int) -> int:
    """A whole number within the action space. Anything else is an error even where illegal actions forfeit."""
    try:
        number = None if isinstance(action, bool | np.bool_) else operator.index(action)
    except TypeError:
        number = None
    if number is None or not 0 <= number < num_actions:
        fault = "is not a whole number" if number is None else "is out of range"
        raise IllegalAction(f"action {brief(action)} {fault}: ids run from 0 to {num_actions - 1}")
    return number


def check_count(what: str, value: Any, least: int = 0, most: int | None = None) -> int:
    """`check_int`, for a number that may be written as 2e6."""
    return check_int(what, int(value) if isinstance(value, float) and value.is_integer() else value, least, most)
