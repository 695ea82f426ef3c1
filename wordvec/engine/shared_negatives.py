"""`--share-negatives`: a tile crosses 8 listed negatives, so that each centre meets all 8 words.

That makes 64 terms from 16 rows, which is nearly all arithmetic. An eighth as many negatives are
listed, so on average a context word has as many as it would have had of its own.
"""

from collections.abc import Callable

import numpy as np
from numba import uint64

from wordvec.engine.examples import GROUP, centre_of, segment_of, term_at, word_of
from wordvec.simd.jit import inline, pasted
from wordvec.simd.scratch import fenced_lanes, lanes, whole_lanes
from wordvec.simd.tile import TILE, cross_dots, cross_steps
from wordvec.simd.vector import LANES, load, prefetch, sigmoid, softplus, store, totals, touch

TURN = 4 * GROUP  # context words that go in one stretch, between tiles
TERMS = TILE * TILE  # of a tile; number TILE * j + i has centre i and word j
VECTORS = TERMS // LANES  # that hold a number for each of them


@pasted
def descend_shared(
    descend: Callable[..., None],
    W1: np.ndarray,
    W2: np.ndarray,
    terms: np.ndarray,
    contexts: np.ndarray,
    negatives: np.ndarray,
    rate: float,
    nll: np.ndarray,
    shift: np.ndarray | None,
) -> None:
    """One cell. Its two spans of `terms` take turns, at such a pace that both end together."""
    done, low, high = contexts[0], negatives[0], negatives[1]
    tiles = (high - low + TILE - 1) // TILE
    for tile in range(tiles):
        while (done + TURN - contexts[0]) * tiles <= (contexts[1] - contexts[0]) * tile:
            descend(W1, W2, terms, done, done + TURN, rate, nll, shift)
            done += TURN
        _descend_tile(W1, W2, terms[low:], high - low, tile, tiles, rate, nll, shift)
    descend(W1, W2, terms, done, contexts[1], rate, nll, shift)


@inline
def _descend_tile(
    W1: np.ndarray,
    W2: np.ndarray,
    terms: np.ndarray,
    listed: int,
    tile: int,
    tiles: int,
    rate: float,
    nll: np.ndarray,
    shift: np.ndarray | None,
) -> None:
    """Equations 59 and 61 with t = 0, on all the terms of one tile at once.

    Its negatives lie `tiles` apart, as neighbours in the text make a worse sample. If that runs
    past the end of the list, it has fewer centres, and borrows its last words from the start.
    """
    centres, words, at, size = whole_lanes(1), whole_lanes(1), tile, 0
    for i in range(TILE):
        centres[i], words[i] = centre_of(term_at(terms, at)), word_of(term_at(terms, at))
        at = at + tiles if at + tiles < listed else at + tiles - listed
        size += tile + i * tiles < listed

    room, scores, losses = fenced_lanes(TERMS), lanes(VECTORS), lanes(1)
    cross_dots(W1, centres, W2, words, room)
    for n in range(VECTORS):
        store(scores, n, totals(room, LANES * n))
        for i in range(n, TILE, VECTORS):
            following = tile + 1 + i * tiles
            prefetch(W1, centre_of(term_at(terms, following)))
            prefetch(W2, word_of(term_at(terms, following)))
            touch(terms, following + 16)
    if shift is not None:
        for n in range(TERMS):
            scores[n] -= shift[uint64(words[n // TILE])]

    losses[:] = 0
    for n in range(VECTORS):
        store(room, n, rate * sigmoid(load(scores, n)))
        store(losses, 0, load(losses, 0) + softplus(load(scores, n)))
    for i in range(size, TILE):
        room[i:TERMS:TILE] = 0
    cross_steps(W1, centres, W2, words, room)
    for i in range(size):
        segment = segment_of(term_at(terms, tile + i * tiles))
        nll[segment] += losses[uint64(i)] + losses[uint64(i + TILE)]
