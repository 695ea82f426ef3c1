"""The one nearest-word search, in batches and bounded memory, behind every query and score."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wordvec.errors import InputError, UsageError
from wordvec.model import Model
from wordvec.settings import number

METHODS = ("cosadd", "cosmul", "euclidean")
AT_A_TIME = 2**22  # products of probes and candidate words
IN_CACHE = 2**17  # scores that are worked on together
DISTINCT = 4096  # the most probes in one search


class Queries(NamedTuple):
    """Each query's score is a rule over the candidate's cosines with a few probe vectors."""

    probes: np.ndarray
    places: np.ndarray  # for each query, which probes the rule gets
    rule: Callable[..., np.ndarray]
    banned: tuple[np.ndarray, np.ndarray]  # (probe, row): no query with that probe gets that row
    raw: bool = False  # in place of cosines, minus the squared distances


def search(
    model: Model, queries: Queries, top: int, limit: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The `top` best rows for each query, and their scores. Where words run out, the row is -1."""
    probes, places, rule, (banned_for, banned), raw = queries
    size = min(limit or len(model), len(model))
    shape = len(places), min(number("top", top, int, 1), size)
    rows, scores = np.full(shape, -1), np.full(shape, -np.inf, np.float32)
    width = min(size, AT_A_TIME // len(probes))
    for start in range(0, size, width):
        stop = min(start + width, size)
        tile = model.W1[start:stop]
        products = (
            probes @ tile.T if len(probes) > 3 else np.array([tile @ probe for probe in probes])
        )
        if raw:
            products = 2 * products - model.squares[start:stop] - (probes * probes).sum(1)[:, None]
        else:
            products /= model.norms[start:stop]
        # NaN passes through any rule, so it marks the words that may not answer.
        here = (start <= banned) & (banned < stop)
        products[banned_for[here], banned[here] - start] = np.nan
        products[:, [row - start for row in model.unknown if start <= row < stop]] = np.nan
        for first in range(0, len(places), step := max(1, IN_CACHE // width)):
            batch = slice(first, first + step)
            _keep_best(
                rows[batch], scores[batch], rule(*(products[p] for p in places[batch].T)), start
            )
    return rows, scores


def _keep_best(rows: np.ndarray, scores: np.ndarray, found: np.ndarray, start: int) -> None:
    """Merge one tile's scores into the best so far. Of equal scores, the earlier word wins."""
    top = rows.shape[1]
    # One pass finds the few queries, of many, that this tile can improve.
    for query in (np.fmax.reduce(found, axis=1) > scores[:, -1]).nonzero()[0].tolist():
        own = np.fmax(found[query], -np.inf, out=found[query])
        if top == 1:
            best = own.argmax()
            rows[query], scores[query] = start + best, own[best]
            continue
        picks = (own >= np.partition(own, -min(top, len(own)))[-min(top, len(own))]).nonzero()[0]
        both = np.concatenate([scores[query], own[picks]])
        order = (-both).argsort(kind="stable")[:top]
        rows[query], scores[query] = (
            np.concatenate([rows[query], start + picks])[order],
            both[order],
        )


def _as_words(model: Model, rows: np.ndarray, scores: np.ndarray) -> list[tuple[str, float]]:
    pairs = zip(rows[0].tolist(), scores[0].tolist(), strict=True)
    return [(model.words[row], score) for row, score in pairs if row >= 0]


def nearest(
    model: Model, target: np.ndarray, top: int, skip: Sequence[int], raw: bool = False
) -> list[tuple[str, float]]:
    """The words with the highest cosine to a vector or, if `raw`, at the least distance from it.

    Neither `<UNK>` nor a row in `skip` is among them. A distance is given with a minus sign.
    """
    probe = target if raw else target / (np.sqrt(target @ target) or 1)
    banned = np.zeros(len(skip), int), np.array(skip)
    rows, scores = search(
        model, Queries(probe[None], np.zeros((1, 1), int), lambda x: x, banned, raw), top
    )
    if raw:
        scores[0] = -np.linalg.norm(model.W1[rows[0]] - target, axis=1)
    return _as_words(model, rows, scores)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"--method must be {' or '.join(METHODS)}, not {method!r}.")


def _add(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    b -= a
    b += c
    return b


def _multiply(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return (1 + b) * (1 + c) / (2 * a + 2.000004)  # Levy and Goldberg 2014, equation 4


def by_cosmul(model: Model, rows: Sequence[int], top: int) -> list[tuple[str, float]]:
    """Answer one analogy by multiplying cosines, where `cosadd` adds them."""
    each = np.arange(3)
    queries = Queries(model.unit(rows), each[None], _multiply, (each, np.array(rows)))
    return _as_words(model, *search(model, queries, top))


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
    raw, banned = method == "euclidean", np.flatnonzero(np.isin(same, given))
    queries = Queries(
        model.W1[given] if raw else model.unit(given),
        places.reshape(questions.shape),
        _multiply if method == "cosmul" else _add,
        (np.searchsorted(given, same[banned]), banned),
        raw,
    )
    return search(model, queries, 1, limit)[0][:, 0]


def cosines(model: Model, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine of each pair of rows, and 0 where either is -1."""
    dots, step = np.zeros(len(first), np.float32), max(1, IN_CACHE // model.W1.shape[1])
    for start in range(0, len(first), step):
        part = slice(start, start + step)
        dots[part] = np.einsum("ij,ij->i", model.W1[first[part]], model.W1[second[part]])
    result = (dots / model.norms[first] / model.norms[second]).clip(-1, 1)
    return np.where((first >= 0) & (second >= 0), result, np.float32(0))


def similarity(first: str, second: str, *, model: Model) -> float:
    """The cosine of two words."""
    a, b = model.row(first), model.row(second)
    return float(model.W1[a] @ model.W1[b] / model.norms[a] / model.norms[b])


def odd_one_out(words: list[str], *, model: Model) -> str:
    """The word that is furthest from the mean direction of them all."""
    if len(words) < 3:
        raise InputError("The odd one out needs three or more words that have vectors.")
    vectors = model.unit([model.row(word) for word in words])
    return words[int(np.argmin(vectors @ vectors.mean(axis=0)))]
