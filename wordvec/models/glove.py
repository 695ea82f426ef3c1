"""GloVe: weighted least squares on log co-occurrences, by AdaGrad, in the same cells and rounds."""

from functools import partial
from typing import Any

import numpy as np
from numba import float32, uint32, uint64

from wordvec.engine.chunks import Place
from wordvec.engine.examples import at
from wordvec.engine.job import Job
from wordvec.engine.partition import Partition
from wordvec.engine.progress import DIVERGED_LOSS, Progress
from wordvec.engine.scheduler import cell_worker, plan_rounds, run_rounds
from wordvec.files.spill import SpillFile
from wordvec.simd.jit import compiled, kernel
from wordvec.simd.rng import advance, below, key
from wordvec.simd.vector import Matrix, inverse_root, prefetch
from wordvec.text.cooccurrence import Cooccurrences

MAX_BLOCKS = 128
ENTRY = np.dtype([("word", "i4"), ("context", "i4"), ("weight", "f4"), ("log_count", "f4")])
ENTRIES_IN_A_BLOCK = 2**21  # at most, roughly; a block's entries are in memory while it is bucketed


def descend(
    W1: Any,
    W2: Any,
    entries: np.ndarray,
    spans: np.ndarray,
    rate: float,
    sums: np.ndarray,
    more: Any,
) -> None:
    """Train one cell on J = f(X) (w · c + b + b' - log X)² / 2.

    `more` holds AdaGrad's sums of squared steps for each matrix, and then each row's (bias, sum).
    """
    (squares1, squares2, bias1, bias2), loss, stop = more, 0.0, spans[0, 1]
    for n in range(spans[0, 0], stop):
        entry, later = at(entries, n), at(entries, min(n + 6, stop - 1))
        prefetch(W1, later.word)
        prefetch(squares1, later.word)
        prefetch(W2, later.context)
        prefetch(squares2, later.context)
        i, j = uint32(entry.word), uint32(entry.context)
        w, c = W1[i].copy(), W2[j].copy()
        miss = w @ c + bias1[i, 0] + bias2[j, 0] - entry.log_count
        error = entry.weight * miss
        loss += float32(0.5) * error * miss
        _adagrad(W1[i], squares1[i], bias1[i], rate * error * c, error)
        _adagrad(W2[j], squares2[j], bias2[j], rate * error * w, error)
    sums[0] += loss


def _adagrad(row: Any, squares: Any, bias: np.ndarray, step: Any, error: float) -> None:
    """As in Stanford's code, a vector's sums include the rate, and a bias steps with no rate."""
    row -= step * inverse_root(squares)
    squares += step * step
    bias[0] -= error / np.sqrt(bias[1])
    bias[1] += error * error


@kernel
def _shuffle_into_cells(
    entries: np.ndarray,
    block: np.ndarray,
    edges: np.ndarray,
    ends: np.ndarray,
    stream: int,
    shuffled: np.ndarray,
) -> None:
    """Put each entry at a random place among those of its cell so far (Fisher and Yates)."""
    random = uint64(stream)
    for n in range(len(entries)):
        j, random = block[n], advance(random)
        place = edges[j] + np.int64(below(random, ends[j] - edges[j] + 1))
        shuffled[ends[j]] = shuffled[place]
        shuffled[place] = entries[n]
        ends[j] += 1


def list_entries(job: Job) -> tuple[Partition, np.ndarray, np.ndarray]:
    """The blocks, every entry of X bucketed by cell in a temporary file, and the cells' edges."""
    settings = job.settings
    counts = Cooccurrences(job.corpus, job.is_centre, settings.offsets, by_distance=True)
    work = np.minimum(job.corpus.counts * len(settings.offsets), len(job.W1))
    count = int(np.clip(work.sum() // ENTRIES_IN_A_BLOCK, 8, MAX_BLOCKS))
    blocks = Partition(work, count)

    def list_block(i: int) -> tuple[np.ndarray, np.ndarray]:
        rows = counts.rows(blocks.words[blocks.edges[i] : blocks.edges[i + 1]])
        entries, X = np.empty(len(rows.values), ENTRY), rows.values
        entries["word"] = np.repeat(np.arange(*blocks.edges[i : i + 2]), np.diff(rows.edges))
        entries["context"], block = blocks.row[rows.columns], blocks.block[rows.columns]
        # In float64, whose last digit may differ between platforms, and is then rounded away.
        entries["weight"] = np.minimum(1, X / settings.x_max) ** 0.75
        entries["log_count"] = np.log(X)
        shuffled = np.empty_like(entries)
        edges = np.append(0, np.bincount(block, minlength=count).cumsum())
        _shuffle_into_cells(entries, block, edges, edges.copy(), key(settings.seed, i, 2), shuffled)
        return shuffled, edges

    spill, all_edges = SpillFile(ENTRY), []
    for shuffled, edges in job.team.stream(list_block, range(count)):
        all_edges.append(np.column_stack([edges[:-1], edges[1:]]) + spill.size)
        spill.append(shuffled)
    return blocks, spill.finish(), np.array(all_edges)


def fit(job: Job, progress: Progress) -> None:
    """Leave W in job.W1 and the context vectors in job.W2."""
    settings, size, state = job.settings, len(job.W1), job.state
    blocks, entries, edges = list_entries(job)
    progress.examples, zeros = len(entries), partial(Matrix, dim=settings.dim)
    if not progress.epoch_ends:
        job.W2[:] = np.random.default_rng([settings.seed, 2]).permutation(job.W1)
    W1, W2 = blocks.lay_out(job.W1, zeros), blocks.lay_out(job.W2, zeros)
    squares, biases = [zeros(size), zeros(size)], []
    for i, matrix in enumerate(squares, 1):
        matrix.padded[:] = state.get(f"squares{i}", 1)
        state[f"squares{i}"] = matrix.padded
        biases.append(
            state.setdefault(f"bias{i}", np.tile(np.arange(2, dtype=np.float32), (size, 1)))
        )

    def copy_back() -> None:
        blocks.copy_back(W1, job.W1)
        blocks.copy_back(W2, job.W2)
        job.parameters |= {"b1": biases[0][blocks.row, 0], "b2": biases[1][blocks.row, 0]}

    worker, rate = compiled(cell_worker(descend)), np.float32(settings.learning_rate)
    for epoch in range(len(progress.epoch_ends), settings.epochs if len(entries) else 0):
        first = int(key(settings.seed, epoch, 3)) % len(edges)
        grid = plan_rounds(entries, edges[:, :, None], first, 1)
        run_rounds(job.team, grid, partial(worker, grid, W1, W2, rate, (*squares, *biases)))
        progress.nll[epoch] = loss = grid.losses.sum() / len(entries)
        progress.refuse_divergence(loss, DIVERGED_LOSS * np.log(1 + job.corpus.counts[0]) ** 2)
        progress.advance(Place((epoch + 1) * len(job.corpus.tokens)))
        progress.end_epoch(epoch + 1, f"loss {loss:.5f} for each entry")
        progress.offer_checkpoint(copy_back)
    copy_back()
