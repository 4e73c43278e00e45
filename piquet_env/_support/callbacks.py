"""Functions that users hand us, which take only the arguments that they care about."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

# From Python 3.14 a signature evaluates its annotations, which fails on a name imported only for type checkers.
_UNEVALUATED = {"annotation_format": 3} if sys.version_info >= (3, 14) else {}  # annotationlib.Format.FORWARDREF

ProgressCallback: TypeAlias = Callable[[float], object] | Callable[[float, str], object] | None


class Progress(Protocol):
    """Told the fraction of some long work that is done, and a line of status."""

    def __call__(self, done: float, status: str = "") -> object: ...


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function, **_UNEVALUATED)  # type: ignore[arg-type]
    except ValueError:  # a built-in
        return inspect.Signature()


def parameters_of(function: Callable[..., Any]) -> list[str]:
    return list(signature_of(function).parameters)


def as_progress(callback: ProgressCallback) -> Progress:
    """A user's callback gets the status too, if it has room for a second argument."""
    if callback is None:
        return lambda done, status="": None
    call: Callable[..., object] = callback
    try:
        signature_of(callback).bind(0.0, "")
    except TypeError:
        return lambda done, status="": call(done)
    return lambda done, status="": call(done, status)
