"""Vectors by counting: positive pointwise mutual information, then a truncated SVD."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from wordvec.engine.job import Job
from wordvec.engine.progress import Progress
from wordvec.errors import InputError, log
from wordvec.files.spill import SpillFile
from wordvec.text.cooccurrence import Cooccurrences
from wordvec.threads import result

ENTRIES_AT_A_TIME = 2**21
SMALL = 2000  # words; up to here the SVD is dense and exact
POWER_STEPS, SPARE_DIMENSIONS = 3, 20


def ppmi(job: Job) -> Any:
    """max(0, log(P(c | w) / P(c))), with the contexts' counts raised to 0.75 in P(c)."""
    size = len(job.W1)
    counts = Cooccurrences(job.corpus, job.is_centre, job.settings.offsets)
    part = counts.most_entries().cumsum() // ENTRIES_AT_A_TIME
    groups = np.split(np.arange(size), np.flatnonzero(np.diff(part)) + 1)
    contexts = np.zeros(size)
    for rows in job.team.stream(counts.rows, groups):  # counted twice, rather than held in memory
        contexts += np.bincount(rows.columns, rows.values, size)
    smoothed = contexts**0.75 / max(1, (contexts**0.75).sum())

    def positive(words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        edges, columns, X = counts.rows(words)
        totals = np.diff(np.append(0, X.cumsum())[edges])
        ratios = X / np.repeat(totals, np.diff(edges)) / smoothed[columns]
        kept = np.flatnonzero(ratios > 1)
        return np.diff(np.searchsorted(kept, edges)), columns[kept], np.log(ratios[kept])

    lengths, columns, values = [np.zeros(1, int)], SpillFile(np.int32), SpillFile(np.float32)
    for length, kept_columns, kept_values in job.team.stream(positive, groups):
        lengths.append(length)
        columns.append(kept_columns)
        values.append(kept_values)
    edges = np.concatenate(lengths).cumsum().astype(np.int32 if values.size < 2**31 else np.int64)
    return sparse.csr_array((values.finish(), columns.finish(), edges), (size, size))


def fit(job: Job, progress: Progress) -> None:
    """Leave U Σ^0.5 in job.W1, V Σ^0.5 in job.W2, and the singular values as the losses."""
    size, dim = job.W1.shape
    if dim > size:
        raise InputError(
            f"An SVD of {size:,} words has no {dim:,} dimensions. Lower --dim, or --min-count."
        )
    matrix = ppmi(job)
    progress.examples = matrix.nnz

    def decompose() -> Any:
        if size <= SMALL:
            return np.linalg.svd(matrix.toarray())
        seed = np.random.RandomState(np.random.MT19937(job.settings.seed))
        return randomized_svd(
            matrix, dim, n_oversamples=SPARE_DIMENSIONS, n_iter=POWER_STEPS, random_state=seed
        )

    with threadpool_limits(1, "blas"):  # threaded BLAS rounds differently on each thread count
        U, S, Vt = result(job.team.pool.submit(decompose))  # aside, so that Ctrl-C is heard
    job.W1[:], job.W2[:] = U[:, :dim] * S[:dim] ** 0.5, Vt[:dim].T * S[:dim] ** 0.5
    progress.nll.update(enumerate(S[:dim].tolist()))
    log.info(
        "Singular values: %s ... %.4g",
        ", ".join(f"{value:.4g}" for value in S[: min(dim, 5)]),
        S[dim - 1],
    )
