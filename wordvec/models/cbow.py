"""CBOW: the mean of the context's rows of W predicts the centre word.

The means are made at the start of a chunk, as the input rows of its examples. What descent changed
in each is added back to its context words at the end.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import float32, uint32, uint64

from wordvec.engine.chunks import Chunk, Loss, Place, Window, chunks
from wordvec.engine.examples import INPUT_SHIFT, PAIR, at, input_of
from wordvec.engine.job import Job
from wordvec.engine.partition import Partition
from wordvec.engine.scheduler import Grid
from wordvec.engine.sgd import Sgd
from wordvec.simd.jit import kernel
from wordvec.simd.vector import Matrix, prefetch
from wordvec.threads import Buffers, Lookahead

BLOCKS, CHUNK = 8, 16_384  # tokens; their means go stale as a chunk goes on
MOST_EXAMPLES = 2**24  # in a chunk, which matters only for huge numbers of negatives
# All of a word's changes in a chunk start from one value of its row, so past this many they would
# overshoot. Their sum is scaled by min(1, FULL_USES / uses).
FULL_USES = 64
# In repetitive text they all point one way, and even that overshoots. So the sum is also clipped to
# this norm, times the rate.
MAX_NORM = 128


@dataclass
class LinkedChunk(Chunk):
    """With a link for each (centre, context word), as the window loop gave them."""

    links: np.ndarray  # pairs, whose `context` is a row of W


@kernel
def _with_rows(pairs: np.ndarray, row: np.ndarray, links: np.ndarray) -> None:
    for i in range(len(pairs)):
        links[i].source, links[i].context = pairs[i].source, at(row, pairs[i].context)


@kernel
def _means(
    links: np.ndarray, centres: np.ndarray, W1: Any, means: Any, hidden: Any, pairs: np.ndarray
) -> int:
    """Average each centre's context into `means` and `hidden`, and pair it with the centre word."""
    count, i = 0, 0
    while i < len(links):
        first, source, total = i, at(links, i).source, W1[at(links, i).context].copy()
        i += 1
        while i < len(links) and at(links, i).source == source:
            prefetch(W1, at(links, min(i + 24, len(links) - 1)).context)
            total = total + W1[at(links, i).context]
            i += 1
        centre = input_of(source)
        means[centre] = hidden[centre] = total * (float32(1) / float32(i - first))
        pairs[count].source, pairs[count].context = source, centres[centre].word
        count += 1
    return count


class Tally(NamedTuple):
    """One thread's buffers for adding back to the rows of W from `low` on."""

    low: int
    slot: np.ndarray  # zero at first; for each of those rows, its place in the sums, counted from 1
    uses: np.ndarray  # zero at first; for each slot
    rows: np.ndarray  # for each slot
    mine: np.ndarray  # for the links that are this thread's


@kernel
def _add_back(
    links: np.ndarray,
    means: Any,
    hidden: Any,
    W1: Any,
    sums: Any,
    tally: Tally,
    full: int,
    max_norm: float,
) -> None:
    """Give each context word the whole change of each mean that it is in, within the limits.

    The `sums` are zero before and after.
    """
    count, slots, mine = uint64(0), 0, tally.mine
    for i in range(len(links)):
        mine[count] = i
        count += uint64(uint64(links[i].context - tally.low) < uint64(len(tally.slot)))
    n = uint64(0)
    while n < count:
        centre = input_of(links[mine[n]].source)
        change = hidden[centre] - means[centre]
        prefetch(hidden, centre + 12)
        prefetch(means, centre + 12)
        while n < count and input_of(links[mine[n]].source) == centre:
            row = uint32(links[mine[n]].context - tally.low)
            slots += tally.slot[row] == 0
            tally.slot[row] = slot = uint32(tally.slot[row] or slots)
            tally.rows[slot] = row + tally.low
            tally.uses[slot] += 1
            sums[slot] += change
            n += uint64(1)
    for slot in range(1, slots + 1):
        prefetch(W1, tally.rows[min(slot + 8, slots)])
        total = sums[slot]
        scale = min(1, full / tally.uses[slot], max_norm / np.sqrt(total @ total))
        W1[tally.rows[slot]] += scale * total
        total -= total


class Trainer:
    def __init__(self, job: Job) -> None:
        self.job, self.window, self.sgd = job, Window(job), Sgd(job, BLOCKS, 1)
        self.largest = min(CHUNK, self.sgd.tokens_for(MOST_EXAMPLES) / self.window.mean_pairs)
        self.inputs = Partition(self.sgd.kept, BLOCKS)
        zeros = partial(Matrix, dim=self.sgd.descent.dim)
        self.W1 = self.inputs.lay_out(job.W1, zeros)
        self.means = zeros(CHUNK)
        self.hidden = zeros(CHUNK)
        # Each word's changes are added in the order of the text, however the words are shared out.
        threads = min(job.team.size, BLOCKS)
        edges = self.inputs.edges[np.arange(threads + 1) * BLOCKS // threads].tolist()
        self.shares = [(low, high, zeros(high - low + 1)) for low, high in pairwise(edges)]
        self.buffers, self.upcoming = Buffers(), Lookahead[LinkedChunk]()

    def chunks(self, place: Place) -> Iterator[LinkedChunk]:
        self.upcoming = Lookahead(self.link(c) for c in chunks(self.job, self.largest, place))
        return self.upcoming

    def link(self, chunk: Chunk) -> LinkedChunk:
        pairs = self.window.pairs_in_order(chunk)
        _with_rows(pairs, self.inputs.row, links := np.empty_like(pairs))
        return LinkedChunk(**vars(chunk), links=links)

    def list_examples(self, chunk: LinkedChunk, rate: float) -> Grid:
        edges = np.arange(BLOCKS + 1) * len(chunk.centres) // BLOCKS
        cuts = [bisect_left(chunk.links["source"], edge << INPUT_SHIFT) for edge in edges.tolist()]

        def pairs_of(block: int, seed: int) -> np.ndarray:
            links = chunk.links[cuts[block] : cuts[block + 1]]
            pairs = self.buffers.get("pairs", CHUNK, PAIR)
            return pairs[: _means(links, chunk.centres, self.W1, self.means, self.hidden, pairs)]

        return self.sgd.list_examples(
            chunk, rate, pairs_of, np.diff(edges), [self.upcoming.prepare]
        )

    def descend(self, chunk: LinkedChunk, rate: float) -> Loss:
        loss = self.sgd.descend(chunk, self.list_examples(chunk, rate), self.hidden, rate)

        def add_back(low: int, high: int, sums: Matrix) -> None:
            slots = min(high - low, len(chunk.links)) + 1
            slot, uses, rows = (np.zeros(n, np.int32) for n in (high - low, slots, slots))
            mine = self.buffers.get("mine", len(chunk.links) + 1, np.uint32)
            tally = Tally(low, slot, uses, rows, mine)
            matrices = self.means, self.hidden, self.W1, sums
            _add_back(chunk.links, *matrices, tally, FULL_USES, MAX_NORM * rate)

        self.job.team.run([partial(add_back, *share) for share in self.shares])
        return loss

    def copy_back(self) -> None:
        self.inputs.copy_back(self.W1, self.job.W1)
        self.sgd.copy_back()
