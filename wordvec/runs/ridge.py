"""Fitting n-gram vectors to word vectors, by ridge regression.

B has a row for each word and a column for each bucket of n-grams. We want G with B G ≈ X. Solving
(B Bᵀ + ridge) A = X gives G = Bᵀ A, and A has just a row for each word.
"""

from typing import Any

import numpy as np
from scipy import sparse

from wordvec.text.ngrams import Ngrams
from wordvec.threads import Team

# An n-gram that n words share has a weight of n to this power. Saved runs depend on it.
COMMON_NGRAM_POWER = -0.3
SLAB = 32  # dimensions that are solved together. Each is a problem of its own.


def bags(ngrams: Ngrams, buckets: int) -> Any:
    """How often each word has each bucket."""
    columns = (ngrams.hashes % np.uint32(buckets)).astype(np.int32)
    edges = ngrams.edges.astype(np.int32 if len(columns) < 2**31 else np.int64)
    shape = len(edges) - 1, buckets
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, edges), shape)


def weighted(counts: Any) -> tuple[Any, np.ndarray]:
    """B, whose rows have length 1, and each bucket's weight."""
    uses = np.bincount(counts.indices, minlength=counts.shape[1])
    weights = (np.maximum(uses, 1) ** COMMON_NGRAM_POWER).astype(np.float32)
    B = sparse.csr_array((weights[counts.indices], counts.indices, counts.indptr), counts.shape)
    B.data /= np.repeat(np.sqrt(_row_squares(B)), np.diff(B.indptr))
    return B, weights


def _row_squares(B: Any) -> np.ndarray:
    squares = sparse.csr_array((B.data**2, B.indices, B.indptr), B.shape)
    return squares @ np.ones(B.shape[1], np.float32)


def solve(B: Any, X: np.ndarray, ridge: Any, steps: int, threads: int | None) -> np.ndarray:
    """A, by conjugate gradients. The ridge is a number, or one for each word."""
    uses = np.bincount(B.indices, minlength=B.shape[1])
    shared = B[:, np.flatnonzero(uses > 1)]  # most n-grams have one word, and add to the diagonal
    diagonal = (ridge + _row_squares(B) - _row_squares(shared)).astype(np.float32)[:, None]
    A, by_ngram = np.zeros(X.shape, np.float32), shared.T.tocsr()

    def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", a, b) + np.float32(1e-20)

    def solve_slab(first: int) -> None:
        residual = np.array(X[:, first : first + SLAB], np.float32, order="C")
        direction, size = residual.copy(), dots(residual, residual)
        for _ in range(steps):
            image = shared @ (by_ngram @ direction) + diagonal * direction
            step = size / dots(direction, image)
            A[:, first : first + SLAB] += step * direction
            residual -= step * image
            size, last = dots(residual, residual), size
            direction = residual + size / last * direction

    with Team(threads) as team:
        list(team.stream(solve_slab, range(0, X.shape[1], SLAB)))
    return A
