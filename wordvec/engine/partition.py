"""Dealing the rows of a matrix into blocks of equal work."""

import heapq

import numpy as np

from wordvec.simd.vector import padded

DEALT_SINGLY = 4096  # the rest are so light that dealing them in turn evens out the work


class Blocks:
    """Where each word's row lies while training: block after block, so threads keep apart."""

    def __init__(self, work: np.ndarray, count: int) -> None:
        self.count = count
        order = np.argsort(-work, kind="stable")
        heavy, light = order[:DEALT_SINGLY], order[DEALT_SINGLY:]
        self.block = np.empty(len(work), np.int64)
        self.block[light] = np.arange(len(light)) % count
        loads = np.bincount(self.block[light], work[light], count).tolist()
        lightest = sorted(zip(loads, range(count), strict=True))
        for word in heavy:
            load, self.block[word] = lightest[0]
            heapq.heapreplace(lightest, (load + float(work[word]), lightest[0][1]))
        self.word = np.argsort(self.block, kind="stable")  # of each row
        self.row = np.argsort(self.word).astype(np.int32)  # of each word
        self.edges = np.searchsorted(self.block[self.word], np.arange(count + 1))

    def sums(self, amounts: np.ndarray) -> np.ndarray:
        """An amount for each word, added up for each block."""
        return np.bincount(self.block, amounts, self.count)

    def crowding(self, amounts: np.ndarray) -> float:
        """The largest share that any word has of its block."""
        return float((amounts / np.maximum(self.sums(amounts), 1e-300)[self.block]).max())

    def lay_out(self, matrix: np.ndarray) -> np.ndarray:
        """A padded copy in block order. A stack of matrices keeps each word's rows together."""
        stack = matrix.reshape(-1, *matrix.shape[-2:])
        laid = padded(len(stack) * len(self.row), matrix.shape[-1])
        for slot, part in enumerate(stack):
            laid[self.row * len(stack) + slot, : part.shape[1]] = part
        return laid

    def copy_back(self, laid: np.ndarray, matrix: np.ndarray) -> None:
        """The reverse of `lay_out`, into `matrix`."""
        stack = matrix.reshape(-1, *matrix.shape[-2:])
        for slot, part in enumerate(stack):
            part[:] = laid[self.row * len(stack) + slot, : part.shape[1]]
