"""Which code trains which model. Each is imported when it is asked for, as some import slowly."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from wordvec.engine.chunks import Chunk, Place
from wordvec.engine.progress import Progress
from wordvec.models.skipgram import Job, Loss, SkipGram
from wordvec.settings import Settings


class Engine(Protocol):
    """Trains a model that predicts words, a chunk at a time."""

    def chunks(self, place: Place) -> Iterator[Chunk]: ...
    def descend(self, chunk: Chunk, rate: float) -> Loss: ...
    def copy_back(self) -> None: ...


def engine_for(job: Job, table: np.ndarray, kernel: Callable[..., bool]) -> Engine:
    if job.settings.loss == "softmax":
        from wordvec.models.softmax import Softmax

        return Softmax(job)
    if job.settings.model == "cbow":
        from wordvec.models.cbow import Cbow

        return Cbow(job, table, kernel)
    return SkipGram(job, table, kernel)


def fit_counts(job: Job, progress: Progress) -> None:
    if job.settings.model == "glove":
        from wordvec.models.glove import fit
    else:
        from wordvec.models.svd import fit
    fit(job, progress)


def output_shape(words: int, settings: Settings) -> tuple[int, ...]:
    """The shape of W'. A tree over the words has one inner node fewer than it has leaves."""
    shape = (words - (settings.loss == "hierarchical"), settings.dim)
    return (settings.positions, *shape) if settings.word_order else shape


def word_vectors(W1: np.ndarray, W2: np.ndarray, settings: Settings) -> np.ndarray:
    """What savedW1.data holds."""
    if settings.combine:
        both = W1 + W2 * (2 if settings.model == "cbow" else 0.5)  # CBOW's W grows far longer
        return both - both.mean(axis=0, dtype=np.float64).astype(np.float32)
    return W1 + W2 if settings.model == "glove" else W1
