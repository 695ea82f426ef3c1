"""`--init-from`: starting from earlier vectors, and keeping the words that the new text lacks."""

import dataclasses
import hashlib
from collections.abc import Collection
from typing import Any

import numpy as np

from wordvec.errors import UsageError, log
from wordvec.files.vector_reader import without_spaces
from wordvec.runs.model import Model
from wordvec.settings import COUNT_MODELS, Settings, why_unused
from wordvec.text.corpus import Phrase
from wordvec.text.tokenizer import stop_words


def same_dim(old: Model, options: dict[str, Any]) -> dict[str, Any]:
    dim = old.W1.shape[1]
    if options.get("dim") not in (None, dim):
        raise UsageError(
            f"--dim {options['dim']} cannot go on from vectors of {dim} dimensions. Leave it out."
        )
    return options | {"dim": dim}


def inherited(old: Model, options: dict[str, Any]) -> dict[str, Any]:
    """The options, over the old run's settings. Asking for a preset or a model starts afresh."""
    if (
        old.run
        and old.run.settings.model not in COUNT_MODELS
        and not options.keys() & {"preset", "model"}
    ):
        was = old.run.settings
        saved = dataclasses.asdict(was)
        saved.pop("window" if was.context else "context")
        dropped = {"threads", "min_learning_rate"} | (
            {"window", "context"} if options.keys() & {"window", "context"} else set()
        )
        now = dataclasses.replace(was, **options)
        options = {
            k: v for k, v in saved.items() if k not in dropped and not why_unused(k, now)
        } | options
    return same_dim(old, options)


def text_rules(
    old: Model | None, settings: Settings
) -> tuple[Collection[str], list[Phrase], frozenset[str]]:
    """The words that stay however rare they are, the phrases known so far, and the stop words."""
    run = old.run if old else None
    same_list = run and run.settings.stopwords == settings.stopwords  # whose file may have moved
    stop = run.stop_words if run and same_list else stop_words(settings.stopwords)
    keep = (
        ()
        if old is None
        else old.rows
        if settings.keep_case
        else {word.lower() for word in old.rows}
    )
    return keep, run.phrases if run else [], stop


def _has_true_context(old: Model, settings: Settings) -> bool:
    """Whether the old run's two matrices are the W and W' that these settings would train."""
    if old.W2 is None or old.run is None:
        return False
    was = old.run.settings
    return (
        (was.model, was.loss, was.word_order)
        == (settings.model, settings.loss, settings.word_order)
        and not was.combine
        and was.loss != "hierarchical"
        and (not was.word_order or was.offsets == settings.offsets)
    )


def _old_rows(old: Model, words: list[str], settings: Settings) -> np.ndarray:
    """Each word's row in the old vectors, or -1. Lower-cased text may start from `Paris`."""
    exact = {word: row for row, word in enumerate(old.words)}
    return np.array(
        [exact.get(w, -1) if w in exact or settings.keep_case else old.find(w) for w in words]
    )


def copy_in(
    old: Model, words: list[str], W1: np.ndarray, W2: np.ndarray, settings: Settings
) -> dict[str, str]:
    """Start the words that `old` knows from its vectors. Returns what run.json says about it."""
    if settings.model in COUNT_MODELS:
        raise UsageError(
            f"--model {settings.model} fits the counts of one corpus, "
            "so it cannot go on from --init-from."
        )
    rows = _old_rows(old, words, settings)
    known, name = rows >= 0, old.path.as_posix() if old.path else "the given model"
    W1[known] = old.W1[rows[known]]
    if old.W2 is not None and _has_true_context(old, settings):
        W2[..., known, :] = old.W2[..., rows[known], :]
        what = "its W and W'"
    else:
        what = "its vectors as W, and zeros as W' (it has no true W' for this model)"
    log.info(
        "Starting from %s with %s: %s words go on, and %s are new.",
        name,
        what,
        f"{known.sum():,}",
        f"{(~known).sum():,}",
    )
    digest = hashlib.sha256(W1.data)
    digest.update(W2.data)
    return {"name": name, "sha256": digest.hexdigest()}


def with_old_words(old: Model, new: Model) -> Model:
    """The new model, with the old words that it lacks as they were, and both counts summed."""
    assert new.run is not None and new.W2 is not None
    if old.run is None:
        old = Model(*without_spaces(old.words, old.W1))
    settings = new.run.settings
    lacking = np.setdiff1d(np.arange(len(old)), _old_rows(old, new.words, settings)).tolist()
    words = new.words + [old.words[row] for row in lacking]
    before = dict(zip(old.words, old.run.counts.tolist(), strict=False)) if old.run else {}
    counts = np.pad(new.run.counts, (0, len(lacking))) + [before.get(word, 0) for word in words]
    order, W2 = np.argsort(-counts, kind="stable"), new.W2
    if settings.loss != "hierarchical":
        if old.W2 is not None and _has_true_context(old, settings):
            kept = old.W2[..., lacking, :]
        else:
            kept = np.zeros((*W2.shape[:-2], len(lacking), settings.dim), np.float32)
        W2 = np.concatenate([W2, kept], axis=-2)[..., order, :]
    W1 = np.vstack([new.W1, old.W1[lacking]])[order]
    return Model(
        [words[i] for i in order], W1, W2, dataclasses.replace(new.run, counts=counts[order])
    )
