"""Up to 32 numbers, one in each lane of a vector, that behave as a short float32 array does.

They take + - * / with each other or a number, np.exp, np.logaddexp, np.minimum, np.maximum, len,
indexing and `for`. Every function is computed, not looked up, by the same steps on any processor.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin

from wordvec.simd import llvm
from wordvec.simd.llvm import FLOAT, I32, I64, define

LARGEST_POWER = 80  # of 2 that exp gives, either way, so that no step is a slow subnormal number


class Lanes(llvm.Iterable):
    """A vector, and how many of its lanes count."""

    item = types.float32
    layout = staticmethod(lambda size: ir.LiteralStructType([ir.VectorType(FLOAT, size), I64]))


def _load(context: Any, builder: Any, kind: Any, args: Any, vector: Any) -> Any:
    """The vector at args[0][args[1]]."""
    at = llvm.address(context, builder, kind, *args[:2])
    return builder.load(builder.bitcast(at, vector.as_pointer()), align=4)


@intrinsic
def load_lanes(_: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """array[start : start + count], in a vector with this constant number of lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _load(context, builder, array, args, ir.VectorType(FLOAT, lanes.literal_value))
        return llvm.struct(builder, vector, args[2])

    if isinstance(lanes, types.IntegerLiteral):
        return Lanes(lanes.literal_value)(array, types.int64, types.int64, lanes), emit


@intrinsic
def low_bits(_: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Like `load_lanes`, for the lowest bit of each number in an array of int64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = lanes.literal_value
        whole = _load(context, builder, array, args, ir.VectorType(I64, size))
        short = ir.VectorType(I32, size)
        bits = builder.and_(builder.trunc(whole, short), short(1))
        return llvm.struct(builder, builder.sitofp(bits, ir.VectorType(FLOAT, size)), args[2])

    if isinstance(lanes, types.IntegerLiteral):
        return Lanes(lanes.literal_value)(array, types.int64, types.int64, lanes), emit


def _run_length(array: np.ndarray, start: int, shift: int, lanes: int) -> int:
    high = array[start : start + lanes] >> shift
    return int(np.append(high != high[0], True).argmax())


@llvm.with_python(_run_length)
@intrinsic
def run_length(_: Any, array: Any, start: Any, shift: Any, lanes: Any) -> Any:
    """How many int64 from array[start] on are equal but for their `shift` lowest bits, up to a
    constant number of lanes.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = _load(context, builder, array, args, ir.VectorType(I64, lanes.literal_value))
        high = builder.lshr(numbers, llvm.broadcast(builder, args[2], lanes.literal_value))
        first = llvm.shuffle(builder, high, high, [0] * lanes.literal_value)
        flags = ir.IntType(lanes.literal_value)
        differ = builder.bitcast(builder.icmp_unsigned("!=", high, first), flags)
        return builder.zext(builder.cttz(differ, ir.IntType(1)(0)), I64)

    if isinstance(lanes, types.IntegerLiteral):
        return types.int64(array, types.int64, types.int64, lanes), emit


@intrinsic
def store_lanes(_: Any, array: Any, start: Any, numbers: Any) -> Any:
    """Write a whole vector at array[start], with the lanes that do not count."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at = llvm.address(context, builder, array, *args[:2])
        vector = builder.extract_value(args[2], 0)
        builder.store(vector, builder.bitcast(at, vector.type.as_pointer()), align=4)

    return (types.none(array, types.int64, numbers), emit) if isinstance(numbers, Lanes) else None


def in_memory(builder: Any, vector: Any) -> Any:
    """A pointer to a copy of the lanes, from which one is quicker to pick than from a register."""
    with builder.goto_entry_block():
        copy = builder.alloca(vector.type)
    builder.store(vector, copy)
    return builder.bitcast(copy, FLOAT.as_pointer())


@define(operator.getitem, Lanes, types.int64, gives=lambda *_: types.float32)
def _lane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector, count = llvm.fields(builder, args[0])
    index = llvm.checked_index(context, builder, args[1], count)
    return builder.load(builder.gep(in_memory(builder, vector), [index]))


@lower_builtin("getiter", Lanes)
def _each_lane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector, count = llvm.fields(builder, args[0])
    return llvm.iterate(context, builder, signature, in_memory(builder, vector), count)


@define(len, Lanes, gives=lambda _: types.int64)
def length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


def _lanewise(operation: Any, build: Callable[..., Any], arity: int = 2) -> None:
    """Define an operation by what it builds from whole vectors. One operand may be a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = builder.extract_value(next(arg for arg in args if arg.type != FLOAT), 1)
        vectors = (
            llvm.broadcast(builder, arg, signature.return_type.size)
            if arg.type == FLOAT
            else builder.extract_value(arg, 0)
            for arg in args
        )
        return llvm.struct(builder, build(builder, *vectors), count)

    number = types.float32
    for kinds in [(Lanes,)] if arity == 1 else [(Lanes, Lanes), (Lanes, number), (number, Lanes)]:
        define(operation, *kinds, gives=lambda a, b=None: a if isinstance(a, Lanes) else b)(emit)


def _constant(like: Any, value: float) -> Any:
    return like.type(float(np.float32(value)))


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """By Estrin's scheme, whose chain of dependent steps is half as long as Horner's."""
    terms = [_constant(x, coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [llvm.fma(builder, b, x, a) for a, b in pairs] + terms[len(terms) // 2 * 2 :]
        x = builder.fmul(x, x)
    return terms[0]


def _exp(builder: Any, x: Any) -> Any:
    """To six digits, as 2 ** whole * 2 ** rest."""
    power, integers = builder.fmul(x, _constant(x, 1 / np.log(2))), ir.VectorType(I32, x.type.count)
    power = _maximum(builder, power, _constant(x, -LARGEST_POWER))
    power = _minimum(builder, power, _constant(x, LARGEST_POWER))
    rounder = _constant(x, 1.5 * 2**23 + 127)  # adding it leaves the exponent in the lowest bits
    rounded = builder.fadd(power, rounder)
    rest = builder.fsub(power, builder.fsub(rounded, rounder))
    whole = builder.bitcast(builder.shl(builder.bitcast(rounded, integers), integers(23)), x.type)
    series = np.cumprod([1, *(np.log(2) / n for n in range(1, 7))]).tolist()
    return builder.fmul(whole, _polynomial(builder, rest, series))


def _logaddexp(builder: Any, a: Any, b: Any) -> Any:
    """max(a, b) + log(1 + d) with d = exp(-|b - a|), where log(1 + d) = 2 atanh(d / (2 + d))."""
    one, two = _constant(a, 1), _constant(a, 2)
    e = _exp(builder, builder.fneg(builder.fsub(b, a)))  # with a = 0, the exp of a sigmoid of b
    small = _minimum(builder, e, one)
    ratio = builder.fdiv(small, llvm.fma(builder, two, _maximum(builder, e, one), small))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / n for n in range(1, 11, 2)])
    return llvm.fma(builder, ratio, series, _maximum(builder, a, b))


_lanewise(operator.add, ir.IRBuilder.fadd)
_lanewise(operator.sub, ir.IRBuilder.fsub)
_lanewise(operator.mul, ir.IRBuilder.fmul)
_lanewise(operator.truediv, ir.IRBuilder.fdiv)
_lanewise(operator.neg, ir.IRBuilder.fneg, arity=1)
_lanewise(np.exp, _exp, arity=1)
_lanewise(np.logaddexp, _logaddexp)
_lanewise(np.minimum, _minimum)
_lanewise(np.maximum, _maximum)
