"""Cutting a cell into calls of `performDescent`, each on up to 32 examples of one centre word."""

from typing import Any

import numpy as np
from numba import uint64

from wordvec.engine.diagnosis import MUST_RETURN
from wordvec.engine.examples import INPUT_SHIFT, add_loss, at, input_of, output_of, safe_size
from wordvec.simd.jit import Function
from wordvec.simd.lanes import low_bits, run_length, store_lanes
from wordvec.simd.llvm import stack_floats
from wordvec.simd.sealed import AHEAD, seal
from wordvec.simd.vector import prefetch

FEW, LONGEST_CALL = 8, 32
STRETCH = 256  # examples whose losses are added up together, so that no call waits for its own
LOSS_BUFFER = STRETCH + LONGEST_CALL


def call_size(examples: np.ndarray, start: int, stop: int, rate: float) -> int:
    """How many examples from `start` on go into one call. Fewer do at a high rate."""
    if input_of(at(examples, start + 1) ^ at(examples, start)):
        return 1
    same_centre = run_length(examples, start, INPUT_SHIFT, LONGEST_CALL)
    return min(same_centre, stop - start, safe_size(rate))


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
            t = low_bits(examples, start, min(size, lanes), lanes)
            centre = input_of(at(examples, start))
            store_lanes(losses, 0, perform(*seal(W1, W2, centre, examples, start, t), t, rate))

        return call

    one, few, many = map(with_lanes, (1, FEW, LONGEST_CALL))  # fewer lanes are less work

    def apply(
        W1: Any, W2: Any, examples: Any, spans: Any, rate: float, sums: Any, bias: Any
    ) -> None:
        (start, stop), losses = spans[0], stack_floats(LOSS_BUFFER)
        while start < stop:
            first = start
            while start < min(stop, first + STRETCH):
                size, out = call_size(examples, start, stop, rate), losses[uint64(start - first) :]
                prefetch(W1, input_of(at(examples, start + AHEAD)))
                set_bias(W1, W2, examples, start, start + size, bias, 1)
                if size == 1:
                    one(W1, W2, examples, start, 1, rate, out)
                elif size <= FEW:
                    few(W1, W2, examples, start, size, rate, out)
                else:
                    many(W1, W2, examples, start, size, rate, out)
                set_bias(W1, W2, examples, start, start + size, bias, 0)
                start += size
            for j in range(start - first):
                add_loss(sums, at(examples, first + j), j, at(losses, j))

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
                add_loss(sums, own[j], j, losses[j])
            start += len(own)

    return apply
