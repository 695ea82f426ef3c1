"""Partitioning the rows of a matrix into blocks of equal work."""

import heapq
from collections.abc import Callable
from typing import Any

import numpy as np

PLACED_SINGLY = 4096  # the rest are so light that taking turns evens out the work


class Partition:
    """Each word's block. Renumbered rows lie block after block, so that threads keep apart."""

    def __init__(self, work: np.ndarray, count: int, renumber: bool = True) -> None:
        self.count = count
        order = np.argsort(-work, kind="stable")
        heavy, light = order[:PLACED_SINGLY], order[PLACED_SINGLY:]
        self.block = np.empty(len(work), np.int64)
        self.block[light] = np.arange(len(light)) % count
        loads = np.bincount(self.block[light], work[light], count).tolist()
        lightest = sorted(zip(loads, range(count), strict=True))
        for word in heavy:
            load, self.block[word] = lightest[0]
            heapq.heapreplace(lightest, (load + float(work[word]), lightest[0][1]))
        self.words = np.argsort(self.block, kind="stable")  # block after block
        self.edges = np.searchsorted(self.block[self.words], np.arange(count + 1))  # in `words`
        self.rank = np.argsort(self.words).astype(np.int32)  # each word's place in `words`
        self.row = self.rank if renumber else np.arange(len(work), dtype=np.int32)

    def sums(self, amounts: np.ndarray) -> np.ndarray:
        """An amount for each word, added up for each block."""
        return np.bincount(self.block, amounts, self.count)

    def crowding(self, amounts: np.ndarray) -> float:
        """The largest share that any word has of its block."""
        return float((amounts / np.maximum(self.sums(amounts), 1e-300)[self.block]).max())

    def lay_out(self, matrix: np.ndarray, zeros: Callable[[int], Any]) -> Any:
        """A working copy, in `zeros(rows)`. A stack of matrices keeps each word's rows together."""
        stack = matrix.reshape(-1, *matrix.shape[-2:])
        laid = zeros(len(stack) * len(self.row))
        for slot, part in enumerate(stack):
            np.asarray(laid)[self.row * len(stack) + slot, : part.shape[1]] = part
        return laid

    def copy_back(self, laid: Any, matrix: np.ndarray) -> None:
        """The reverse of `lay_out`, into `matrix`."""
        stack = matrix.reshape(-1, *matrix.shape[-2:])
        for slot, part in enumerate(stack):
            part[:] = np.asarray(laid)[self.row * len(stack) + slot, : part.shape[1]]
