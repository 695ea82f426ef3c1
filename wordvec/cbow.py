"""CBOW as terms: the input row is a scratch row, the mean of the context's rows of W.

The means are made at the start of a chunk, and what descent changed in them is added back to each
context word at the end.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import float32, uint32, uint64

from wordvec.chunks import Chunk
from wordvec.compiled import jit
from wordvec.losses import Pairs
from wordvec.rows import as_rows, load, padded, prefetch, store
from wordvec.schedule import Job, Loss, SkipGram, all_pairs
from wordvec.terms import CENTRE_SHIFT, centre_of

BLOCKS, CHUNK = 8, 16_384  # centre words; their means go stale as a chunk goes on
# All of a word's changes in a chunk start from one value of its row, so past this many they would
# overshoot. Their sum is scaled by min(1, FULL_USES / uses).
FULL_USES = 64


@jit
def _means(
    links: Pairs,
    text: np.ndarray,
    centres: np.ndarray,
    W1: np.ndarray,
    means: np.ndarray,
    hidden: np.ndarray,
    pairs: Pairs,
) -> int:
    """Average each centre's context, whose rows are `links.words`, and pair it with the centre."""
    count, i, size = 0, 0, len(links.words)
    while i < size:
        first, source = i, links.sources[i]
        total = load(W1, links.words[i])
        i += 1
        while i < size and links.sources[uint64(i)] == source:
            prefetch(W1, links.words[uint64(min(i + 24, size - 1))])
            total += load(W1, links.words[uint64(i)])
            i += 1
        h = total * (float32(1) / float32(i - first))
        store(means, centre_of(source), h)
        store(hidden, centre_of(source), h)
        pairs.sources[count], pairs.words[count] = source, text[centres[centre_of(source)].position]
        count += 1
    return count


@jit
def _add_back(
    links: Pairs,
    full: int,
    low: int,
    uses: np.ndarray,
    mine: np.ndarray,
    means: np.ndarray,
    hidden: np.ndarray,
    W1: np.ndarray,
) -> None:
    """Give each context word from row `low` on, as far as `uses` goes, its means' changes."""
    high, count = low + len(uses), uint64(0)
    for i in range(len(links.words)):
        mine[count] = i
        count += uint64((low <= links.words[i]) & (links.words[i] < high))
    for i in mine[:count]:
        uses[uint32(links.words[i] - low)] += 1
    for n in range(count):
        later = mine[min(n + uint64(16), count - uint64(1))]
        prefetch(hidden, centre_of(links.sources[later]))
        prefetch(means, centre_of(links.sources[later]))
        row, centre = links.words[mine[n]], centre_of(links.sources[mine[n]])
        scale = min(float32(1), float32(full) / float32(uses[uint32(row - low)]))
        store(W1, row, load(W1, row) + scale * (load(hidden, centre) - load(means, centre)))


class Cbow(SkipGram):
    def __init__(self, job: Job, table: np.ndarray, kernel: Callable[..., bool]) -> None:
        super().__init__(job, table, kernel)
        self.largest = min(CHUNK, self.largest)
        self.means, self.hidden = padded(CHUNK, job.settings.dim), padded(CHUNK, job.settings.dim)

    def size(self) -> tuple[int, int]:
        return BLOCKS, 2**24  # which holds a chunk below CHUNK only for huge windows

    def prepare(self, chunk: Chunk) -> Chunk:
        links = all_pairs(chunk, self.offsets)
        edges = np.arange(self.count + 1) * len(chunk.centres) // self.count
        return chunk._replace(edges=edges, links=Pairs(links.sources, self.inputs.row[links.words]))

    def pairs(self, chunk: Chunk, block: int) -> Pairs:
        bounds = chunk.edges[block : block + 2] << CENTRE_SHIFT
        first, last = np.searchsorted(chunk.links.sources, bounds)
        links = Pairs(*(part[first:last] for part in chunk.links))
        pairs = self.room_for_pairs(CHUNK)
        rows = map(as_rows, (self.W1, self.means, self.hidden))
        count = _means(links, chunk.text, chunk.centres, *rows, pairs)
        return Pairs(pairs.sources[:count], pairs.words[:count])

    def descend(self, chunk: Chunk, rate: float, inputs: np.ndarray | None = None) -> Loss:
        loss = super().descend(chunk, rate, self.hidden)
        # Each word's changes are added in the order of the text, however the words are shared out.
        shares = min(self.job.team.size, self.count)
        edges = self.inputs.edges[np.arange(shares + 1) * self.count // shares].tolist()
        rows = [as_rows(matrix) for matrix in (self.means, self.hidden, self.W1)]

        def add_back(low: int, high: int) -> None:
            mine = self.room("mine", len(chunk.links.words) + 1, np.uint32)
            _add_back(chunk.links, FULL_USES, low, np.zeros(high - low, np.int32), mine, *rows)

        self.job.team.run([partial(add_back, *edges[i : i + 2]) for i in range(shares)])
        return loss
