"""Matrices whose rows are worked on in vector registers, with NumPy's syntax and meaning.

In a kernel, W[i] is a view of a row, and arithmetic on it gives a Row in registers. Rows are padded
with zeros to whole vectors, so only the arithmetic that keeps a zero is defined: the sum,
difference and product of two rows, and a row times or over a number.
"""

import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import NativeValue, intrinsic, overload_method, unbox

from wordvec.simd import llvm
from wordvec.simd.internals import Typed, cgutils
from wordvec.simd.llvm import HALF, I32, I64, LANES, VECTOR, Kind, define

HUGE_PAGE = 2**21
FUSE = ("contract",)  # a * b + c may be one instruction; nothing may be reordered


class Row(Kind):
    """Its size counts half vectors. One long vector, as <104 x float>, is five times slower."""

    layout = staticmethod(lambda n: ir.LiteralStructType([VECTOR] * (n // 2) + [HALF] * (n % 2)))


class RowView(Kind):
    layout = staticmethod(lambda size: Row.layout(size).as_pointer())


class MatrixType(Kind):
    layout = staticmethod(lambda size: ir.LiteralStructType([RowView.layout(size), I64]))


class Matrix(Typed):
    """Zeros, in rows that are whole vectors and start on cache lines. np.asarray gives a view."""

    def __init__(self, rows: int, dim: int) -> None:
        super().__init__(MatrixType(-(-dim // HALF.count)))
        size = rows * -(-dim // LANES) * LANES
        boundary = HUGE_PAGE if 4 * size > HUGE_PAGE else 4 * LANES
        memory = np.zeros(size + boundary // 4, np.float32)
        skip = -memory.ctypes.data % boundary // 4
        self.padded = memory[skip : skip + size].reshape(rows, -1)
        self.address, self.rows, self.dim = self.padded.ctypes.data, rows, dim

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.padded[:, : self.dim], dtype, copy=copy)


@unbox(MatrixType)
def _unbox(kind: Any, matrix: Any, c: Any) -> Any:
    objects = [c.pyapi.object_getattr_string(matrix, name) for name in ("address", "rows")]
    start, rows = map(c.pyapi.long_as_longlong, objects)
    for held in objects:
        c.pyapi.decref(held)
    start = c.builder.inttoptr(start, RowView.layout(kind.size))
    return NativeValue(llvm.struct(c.builder, start, rows))


def row_address(context: Any, builder: Any, matrix: Any, index: Any, check: bool = True) -> Any:
    start, rows = llvm.fields(builder, matrix)
    if check and context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, rows)
    padded = builder.bitcast(start, ir.ArrayType(VECTOR, len(start.type.pointee)).as_pointer())
    return builder.bitcast(builder.gep(padded, [index]), start.type)


def cache_lines(builder: Any, view: Any) -> list[Any]:
    """Where each vector of a row is."""
    return [builder.gep(view, [I32(0), I32(k)]) for k in range(len(view.type.pointee))]


def vectors_of(builder: Any, row: Any) -> list[Any]:
    """The vectors of a Row, or those that a view shows now."""
    if isinstance(row.type, ir.LiteralStructType):
        return llvm.fields(builder, row)
    return [builder.load(at, align=4) for at in cache_lines(builder, row)]


def _store(builder: Any, view: Any, row: Any) -> None:
    for at, vector in zip(cache_lines(builder, view), vectors_of(builder, row), strict=True):
        builder.store(vector, at, align=4)


def define_indexing(matrix: Any, index: Any, row_of: Any = lambda _, index: index) -> None:
    """matrix[index], to read and to assign. `row_of` emits the number of the index's row."""

    @define(operator.getitem, matrix, index, gives=lambda W, _: RowView(W.size))
    def _(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return row_address(context, builder, args[0], row_of(builder, args[1]))

    def assign(context: Any, builder: Any, signature: Any, args: Any) -> None:
        view, row = row_address(context, builder, args[0], row_of(builder, args[1])), args[2]
        # W[i] -= x works on the view, and then assigns that view to itself.
        moves = (
            builder.icmp_unsigned("!=", view, row) if view.type == row.type else cgutils.true_bit
        )
        with builder.if_then(moves):
            _store(builder, view, row)

    for row in (Row, RowView):
        define(operator.setitem, matrix, index, row, gives=lambda *_: types.none)(assign)


def _define_arithmetic(operation: Any, in_place: Any, instruction: str, *others: Any) -> None:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape, apply = Row.layout(signature.return_type.size), getattr(builder, instruction)
        operands = (
            [llvm.broadcast(builder, arg, vector.count) for vector in shape]
            if arg.type == llvm.FLOAT
            else vectors_of(builder, arg)
            for arg in args
        )
        return llvm.struct(builder, *map(partial(apply, flags=FUSE), *operands))

    def emit_in_place(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _store(builder, args[0], emit(context, builder, signature, args))
        return args[0]

    for other in others:
        define(in_place, RowView, other, gives=lambda view, _: view)(emit_in_place)
        for row in (Row, RowView):
            define(operation, row, other, gives=lambda row, _: Row(row.size))(emit)
            if (operation, other) == (operator.mul, types.float32):
                define(operation, other, row, gives=lambda _, row: Row(row.size))(emit)


RowView.mutable = True  # so that Numba keeps -= in place
define_indexing(MatrixType, types.int64)
_define_arithmetic(operator.add, operator.iadd, "fadd", Row, RowView)
_define_arithmetic(operator.sub, operator.isub, "fsub", Row, RowView)
_define_arithmetic(operator.mul, operator.imul, "fmul", Row, RowView, types.float32)
_define_arithmetic(operator.truediv, operator.itruediv, "fdiv", types.float32)


@overload_method(RowView, "copy", strict=False, jit_options={"forceinline": True})
def _copy(view: Any) -> Any:
    return lambda view: view * 1  # LLVM drops the product, and keeps the loads


def partial_dot(builder: Any, a: Any, b: Any) -> Any:
    """Half a vector, whose lanes add up to a · b."""
    total = VECTOR(None)
    for x, y in zip(vectors_of(builder, a), vectors_of(builder, b), strict=True):
        total = llvm.fma(builder, x, y, llvm.fold(builder, total, x.type.count))
    return llvm.fold(builder, total, HALF.count)


def _dot(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_element(llvm.fold(builder, partial_dot(builder, *args), 1), I32(0))


for _kinds in ((Row, Row), (Row, RowView), (RowView, Row), (RowView, RowView)):
    define(operator.matmul, *_kinds, gives=lambda *_: types.float32)(_dot)


@llvm.with_python(lambda matrix, index: None)
@intrinsic
def prefetch(_: Any, matrix: Any, index: Any) -> Any:
    """Start to bring a Matrix's row, or an array's item, into the cache. Any index will do."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if isinstance(matrix, types.Array):
            lines = [llvm.address(context, builder, matrix, *args)]
        else:
            lines = cache_lines(builder, row_address(context, builder, args[0], args[1], False))
        for line in lines:
            llvm.emit_prefetch(builder, line)

    return types.none(matrix, types.int64), emit


@define(operator.setitem, MatrixType, types.BaseTuple, types.float32, gives=lambda *_: types.none)
def _set_number(context: Any, builder: Any, signature: Any, args: Any) -> None:
    """W[row, column] = number, for two int64 indices."""
    row, column = cgutils.unpack_tuple(builder, args[1], 2)
    start = builder.bitcast(row_address(context, builder, args[0], row), llvm.FLOAT.as_pointer())
    builder.store(args[2], builder.gep(start, [column]))


@intrinsic
def inverse_root(_: Any, row: Any) -> Any:
    """1 / sqrt(x) within 0.2%: halve the exponent, then one Newton step. Far faster than both."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        roots = []
        for x in vectors_of(builder, args[0]):
            integers = ir.VectorType(I32, x.type.count)
            half = builder.lshr(builder.bitcast(x, integers), integers(1))
            guess = builder.bitcast(builder.sub(integers(0x5F375A86), half), x.type)
            square = builder.fmul(builder.fmul(x, guess), guess)
            roots.append(builder.fmul(guess, llvm.fma(builder, square, x.type(-0.5), x.type(1.5))))
        return llvm.struct(builder, *roots)

    return Row(row.size)(row), emit
