"""The decorator that makes a function a kernel: compiled on first use, cached, and free of the GIL."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from piquet_env._compile.kernel_cache import say_once

Function = TypeVar("Function", bound=Callable[..., Any])


def _interpreted(function: Any, **ignored: Any) -> Any:
    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return function(*(int(each) if isinstance(each, np.integer) else each for each in arguments))

    call.py_func = function  # type: ignore[attr-defined]
    return call


def _uncached(function: Any, nogil: bool = True, **ignored: Any) -> Any:
    """With numba's public interface alone. Its own cache is not safe for kernels: see compiler.py."""
    integers = {name: numba.int64 for name, kind in function.__annotations__.items() if kind is int}
    return numba.njit(nogil=nogil, error_model="numpy", locals=integers)(function)


def _choose_compiler() -> Callable[..., Any]:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _interpreted
    try:
        from piquet_env._compile.compiler import Kernel
    except (ImportError, AttributeError, TypeError) as error:
        say_once(f"numba {numba.__version__} is not as the cache needs it ({error}), so every run compiles again")
        return _uncached
    # Without the runtime (_nrt) no references are counted, which is most of the cost of a small call.
    return functools.partial(Kernel, nopython=True, error_model="numpy", _nrt=False)


_compiled = _choose_compiler()


def kernel(function: Function) -> Function:
    """A kernel checks no bounds and allocates nothing: its caller checks the input and passes scratch buffers.

    Integer arguments are widened to 64 bits. So narrow fields cannot overflow in a callee, and each
    kernel is compiled once, not once for every literal and width that it is called with.
    """
    return cast(Function, _compiled(function))


def inlined(function: Function) -> Function:
    """A kernel that is always folded into its callers, so that the offsets it is given become constants.

    No array or record that it writes to may overlap another of its arguments.
    """
    return cast(Function, _compiled(function, forceinline=True))


def atomic(function: Function) -> Function:
    """A kernel that keeps the GIL: it is quicker to call, and no other thread sees its work half done."""
    return cast(Function, _compiled(function, nogil=False))
