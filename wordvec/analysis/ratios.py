"""Probability ratios: P(w | ice) / P(w | steam) is large for `solid` and small for `gas`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from wordvec.errors import InputError
from wordvec.runs import results
from wordvec.runs.model import Model, Run
from wordvec.settings import resolve
from wordvec.text.cooccurrence import Cooccurrences
from wordvec.text.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd

TELLING, NEUTRAL = 6, 3  # words shown for each side, and words that go with both alike


def vocabulary_of(corpus: Corpus) -> Model:
    """A model with no numbers, which finds the corpus's words and explains the missing ones."""
    run = Run(
        corpus.settings(),
        corpus.origin,
        corpus.counts,
        np.zeros((0, 2)),
        [],
        {},
        corpus.stop_words,
        corpus.phrases,
        corpus.rare,
    )
    return Model(corpus.words, np.zeros((len(corpus.words), 0), np.float32), run=run)


def ratios(
    corpus: Corpus,
    a: str,
    b: str,
    words: Sequence[str] = (),
    *,
    window: int | None = None,
    context: Sequence[int] | None = None,
) -> "pd.DataFrame":
    """P(w | a), P(w | b) and their ratio, for the given words or the most telling ones.

    P(w | a) is w's share of all the words within the window (10 by default) of an `a`.
    """
    vocabulary = vocabulary_of(corpus)
    targets = np.array([vocabulary.row(a), vocabulary.row(b)])
    offsets = resolve({"model": "glove", "window": window, "context": context}).offsets
    wanted = np.isin(np.arange(len(corpus.words)), targets)
    edges, columns, values = Cooccurrences(corpus, wanted, offsets).rows(targets)
    X = np.zeros((2, len(corpus.words)))
    X[np.repeat([0, 1], np.diff(edges)), columns] = values
    if not X.any(axis=1).all():
        raise InputError(
            f"{b if X[0].any() else a!r} has no word in its context. Try a wider --window."
        )
    P = X / X.sum(axis=1, keepdims=True)
    shown = [vocabulary.row(word) for word in words] or _telling(X, [*targets, *vocabulary.unknown])
    with np.errstate(divide="ignore", invalid="ignore"):
        rows = [
            (corpus.words[w], *P[:, w], P[0, w] / P[1, w], int(X[0, w]), int(X[1, w]))
            for w in shown
        ]
    return results.table(
        rows, ["word", f"P(w|{a})", f"P(w|{b})", "ratio", f"near {a}", f"near {b}"]
    )


def _telling(X: np.ndarray, left_out: list[int]) -> list[int]:
    """The words whose log ratio is most standard errors from 0, and a few that are close to 0."""
    seen = np.setdiff1d(np.flatnonzero(X.any(axis=0)), left_out)
    counts = X[:, seen] + 0.5
    log_ratio = np.log(counts[0] / X[0].sum()) - np.log(counts[1] / X[1].sum())
    order = np.argsort(-log_ratio / np.sqrt((1 / counts).sum(axis=0)), kind="stable")
    alike = np.flatnonzero(abs(log_ratio) < 0.25)
    neutral = alike[np.argsort(-counts[:, alike].min(axis=0), kind="stable")[:NEUTRAL]]
    picked = np.unique([*order[:TELLING], *neutral, *order[-TELLING:]]).astype(int)
    return seen[picked[np.argsort(-log_ratio[picked], kind="stable")]].tolist()
