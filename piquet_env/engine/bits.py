"""Sets of cards as masks (piquet_env.cards draws one), with the CPU's own instructions where it has them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import overload

from piquet_env.cards import CLUBS, SEVENS, Card, Cards
from piquet_env.engine.jit import kernel

intrinsic: Any = extending.intrinsic  # callers leave out its first argument, which its annotations do not allow
_WORD, _BYTE, _BIT = ir.IntType(64), ir.IntType(8), ir.IntType(1)
_PLANE = ir.VectorType(_BYTE, 32)


def count(cards: Cards) -> int:
    return int(cards).bit_count()


def lowest(cards: Cards) -> Card:
    return (int(cards) & -int(cards)).bit_length() - 1


def highest(cards: Cards) -> Card:
    return int(cards).bit_length() - 1


def spread(out: np.ndarray, at: int, cards: Cards) -> None:
    """Write the mask as 32 bytes of a contiguous vector."""
    out[at : at + 32] = int(cards) >> np.arange(32) & 1


def gather(vector: np.ndarray, at: int) -> Cards:
    """The mask of the non-zero entries among 32 bytes of a contiguous vector."""
    return sum(1 << int(card) for card in np.flatnonzero(vector[at : at + 32]))


def store_word(out: np.ndarray, at: int, word: int) -> None:
    """Write eight bytes of a contiguous vector, the word's lowest first."""
    out[at : at + 8] = np.array([word], "<i8").view(np.int8)


def copy_plane(out: np.ndarray, at: int, plane: np.ndarray) -> None:
    """Copy 32 bytes. A loop would move them one by one, in case the two overlap."""
    out[at : at + 32] = plane


def _compile_as(function: Any, emit: Any) -> None:
    @intrinsic
    def instruction(context: Any, cards: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, arguments: emit(builder, arguments[0])

    overload(function)(lambda cards: lambda cards: instruction(cards))


_compile_as(count, lambda builder, word: builder.ctpop(word))
_compile_as(lowest, lambda builder, word: builder.cttz(word, _BIT(0)))
_compile_as(highest, lambda builder, word: builder.sub(_WORD(63), builder.ctlz(word, _BIT(0))))


def _address(context: Any, builder: Any, kind: Any, vector: Any, at: Any, of: Any = _PLANE) -> Any:
    data = context.make_array(kind)(context, builder, vector).data
    return builder.bitcast(builder.gep(data, [at]), of.as_pointer())


@intrinsic
def _spread(context: Any, out: Any, at: Any, cards: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.trunc(arguments[2], ir.IntType(32)), ir.VectorType(_BIT, 32))
        builder.store(builder.zext(bits, _PLANE), _address(context, builder, out, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return (types.none(out, types.int64, types.int64), emit) if out.layout == "C" else None


@intrinsic
def _gather(context: Any, vector: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        plane = builder.load(_address(context, builder, vector, *arguments), align=1)
        bits = builder.icmp_unsigned("!=", plane, ir.Constant(plane.type, None))
        return builder.zext(builder.bitcast(bits, ir.IntType(32)), _WORD)

    return (types.int64(vector, types.int64), emit) if vector.layout == "C" else None


@intrinsic
def _store_word(context: Any, out: Any, at: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, out, arguments[0], arguments[1], _WORD), align=1)
        return context.get_dummy_value()

    return (types.none(out, types.int64, types.int64), emit) if out.layout == "C" else None


@intrinsic
def _copy_plane(context: Any, out: Any, at: Any, plane: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = builder.load(_address(context, builder, plane, arguments[2], _WORD(0)), align=1)
        builder.store(loaded, _address(context, builder, out, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return (types.none(out, types.int64, plane), emit) if out.layout == plane.layout == "C" else None


overload(store_word)(lambda out, at, word: lambda out, at, word: _store_word(out, at, word))
overload(copy_plane)(lambda out, at, plane: lambda out, at, plane: _copy_plane(out, at, plane))
overload(spread)(lambda out, at, cards: lambda out, at, cards: _spread(out, at, cards))
overload(gather)(lambda vector, at: lambda vector, at: _gather(vector, at))


@kernel
def wide(number: int) -> int:
    """A narrow field's value as a full signed integer, compiled or not."""
    return number


@kernel
def bit(card: Card) -> Cards:
    return 1 << card


@kernel
def has(cards: Cards, card: Card) -> bool:
    return cards >> card & 1 != 0


@kernel
def suit_cards(suit: int) -> Cards:
    return CLUBS << 8 * suit


@kernel
def suit_of(card: Card) -> Cards:
    """All the cards of this card's suit."""
    return CLUBS << (card & 24)


@kernel
def rank_of(card: Card) -> Cards:
    """All the cards of this card's rank."""
    return SEVENS << (card & 7)


@kernel
def above(card: Card) -> Cards:
    """The cards of its suit that beat this one."""
    return suit_of(card) & -(2 << card)


@kernel
def ranks_in(cards: Cards) -> int:
    """The ranks among these cards, as one byte."""
    return (cards | cards >> 8 | cards >> 16 | cards >> 24) & CLUBS


@kernel
def nth(cards: Cards, place: int) -> Card:
    """The card at this place, counting from the lowest id."""
    card = 0
    for halving in range(6):  # a binary search without branches
        width = 32 >> halving
        lower = count(cards >> card & bit(width) - 1)
        beyond = int(place >= lower)
        card, place = card + width * beyond, place - lower * beyond
    return card
