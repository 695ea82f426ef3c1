"""Sums of words, such as `king - man + woman`."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from wordvec.errors import InputError, WrongTypeError
from wordvec.runs.model import Model
from wordvec.runs.subwords import unit

SIGNS = {"+": 1, "-": -1, "−": -1, "–": -1}  # the last two are what word processors make of a minus
Term = tuple[int, Any]  # a sign, and a word or a vector


def parse(text: str, model: Model) -> list[Term]:
    """A minus must start a word or stand alone. Words with no sign between them are a phrase."""
    if text in model:
        return [(1, text)]
    terms: list[tuple[int, list[str]]] = [(1, [])]
    for piece in text.split():
        whole = piece in model and piece not in SIGNS  # as `c++` and `-ing` may be
        for part in [piece] if whole else re.split(r"(^[-−–]|\+(?=\w)|^\+|(?<=\w)\+$)", piece):
            if part in SIGNS:
                terms.append((SIGNS[part], []))
            elif part:
                terms[-1][1].append(part)
    terms = terms[not terms[0][1] and len(terms) > 1 :]
    if len(terms) > 1 and not all(words for _, words in terms):
        raise InputError(f"A word is missing beside a sign in {text!r}. Write: king - man + woman")
    return [(sign, " ".join(words) or text) for sign, words in terms]


def _listed(given: Any) -> list[Any]:
    single = isinstance(given, str) or not isinstance(given, Iterable)
    items = [given] if single else list(given)
    return (
        [given] if items and not single and isinstance(items[0], float | int | np.number) else items
    )


def _vector(term: Any, model: Model) -> np.ndarray:
    if isinstance(term, str):
        return unit(model[term])
    vector, dim = np.asarray(term), model.vectors.shape[1]
    if vector.shape != (dim,) or vector.dtype.kind not in "fiu" or not np.isfinite(vector).all():
        raise WrongTypeError(f"Expected a word or a vector of {dim} numbers, not {term!r:.60}.")
    return vector.astype(np.float32)


def target(model: Model, query: Any, positive: Any, negative: Any) -> tuple[np.ndarray, list[int]]:
    """The sum, in which each word has length 1 as in gensim, and the rows of its words."""
    terms = [(1, term) for term in _listed(positive)] + [(-1, term) for term in _listed(negative)]
    if isinstance(query, str):
        terms += parse(query, model)
    elif query is not None:
        terms += [(1, term) for term in _listed(query)]
    if not terms:
        raise WrongTypeError("Give a word, a sum of words, a vector, or positive= and negative=.")
    total = np.sum([sign * _vector(term, model) for sign, term in terms], axis=0)
    if len(terms) > 1 and not total.any():
        raise InputError("These words cancel out, so their sum has no neighbours.")
    return total, [model.find(term) for _, term in terms if isinstance(term, str)]
