"""Matrix rows held in vector registers, with ordinary arithmetic on them inside kernels.

`load(W, i)` gives a Row: an array of 16-float vectors that takes + - * / with another Row or a
number. A kernel's matrix is a 1-D array of records, so that its width is part of its Numba type:
one compile for each width, cached. Sums run in a fixed order, whatever the processor.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
HUGE_PAGE = 2**21
I32 = ir.IntType(32)
VECTOR = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(I32, LANES)
FUSE = ("contract",)  # a * b + c may be one instruction; nothing may be reordered


def padded(count: int, dim: int) -> np.ndarray:
    """A matrix of zeros whose rows are whole vectors and start on cache lines."""
    size = count * -(-dim // LANES) * LANES
    boundary = HUGE_PAGE if 4 * size > HUGE_PAGE else 4 * LANES
    memory = np.zeros(size + boundary // 4, np.float32)
    skip = -memory.ctypes.data % boundary // 4
    return memory[skip : skip + size].reshape(count, -1)


@cache  # Numba is quick to recognise only a dtype that it has met before
def _record(width: int) -> np.dtype:
    return np.dtype([("row", np.float32, (width,))])


def as_rows(matrix: np.ndarray) -> np.ndarray:
    """The view of a padded matrix that kernels take."""
    return matrix.view(_record(matrix.shape[1]))[:, 0]


# In a kernel's symbol, Numba names a record by a serial number. Kernels for two widths, cached by
# two processes, would get one name, and a third process would run the first for both.
types.Record.mangling_args = property(lambda record: ("Record", (record.size, record._code)))


class Row(types.Type):
    def __init__(self, vectors: int) -> None:
        self.vectors = vectors
        super().__init__(f"Row({vectors})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    # One long vector, such as <112 x float>, runs five times slower than an array of short ones.
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, ir.ArrayType(VECTOR, row.vectors))


# ---- Memory --------------------------------------------------------------------------------------


def _row_of(matrix: Any) -> Row:
    """A record is one row. A plain float32 array is read as rows of one vector."""
    return Row(matrix.dtype.size // (4 * LANES) if isinstance(matrix.dtype, types.Record) else 1)


def row_address(context: Any, builder: Any, kind: Any, matrix: Any, index: Any) -> Any:
    """Where matrix[index] starts, as a pointer to vectors."""
    array, vectors = context.make_array(kind)(context, builder, matrix), _row_of(kind).vectors
    if context.enable_boundscheck:
        size = builder.mul(array.nitems, array.itemsize)
        count = builder.udiv(size, size.type(4 * LANES * vectors))
        cgutils.do_boundscheck(context, builder, index, count)
    rows = builder.bitcast(array.data, ir.ArrayType(VECTOR, vectors).as_pointer())
    return builder.gep(rows, [index, I32(0)])


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    first = row_address(context, builder, signature.args[0], *args[:2])
    return [builder.gep(first, [I32(k)]) for k in range(_row_of(signature.args[0]).vectors)]


@intrinsic
def load(_: Any, matrix: Any, index: Any) -> Any:
    """matrix[index]"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args)
        return cgutils.pack_array(builder, [builder.load(a, align=4) for a in addresses])

    return _row_of(matrix)(matrix, types.int64), emit


@intrinsic
def store(_: Any, matrix: Any, index: Any, row: Any) -> Any:
    """matrix[index] = row"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        addresses = _addresses(context, builder, signature, args)
        for address, vector in zip(addresses, cgutils.unpack_tuple(builder, args[2]), strict=True):
            builder.store(vector, address, align=4)

    return types.none(matrix, types.int64, row), emit


@intrinsic
def prefetch(_: Any, matrix: Any, index: Any) -> Any:
    """Start to bring matrix[index] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for address in _addresses(context, builder, signature, args):
            _prefetch(builder, address)

    return types.none(matrix, types.int64), emit


@intrinsic
def touch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch` for the start of array[index], in any array. Past its end, this does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        made, at = context.make_array(array)(context, builder, args[0]), args[1]
        for length in cgutils.unpack_tuple(builder, made.shape)[1:]:
            at = builder.mul(at, length)
        _prefetch(builder, builder.gep(made.data, [at]))

    return types.none(array, types.int64), emit


def _prefetch(builder: Any, address: Any) -> None:
    pointer = builder.bitcast(address, cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))


@intrinsic
def low_bits(_: Any, numbers: Any, first: Any) -> Any:
    """The lowest bits of 16 int64 numbers, as one vector of 0.0 and 1.0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        kind = ir.VectorType(ir.IntType(64), LANES)
        address = builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())
        odd = builder.trunc(builder.load(address, align=8), ir.VectorType(ir.IntType(1), LANES))
        return cgutils.pack_array(builder, [builder.select(odd, _all(1), _all(0))])

    return Row(1)(numbers, types.int64), emit


# ---- Arithmetic ----------------------------------------------------------------------------------


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{a.type.count}f32", a.type, a, b, c)


def spread(builder: Any, number: Any, width: int = LANES) -> Any:
    """A vector with this number in every lane."""
    first = builder.insert_element(ir.VectorType(number.type, width)(None), number, I32(0))
    return _pick(builder, first, first, [0] * width)


def _all(value: float) -> Any:
    return ir.Constant(VECTOR, [float(np.float32(value))] * LANES)


def _pick(builder: Any, a: Any, b: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(picks)), list(picks)))


def _define(operations: Sequence[Callable[..., Any]], instruction: str) -> None:
    def typer(a: Any, b: Any) -> Row | None:
        rows = {kind for kind in (a, b) if not isinstance(kind, types.Number)}
        return rows.pop() if len(rows) == 1 and all(isinstance(r, Row) for r in rows) else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def vectors(kind: Any, value: Any) -> list[Any]:
            if isinstance(kind, Row):
                return cgutils.unpack_tuple(builder, value)
            number = context.cast(builder, value, kind, types.float32)
            return [spread(builder, number)] * signature.return_type.vectors

        pairs = zip(*map(vectors, signature.args, args), strict=True)
        apply = getattr(builder, instruction)
        return cgutils.pack_array(builder, [apply(a, b, flags=FUSE) for a, b in pairs])

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        for kinds in ((Row, Row), (Row, types.Number), (types.Number, Row)):
            lower_builtin(operation, *kinds)(emit)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv,), "fdiv")


def _partial_dot(builder: Any, *rows: Any) -> Any:
    total = _all(0)
    for a, b in zip(*(cgutils.unpack_tuple(builder, row) for row in rows), strict=True):
        total = fma(builder, a, b, total)
    return total


@intrinsic
def partial_dot(_: Any, x: Any, y: Any) -> Any:
    """One vector whose 16 lanes add up to x · y."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, [_partial_dot(builder, *args)])

    return Row(1)(x, y), emit


@intrinsic
def dot(_: Any, x: Any, y: Any) -> Any:
    """x · y"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = _partial_dot(builder, *args)
        for step in (8, 4, 2, 1):
            swapped = _pick(builder, total, total, [lane ^ step for lane in range(LANES)])
            total = builder.fadd(total, swapped)
        return builder.extract_element(total, I32(0))

    return types.float32(x, y), emit


@intrinsic
def totals(_: Any, partials: Any, start: Any) -> Any:
    """Finish 16 partial dots at once: lane j of the result is the sum of vector start + j."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        first = builder.gep(builder.bitcast(data, VECTOR.as_pointer()), [args[1]])
        sums = [builder.load(builder.gep(first, [I32(j)]), align=4) for j in range(LANES)]
        for step in (1, 2, 4, 8):  # each pass halves the vectors, and the lanes of each sum
            own = [lane + LANES * bool(lane & step) for lane in range(LANES)]
            other = [pick ^ step for pick in own]
            sums = [
                builder.fadd(_pick(builder, a, b, own), _pick(builder, a, b, other))
                for a, b in zip(sums[::2], sums[1::2], strict=True)
            ]
        return cgutils.pack_array(builder, sums)

    return Row(1)(partials, types.int64), emit


# ---- Functions of each lane ----------------------------------------------------------------------


def _lanewise(build: Callable[[Any, Any], Any]) -> Any:
    def typer(_: Any, row: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vectors = cgutils.unpack_tuple(builder, args[0])
            return cgutils.pack_array(builder, [build(builder, x) for x in vectors])

        return row(row), emit

    return intrinsic(typer)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    total = _all(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = fma(builder, total, x, _all(coefficient))
    return total


def _at_least(builder: Any, x: Any, floor: float) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, _all(floor)), x, _all(floor))


def _decay(builder: Any, x: Any) -> Any:
    """exp(-|x|) to six digits, held above 1e-13 so that no step is a slow subnormal number."""
    size = _call(builder, "llvm.fabs.v16f32", VECTOR, x)
    power = _at_least(builder, builder.fmul(size, _all(-1 / np.log(2))), -43)
    rounder = _all(1.5 * 2**23 + 127)  # adding it leaves the exponent's bits in the lowest places
    rounded = builder.fadd(power, rounder)
    rest = builder.fsub(power, builder.fsub(rounded, rounder))
    whole = builder.shl(builder.bitcast(rounded, INTEGERS), ir.Constant(INTEGERS, [23] * LANES))
    series = np.cumprod([1, *(np.log(2) / n for n in range(1, 7))])  # of 2 ** rest
    return builder.fmul(builder.bitcast(whole, VECTOR), _polynomial(builder, rest, list(series)))


@_lanewise
def sigmoid(builder: Any, x: Any) -> Any:
    """1 / (1 + exp(-x))"""
    decay = _decay(builder, x)
    top = builder.select(builder.fcmp_ordered(">", x, _all(0)), _all(1), decay)
    return builder.fdiv(top, builder.fadd(decay, _all(1)))


@_lanewise
def softplus(builder: Any, x: Any) -> Any:
    """log(1 + exp(x)), as max(x, 0) + 2 atanh(d / (2 + d)) with d = exp(-|x|)."""
    decay = _decay(builder, x)
    ratio = builder.fdiv(decay, builder.fadd(decay, _all(2)))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / n for n in range(1, 11, 2)])
    return fma(builder, ratio, series, _at_least(builder, x, 0))


@_lanewise
def inverse_root(builder: Any, x: Any) -> Any:
    """1 / sqrt(x) within 0.2%: halve the exponent, then one Newton step. Far faster than both."""
    half = builder.lshr(builder.bitcast(x, INTEGERS), ir.Constant(INTEGERS, [1] * LANES))
    guess = builder.bitcast(builder.sub(ir.Constant(INTEGERS, [0x5F375A86] * LANES), half), VECTOR)
    square = builder.fmul(builder.fmul(x, guess), guess)
    return builder.fmul(guess, fma(builder, square, _all(-0.5), _all(1.5)))
