"""Cutting a cell into calls of `performDescent`, each on up to 16 examples of one centre word."""

from typing import Any

import numpy as np
from numba import int32

from wordvec.engine.diagnosis import MUST_RETURN
from wordvec.engine.examples import SAFE_STEP, at, input_of, output_of, segment_of
from wordvec.simd.jit import Function
from wordvec.simd.lanes import load_lanes, store_lanes
from wordvec.simd.llvm import LANES, stack_floats
from wordvec.simd.sealed import AHEAD, seal
from wordvec.simd.vector import prefetch


def call_size(examples: np.ndarray, start: int, stop: int, rate: float) -> int:
    """How many examples from `start` on go into one call. Fewer do at a high rate."""
    most = min(stop - start, int(max(1, min(LANES, SAFE_STEP / rate))))
    centre = input_of(at(examples, start))
    if input_of(at(examples, start + 1)) != centre:
        return 1
    others = 0
    for j in range(LANES):  # the usual case, which takes no branch
        others |= at(examples, start + j) ^ at(examples, start)
    size = 1 if input_of(others) else most
    while size < most and input_of(at(examples, start + size)) == centre:
        size += 1
    return size


def set_bias(
    W1: Any, W2: Any, examples: np.ndarray, start: int, stop: int, bias: Any, on: int
) -> None:
    """NCE adds a bias to each score. For one call, h gets a last number of 1, and v' its bias."""
    if bias is not None:
        for n in range(start, stop):
            W1[input_of(examples[n]), bias.column] = on
            W2[output_of(examples[n]), bias.column] = on * bias.values[output_of(examples[n])]


def on_register_rows(perform: Function) -> Function:
    """The function that applies a cell, where W1 and W2 are each a Matrix."""

    def with_lanes(lanes: int) -> Function:
        def call(
            W1: Any, W2: Any, examples: Any, start: int, size: int, rate: float, losses: Any
        ) -> None:
            labels = stack_floats(lanes)
            for j in range(lanes):
                labels[j] = int32(at(examples, start + j) & 1)
            t = load_lanes(labels, 0, min(size, lanes), lanes)
            centre = input_of(at(examples, start))
            store_lanes(losses, 0, perform(*seal(W1, W2, centre, examples, start, t), t, rate))

        return call

    one, half, whole = map(with_lanes, (1, LANES // 2, LANES))  # fewer lanes are less work

    def apply(
        W1: Any, W2: Any, examples: Any, spans: Any, rate: float, sums: Any, bias: Any
    ) -> None:
        start, stop, losses = spans[0][0], spans[0][1], stack_floats(LANES)
        while start < stop:
            size = call_size(examples, start, stop, rate)
            prefetch(W1, input_of(at(examples, start + AHEAD)))
            set_bias(W1, W2, examples, start, start + size, bias, 1)
            if size == 1:
                one(W1, W2, examples, start, 1, rate, losses)
            elif size <= LANES // 2:
                half(W1, W2, examples, start, size, rate, losses)
            else:
                whole(W1, W2, examples, start, size, rate, losses)
            set_bias(W1, W2, examples, start, start + size, bias, 0)
            for j in range(size):
                sums[segment_of(at(examples, start + j))] += at(losses, j)
            start += size

    return apply


def on_arrays(perform: Function) -> Function:
    """The same for ordinary arrays, whether compiled or in plain Python."""

    def apply(
        W1: Any, W2: Any, examples: np.ndarray, spans: Any, rate: float, sums: np.ndarray, bias: Any
    ) -> None:
        start, stop = spans[0]
        while start < stop:
            own = examples[start : start + call_size(examples, start, stop, rate)]
            set_bias(W1, W2, own, 0, len(own), bias, 1)
            losses = perform(
                W1, W2, int(input_of(own[0])), output_of(own), (own & 1).astype(W1.dtype), rate
            )
            set_bias(W1, W2, own, 0, len(own), bias, 0)
            if len(losses) != len(own):
                raise ValueError(MUST_RETURN)
            for j in range(len(own)):
                sums[segment_of(own[j])] += losses[j]
            start += len(own)

    return apply
