"""Small arrays on a kernel's stack, since kernels allocate nothing. They start uninitialised."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordvec.simd.vector import LANES, VECTOR


def _room(number: Any, fenced: bool = False) -> Any:
    """A function of a constant `count`, which gives room for that many times 16 numbers."""
    kind, itemsize, size = types.Array(number, 1, "C"), number.bitwidth // 8, cgutils.intp_t

    def typer(_: Any, count: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            with builder.goto_entry_block():
                room = builder.alloca(ir.ArrayType(VECTOR, count.literal_value * itemsize // 4))
            array = context.make_array(kind)(context, builder)
            data = builder.bitcast(room, array.data.type)
            if fenced:  # no instruction at all, but the compiler loses track of the address
                data = builder.asm(
                    ir.FunctionType(data.type, [data.type]), "", "=r,0", [data], True
                )
            shape, step = [size(count.literal_value * LANES)], size(itemsize)
            context.populate_array(
                array, data=data, shape=shape, strides=[step], itemsize=step, meminfo=None
            )
            return array._getvalue()

        return (kind(count), emit) if isinstance(count, types.IntegerLiteral) else None

    return intrinsic(typer)


lanes = _room(types.float32)
whole_lanes = _room(types.int64)
# Left to itself, LLVM hoists a tile's loads out of their loops, into more registers than there are.
fenced_lanes = _room(types.float32, fenced=True)
