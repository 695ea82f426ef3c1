"""Skip-gram's schedule: list a chunk's terms, file them in cells, and run the cells in rounds."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from wordvec.engine.chunks import SEGMENT, Chunk, Place, chunks, group_centres, keep_shares
from wordvec.engine.examples import SLACK, source
from wordvec.engine.objectives import Cells, Pairs, Sampled, Shared, Tree, position_steps
from wordvec.engine.partition import Blocks
from wordvec.engine.scheduler import Rounds, plan_rounds, run_rounds
from wordvec.settings import Settings
from wordvec.simd.jit import jit
from wordvec.simd.vector import as_rows, touch
from wordvec.text.corpus import Corpus
from wordvec.threads import Team

# For corpora of at least so many tokens: how many blocks, and about how many terms to a chunk.
# More blocks can keep more cores busy, and need longer chunks to make each fetched row pay.
SIZES = ((0, 8, 2**22), (4_000_000, 12, 2**23), (10_000_000, 36, 2**24))
ROOM, SPARE = 1.2, SLACK + 200  # a cell has room for ROOM times its guess, plus SPARE terms
# Over hundreds of millions of tokens, the row of a word that comes in bursts, as in markup, grows
# until training diverges. So now and then, rows are cut to a length that others stay under.
TRIM_EVERY, LONGEST_ROW = 8_000_000, 16


class Job(NamedTuple):
    """What any model needs in order to train. W1 and W2 hold the result after `copy_back`."""

    corpus: Corpus
    settings: Settings
    is_centre: np.ndarray
    W1: np.ndarray
    W2: np.ndarray
    team: Team

    def chunks(self, largest: float, place: Place) -> Iterator[Chunk]:
        tokens, counts = self.corpus.tokens, self.corpus.counts
        return chunks(tokens, counts, self.is_centre, self.settings, int(largest), place)


class Loss(NamedTuple):
    """The outcome of one step of training."""

    segments: np.ndarray  # the loss of each segment that the step touched
    terms: int


@jit
def context_pairs(
    text: np.ndarray, centres: np.ndarray, offsets: np.ndarray, steps: np.ndarray, pairs: Pairs
) -> int:
    """Pair each centre word with each word of its context, and return how many pairs that is."""
    count = uint64(0)
    for n in range(len(centres)):
        touch(text, centres[min(n + 8, len(centres) - 1)].position)
        centre = centres[n]
        own, position = source(centre.row, centre.segment), int64(centre.position)
        before, after = -int64(centre.before), int64(centre.after)
        for i in range(len(offsets)):
            # Every pair is written and only those in reach are counted, which needs no branch.
            offset = offsets[i]
            pairs.sources[count], pairs.words[count] = (
                own + steps[i],
                text[uint64(position + offset)],
            )
            count += uint64((before <= offset) & (offset <= after))
    return int64(count)


def all_pairs(chunk: Chunk, offsets: np.ndarray) -> Pairs:
    """Every (centre, context word) of a chunk whose centres are still in the order of the text."""
    room = len(chunk.centres) * len(offsets)
    pairs = Pairs(np.empty(room, np.int64), np.empty(room, np.int32))
    count = context_pairs(chunk.text, chunk.centres, offsets, np.zeros_like(offsets), pairs)
    return Pairs(pairs.sources[:count], pairs.words[:count])


class SkipGram:
    """Trains by terms. The kernel is `descendCells` of word2vec.py."""

    def __init__(self, job: Job, table: np.ndarray, kernel: Callable[..., bool]) -> None:
        self.job, self.kernel, settings = job, kernel, job.settings
        counts = job.corpus.counts
        kept = counts * keep_shares(counts, settings.sample)
        self.count, budget = self.size()
        self.inputs = Blocks(kept * job.is_centre, self.count)
        seen, self.shared = kept / kept.sum(), None
        if settings.loss == "hierarchical":
            self.loss: Sampled | Tree = Tree(counts, seen, self.count)
        else:
            self.loss = Sampled(settings, counts, seen, table, self.count)
            if settings.share_negatives:
                self.shared = Shared(self.loss, seen)
        self.W1, self.W2 = self.inputs.lay_out(job.W1), self.loss.blocks.lay_out(job.W2)
        self.offsets, self.steps = np.array(settings.offsets), position_steps(settings)
        in_reach = 1 - settings.shrink_window * (abs(self.offsets) - 1) / settings.reach
        terms_per_centre = in_reach.sum() * self.loss.lengths.sum()
        self.largest = budget / terms_per_centre * counts.sum() / kept.sum()
        self.terms = np.zeros(0, np.int64)
        self.scratch = threading.local()
        self.upcoming: Callable[[], Any] = lambda: None

    def size(self) -> tuple[int, int]:
        """The number of blocks, and of terms to a chunk. Never from the number of threads."""
        tokens = len(self.job.corpus.tokens)
        _, blocks, budget = max(row for row in SIZES if row[0] <= tokens)
        return blocks, budget * 512 // max(512, self.job.settings.dim)  # Ctrl-C waits for a round

    def chunks(self, place: Place) -> Iterator[Chunk]:
        """The chunks from `place` on. Each is prepared while the one before it is listed."""
        prepared = map(self.prepare, self.job.chunks(self.largest, place))
        ready = [next(prepared, None)]
        self.upcoming = lambda: ready.append(next(prepared, None))
        while (chunk := ready.pop()) is not None:
            yield chunk

    def prepare(self, chunk: Chunk) -> Chunk:
        """Sort the centres block after block, and within a block by word, so that h stays put.

        Tiles want different words, so for them a block keeps the order of the text.
        """
        inputs = self.inputs
        group = inputs.block.astype(np.int32) if self.shared else inputs.row
        grouped, cursor = np.empty_like(chunk.centres), np.zeros(group.max() + 1, np.int32)
        group_centres(chunk.text, chunk.centres, inputs.row, group, cursor, grouped)
        ends = np.append(0, cursor[group[inputs.word]])  # of each row's group
        if self.shared:
            counts = np.bincount(chunk.centres["row"], minlength=len(group))
            chunk = chunk._replace(crowding=inputs.crowding(counts))
        return chunk._replace(centres=grouped, edges=ends[inputs.edges])

    def pairs(self, chunk: Chunk, block: int) -> Pairs:
        """The predictions that one input block makes."""
        centres = chunk.centres[chunk.edges[block] : chunk.edges[block + 1]]
        pairs = self.room_for_pairs(len(centres) * len(self.offsets))
        count = context_pairs(chunk.text, centres, self.offsets, self.steps, pairs)
        return Pairs(pairs.sources[:count], pairs.words[:count])

    def room_for_pairs(self, size: int) -> Pairs:
        return Pairs(self.room("sources", size, np.int64), self.room("words", size, np.int32))

    def room(self, name: str, size: int, dtype: type) -> np.ndarray:
        """This thread's buffer of that name, grown as the data needs."""
        buffers = vars(self.scratch)
        if name not in buffers or len(buffers[name]) < size:
            buffers[name] = np.empty(3 * size, dtype)
        return buffers[name][:size]

    def list_terms(self, chunk: Chunk, rate: float) -> Rounds:
        """All the chunk's terms, each in the cell of its input block and its output block."""
        shared = self.shared
        loss = shared if shared and shared.is_safe(rate, chunk.crowding) else self.loss
        lists = len(loss.lengths)
        spans, lock = np.zeros((self.count, lists, 2), np.int64), threading.Lock()
        streams = chunk.streams.integers(2**63, size=self.count).tolist()
        # The most that a guess and a second try can take. Pages with no term cost no memory.
        guess = ROOM * loss.lengths.sum()
        size = len(chunk.centres) * len(self.offsets) * (guess + loss.most_terms)
        if len(self.terms) < size + (spare := 2 * SPARE * self.count * lists):
            longest = min(self.largest, len(self.job.corpus.tokens))  # as chunks will grow to be
            growth = max(1, longest / (chunk.end.tokens - chunk.start.tokens))
            self.terms = np.zeros(int(1.2 * growth * size) + spare, np.int64)
        used = 0

        def list_block(i: int) -> None:
            nonlocal used
            pairs = self.pairs(chunk, i)
            sizes = (len(pairs.words) * ROOM * loss.lengths).astype(int)
            while True:  # twice at most: a text that belies the guess gives its own sizes
                with lock:
                    ends = used + (sizes + SPARE).cumsum()
                    used = ends[-1]
                starts = ends - sizes - SPARE
                own = np.zeros(2 * lists + 32, np.int64)  # on no other thread's cache lines
                cells = Cells(self.terms, own[16 : 16 + lists], own[16 + lists : -16])
                cells.cursor[:], cells.limit[:] = starts, ends - SLACK
                loss.list_terms(pairs, streams[i], cells)
                if (cells.cursor <= cells.limit).all():
                    break
                sizes = cells.cursor - starts
            spans[i, :, 0], spans[i, :, 1] = starts, cells.cursor

        self.job.team.run([self.upcoming, *(partial(list_block, i) for i in range(self.count))])
        first = int(chunk.streams.integers(self.count))
        return plan_rounds(self.terms, spans, first, segments_in(chunk))

    def descend(self, chunk: Chunk, rate: float, inputs: np.ndarray | None = None) -> Loss:
        """Train on one chunk. The terms' input rows are those of W, unless others are given."""
        rounds = self.list_terms(chunk, rate)
        rows = as_rows(self.W1 if inputs is None else inputs), as_rows(self.W2)
        more = np.float32(rate), self.loss.shift, rounds.shared
        run_rounds(self.job.team, rounds, partial(self.kernel, *rows, rounds, *more))
        if inputs is None and chunk.start.tokens // TRIM_EVERY < chunk.end.tokens // TRIM_EVERY:
            lengths = np.sqrt(np.einsum("ij,ij->i", self.W1, self.W1))
            long = lengths > LONGEST_ROW
            self.W1[long] *= LONGEST_ROW / lengths[long, None]
        return Loss(rounds.nll.sum(axis=0)[: segments_in(chunk)], rounds.size)

    def copy_back(self) -> None:
        self.inputs.copy_back(self.W1, self.job.W1)
        self.loss.blocks.copy_back(self.W2, self.job.W2)


def segments_in(chunk: Chunk) -> int:
    """How many lines of nll.csv a chunk adds to."""
    return -(-chunk.end.centres // SEGMENT) - chunk.start.centres // SEGMENT
