"""The exact softmax objective, by mini-batch matrix products.

Threaded BLAS may round differently on each thread count. So BLAS runs on one thread, and our own
threads take fixed tiles of the vocabulary, whose results are summed in a fixed order.
"""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from wordvec.engine.chunks import Chunk, Loss, Place, Window, chunks
from wordvec.engine.examples import input_of
from wordvec.engine.job import Job
from wordvec.engine.stability import clip, row_limit, step_limit
from wordvec.errors import log

CHUNK = 10_000  # tokens
BATCH, TILE = 512, 512


class Trainer:
    def __init__(self, job: Job) -> None:
        self.job, self.window, size = job, Window(job), len(job.W1)
        self.eta_shown = job.is_trial
        self.batch = int(np.clip(size // 4, 32, BATCH))
        self.edges = np.linspace(0, size, -(-size // TILE) + 1).astype(int)
        self.buffer = np.empty(size * self.batch, np.float32)

    def chunks(self, place: Place) -> Iterator[Chunk]:
        with threadpool_limits(1, "blas"):
            yield from chunks(self.job, CHUNK, place)

    def show_eta(self, chunk: Chunk, seconds: float) -> None:
        """Say how long the run will take, to judge by one chunk."""
        to_go = self.job.settings.epochs * len(self.job.corpus.tokens) - chunk.start.tokens
        left = seconds * to_go / (chunk.end.tokens - chunk.start.tokens)
        spell = f"{left / 60:,.0f} minutes" if left > 120 else f"{max(1, left):.0f} s"
        log.info("The exact softmax will take about %s.", spell)
        self.eta_shown = True

    def descend(self, chunk: Chunk, rate: float) -> Loss:
        links = self.window.pairs_in_order(chunk)
        used, example = np.unique(input_of(links["source"]), return_inverse=True)
        centres = chunk.centres[used]
        inputs = (np.arange(len(used)), centres["word"])
        outputs = (example, links["context"])
        if self.job.settings.model_kind.averages_context:
            inputs, outputs = outputs, inputs
        losses, began = np.zeros(len(used)), time.monotonic()
        for first in range(0, len(used), self.batch):
            ends = [first, first + self.batch]
            batch = []
            for examples, words in (inputs, outputs):
                part = slice(*np.searchsorted(examples, ends))
                batch += [examples[part] - first, words[part]]
            losses[slice(*ends)] = self.step(rate, *batch)
        for matrix in (self.job.W1, self.job.W2):
            clip(matrix, row_limit(rate))
        if not self.eta_shown:
            self.show_eta(chunk, time.monotonic() - began)
        return Loss(np.bincount(centres["segment"], losses, chunk.segments), len(outputs[1]))

    def step(
        self,
        rate: float,
        given_to: np.ndarray,
        given: np.ndarray,
        wanted_by: np.ndarray,
        wanted: np.ndarray,
    ) -> np.ndarray:
        """One batch: each example's h, the mean of its given words, predicts its wanted ones."""
        W1, W2, team, size = self.job.W1, self.job.W2, self.job.team, given_to[-1] + 1
        words, columns = np.unique(given, return_inverse=True)
        starts = np.searchsorted(given_to, np.arange(size + 1))
        inputs = sparse.csr_array((np.ones(len(given), np.float32), columns, starts))
        H = inputs @ W1[words] / np.diff(starts).astype(np.float32)[:, None]
        true_scores = np.bincount(wanted_by, np.einsum("ij,ij->i", H[wanted_by], W2[wanted]))
        odds, wants = self.buffer[: len(W2) * size].reshape(-1, size), np.bincount(wanted_by)
        shift = (true_scores / wants).astype(np.float32)  # which keeps exp from overflowing
        W1_limit, W2_limit = step_limit(W2[wanted], rate), step_limit(H, rate)
        tiles = [slice(*self.edges[i : i + 2]) for i in range(len(self.edges) - 1)]

        @np.errstate(all="ignore")  # a run that overflows is reported as diverged
        def forward(tile: slice) -> np.ndarray:
            np.matmul(W2[tile], H.T, out=odds[tile])
            odds[tile] -= shift
            return np.ones(len(odds[tile]), np.float32) @ np.exp(odds[tile], out=odds[tile])

        @np.errstate(all="ignore")
        def backward(tile: slice) -> np.ndarray:
            inside = (tile.start <= wanted) & (wanted < tile.stop)
            np.subtract.at(odds, (wanted[inside], wanted_by[inside]), 1 / factor[wanted_by[inside]])
            gradient, change = odds[tile].T @ W2[tile], odds[tile] @ steps
            W2[tile] -= clip(change, W2_limit)
            return gradient

        with np.errstate(all="ignore"):
            Z = sum(team.run([partial(forward, tile) for tile in tiles]))
            # The error is wants * odds / Z - t. Its factor goes into H, which is far smaller.
            factor = (wants / Z).astype(np.float32)
            steps = np.float32(rate) * factor[:, None] * H
            gradient = sum(team.run([partial(backward, tile) for tile in tiles])) * factor[:, None]
            W1[words] -= clip(np.float32(rate) * (inputs.T @ gradient), W1_limit)
            return wants * (np.log(Z, dtype=np.float64) + shift) - true_scores

    def copy_back(self) -> None:
        """The job's own matrices are trained in place, so there is nothing to copy."""
