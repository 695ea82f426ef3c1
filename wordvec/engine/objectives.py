"""Which terms a prediction gives: drawn negatives, or the path through a Huffman tree."""

import heapq
from typing import NamedTuple

import numpy as np
from numba import uint32, uint64

from wordvec.engine.examples import ROW_STEP, SAFE_STEP, block_of, targets
from wordvec.engine.partition import Blocks
from wordvec.settings import Settings
from wordvec.simd.jit import inline, jit
from wordvec.simd.rng import advance, below, foresee
from wordvec.simd.tile import TILE
from wordvec.simd.vector import touch

REDRAWS = 100  # of a negative that equals its context word, before another word is picked outright
NEAR_SLOTS = 2**15  # a table of no more stays in the cache, and needs no fetching ahead


class Pairs(NamedTuple):
    """Predictions to make. Under word order, a source also says which position's W' to use."""

    sources: np.ndarray
    words: np.ndarray


class Cells(NamedTuple):
    """Room for the terms of one input block: a stretch of `terms` for each output block."""

    terms: np.ndarray
    cursor: np.ndarray
    limit: np.ndarray


@inline
def file_term(cells: Cells, term: int) -> None:
    """A full cell goes on counting, so that the caller learns how much room it needs."""
    at = cells.cursor[block_of(term)]
    cells.cursor[block_of(term)] = at + 1
    if at < cells.limit[block_of(term)]:
        cells.terms[uint64(at)] = term
    touch(cells.terms, at + 24)


@inline
def draw(table: np.ndarray, random: int) -> int:
    """One entry of an alias table: a fair die picks the slot, and a biased coin its side."""
    slot = below(random, len(table))
    return table[slot, uint64(1) + uint64(uint32(random) >= table[slot, 0])]


@jit
def _sampled_terms(
    pairs: Pairs,
    target: np.ndarray,
    table: np.ndarray,
    negatives: int,
    redraw: bool,
    stream: int,
    cells: Cells,
) -> None:
    random = uint64(stream)
    for i in range(len(pairs.words)):
        source, word = pairs.sources[i], uint32(pairs.words[i])
        true = target[word]
        file_term(cells, source + true + 1)
        for _ in range(negatives):
            random = advance(random)
            if len(table) > NEAR_SLOTS:
                touch(table, below(foresee(random), len(table)))
            drawn = draw(table, random)
            if drawn == true and redraw:
                for _ in range(REDRAWS):
                    random = advance(random)
                    drawn = draw(table, random)
                    if drawn != true:
                        break
                else:
                    drawn = target[1 if word == 0 else 0]
            file_term(cells, source + drawn)


class Sampled:
    """Negative sampling, and NCE: a term with label 1, then `negatives` drawn with label 0.

    As in every loss, `lengths` is what a prediction adds to each list of terms, on average.
    """

    def __init__(
        self,
        settings: Settings,
        counts: np.ndarray,
        seen: np.ndarray,
        table: np.ndarray,
        blocks: int,
    ) -> None:
        self.negatives, self.redraw = settings.negatives, settings.loss == "negative"
        self.most_terms: float = 1 + settings.negatives
        self.noise = drawn_shares(table)
        self.blocks = Blocks(work := seen + settings.negatives * self.noise, blocks)
        self.lengths = self.blocks.sums(work)
        self.target = targets(self.blocks.row * settings.positions, self.blocks.block)
        self.table = np.column_stack([table[:, 0], self.target[table[:, 1:]]])
        self.shift = None
        if settings.loss == "nce":
            # The model is P(w | h) = exp(v' · h) / V, which sums to 1 at the start, when W' is 0.
            shift = np.log(settings.negatives * self.noise * len(counts))[self.blocks.word]
            self.shift = np.repeat(shift, settings.positions).astype(np.float32)

    def list_terms(self, pairs: Pairs, stream: int, cells: Cells) -> None:
        """File the pairs' terms in the cells."""
        _sampled_terms(pairs, self.target, self.table, self.negatives, self.redraw, stream, cells)


@jit
def _shared_terms(
    pairs: Pairs, target: np.ndarray, table: np.ndarray, negatives: int, stream: int, cells: Cells
) -> None:
    for i in range(len(pairs.words)):
        file_term(cells, pairs.sources[i] + target[uint32(pairs.words[i])] + 1)
    random = advance(stream)
    for n in range(below(random, TILE), negatives * len(pairs.words), TILE):
        random = advance(random)
        touch(table, below(foresee(random), len(table)))
        file_term(cells, pairs.sources[uint64(n) // uint64(negatives)] + draw(table, random))


class Shared:
    """The same loss for tiles: every eighth negative is listed, in a second list for each block."""

    def __init__(self, loss: Sampled, seen: np.ndarray) -> None:
        self.loss, blocks, listed = loss, loss.blocks, loss.negatives / TILE
        self.most_terms = 1 + listed
        self.lengths = np.append(blocks.sums(seen), blocks.sums(listed * loss.noise))
        self.table = loss.table + targets(np.zeros(3), np.array([0, blocks.count, blocks.count]))
        self.crowding = blocks.crowding(loss.noise)

    def is_safe(self, rate: float, centres_crowding: float) -> bool:
        """A word that fills much of its block is in a tile several times, with TILE terms each."""
        repeats = 1 + (TILE - 1) * max(self.crowding, centres_crowding)
        return repeats * TILE * rate <= SAFE_STEP

    def list_terms(self, pairs: Pairs, stream: int, cells: Cells) -> None:
        """File the pairs' terms in the cells."""
        _shared_terms(pairs, self.loss.target, self.table, self.loss.negatives, stream, cells)


def drawn_shares(table: np.ndarray) -> np.ndarray:
    """How often an alias table gives each word."""
    own = table[:, 0] / 2**32
    return (own + np.bincount(table[:, 2], 1 - own, len(table))) / len(table)


def huffman_paths(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(edges, nodes, codes): word w's path is edges[w]:edges[w + 1], and node 0 is the root."""
    size = len(counts)
    parent, code = np.full(2 * size - 1, -1), np.zeros(2 * size - 1, np.int64)
    heap = sorted(zip(counts.tolist(), range(size), strict=True))
    for node in range(size, 2 * size - 1):
        (low, left), (high, right) = heapq.heappop(heap), heapq.heappop(heap)
        parent[left] = parent[right] = node
        code[right] = 1
        heapq.heappush(heap, (low + high, node))
    steps, words, at = [], np.arange(size), np.arange(size)
    while len(at):  # every word climbs one level
        steps.append(np.stack([words, 2 * size - 2 - parent[at], code[at]]))
        climbing = parent[parent[at]] >= 0
        words, at = words[climbing], parent[at][climbing]
    paths = np.concatenate(steps, axis=1)
    words, nodes, codes = paths[:, np.argsort(paths[0], kind="stable")]
    return np.searchsorted(words, np.arange(size + 1)), nodes, codes


@jit
def _path_terms(pairs: Pairs, edges: np.ndarray, path: np.ndarray, cells: Cells) -> None:
    for i in range(len(pairs.words)):
        word = uint32(pairs.words[i])
        for step in range(edges[word], edges[word + 1]):
            file_term(cells, pairs.sources[i] + path[uint64(step)])


class Tree:
    """Hierarchical softmax: a term for each inner node on the word's path, labelled by its code."""

    shift = None

    def __init__(self, counts: np.ndarray, seen: np.ndarray, blocks: int) -> None:
        self.edges, nodes, codes = huffman_paths(counts)
        depths = np.diff(self.edges)
        work = np.bincount(nodes, np.repeat(seen, depths))
        self.blocks, self.most_terms = Blocks(work, blocks), int(depths.max())
        self.lengths = self.blocks.sums(work)
        self.path = targets(self.blocks.row, self.blocks.block)[nodes] + codes.astype(np.uint32)

    def list_terms(self, pairs: Pairs, stream: int, cells: Cells) -> None:
        """File the pairs' terms in the cells."""
        _path_terms(pairs, self.edges, self.path, cells)


def position_steps(settings: Settings) -> np.ndarray:
    """What to add to a source, for each offset of the context, to reach that position's W'."""
    return np.arange(len(settings.offsets)) * ROW_STEP * settings.word_order
