"""GloVe: weighted least squares on log co-occurrences, by AdaGrad, in the same cells and rounds."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba import float32, uint32, uint64

from wordvec.engine.checkpoints import State
from wordvec.engine.chunks import Place
from wordvec.engine.examples import MAX_BLOCKS
from wordvec.engine.partition import Blocks
from wordvec.engine.progress import RUINOUS_LOSS, Progress
from wordvec.engine.scheduler import Rounds, finish_cell, plan_rounds, run_rounds, take_cell
from wordvec.models.skipgram import Job
from wordvec.simd.jit import jit
from wordvec.simd.rng import advance, below, key
from wordvec.simd.vector import as_rows, dot, inverse_root, load, padded, prefetch, store
from wordvec.text.cooccurrence import Cooccurrences
from wordvec.text.encode import Tape

ENTRY = np.dtype([("word", "i4"), ("context", "i4"), ("weight", "f4"), ("log_count", "f4")])
ENTRIES_IN_A_BLOCK = 2**21  # at most, roughly; a block's entries are in memory while it is filed


class Side(NamedTuple):
    """The words' parameters or the contexts', with AdaGrad's sums of squared steps."""

    W: np.ndarray
    squares: np.ndarray
    bias: np.ndarray  # each row's bias, and its sum of squares


@jit
def descend(words: Side, contexts: Side, rounds: Rounds, rate: float) -> bool:
    """Train one cell on J = f(X) (w · c + b + b' - log X)² / 2. False if none was free."""
    cell = take_cell(rounds, 0)
    if cell < 0:
        return False
    loss, (start, stop) = 0.0, rounds.cells[cell]
    for n in range(start, stop):
        entry, later = rounds.terms[uint64(n)], rounds.terms[uint64(min(n + 6, stop - 1))]
        prefetch(words.W, later.word)
        prefetch(words.squares, later.word)
        prefetch(contexts.W, later.context)
        prefetch(contexts.squares, later.context)
        i, j = uint32(entry.word), uint32(entry.context)
        w, c = load(words.W, i), load(contexts.W, j)
        miss = dot(w, c) + words.bias[i, 0] + contexts.bias[j, 0] - entry.log_count
        error = entry.weight * miss
        loss += float32(0.5) * error * miss
        # As in Stanford's code, a vector's sums start at 1 and add its steps, rate included,
        # and a bias takes its steps with no rate.
        step, squares = rate * error * c, load(words.squares, i)
        store(words.W, i, w - step * inverse_root(squares))
        store(words.squares, i, squares + step * step)
        step, squares = rate * error * w, load(contexts.squares, j)
        store(contexts.W, j, c - step * inverse_root(squares))
        store(contexts.squares, j, squares + step * step)
        words.bias[i, 0] -= error / np.sqrt(words.bias[i, 1])
        words.bias[i, 1] += error * error
        contexts.bias[j, 0] -= error / np.sqrt(contexts.bias[j, 1])
        contexts.bias[j, 1] += error * error
    rounds.nll[cell // len(rounds.nll), 0] += loss
    finish_cell(rounds, cell)
    return True


@jit
def _shuffle_into_cells(
    entries: np.ndarray,
    block: np.ndarray,
    edges: np.ndarray,
    ends: np.ndarray,
    stream: int,
    filed: np.ndarray,
) -> None:
    """File each entry at a random place among those of its cell so far (Fisher and Yates)."""
    random = uint64(stream)
    for n in range(len(entries)):
        j, random = block[n], advance(random)
        place = edges[j] + np.int64(below(random, ends[j] - edges[j] + 1))
        filed[ends[j]] = filed[place]
        filed[place] = entries[n]
        ends[j] += 1


def list_entries(job: Job) -> tuple[Blocks, np.ndarray, np.ndarray]:
    """The blocks, every entry of X filed by cell in a temporary file, and the cells' edges."""
    settings = job.settings
    counts = Cooccurrences(job.corpus, job.is_centre, settings.offsets, by_distance=True)
    work = np.minimum(job.corpus.counts * len(settings.offsets), len(job.W1))
    count = int(np.clip(work.sum() // ENTRIES_IN_A_BLOCK, 8, MAX_BLOCKS))
    blocks = Blocks(work, count)

    def list_block(i: int) -> tuple[np.ndarray, np.ndarray]:
        rows = counts.rows(blocks.word[blocks.edges[i] : blocks.edges[i + 1]])
        entries, X = np.empty(len(rows.values), ENTRY), rows.values.astype(np.float32)
        entries["word"] = np.repeat(np.arange(*blocks.edges[i : i + 2]), np.diff(rows.edges))
        entries["context"], block = blocks.row[rows.columns], blocks.block[rows.columns]
        entries["weight"], entries["log_count"] = (
            np.minimum(1, X / settings.x_max) ** 0.75,
            np.log(X),
        )
        filed, edges = (
            np.empty_like(entries),
            np.append(0, np.bincount(block, minlength=count).cumsum()),
        )
        _shuffle_into_cells(entries, block, edges, edges.copy(), key(settings.seed, i, 2), filed)
        return filed, edges

    tape, all_edges = Tape(ENTRY), []
    for filed, edges in job.team.stream(list_block, range(count)):
        all_edges.append(np.column_stack([edges[:-1], edges[1:]]) + tape.size)
        tape.append(filed)
    return blocks, tape.finish(), np.array(all_edges)


def fit(job: Job, progress: Progress) -> None:
    """Leave W in job.W1 and the context vectors in job.W2."""
    settings, size = job.settings, len(job.W1)
    blocks, entries, edges = list_entries(job)
    progress.terms = len(entries)
    sums = {f"squares{i}": padded(size, settings.dim) for i in (1, 2)}
    sums |= {f"bias{i}": np.zeros((size, 2), np.float32) for i in (1, 2)}
    for name, array in sums.items():
        array[:] = progress.saved.get(name, 1 if "squares" in name else (0, 1))
    if not progress.saved:
        job.W2[:] = np.random.default_rng([settings.seed, 2]).permutation(job.W1)
    W1, W2 = blocks.lay_out(job.W1), blocks.lay_out(job.W2)
    sides = [
        Side(as_rows(W), as_rows(sums[f"squares{i}"]), sums[f"bias{i}"])
        for i, W in ((1, W1), (2, W2))
    ]

    def copy_back() -> State:
        blocks.copy_back(W1, job.W1)
        blocks.copy_back(W2, job.W2)
        return sums

    for epoch in range(len(progress.epoch_ends), settings.epochs if len(entries) else 0):
        rounds = plan_rounds(entries, edges, int(key(settings.seed, epoch, 3)) % len(edges), 1)
        run_rounds(
            job.team, rounds, partial(descend, *sides, rounds, np.float32(settings.learning_rate))
        )
        progress.nll.append(rounds.nll.sum() / len(entries))
        progress.refuse_divergence(
            progress.nll[-1], RUINOUS_LOSS * np.log(1 + job.corpus.counts[0]) ** 2
        )
        progress.advance(Place((epoch + 1) * len(job.corpus.tokens)))
        progress.end_epoch(epoch + 1, f"loss {progress.nll[-1]:.5f} for each entry")
        progress.offer_checkpoint(copy_back)
    copy_back()
