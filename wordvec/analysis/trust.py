"""How far an answer holds in the repeats of a run that was trained with `--repeats`."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvec.analysis import arithmetic, search
from wordvec.errors import InputError, UnknownWordError
from wordvec.runs import results
from wordvec.runs.model import Model

if TYPE_CHECKING:
    import pandas as pd


def in_repeats(model: Model, query: Callable[[Model], Any]) -> list[Any]:
    """The answers of those repeats whose samples have the query's words."""
    if not model.repeats:
        raise InputError("This run has no repeats. Train with --repeats 10, or repeats=10.")
    answers = []
    for repeat in model.repeats:
        with suppress(UnknownWordError):
            answers.append(query(repeat))
    return answers


def interval(cosine: float, repeated: Any) -> tuple[float, float]:
    """The 95% interval from the repeats' standard deviation, with Student's t."""
    from scipy.special import stdtrit

    if len(repeated) < 2:
        return np.nan, np.nan
    margin = float(stdtrit(len(repeated) - 1, 0.975) * np.std(repeated, ddof=1))
    return max(-1, cosine - margin), min(1, cosine + margin)


def similarity_interval(first: str, second: str, *, model: Model) -> tuple[float, float]:
    """The 95% interval of two words' cosine."""
    repeated = in_repeats(model, lambda repeat: search.similarity(first, second, model=repeat))
    return interval(search.similarity(first, second, model=model), repeated)


def recurring_neighbors(word: str, top: int = 10, *, model: Model) -> "pd.DataFrame":
    """A word's neighbours, each with how many of the repeats also have it among their `top`."""

    def neighbors(own: Model) -> list[tuple[str, float]]:
        vector, rows = arithmetic.target(own, word, (), ())
        return search.nearest(own, vector, top, rows)

    times = Counter(near for found in in_repeats(model, neighbors) for near, _ in found)
    rows = [(near, cosine, times[near]) for near, cosine in neighbors(model)]
    return results.table(rows, ["word", "cosine", "repeats"])
