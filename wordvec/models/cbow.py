"""CBOW as terms: the input row is a scratch row, the mean of the context's rows of W.

The means are made at the start of a chunk, and what descent changed in them is added back to each
context word at the end.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import float32, uint32, uint64

from wordvec.engine.chunks import Chunk
from wordvec.engine.examples import CENTRE_SHIFT, centre_of
from wordvec.engine.objectives import Pairs
from wordvec.models.skipgram import Job, Loss, SkipGram, all_pairs
from wordvec.simd.jit import jit
from wordvec.simd.vector import as_rows, dot, load, padded, prefetch, store

BLOCKS, CHUNK = 8, 16_384  # centre words; their means go stale as a chunk goes on
# All of a word's changes in a chunk start from one value of its row, so past this many they would
# overshoot. Their sum is scaled by min(1, FULL_USES / uses).
FULL_USES = 64
# In repetitive text they all point one way, and even that overshoots. So the sum is also cut to
# this length, times the rate.
LONGEST = 128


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


class Room(NamedTuple):
    """One thread's scratch for adding back to the rows of W from `low` on."""

    low: int
    slot: np.ndarray  # zero at first; for each of those rows, its place in `sums`, counted from 1
    uses: np.ndarray  # zero at first; for each slot
    rows: np.ndarray  # for each slot
    sums: np.ndarray
    mine: np.ndarray  # for the links that are this thread's


@jit
def _add_back(
    links: Pairs,
    means: np.ndarray,
    hidden: np.ndarray,
    W1: np.ndarray,
    full: int,
    longest: float,
    room: Room,
) -> None:
    """Give each context word the whole change of each mean that it is in, within the limits."""
    count, slots, mine = uint64(0), 0, room.mine
    for i in range(len(links.words)):
        mine[count] = i
        count += uint64(uint64(links.words[i] - room.low) < uint64(len(room.slot)))
    for n in range(count):
        later = mine[min(n + uint64(16), count - uint64(1))]
        prefetch(hidden, centre_of(links.sources[later]))
        prefetch(means, centre_of(links.sources[later]))
        row, centre = links.words[mine[n]], centre_of(links.sources[mine[n]])
        slot, total = room.slot[uint32(row - room.low)], load(hidden, centre) - load(means, centre)
        if slot:
            total += load(room.sums, slot)
        else:
            room.slot[uint32(row - room.low)] = slot = slots = slots + 1
            room.rows[slot] = row
        store(room.sums, slot, total)
        room.uses[uint32(slot)] += 1
    for slot in range(1, slots + 1):
        prefetch(W1, room.rows[min(slot + 8, slots)])
        row, total = room.rows[slot], load(room.sums, slot)
        scale = min(1, full / room.uses[slot], longest / np.sqrt(dot(total, total)))
        store(W1, row, load(W1, row) + scale * total)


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
            size, width = len(chunk.text) + 1, self.W1.shape[1]
            slot, uses, words = (np.zeros(n, np.int32) for n in (high - low, size, size))
            sums = as_rows(self.room("sums", size * width, np.float32).reshape(size, width))
            mine = self.room("mine", len(chunk.links.words) + 1, np.uint32)
            room = Room(low, slot, uses, words, sums, mine)
            _add_back(chunk.links, *rows, FULL_USES, LONGEST * rate, room)

        self.job.team.run([partial(add_back, *edges[i : i + 2]) for i in range(shares)])
        return loss
