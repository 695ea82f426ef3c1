"""Watching a training: the loss of each 10,000 centres, progress, divergence and checkpoints."""

import logging
import math
import sys
import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from wordvec.engine.checkpoints import Checkpoints, State
from wordvec.engine.chunks import SEGMENT, Chunk, Place
from wordvec.errors import InputError, log
from wordvec.files.streams import AnyPath
from wordvec.models.skipgram import Job, Loss
from wordvec.runs.model import Run
from wordvec.runs.record import versions
from wordvec.settings import COUNT_MODELS

meter = logging.getLogger("word2vec.progress")
RUINOUS_LOSS = 8  # times the loss of a model that knows nothing
RUINOUS_NUMBER = 1e3  # in a vector; trained ones stay below 10


class Progress:
    def __init__(
        self, job: Job, start: dict[str, str] | None, folder: AnyPath | None, resume: bool
    ) -> None:
        self.job, self.start, self.began = job, start, time.monotonic()
        self.checkpoints = Checkpoints(folder, job, start)
        self.saved = self.checkpoints.restore() if resume else {}
        self.place, self.terms = Place(), 0
        self.nll: list[float] = []
        self.epoch_ends: list[int] = []
        self.ceiling = RUINOUS_NUMBER * max(1, float(abs(job.W1).max()))
        if self.saved:
            job.W1[:], job.W2[:] = self.saved.pop("W1"), self.saved.pop("W2")
            tokens, centres, self.terms = self.saved["place"].tolist()
            self.place = Place(tokens, centres)
            self.nll, self.epoch_ends = (
                self.saved["nll"].tolist(),
                self.saved["epoch_ends"].tolist(),
            )
            log.info("Resuming in epoch %d.", len(self.epoch_ends) + 1)
        self.epoch_loss, self.epoch_began = 0.0, self.place.centres
        self.bar: Any = None

    def __enter__(self) -> Self:
        if (
            meter.isEnabledFor(logging.INFO)
            and sys.stderr.isatty()
            and self.job.settings.model != "svd"
        ):
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} to go{postfix}"
            total = self.job.settings.epochs * len(self.job.corpus.tokens)
            self.bar = tqdm(
                desc="Training",
                total=total,
                initial=self.place.tokens,
                bar_format=layout,
                leave=False,
            )
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()

    def record(self, chunk: Chunk, loss: Loss, copy_back: Callable[[], None]) -> None:
        """Take note of one chunk's training."""
        total, softmax = float(loss.segments.sum()), self.job.settings.loss == "softmax"
        blind = (
            math.log(len(self.job.W1))
            if softmax or self.job.settings.loss == "nce"
            else math.log(2)
        )
        self.refuse_divergence(total, RUINOUS_LOSS * blind * loss.terms)
        first = chunk.start.centres // SEGMENT
        self.nll += [0.0] * (first + len(loss.segments) - len(self.nll))
        for segment, part in enumerate(loss.segments.tolist(), first):
            self.nll[segment] += part
        self.terms, self.epoch_loss = self.terms + loss.terms, self.epoch_loss + total
        self.advance(chunk.end)
        if chunk.end.tokens % len(self.job.corpus.tokens) == 0:
            mean = self.epoch_loss / max(1, chunk.end.centres - self.epoch_began)
            self.end_epoch(chunk.end.centres, f"loss {mean:.4f} for each centre word")
            self.epoch_loss, self.epoch_began = 0.0, chunk.end.centres
        self.offer_checkpoint(copy_back)

    def advance(self, place: Place) -> None:
        if self.bar is not None:
            self.bar.update(place.tokens - self.place.tokens)
        self.place = place

    def end_epoch(self, iteration: int, loss: str) -> None:
        self.epoch_ends.append(iteration)
        epoch = f"{len(self.epoch_ends)}/{self.job.settings.epochs}"
        if self.bar is not None:
            self.bar.set_postfix_str(f"epoch {epoch}: {loss}", refresh=False)
        else:
            meter.info("Epoch %s: %s, %.1f s", epoch, loss, time.monotonic() - self.began)

    def offer_checkpoint(self, copy_back: Callable[[], State | None]) -> None:
        def state() -> State:
            more = copy_back() or {}
            return more | {
                "W1": self.job.W1,
                "W2": self.job.W2,
                "place": np.array([*self.place, self.terms]),
                "nll": np.array(self.nll),
                "epoch_ends": np.array(self.epoch_ends, np.int64),
            }

        self.checkpoints.offer(state)

    def refuse_divergence(self, value: float, ceiling: float) -> None:
        if not value <= ceiling:  # as NaN never is
            rate = self.job.settings.learning_rate
            raise InputError(
                f"Training diverged at learning rate {rate:g}, and nothing was saved. "
                f"Try --learning-rate {min(rate / 2, 0.05):g} or lower."
            )

    def finish(self, seconds: float) -> Run:
        corpus = self.job.corpus
        return Run(
            self.job.settings,
            corpus.origin,
            corpus.counts,
            self.losses(),
            self.epoch_ends,
            {"read": corpus.seconds, "train": seconds},
            corpus.stop_words,
            corpus.phrases,
            corpus.rare,
            versions(),
            self.start,
            self.checkpoints.path,
        )

    def losses(self) -> np.ndarray:
        """The rows of nll.csv, once training has ended and its vectors have proved sound."""
        if not self.terms:
            thinned = " Subsampling thins a tiny corpus to nothing: try --sample 0." * bool(
                self.job.settings.sample
            )
            raise InputError(
                "No word has another in its context, so there is nothing to learn. A line is a "
                f"document: put whole sentences on each, or narrow --context.{thinned}"
            )
        for matrix in (self.job.W1, self.job.W2):
            self.refuse_divergence(max(matrix.max(), -matrix.min()), self.ceiling)
        if self.job.settings.model in COUNT_MODELS:
            return np.column_stack([np.arange(1, len(self.nll) + 1), self.nll])
        ends = np.arange(SEGMENT, self.place.centres + 1, SEGMENT).tolist() or [self.place.centres]
        return np.column_stack([ends, self.nll[: len(ends)]])
