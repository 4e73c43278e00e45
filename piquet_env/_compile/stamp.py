"""A digest of all that a kernel's machine code is made from.

It follows the values that the kernel's code refers to, however they were imported. So it changes with a callee, a
constant or a lookup table, and not with a comment, a message, or the folder that the package is in.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def source_stamp(path: str) -> str:
    return digest_of(Path(path).read_bytes())


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _described(value: Any, names: list[str], within: tuple[ModuleType, ...] = ()) -> object:
    """`names` are those that the code mentions, which include any attribute that it takes from a module."""
    if hasattr(value, "py_func"):
        return stamp(value)
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_described(each, names) for each in value]
    if isinstance(value, ModuleType):
        if value is np or value in within:
            return value.__name__
        return {name: _described(vars(value)[name], names, (*within, value)) for name in names if name in vars(value)}
    if inspect.isfunction(value) and not value.__module__.startswith("numpy"):
        # A plain function's compiled form is registered beside it, so its whole file counts.
        return value.__qualname__, source_stamp(value.__code__.co_filename)
    if callable(value):
        return getattr(value, "__name__", None), getattr(value, "_fields", ())
    return repr(value)


@cache
def stamp(kernel: Callable[..., Any]) -> str:
    function = kernel.py_func  # type: ignore[attr-defined]
    codes = list(_codes(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    values = {name: function.__globals__[name] for name in names if name in function.__globals__}
    values |= inspect.getclosurevars(function).nonlocals if function.__closure__ else {}
    constants = [
        None if each == function.__doc__ else each
        for code in codes
        for each in code.co_consts
        if not isinstance(each, CodeType)
    ]
    return digest_of(
        [(code.co_code, code.co_names, code.co_argcount) for code in codes],
        constants,
        function.__defaults__,
        getattr(kernel, "targetoptions", {}).get("forceinline"),
        # A kernel may share its name with a field that it reads, and cannot call itself.
        {name: _described(value, names) for name, value in values.items() if value is not kernel},
    )
