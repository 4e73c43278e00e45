"""The decorator that compiles a kernel, and what makes its cache safe."""

import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, types

Function = TypeVar("Function", bound=Callable[..., Any])
_IMPORTED = re.compile(rb"^from (piquet_\w+\.[\w.]+) import", re.MULTILINE)


@functools.cache
def _say_once(line: str) -> None:
    print(f"piquet-env: {line}", file=sys.stderr, flush=True)


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("piquet_"):
            _say_once("compiling kernels for first use; this takes a moment")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@functools.cache
def _stamp(module: str) -> bytes:
    """A digest of a module and of all that it imports from this project.

    Numba stamps its cache with the kernel's own file, and would miss a change in a callee's.
    """
    path = getattr(sys.modules.get(module), "__file__", None)
    if path is None:
        return b""
    source = Path(path).read_bytes()
    imported = b"".join(_stamp(name.decode()) for name in _IMPORTED.findall(source))
    return hashlib.sha256(source + imported).digest()


def _widened(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


def _interpreted(function: Function) -> Function:
    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return function(*(int(each) if isinstance(each, np.integer) else each for each in arguments))

    return cast(Function, call)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, cached and free of the GIL. A kernel allocates nothing: callers pass room.

    Integer arguments are widened to 64 bits. So narrow fields cannot overflow in a callee, and each
    kernel is compiled once, not once for every literal and width that it is called with.
    """
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _interpreted(function)
    # Without the runtime (_nrt) no references are counted, which is most of the cost of a small call.
    compiled: Any = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)  # type: ignore[call-overload]
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(tuple(map(_widened, kinds)), named)
    try:
        compiled.enable_caching()
    except RuntimeError:
        _say_once(
            "there is no writable folder for compiled code, so every run compiles again; "
            "set NUMBA_CACHE_DIR to a folder that you can write to"
        )
    else:
        compiled._cache._cache_file._source_stamp = _stamp(function.__module__)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A kernel that is always folded into its callers, so that the offsets it is given become constants."""
    return kernel(function, forceinline=True)
