"""The two small matrix products of a tile, on 8 rows of each matrix, wherever those rows lie.

Both walk along the rows one register at a time, so that any width fits the processor. The width of
a register changes no sum's order, and so no result.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordvec.simd.vector import LANES, fma, row_address, spread

TILE = 8
SIZE = cgutils.intp_t


def _register(context: Any) -> Any:
    wide = "+avx512f" in context.codegen().magic_tuple()[2]
    return ir.VectorType(ir.FloatType(), LANES if wide else LANES // 2)


def _rows(context: Any, builder: Any, kinds: Any, args: Any, places: Any) -> list[Any]:
    """Where matrix[numbers[place]] starts, for each place. `args` are (matrix, numbers)."""
    numbers = context.make_array(kinds[1])(context, builder, args[1]).data
    rows = (builder.load(builder.gep(numbers, [place])) for place in places)
    starts = (row_address(context, builder, kinds[0], args[0], row) for row in rows)
    return [builder.bitcast(start, _register(context).as_pointer()) for start in starts]


@intrinsic
def cross_dots(_: Any, W1: Any, centres: Any, W2: Any, words: Any, partials: Any) -> Any:
    """Vector 8 j + i of `partials` = partial_dot(W1[centres[i]], W2[words[j]])"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        register, kinds = _register(context), signature.args
        parts = LANES // register.count  # of one vector
        out = context.make_array(kinds[4])(context, builder, args[4]).data
        out = builder.bitcast(out, ir.ArrayType(register, parts).as_pointer())
        with (
            cgutils.for_range_slice(builder, SIZE(0), SIZE(TILE), SIZE(2)) as (top, _),
            cgutils.for_range_slice(builder, SIZE(0), SIZE(TILE), SIZE(4)) as (left, _),
            cgutils.for_range(builder, SIZE(parts)) as part,
        ):
            i, j = ([builder.add(at, SIZE(n)) for n in range(k)] for at, k in ((top, 2), (left, 4)))
            hs = _rows(context, builder, kinds[:2], args[:2], i)
            vs = _rows(context, builder, kinds[2:], args[2:], j)
            sums = [register(None)] * 8
            for k in range(0, W1.dtype.size // (4 * register.count), parts):
                at = builder.add(part.index, SIZE(k))
                h, v = ([builder.load(builder.gep(r, [at]), align=4) for r in s] for s in (hs, vs))
                sums = [fma(builder, *ab, s) for ab, s in zip(product(h, v), sums, strict=True)]
            for (row, column), total in zip(product(i, j), sums, strict=True):
                place = builder.add(builder.mul(column, SIZE(TILE)), row)
                builder.store(total, builder.gep(out, [place, part.index]), align=4)

    return types.none(W1, centres, W2, words, partials), emit


@intrinsic
def cross_steps(_: Any, W1: Any, centres: Any, W2: Any, words: Any, steps: Any) -> Any:
    """With s = steps[8 j + i], take s v' from h = W1[centres[i]], and s h from v' = W2[words[j]].

    Every h and v' on the right is as it was before. A row that is there twice gets both changes.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        register, kinds, places = _register(context), signature.args, [*map(SIZE, range(TILE))]
        sizes = context.make_array(kinds[4])(context, builder, args[4]).data
        hs = _rows(context, builder, kinds[:2], args[:2], places)
        vs = _rows(context, builder, kinds[2:], args[2:], places)

        def take(address: Any, change: Any) -> None:
            builder.store(builder.fsub(builder.load(address, align=4), change), address, align=4)

        with cgutils.for_range(builder, SIZE(W1.dtype.size // (4 * register.count))) as k:
            h_at, v_at = ([builder.gep(row, [k.index]) for row in rows] for rows in (hs, vs))
            h, v = ([builder.load(address, align=4) for address in at] for at in (h_at, v_at))
            v_change = [register(None)] * TILE
            for i in range(TILE):
                h_change = register(None)
                for j in range(TILE):
                    step = builder.load(builder.gep(sizes, [SIZE(TILE * j + i)]))
                    step = spread(builder, step, register.count)
                    h_change = fma(builder, step, v[j], h_change)
                    v_change[j] = fma(builder, step, h[i], v_change[j])
                take(h_at[i], h_change)
            for j in range(TILE):
                take(v_at[j], v_change[j])

    return types.none(W1, centres, W2, words, steps), emit
