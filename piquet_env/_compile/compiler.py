"""Kernels as self-contained machine code. This is the only file that uses numba's private parts.

Numba's own cache names functions by counters that differ between processes, so two cached functions can get one name,
and a call can then reach the wrong one. Here a kernel that another calls is only translated, and never cached. A
kernel that Python calls is linked with all its callees into one object file. That file exports two names, both made
from a digest of its contents, and imports nothing from any other kernel. So one name always means one piece of code.

Importing this module raises ImportError, AttributeError or TypeError if one of those parts is missing or has changed.
"""

import inspect
import operator
import sys
from functools import cache, cached_property
from graphlib import TopologicalSorter
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding as llvm
from numba import _dynfunc  # type: ignore[attr-defined]
from numba.core import codegen, compiler, config, sigutils, typed_passes, types, untyped_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing import make_concrete_template

from piquet_env._compile.kernel_cache import machine_code
from piquet_env._compile.stamp import digest_of, source_stamp, stamp

_context: Any = cpu_target.target_context
_codegen = _context.codegen()
_engine = _codegen._engine._ee


def _check_numba() -> None:
    """Fail now, while there is still a way to do without the cache."""
    parameters = {
        _context.create_cpython_wrapper: "library fndesc env call_helper release_gil",
        _context.insert_user_function: "func fndesc libs",
        _context.get_env_name: "fndesc",
        _codegen.set_env: "env_name env",
        _codegen.magic_tuple: "",
        _codegen._tm.emit_object: "module",
        _engine.add_object_file: "obj_file",
        codegen.JITCodeLibrary: "codegen name",
        codegen.JITCodeLibrary._optimize_functions: "self ll_module",
        codegen.JITCodeLibrary._optimize_final_module: "self",
        codegen.JITCodeLibrary._get_module_for_linking: "self",
        codegen.JITCodeLibrary.finalize: "self",
        CPUDispatcher.__init__: "self py_func locals targetoptions pipeline_class",
        CPUDispatcher.compile: "self sig",
        CPUDispatcher.get_call_template: "self args kws",
        CPUDispatcher.get_overload: "self sig",
        CPUDispatcher.fold_argument_types: "self args kws",
        compiler.compile_extra: "typingctx targetctx func args return_type flags locals library pipeline_class",
        compiler.DefaultPassBuilder.define_nopython_pipeline: "state name",
        make_concrete_template: "name key signatures",
    }
    for function, expected in parameters.items():
        found = " ".join(inspect.signature(function).parameters)
        if found != expected:
            raise TypeError(f"{function.__qualname__} takes ({found}), not ({expected})")
    operator.attrgetter("_data_layout")(_codegen)
    operator.attrgetter("_final_module", "_linking_libraries", "_finalized")(_codegen.create_library("probe"))
    # These two are written in C and have no signature, so they are tried on a function that is never called.
    entry = _dynfunc.make_function(sys.modules[__name__], "probe", "", 1, Environment({}), ())
    CPUDispatcher(lambda: None, {}, {})._insert([], entry, False)  # type: ignore[attr-defined]


_check_numba()

# Kernels use no feature that these passes serve.
_NEEDLESS = {
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    untyped_passes.DeadBranchPrune,
    untyped_passes.RewriteSemanticConstants,
    typed_passes.NopythonRewrites,
    typed_passes.AnnotateTypes,
}


class _Unlinked(codegen.JITCodeLibrary):
    """One function's LLVM code and the list of its callees. It is optimised only as part of a whole."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = _codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _Translator(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        self.state.library = _Unlinked(_codegen, self.state.func_id.func_qualname)
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS]
        return [pipeline]


def _widened(kinds: Any) -> tuple[Any, ...]:
    return tuple(types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind) for kind in kinds)


def _layout(kind: Any) -> object:
    """A type's name, with the field names that numba leaves out of a named tuple's."""
    if hasattr(kind, "types"):
        return getattr(kind, "fields", ()), [_layout(each) for each in kind.types]
    return str(kind)


@cache
def _toolchain() -> str:
    versions = numba.__version__, llvmlite.__version__, np.__version__, sys.implementation.cache_tag
    settings = [str(getattr(config, name)) for name in ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE")]
    return digest_of(versions, getattr(sys, "abiflags", ""), settings, _codegen.magic_tuple(), source_stamp(__file__))


def _callers_first(library: Any) -> list[Any]:
    """LLVM links in a shared function only if something has already asked for it."""
    callees, waiting = {}, [library]
    while waiting:
        each = waiting.pop()
        if each not in callees:
            callees[each] = list(each._linking_libraries) if isinstance(each, _Unlinked) else []
            waiting += callees[each]
    return list(TopologicalSorter(callees).static_order())[::-1]


def _object_file(translated: Any, symbol: str, release_gil: bool) -> bytes:
    whole, about = _Unlinked(_codegen, symbol), translated.fndesc
    _context.create_cpython_wrapper(whole, about, translated.environment, translated.call_helper, release_gil)
    module = whole._final_module
    for part in _callers_first(translated.library):
        module.link_in(part._final_module if isinstance(part, _Unlinked) else part._get_module_for_linking(), True)
    exported = {about.llvm_cpython_wrapper_name: symbol, _context.get_env_name(about): f"{symbol}_environment"}
    for each in (*module.functions, *module.global_variables):
        if each.name in exported:
            each.name, each.linkage = exported[each.name], "external"
        elif not each.is_declaration:
            each.linkage = "internal"
    codegen.JITCodeLibrary._optimize_functions(whole, module)
    whole._optimize_final_module()
    module.verify()
    names = [each.name for each in (*module.functions, *module.global_variables)]
    if translated.environment.consts or any(name.startswith(("NRT_", "numba.dynamic.globals")) for name in names):
        raise TypeError(f"{about.qualname} allocates, returns an array or uses a large table, which no kernel may")
    return _codegen._tm.emit_object(module)


class Kernel(CPUDispatcher):
    def __init__(self, function: Any, nogil: bool = True, **options: Any):
        unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        super().__init__(function, {}, options | unwrapped, _Translator)
        self._nogil = nogil
        self._translated: dict[tuple, Any] = {}
        self._loaded: dict[str, Any] = {}
        self._entries: dict[tuple, Any] = {}  # by the types that Python has called it with

    def __reduce__(self) -> str:  # type: ignore[override]
        return self.py_func.__qualname__

    @cached_property
    def _flags(self) -> Any:
        flags: Any = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, self.targetoptions)
        flags.no_compile, flags.noalias = True, flags.forceinline
        return flags

    def _translate(self, kinds: tuple) -> Any:
        if kinds not in self._translated:
            result = self._translated[kinds] = compiler.compile_extra(
                self.typingctx, _context, self.py_func, kinds, None, self._flags.copy(), {}, pipeline_class=_Translator
            )
            _context.insert_user_function(result.fndesc, result.fndesc, [result.library])
        return self._translated[kinds]

    def get_call_template(self, args: Any, kws: Any) -> tuple[Any, Any, Any, dict]:
        """Numba asks this when another kernel calls this one."""
        parameters, kinds = self.fold_argument_types(args, kws)
        signature = self._translate(_widened(kinds)).signature
        return make_concrete_template(self.py_func.__name__, self.py_func, [signature]), parameters, signature.args, {}

    def get_overload(self, sig: Any) -> Any:
        return self._translated[tuple(sig)].fndesc

    @global_compiler_lock
    def compile(self, sig: Any) -> Any:
        """Numba asks this when Python calls with new types of argument."""
        given = tuple(sigutils.normalize_signature(sig)[0])
        # Threads that make a first call together all come here. A second entry would make every later call ambiguous.
        if given not in self._entries:
            self._entries[given] = self._load(_widened(given))
            self._insert([kind._code for kind in given], self._entries[given], False)  # type: ignore[attr-defined]
        return self._entries[given]

    def _load(self, kinds: tuple) -> Any:
        name = self.py_func.__name__
        digest = digest_of(name, stamp(self), self._nogil, list(map(_layout, kinds)), _toolchain())
        if digest not in self._loaded:
            symbol = f"piquet_{digest}"
            code = machine_code(f"{name}-{digest}.o", lambda: _object_file(self._translate(kinds), symbol, self._nogil))
            _engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            _engine.finalize_object()
            environment = Environment({})
            _codegen.set_env(f"{symbol}_environment", environment)
            address = _engine.get_function_address(symbol)
            self._loaded[digest] = _dynfunc.make_function(
                sys.modules[__name__], name, "", address, environment, (code,)
            )
        return self._loaded[digest]
