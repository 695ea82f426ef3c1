"""Two matrices and their indices, sealed, as code that is not ours gets them.

A sealed index picks a row of its own matrix, and is no number. So code that compiles for these
types cannot leave the rows that it was given, nor tell that they have been renumbered.

`W[indices] @ row` and `lanes @ W[indices]` read the rows where they lie. NumPy would copy them at
`W[indices]`, which comes to the same only if the product follows at once: see `gathers_at_once`.
"""

import ast
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin

from wordvec.simd import llvm
from wordvec.simd.internals import cgutils
from wordvec.simd.lanes import Lanes, in_memory, length
from wordvec.simd.llvm import HALF, I64, Kind, define
from wordvec.simd.vector import (
    MatrixType,
    Row,
    RowView,
    cache_lines,
    define_indexing,
    partial_dot,
    row_address,
    vectors_of,
)

INDEX_SHIFT, INDEX_BITS = 8, 24  # where an output index lies, in the int64 that holds it
AHEAD = 32  # while one index is used, the row for this many later is prefetched


class InputMatrix(Kind):
    layout = staticmethod(MatrixType.layout)


class OutputMatrix(Kind):
    layout = staticmethod(MatrixType.layout)


class InputIndex(Kind):
    layout = staticmethod(lambda _: I64)


class OutputIndex(Kind):
    layout = staticmethod(lambda _: I64)


class OutputIndices(llvm.Iterable):
    """Where they are, and how many. The size is the most that there can be."""

    item = OutputIndex(1)
    layout = staticmethod(lambda _: ir.LiteralStructType([I64.as_pointer(), I64]))


class Gathered(Kind):
    """W[indices]. Its size is both of theirs."""

    layout = staticmethod(
        lambda size: ir.LiteralStructType([MatrixType.layout(size[0]), OutputIndices.layout(0)])
    )


@intrinsic
def seal(
    _: Any, inputs: Any, outputs: Any, index: Any, indices: Any, first: Any, lanes: Any
) -> Any:
    """(inputs, outputs, index, indices[first:]), sealed, with an index for each of the `lanes`."""
    kinds = InputMatrix(inputs.size), OutputMatrix(outputs.size), InputIndex(1)
    sealed = types.Tuple([*kinds, OutputIndices(lanes.size)])

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = llvm.address(context, builder, indices, *args[3:5])
        picks = llvm.struct(builder, start, builder.extract_value(args[5], 1))
        return context.make_tuple(builder, sealed, [*args[:3], picks])

    return sealed(inputs, outputs, types.int64, indices, types.int64, lanes), emit


def _unpack(builder: Any, packed: Any) -> Any:
    return builder.and_(builder.lshr(packed, I64(INDEX_SHIFT)), I64(2**INDEX_BITS - 1))


def _load(builder: Any, start: Any, place: Any) -> Any:
    return builder.load(builder.gep(start, [place]))


define_indexing(InputMatrix, InputIndex)
define_indexing(OutputMatrix, OutputIndex, _unpack)
define(len, OutputIndices, gives=lambda _: types.int64)(length)


@define(operator.getitem, OutputIndices, types.int64, gives=lambda *_: OutputIndex(1))
def _index(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start, count = llvm.fields(builder, args[0])
    return _load(builder, start, llvm.checked_index(context, builder, args[1], count))


@lower_builtin("getiter", OutputIndices)
def _each_index(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return llvm.iterate(context, builder, signature, *llvm.fields(builder, args[0]))


@define(
    operator.getitem, OutputMatrix, OutputIndices, gives=lambda W, i: Gathered((W.size, i.size))
)
def _gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return llvm.struct(builder, *args)


def _each_row(context: Any, builder: Any, gathered: Any, parity: int) -> Any:
    """Emit a loop over the rows, whose body the caller emits from the place and the row.

    Each of the two products prefetches every other cache line, which spreads out the traffic.
    """
    matrix, indices = llvm.fields(builder, gathered)
    start, count = llvm.fields(builder, indices)
    with cgutils.for_range(builder, count) as loop:
        places = loop.index, builder.add(loop.index, I64(AHEAD))
        now, later = (_unpack(builder, _load(builder, start, place)) for place in places)
        lines = cache_lines(builder, row_address(context, builder, matrix, later, False))
        for line in lines[parity::2]:
            llvm.emit_prefetch(builder, line)
        yield loop.index, row_address(context, builder, matrix, now)


def _rows_times_row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size, row = signature.return_type.size, llvm.struct(builder, *vectors_of(builder, args[1]))
    partials = cgutils.alloca_once_value(builder, ir.ArrayType(HALF, size)(None))
    for j, other in _each_row(context, builder, args[0], 0):
        builder.store(partial_dot(builder, row, other), builder.gep(partials, [I64(0), j]))
    sums = [builder.load(builder.gep(partials, [I64(0), I64(j)])) for j in range(size)]
    count = builder.extract_value(args[0], [1, 1])
    return llvm.struct(builder, llvm.horizontal_sums(builder, sums), count)


for _row in (Row, RowView):
    define(operator.matmul, Gathered, _row, gives=lambda W, _: Lanes(W.size[1]))(_rows_times_row)


@define(operator.matmul, Lanes, Gathered, gives=lambda _, W: Row(W.size[0]))
def _lanes_times_rows(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    weights = in_memory(builder, builder.extract_value(args[0], 0))
    shape = Row.layout(signature.return_type.size)
    sums = [cgutils.alloca_once_value(builder, vector(None)) for vector in shape]
    for j, row in _each_row(context, builder, args[1], 1):
        weight = builder.load(builder.gep(weights, [j]))
        for total, vector in zip(sums, vectors_of(builder, row), strict=True):
            times = llvm.broadcast(builder, weight, vector.type.count)
            builder.store(llvm.fma(builder, times, vector, builder.load(total)), total)
    return llvm.struct(builder, *map(builder.load, sums))


def gathers_at_once(function: Any, argument: int) -> bool:
    """Whether the syntax tree of a function is known, and it uses this argument only as
    len(indices), indices[j], zip(indices, ...), and W[indices] beside an @.
    """
    if function is None or len(function.args.args) <= argument:
        return False
    indices = function.args.args[argument].arg
    allowed: list[Any] = []
    for node in ast.walk(function):
        if isinstance(node, ast.Subscript):
            allowed.append(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("len", "zip"):
            allowed += node.args
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
            allowed += [getattr(side, "slice", None) for side in (node.left, node.right)]
    return all(node in allowed for node in ast.walk(function) if getattr(node, "id", 0) == indices)
