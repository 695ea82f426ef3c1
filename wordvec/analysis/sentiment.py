"""Optional Task 3: logistic regression on each document's mean word vector."""

import os
from collections import Counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvec.errors import InputError, WrongTypeError
from wordvec.files.corpus_files import corpus_files
from wordvec.files.documents import in_blocks
from wordvec.files.labelled import Labelled, read_labelled
from wordvec.files.streams import Decoding
from wordvec.runs import results
from wordvec.runs.model import Model
from wordvec.runs.texts import Averager, bags_of_words, tokenised

if TYPE_CHECKING:
    import pandas as pd

HELD_OUT = 0.2


class Sentiment(NamedTuple):
    predictions: "pd.DataFrame"  # id, label, prediction, known_words, text
    scores: "pd.DataFrame"  # model, accuracy, macro_f1; empty if DEV has no labels
    trained_on: int
    without_known_words: int  # in TRAIN and DEV together


def hold_out(counts: Any, labels: np.ndarray, seed: int) -> np.ndarray:
    """Mark a share of each class. Documents with the same words fall on the same side."""
    groups: dict[bytes, int] = {}
    bounds = zip(counts.indptr[:-1], counts.indptr[1:], strict=True)
    group = np.array(
        [
            groups.setdefault(counts.indices[a:b].tobytes() + counts.data[a:b].tobytes(), i)
            for i, (a, b) in enumerate(bounds)
        ]
    )
    rng, firsts, held = np.random.default_rng(seed), np.unique(group), []
    for label in np.unique(labels):
        own = rng.permutation(firsts[labels[firsts] == label])
        held += own[: max(round(HELD_OUT * len(own)), len(own) > 1)].tolist()
    return np.isin(group, held)


def classify_labelled(
    train: Labelled, dev: Labelled | None, model: Model, seed: int, weighting: str = "mean"
) -> Sentiment:
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import accuracy_score, f1_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    train, more = train.only(i for i, label in enumerate(train.labels) if label), dev or Labelled()
    both = Labelled("", train.ids + more.ids, train.texts + more.texts, train.labels + more.labels)
    text, labels = tokenised(in_blocks(both.texts), model), np.array(both.labels)
    counts = sparse.vstack([*bags_of_words(text)], format="csr")
    means, sizes = Averager(model, text.words, weighting)(counts)
    counts.sum_duplicates()
    tested = np.arange(len(labels)) >= len(train.texts) if dev else hold_out(counts, labels, seed)
    if not tested.any() or len(set(labels[~tested])) < 2:
        raise InputError(
            f"{train.name} has too few different documents to hold some out. Give a DEV file too."
        )
    if not sizes[~tested].any():
        raise InputError(
            f"No word of {train.name} has a vector. Check --text-column, and the vectors' language."
        )

    def predict(features: Any, scaler: Any) -> np.ndarray:
        pipeline = make_pipeline(scaler, LogisticRegression(max_iter=1000))
        return pipeline.fit(features[~tested], labels[~tested]).predict(features[tested])

    rated, scores = labels[tested] != "", []
    with threadpool_limits(1, "blas"):  # the same result on any machine size, and no slower
        predicted = {"mean word vector": predict(means.astype(np.float64), StandardScaler())}
        if rated.any():
            seen = np.flatnonzero(counts[~tested].sum(axis=0))
            predicted["bag of words (tf-idf)"] = predict(
                counts[:, seen], TfidfTransformer(sublinear_tf=True)
            )
            predicted["majority class"] = np.full(
                len(rated), Counter(labels[~tested]).most_common(1)[0][0]
            )
            truth = labels[tested][rated]
            scores = [
                (
                    name,
                    accuracy_score(truth, guess[rated]),
                    f1_score(truth, guess[rated], average="macro"),
                )
                for name, guess in predicted.items()
            ]
    shown = both.only(np.flatnonzero(tested))
    predictions = {
        "id": shown.ids,
        "label": shown.labels,
        "prediction": predicted["mean word vector"].tolist(),
        "known_words": sizes[tested].astype(int),
        "text": [" ".join(text.split()) for text in shown.texts],
    }
    return Sentiment(
        results.table(predictions),
        results.table(scores, ["model", "accuracy", "macro_f1"]),
        int((~tested).sum()),
        int((sizes == 0).sum()),
    )


def classify(
    train: Any = None,
    dev: Any = None,
    *,
    model: Model,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    encoding_errors: str | None = None,
    weighting: str = "mean",
    seed: int = 1,
) -> Sentiment:
    """Train on TRAIN (or the default corpus) and predict DEV (or a held-out fifth of TRAIN).

    Each is a path or a DataFrame.
    """
    for given in (train, dev):
        if not (given is None or isinstance(given, str | os.PathLike) or hasattr(given, "columns")):
            kind = type(given).__name__
            raise WrongTypeError(
                f"Expected a path, or a DataFrame of texts and labels, not a {kind}."
            )
    if not hasattr(train, "columns"):
        train = corpus_files(None if train is None else [train])
    if not hasattr(dev, "columns"):
        dev = [dev] if dev else []
    parts = read_labelled(
        train, dev, text_column, label_column, Decoding(encoding, encoding_errors)
    )
    return classify_labelled(*parts, model, seed, weighting)
