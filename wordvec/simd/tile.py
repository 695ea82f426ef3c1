"""The two small matrix products of a tile, on 8 rows of each matrix, wherever those rows lie.

Both walk along the rows one register at a time, so that any dimension fits the processor. The size
of a register changes no sum's order, and so no result.
"""

from itertools import product
from typing import Any

from numba import types
from numba.extending import intrinsic

from wordvec.simd import llvm
from wordvec.simd.internals import cgutils, has_avx512
from wordvec.simd.lanes import Lanes
from wordvec.simd.llvm import HALF, I64, LANES, VECTOR, broadcast, fma
from wordvec.simd.vector import row_address

TILE = 8


def _registers(context: Any, matrix: Any) -> tuple[Any, int]:
    """The processor's vector, and how many of them a row takes."""
    return (VECTOR, -(-matrix.size // 2)) if has_avx512(context) else (HALF, matrix.size)


def _rows(context: Any, builder: Any, kinds: Any, args: Any, places: Any) -> list[Any]:
    """Where matrix[numbers[place]] starts, for each place. `args` are (matrix, numbers)."""
    rows = (builder.load(llvm.address(context, builder, kinds[1], args[1], at)) for at in places)
    starts = (row_address(context, builder, args[0], row) for row in rows)
    return [builder.bitcast(at, _registers(context, kinds[0])[0].as_pointer()) for at in starts]


@intrinsic
def cross_dots(_: Any, W1: Any, centres: Any, W2: Any, words: Any, partials: Any) -> Any:
    """The 16 numbers at partials[16 (8 j + i)] add up to W1[centres[i]] · W2[words[j]]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        (register, length), kinds = _registers(context, W1), signature.args
        parts = LANES // register.count  # of one vector
        out = builder.bitcast(
            llvm.address(context, builder, partials, args[4]), register.as_pointer()
        )
        with (
            cgutils.for_range_slice(builder, I64(0), I64(TILE), I64(2)) as (top, _),
            cgutils.for_range_slice(builder, I64(0), I64(TILE), I64(4)) as (left, _),
        ):
            i, j = ([builder.add(at, I64(n)) for n in range(k)] for at, k in ((top, 2), (left, 4)))
            hs = _rows(context, builder, kinds[:2], args[:2], i)
            vs = _rows(context, builder, kinds[2:], args[2:], j)
            for part in range(parts):
                sums = [register(None)] * 8
                for k in map(I64, range(part, length, parts)):
                    h, v = (
                        [builder.load(builder.gep(r, [k]), align=4) for r in s] for s in (hs, vs)
                    )
                    sums = [fma(builder, *ab, s) for ab, s in zip(product(h, v), sums, strict=True)]
                for (row, column), total in zip(product(i, j), sums, strict=True):
                    place = builder.mul(
                        builder.add(builder.mul(column, I64(TILE)), row), I64(parts)
                    )
                    builder.store(total, builder.gep(out, [builder.add(place, I64(part))]), align=4)

    return types.none(W1, centres, W2, words, partials), emit


@intrinsic
def finish_dots(_: Any, partials: Any, first: Any) -> Any:
    """The 16 dot products from number `first` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.bitcast(
            llvm.address(context, builder, partials, args[0]), VECTOR.as_pointer()
        )
        places = (builder.add(args[1], I64(j)) for j in range(LANES))
        vectors = [builder.load(builder.gep(start, [place]), align=4) for place in places]
        return llvm.struct(builder, llvm.horizontal_sums(builder, vectors), I64(LANES))

    return Lanes(LANES)(partials, types.int64), emit


@intrinsic
def cross_steps(_: Any, W1: Any, centres: Any, W2: Any, words: Any, steps: Any) -> Any:
    """With s = steps[8 j + i], take s v' from h = W1[centres[i]], and s h from v' = W2[words[j]].

    Every h and v' on the right is as it was before. A row that is there twice gets both changes.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        (register, length), kinds, places = _registers(context, W1), signature.args, range(TILE)
        sizes = llvm.address(context, builder, steps, args[4])
        hs = _rows(context, builder, kinds[:2], args[:2], places)
        vs = _rows(context, builder, kinds[2:], args[2:], places)

        def take(address: Any, change: Any) -> None:
            builder.store(builder.fsub(builder.load(address, align=4), change), address, align=4)

        with cgutils.for_range(builder, I64(length)) as k:
            h_at, v_at = ([builder.gep(row, [k.index]) for row in rows] for rows in (hs, vs))
            h, v = ([builder.load(address, align=4) for address in at] for at in (h_at, v_at))
            h_change, v_change = [register(None)] * TILE, [register(None)] * TILE
            for half in (places[:4], places[4:]):  # four sums at a time hide each other's latency
                for j, i in product(places, half):
                    step = builder.load(builder.gep(sizes, [I64(TILE * j + i)]))
                    step = broadcast(builder, step, register.count)
                    h_change[i] = fma(builder, step, v[j], h_change[i])
                    v_change[j] = fma(builder, step, h[i], v_change[j])
                for i in half:
                    take(h_at[i], h_change[i])
            for j in places:
                take(v_at[j], v_change[j])

    return types.none(W1, centres, W2, words, steps), emit
