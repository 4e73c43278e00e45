"""Operations on sets of cards that compile to the CPU's own instructions. Each also runs as plain Python."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from piquet_env.cards import Card, CardMask

_WORD, _BYTE, _BIT = ir.IntType(64), ir.IntType(8), ir.IntType(1)
_PLANE = ir.VectorType(_BYTE, 32)


def count(cards: CardMask) -> int:
    return int(cards).bit_count()


def lowest(cards: CardMask) -> Card:
    return (int(cards) & -int(cards)).bit_length() - 1


def highest(cards: CardMask) -> Card:
    return int(cards).bit_length() - 1


def spread(out: np.ndarray, at: int, cards: CardMask) -> None:
    """Write the mask as 32 bytes of a contiguous vector."""
    out[at : at + 32] = int(cards) >> np.arange(32) & 1


def gather(vector: np.ndarray, at: int) -> CardMask:
    """The mask of the non-zero entries among 32 bytes of a contiguous vector."""
    return sum(1 << int(card) for card in np.flatnonzero(vector[at : at + 32]))


def store_word(out: np.ndarray, at: int, word: int) -> None:
    """Write eight bytes of a contiguous vector, the word's lowest first."""
    out[at : at + 8] = np.array([word], "<i8").view(np.int8)


def copy_plane(out: np.ndarray, at: int, plane: np.ndarray) -> None:
    """Copy 32 bytes. A loop would move them one by one, in case the two overlap."""
    out[at : at + 32] = plane


def fill(out: np.ndarray, first: int, end: int, value: int) -> None:
    """Set these bytes of a contiguous vector."""
    out[first:end] = value


def _compiles(function: Any, result: Any, *parameters: Any) -> Callable[[Any], None]:
    """Register `emit(context, builder, types, values)` as the compiled form of a function."""

    def contiguous(*kinds: Any) -> Any:
        pairs = list(zip(parameters, kinds, strict=True))
        if all(isinstance(kind, types.Array) and kind.layout == "C" for wanted, kind in pairs if wanted is types.Array):
            return result(*(kind if wanted is types.Array else wanted for wanted, kind in pairs))
        return None

    def register(emit: Any) -> None:
        contiguous.pysig = inspect.signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: contiguous)

        @lower_builtin(function, *parameters)
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            made = emit(context, builder, signature.args, values)
            return context.get_dummy_value() if result is types.none else made

    return register


def _address(context: Any, builder: Any, kind: Any, vector: Any, at: Any, of: Any = _PLANE, size: Any = None) -> Any:
    array = context.make_array(kind)(context, builder, vector)
    if context.enable_boundscheck:
        size = _WORD(32 if of is _PLANE else 8) if size is None else size
        with builder.if_then(builder.icmp_signed("<", builder.or_(at, size), _WORD(0))):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        cgutils.do_boundscheck(context, builder, builder.add(at, size), builder.add(array.nitems, _WORD(1)))
    return builder.bitcast(builder.gep(array.data, [at]), of.as_pointer())


@_compiles(count, types.int64, types.int64)
def _count(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.ctpop(values[0])


@_compiles(lowest, types.int64, types.int64)
def _lowest(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.cttz(values[0], _BIT(0))


@_compiles(highest, types.int64, types.int64)
def _highest(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.sub(_WORD(63), builder.ctlz(values[0], _BIT(0)))


@_compiles(spread, types.none, types.Array, types.int64, types.int64)
def _spread(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    # Spelled out as a shuffle: LLVM sometimes lowers the shorter cast to a vector of bits one bit at a time.
    suits = builder.bitcast(builder.trunc(values[2], ir.IntType(32)), ir.VectorType(_BYTE, 4))
    by_card = builder.shuffle_vector(suits, suits, ir.VectorType(ir.IntType(32), 32)([card // 8 for card in range(32)]))
    ranks = _PLANE([1 << card % 8 for card in range(32)])
    bits = builder.icmp_unsigned("==", builder.and_(by_card, ranks), ranks)
    builder.store(builder.zext(bits, _PLANE), _address(context, builder, kinds[0], *values[:2]), align=1)


@_compiles(gather, types.int64, types.Array, types.int64)
def _gather(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    plane = builder.load(_address(context, builder, kinds[0], *values), align=1)
    bits = builder.icmp_unsigned("!=", plane, ir.Constant(plane.type, None))
    return builder.zext(builder.bitcast(bits, ir.IntType(32)), _WORD)


@_compiles(store_word, types.none, types.Array, types.int64, types.int64)
def _store_word(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    builder.store(values[2], _address(context, builder, kinds[0], values[0], values[1], _WORD), align=1)


@_compiles(copy_plane, types.none, types.Array, types.int64, types.Array)
def _copy_plane(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    loaded = builder.load(_address(context, builder, kinds[2], values[2], _WORD(0)), align=1)
    builder.store(loaded, _address(context, builder, kinds[0], *values[:2]), align=1)


@_compiles(fill, types.none, types.Array, types.int64, types.int64, types.int64)
def _fill(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    out, first, end, value = values
    start = _address(context, builder, kinds[0], out, first, _BYTE, size := builder.sub(end, first))
    cgutils.memset(builder, start, size, builder.trunc(value, _BYTE))
