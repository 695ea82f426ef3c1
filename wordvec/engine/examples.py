"""Terms, the unit of training, and how a kernel reads a group of them.

A term is (input row, output row, label). It is one 64-bit number, from the top:

    input row (24 bits) | segment (8) | output row (24) | block of the output row (7) | label (1)

The segment says to which 10,000 centre words its loss belongs. The upper half is the term's
*source* and the lower half its *target*, so a term is `source | target`.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from wordvec.simd.jit import inline
from wordvec.simd.scratch import lanes
from wordvec.simd.vector import LANES, load, low_bits, partial_dot, store, totals

MAX_ROWS, MAX_SEGMENTS, MAX_BLOCKS = 2**24, 2**8, 2**7
CENTRE_SHIFT = 40  # where the input row starts
ROW_STEP = 2**8  # what a target grows by from one output row to the next
GROUP = LANES  # terms whose scores are taken together, one in each lane of a vector
SLACK = 3 * GROUP  # kernels read this far past their last term, so an array of terms has spares
# n like terms whose scores are all taken before any is applied make one step of up to n * rate.
# Past the square root of 2, such steps can swing wider each time, where single ones would settle.
SAFE_STEP = 1.25


@inline
def source(row: int, segment: int) -> int:
    return (int64(row) << CENTRE_SHIFT) | (int64(segment) << 32)


def targets(rows: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    return (rows * ROW_STEP + blocks * 2).astype(np.uint32)


@inline
def centre_of(term: int) -> int:
    return (term >> CENTRE_SHIFT) & (MAX_ROWS - 1)


@inline
def segment_of(term: int) -> int:
    return (term >> 32) & (MAX_SEGMENTS - 1)


@inline
def word_of(term: int) -> int:
    return (term >> 8) & (MAX_ROWS - 1)


@inline
def block_of(term: int) -> int:
    return (term >> 1) & (MAX_BLOCKS - 1)


@inline
def group_size(rate: float) -> int:
    """GROUP, or fewer at a high rate. Two groups may be under way at once."""
    return int(max(1, min(GROUP, SAFE_STEP / 2 / rate)))


@inline
def term_at(terms: np.ndarray, index: int) -> int:
    return terms[uint64(index)]  # unsigned, which spares Numba's test for a negative index


@inline
def labels_of(terms: np.ndarray, first: int) -> Any:
    """The labels t of the group that starts at `first`."""
    return low_bits(terms, first)


@inline
def scores_of(W1: np.ndarray, W2: np.ndarray, terms: np.ndarray, first: int) -> Any:
    """The scores v' · h of the group that starts at `first`."""
    partials, centre = lanes(16), centre_of(term_at(terms, first))
    others = 0
    for j in range(GROUP):
        others |= centre_of(term_at(terms, first + j)) ^ centre
    if others:
        for j in range(GROUP):
            term = term_at(terms, first + j)
            store(partials, j, partial_dot(load(W1, centre_of(term)), load(W2, word_of(term))))
    else:  # the usual case: one centre word, whose row can stay in registers
        h = load(W1, centre)
        for j in range(GROUP):
            store(partials, j, partial_dot(h, load(W2, word_of(term_at(terms, first + j)))))
    return totals(partials, 0)


@inline
def words_differ(terms: np.ndarray, first: int, following: int, stop: int) -> bool:
    """Whether two groups, compared lane by lane, have at most one output word in common.

    Repetitive text has many like terms, and would diverge if their scores were a group old.
    """
    alike = 0
    for j in range(GROUP):
        alike += word_of(term_at(terms, first + j)) == word_of(term_at(terms, following + j))
    return alike <= 1 and following + GROUP <= stop


@inline
def shifts_of(shift: np.ndarray, terms: np.ndarray, first: int) -> Any:
    """A number for each output row, picked out for the group that starts at `first`."""
    picked = lanes(1)
    for j in range(GROUP):
        picked[j] = shift[word_of(term_at(terms, first + j))]
    return load(picked, 0)


@inline
def later(terms: np.ndarray, index: int, W: np.ndarray) -> int:
    """The term whose rows should be fetched now. Fewer wide rows fit in the nearest cache."""
    return term_at(terms, index + (3 if W.itemsize <= 512 else 2) * GROUP)
