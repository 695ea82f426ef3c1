"""Sparse co-occurrence counts, a group of rows at a time, for GloVe, the SVD and `--ratios`.

One pass lists where each wanted word occurs. A word's row is then summed in one dense array, with
no hashing or sorting, so memory holds just the rows that are being made.
"""

from typing import NamedTuple

import numpy as np
from numba import uint32, uint64

from wordvec.files.spill import SpillFile
from wordvec.simd.jit import kernel
from wordvec.text.corpus import Corpus
from wordvec.text.encode import STRIDE


class Rows(NamedTuple):
    """Row i has `values[edges[i]:edges[i + 1]]` in those `columns`."""

    edges: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@kernel
def _list_places(
    tokens: np.ndarray, start: int, stop: int, cursor: np.ndarray, places: np.ndarray
) -> None:
    for place in range(start, stop):
        word = tokens[uint64(place)]
        if word >= 0 and cursor[uint32(word)] >= 0:
            places[uint64(cursor[uint32(word)])] = place
            cursor[uint32(word)] += 1


@kernel
def _count(
    tokens: np.ndarray,
    places: np.ndarray,
    spans: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    rows: Rows,
) -> None:
    size, reach = uint64(0), len(weights) // 2
    for row in range(len(spans)):
        first = size
        for place in places[spans[row, 0] : spans[row, 1]]:
            for side in (-1, 1):
                for distance in range(
                    1, min(reach, place if side < 0 else len(tokens) - 1 - place) + 1
                ):
                    word = tokens[uint64(place + side * distance)]
                    weight = weights[uint64(reach + side * distance)]
                    if word < 0:
                        break
                    rows.columns[size] = word
                    size += uint64((sums[uint32(word)] == 0) & (weight > 0))
                    sums[uint32(word)] += weight
        for i in range(first, size):
            rows.values[i], sums[uint32(rows.columns[i])] = sums[uint32(rows.columns[i])], 0
        rows.edges[row + 1] = size


class Cooccurrences:
    """X[w, c]: how often c is at one of the offsets from w, each time 1 or 1 / distance."""

    def __init__(
        self,
        corpus: Corpus,
        wanted: np.ndarray,
        offsets: tuple[int, ...],
        by_distance: bool = False,
    ) -> None:
        self.tokens, self.counts = corpus.tokens, corpus.counts * wanted
        reach = max(map(abs, offsets))
        self.weights = np.zeros(2 * reach + 1)
        self.weights[np.add(offsets, reach)] = 1 / np.abs(offsets) if by_distance else 1
        self.starts, spill = self.counts.cumsum() - self.counts, SpillFile(np.int64)
        for start in range(
            0, self.counts.sum(), STRIDE
        ):  # written out, so that a full disk is an error
            spill.append(np.zeros(min(STRIDE, self.counts.sum() - start), np.int64))
        self.places, cursor = spill.finish(), np.where(wanted, self.starts, -1)
        for start in range(0, len(self.tokens), STRIDE):
            _list_places(
                self.tokens, start, min(start + STRIDE, len(self.tokens)), cursor, self.places
            )

    def most_entries(self) -> np.ndarray:
        """An upper bound on the entries in each word's row."""
        return np.minimum(self.counts * np.count_nonzero(self.weights), len(self.counts))

    def rows(self, words: np.ndarray) -> Rows:
        size = int(self.most_entries()[words].sum()) + 1
        rows = Rows(
            np.zeros(len(words) + 1, np.int64), np.empty(size, np.int32), np.empty(size, np.float64)
        )
        spans = np.column_stack([self.starts[words], self.starts[words] + self.counts[words]])
        _count(self.tokens, self.places, spans, self.weights, np.zeros(len(self.counts)), rows)
        return Rows(rows.edges, rows.columns[: rows.edges[-1]], rows.values[: rows.edges[-1]])
