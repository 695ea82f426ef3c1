"""The nearest-word search behind every query and score: for one question, or for thousands."""

from collections.abc import Sequence

import numpy as np

from wordvec.errors import InputError, UsageError
from wordvec.runs.model import Model
from wordvec.runs.subwords import unit
from wordvec.settings import number

METHODS = ("cosadd", "cosmul", "euclidean")
AT_A_TIME = 2**22  # products of probes and candidate words
IN_CACHE = 2**17  # scores that are worked on together
DISTINCT = 4096  # the most probes in one search
LOWEST = np.finfo(np.float32).min


def _closeness(model: Model, probes: np.ndarray, rows: slice, raw: bool = False) -> np.ndarray:
    """The cosines of unit probes with the words or, if `raw`, minus their squared distances."""
    products = probes @ model.vectors[rows].T
    if raw:
        return 2 * products - model.norms(rows) ** 2 - (probes * probes).sum(-1, keepdims=True)
    products /= model.norms(rows)
    return products


def _best(model: Model, scores: np.ndarray, top: int, skip: Sequence[int]) -> np.ndarray:
    """The rows with the highest scores, but for `<UNK>` and `skip`. Of equals, the earlier wins."""
    top = min(number("top", top, int, 1), len(scores))
    np.fmax(scores, -np.inf, out=scores)  # numbers so large that they overflow give NaN
    scores[[row for row in (*skip, *model.unknown) if row >= 0]] = -np.inf
    floor = max(np.partition(scores, -top)[-top], LOWEST)
    rows = (scores >= floor).nonzero()[0]
    return rows[(-scores[rows]).argsort(kind="stable")[:top]]


def _as_words(model: Model, rows: np.ndarray, scores: np.ndarray) -> list[tuple[str, float]]:
    return [(model.words[row], x) for row, x in zip(rows.tolist(), scores.tolist(), strict=True)]


def nearest(
    model: Model, target: np.ndarray, top: int, skip: Sequence[int], raw: bool = False
) -> list[tuple[str, float]]:
    """The words with the highest cosine to a vector or, if `raw`, at the least distance from it.

    Neither `<UNK>` nor a row in `skip` is among them. A distance is given with a minus sign.
    """
    probe = target if raw else target / (np.sqrt(target @ target) or 1)
    scores = _closeness(model, probe, slice(None), raw)
    rows = _best(model, scores, top, skip)
    exact = -np.linalg.norm(model.vectors[rows] - target, axis=1) if raw else scores[rows]
    return _as_words(model, rows, exact)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"--method must be {' or '.join(METHODS)}, not {method!r}.")


def _add(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    b -= a
    b += c
    return b


def _multiply(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return (1 + b) * (1 + c) / (2 * a + 2.000004)  # Levy and Goldberg 2014, equation 4


def by_cosmul(
    model: Model, vectors: np.ndarray, top: int, skip: Sequence[int]
) -> list[tuple[str, float]]:
    """Answer one analogy by multiplying cosines, where `cosadd` adds them."""
    scores = _multiply(*(_closeness(model, probe, slice(None)) for probe in vectors))
    best = _best(model, scores, top, skip)
    return _as_words(model, best, scores[best])


def best_answers(
    model: Model, questions: np.ndarray, method: str, limit: int, same: np.ndarray
) -> np.ndarray:
    """The row that best answers each analogy (a, b, c), other than those that `same` maps to them.

    A set of analogies has few distinct words, so their products with the vocabulary are taken
    once, and each question only adds three of them.
    """
    check_method(method)
    given, places = np.unique(questions, return_inverse=True)
    if len(given) > DISTINCT:
        halves = np.array_split(questions, 2)
        return np.concatenate([best_answers(model, half, method, limit, same) for half in halves])
    if not len(given):
        return np.zeros(0, int)
    raw, rule = method == "euclidean", _multiply if method == "cosmul" else _add
    probes, places = model.vectors[given] if raw else model.unit(given), places.reshape(-1, 3)
    banned, size = np.flatnonzero(np.isin(same, given)), min(limit, len(model))
    answers, highest = np.full(len(places), -1), np.full(len(places), -np.inf, np.float32)
    width = min(size, AT_A_TIME // len(probes))
    for start in range(0, size, width):
        stop = min(start + width, size)
        close = _closeness(model, probes, slice(start, stop), raw)
        # NaN passes through either rule, so it marks the words that may not answer.
        here = banned[(start <= banned) & (banned < stop)]
        close[np.searchsorted(given, same[here]), here - start] = np.nan
        close[:, [row - start for row in model.unknown if start <= row < stop]] = np.nan
        for first in range(0, len(places), step := max(1, IN_CACHE // width)):
            scores = rule(*(close[probe] for probe in places[first : first + step].T))
            most = np.fmax.reduce(scores, axis=1)
            for i in (most > highest[first : first + step]).nonzero()[0].tolist():
                answers[first + i] = start + (scores[i] == most[i]).argmax()
                highest[first + i] = most[i]
    return answers


def cosines(model: Model, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine of each pair of rows, and 0 where either is -1."""
    result, step = np.zeros(len(first), np.float32), max(1, IN_CACHE // model.vectors.shape[1])
    for start in range(0, len(first), step):
        a, b = first[start : start + step], second[start : start + step]
        dots = np.einsum("ij,ij->i", model.vectors[a], model.vectors[b])
        result[start : start + step] = (dots / model.norms(a) / model.norms(b)).clip(-1, 1)
    return np.where((first >= 0) & (second >= 0), result, np.float32(0))


def similarity(first: str, second: str, *, model: Model) -> float:
    """The cosine of two words."""
    a, b = model[first], model[second]
    return float(a @ b / (np.sqrt(a @ a) * np.sqrt(b @ b) or 1))


def odd_one_out(words: list[str], *, model: Model) -> str:
    """The word that is furthest from the mean direction of them all."""
    if len(words) < 3:
        raise InputError("The odd one out needs three or more words that have vectors.")
    vectors = unit(model[words])
    return words[int(np.argmin(vectors @ vectors.mean(axis=0)))]
