"""Cutting the epochs into chunks, and finding each chunk's centre words and their windows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from wordvec.engine.examples import MAX_SEGMENTS
from wordvec.settings import Settings
from wordvec.simd.jit import inline, jit
from wordvec.simd.rng import below, bits, key
from wordvec.simd.vector import touch

SEGMENT = 10_000  # centre words to a line of nll.csv
FEWEST_CHUNKS = 64  # in a run, so that the rate falls in small steps even on a tiny corpus
GROWTH = 8  # a chunk is at most this many times smaller than all that came before it

# A centre word: where it is in the chunk's text, its input row, and how far its window reaches.
CENTRE = np.dtype(
    [("position", "i4"), ("row", "i4"), ("before", "i2"), ("after", "i2"), ("segment", "i4")]
)


class Place(NamedTuple):
    """How far training has come."""

    tokens: int = 0  # counted across epochs
    centres: int = 0


class Chunk(NamedTuple):
    text: np.ndarray  # the tokens that subsampling kept, with a window's margin on both sides
    centres: np.ndarray
    start: Place
    end: Place
    middle: float  # the share of the run that is done half way through this chunk
    streams: np.random.Generator
    edges: np.ndarray = np.zeros(0, np.int64)  # of each input block's centres, set by the model
    links: Any = None  # CBOW's (centre, context word) pairs
    crowding: float = 0.0  # the largest share that one word has of its input block's centres


def keep_shares(counts: np.ndarray, sample: float) -> np.ndarray:
    """The chance that subsampling keeps a word of frequency f: sqrt(t/f) + t/f."""
    ratio = (sample or 1) * counts.sum() / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratio) + ratio, 1)


@inline
def _kept(token: int, position: int, keep: np.ndarray, stream: int) -> bool:
    return uint32(bits(stream, position)) <= keep[uint64(token + 1)]


@jit
def _subsample(
    tokens: np.ndarray,
    start: int,
    stop: int,
    keep: np.ndarray,
    stream: int,
    text: np.ndarray,
    reach: int,
) -> int:
    """Copy what is kept of tokens[start:stop] to text[reach:], between its neighbours."""
    end = uint64(reach)
    for position in range(start, stop):
        text[end] = token = tokens[uint64(position)]
        end += uint64(_kept(token, position, keep, stream))
    for position, at, step in ((start - 1, reach - 1, -1), (stop, int64(end), 1)):
        for i in range(reach):
            token = -1
            while 0 <= position < len(tokens) and tokens[position] >= 0 and token < 0:
                token = tokens[position] if _kept(tokens[position], position, keep, stream) else -1
                position += step
            text[at + step * i] = token
    return int64(end) + reach


@jit
def _find_centres(
    text: np.ndarray,
    reach: int,
    is_centre: np.ndarray,
    shrink: bool,
    stream: int,
    seen: int,
    centres: np.ndarray,
) -> int:
    """List the centre words in the order of the text. No window crosses a document's end (-1)."""
    count, opened, closed = 0, 0, -1
    for position in range(len(text) - reach):
        if position > closed:
            opened = closed = position
            while closed < len(text) and text[closed] >= 0:
                closed += 1
        if reach <= position < closed:
            near = 1 + np.int64(below(bits(stream, position), reach)) if shrink else reach
            centre = centres[count]
            centre.position, centre.row = position, count
            centre.before = min(near, position - opened)
            centre.after = min(near, closed - 1 - position)
            centre.segment = (seen + count) // SEGMENT
            count += is_centre[uint32(text[position])]
    return count


@jit
def group_centres(
    text: np.ndarray,
    centres: np.ndarray,
    row: np.ndarray,
    group: np.ndarray,
    cursor: np.ndarray,
    grouped: np.ndarray,
) -> None:
    """Sort centres by their word's group. `cursor[g]`, zero at first, ends up at g's end.

    The sorted centres get their input rows, and the others are left with their words as `row`.
    """
    for centre in centres:
        centre.row = text[uint32(centre.position)]
        cursor[uint32(group[uint32(centre.row)])] += 1
    total = 0
    for g in range(len(cursor)):
        cursor[g], total = total, total + cursor[g]
    for n in range(len(centres)):
        later = centres[min(n + 16, len(centres) - 1)]
        touch(grouped, cursor[uint32(group[uint32(later.row)])] + 1)
        word = uint32(centres[n].row)
        at = uint32(cursor[uint32(group[word])])
        cursor[uint32(group[word])] = at + 1
        grouped[at] = centres[n]
        grouped[at].row = row[word]


def chunks(
    tokens: np.ndarray,
    counts: np.ndarray,
    is_centre: np.ndarray,
    settings: Settings,
    largest: int,
    place: Place,
) -> Iterator[Chunk]:
    """The chunks from `place` to the end of the run. Each depends on its place and seed alone."""
    keep = (np.append(1, keep_shares(counts, settings.sample)) * (2**32 - 1)).astype(np.uint32)
    total, reach = settings.epochs * len(tokens), settings.reach
    largest = max(1, min(largest, total // FEWEST_CHUNKS, (MAX_SEGMENTS - 1) * SEGMENT))
    while place.tokens < total:
        epoch, start = divmod(place.tokens, len(tokens))
        size = min(max(SEGMENT, place.tokens // GROWTH), largest, len(tokens) - start)
        streams = np.random.default_rng([settings.seed, epoch, start, 1])
        text, centres = np.empty(size + 2 * reach, np.int32), np.empty(size, CENTRE)
        # Whether a token is kept depends on its position, so neighbouring chunks agree about it.
        end = _subsample(tokens, start, start + size, keep, key(settings.seed, epoch), text, reach)
        count = _find_centres(
            text[:end],
            reach,
            is_centre,
            settings.shrink_window,
            int(streams.integers(2**63)),
            place.centres % SEGMENT,
            centres,
        )
        after = Place(place.tokens + size, place.centres + count)
        middle = (place.tokens + size / 2) / total
        yield Chunk(text[:end], centres[:count], place, after, middle, streams)
        place = after
