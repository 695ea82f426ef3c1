"""Small tools for writing LLVM: our Numba types, operators on them, and vector instructions."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from wordvec.simd.internals import cgutils

LANES = 16
I32, I64, FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()
VECTOR, HALF = ir.VectorType(FLOAT, LANES), ir.VectorType(FLOAT, LANES // 2)
_definitions: dict[Any, list[Any]] = defaultdict(list)


class Kind(types.Type):
    """A Numba type of ours. Its size is in its name, so two sizes never share a kernel's symbol."""

    layout: Callable[[int], Any]  # the LLVM type for each size

    def __init__(self, size: Any) -> None:
        self.size = size
        super().__init__(f"{type(self).__name__}({size})")

    def __init_subclass__(cls) -> None:
        register_model(cls)(lambda m, kind: models.PrimitiveModel(m, kind, cls.layout(kind.size)))


def define(operation: Any, *kinds: Any, gives: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate emit(context, builder, signature, args) as an operator or function on these kinds.

    `gives` maps the arguments' types to the result's, or to None if they do not go together.
    Any integer is cast where the kind is int64, and any real number where it is float32.
    """
    accepted = {types.int64: types.Integer, types.float32: (types.Integer, types.Float)}

    def signature_for(*args: Any) -> Any:
        for own, classes, result in _definitions[operation]:
            if all(map(isinstance, args, classes)) and (kind := result(*args)):
                return kind(*(k if k in accepted else a for k, a in zip(own, args, strict=True)))
        return None

    typers = (lambda a: signature_for(a), lambda a, b: signature_for(a, b))
    typer = (*typers, lambda a, b, c: signature_for(a, b, c))[len(kinds) - 1]
    if operation not in _definitions:
        type_callable(operation)(lambda _: typer)
    _definitions[operation].append((kinds, [accepted.get(kind, kind) for kind in kinds], gives))
    return lower_builtin(operation, *kinds)


class Iterable(Kind, types.IterableType):
    """A Kind that a `for` loop takes as it would an array of `item`."""

    item: Any
    iterator_type = property(lambda self: types.Array(self.item, 1, "C").iterator_type)


def as_array(context: Any, builder: Any, kind: Any, data: Any, length: Any) -> Any:
    """An array of one dimension, on memory that it does not own."""
    array = context.make_array(kind)(context, builder)
    size = I64(context.get_abi_sizeof(data.type.pointee))
    context.populate_array(
        array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None
    )
    return array._getvalue()


def iterate(context: Any, builder: Any, signature: Any, data: Any, length: Any) -> Any:
    """The result of `getiter` on an Iterable whose items lie at `data`."""
    kind = signature.return_type.array_type
    start = context.get_function("getiter", signature.return_type(kind))
    return start(builder, [as_array(context, builder, kind, data, length)])


def struct(builder: Any, *fields: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, fields)


def fields(builder: Any, value: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, value, len(value.type.elements))


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any = 0) -> Any:
    """Where array[index] starts, in a contiguous array."""
    made = context.make_array(kind)(context, builder, array)
    index = I64(index) if isinstance(index, int) else index
    for length in cgutils.unpack_tuple(builder, made.shape)[1:]:
        index = builder.mul(index, length)
    return builder.gep(made.data, [index])


def checked_index(context: Any, builder: Any, index: Any, length: Any) -> Any:
    """An index as NumPy takes it: a negative one counts from the end, and one outside raises."""
    index = builder.select(
        builder.icmp_signed("<", index, I64(0)), builder.add(index, length), index
    )
    cgutils.do_boundscheck(context, builder, index, length)
    return index


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{a.type.count}f32", a.type, a, b, c)


def shuffle(builder: Any, a: Any, b: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(picks)), list(picks)))


def broadcast(builder: Any, number: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, I32(0))
    return shuffle(builder, first, first, [0] * lanes)


def fold(builder: Any, vector: Any, lanes: int) -> Any:
    """Add a vector's halves until it has so many lanes."""
    while (half := vector.type.count // 2) >= lanes:
        halves = (shuffle(builder, vector, vector, range(i, i + half)) for i in (0, half))
        vector = builder.fadd(*halves)
    return vector


def horizontal_sums(builder: Any, vectors: list[Any]) -> Any:
    """One vector whose lane j is the sum of vectors[j]. The order is the same on any processor."""
    count, step, size = len(vectors), 1, LANES // 2
    vectors = [fold(builder, vector, size) for vector in vectors]
    while step < min(count, size):  # each pass halves the vectors, and the lanes of each sum
        own = [lane + size * bool(lane & step) for lane in range(size)]
        other = [pick ^ step for pick in own]
        vectors = [
            builder.fadd(shuffle(builder, a, b, own), shuffle(builder, a, b, other))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
        step *= 2
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffle(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    return fold(builder, vectors[0], count)


def emit_prefetch(builder: Any, pointer: Any) -> None:
    pointer = builder.bitcast(pointer, cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))


def with_python(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """Decorate an intrinsic with what is to happen when plain Python calls it."""

    def join(compiled: Any) -> Any:
        vars(function)["py_func"] = compiled  # which is what a kernel gets
        return function

    return join


def _stack_array(number: Any, opaque: bool = False) -> Any:
    """A function of a constant length, which gives an uninitialised array on the stack."""
    kind = types.Array(number, 1, "C")

    def typer(_: Any, length: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            with builder.goto_entry_block():
                data = builder.alloca(context.get_data_type(number), I64(length.literal_value))
            data.align = 4 * LANES
            if opaque:  # no instruction at all, but the compiler loses track of the address
                data = builder.asm(
                    ir.FunctionType(data.type, [data.type]), "", "=r,0", [data], True
                )
            return as_array(context, builder, kind, data, I64(length.literal_value))

        return (kind(length), emit) if isinstance(length, types.IntegerLiteral) else None

    return with_python(lambda length: np.empty(length, str(number)))(intrinsic(typer))


stack_floats, stack_integers = _stack_array(types.float32), _stack_array(types.int64)
# Left to itself, LLVM hoists a tile's loads out of their loops, into more registers than there are.
opaque_floats = _stack_array(types.float32, opaque=True)
