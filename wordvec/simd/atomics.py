"""Atomic access to an int64 array, by which threads tell each other what they have finished."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from wordvec.simd.llvm import address


@intrinsic
def atomic_load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(address(context, builder, array, *args), "acquire", 8)

    return types.int64(array, types.int64), emit


@intrinsic
def compare_and_swap(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Put `new` in array[index] if that holds `old`, and return whether it did."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at = address(context, builder, array, *args[:2])
        return builder.extract_value(builder.cmpxchg(at, *args[2:], "seq_cst"), 1)

    return types.boolean(array, types.int64, types.int64, types.int64), emit
