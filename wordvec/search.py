"""The one nearest-word search, in batches and bounded memory, behind every query and score."""

from collections.abc import Callable

import numpy as np

from wordvec.errors import InputError, UsageError
from wordvec.model import Model
from wordvec.settings import number

METHODS = ("cosadd", "cosmul", "euclidean")
TILE = 4096  # candidate words scored at a time
QUERIES = 32  # scored against a tile at a time, so that their scores stay in the cache
DISTINCT = 4096  # the most query words whose products with a tile are held at once

# Takes, for each place in a query, that word's cosines with the candidates, and gives their scores.
Rule = Callable[..., np.ndarray]


def search(
    model: Model,
    queries: np.ndarray,
    top: int,
    rule: Rule,
    *,
    raw: bool = False,
    limit: int | None = None,
    same: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The `top` best rows for each query, and their scores. Where words run out, the row is -1.

    A query is a few rows of the model. They are never the answer, nor is `<UNK>`, nor any row that
    `same` maps to one of them. `raw` gives the rule minus the squared distances, not cosines.
    """
    size = min(limit or len(model), len(model))
    top = min(number("top", top, int, 1), size)
    given, places = np.unique(queries, return_inverse=True)
    if len(given) > DISTINCT:
        halves = [
            search(model, half, top, rule, raw=raw, limit=limit, same=same)
            for half in np.array_split(queries, 2)
        ]
        return np.vstack([half[0] for half in halves]), np.vstack([half[1] for half in halves])
    places = places.reshape(queries.shape)
    same = np.arange(size) if same is None else same
    left = model.W1[given] if raw else model.unit(given)
    rows, scores = (
        np.full((len(queries), top), -1),
        np.full((len(queries), top), -np.inf, np.float32),
    )
    for start in range(0, size * bool(len(queries)), TILE):
        stop = min(start + TILE, size)
        products, norms = left @ model.W1[start:stop].T, model.norms[start:stop]
        if raw:
            tile = model.W1[start:stop]
            products = (
                2 * products - np.einsum("ij,ij->i", tile, tile) - (left * left).sum(1)[:, None]
            )
        else:
            products /= norms
        # NaN passes through any rule, so it marks the words that may not answer.
        at = np.searchsorted(given, same[start:stop]).clip(max=len(given) - 1)
        own = np.flatnonzero(given[at] == same[start:stop])
        products[at[own], own] = np.nan
        products[:, model.unknown[(start <= model.unknown) & (model.unknown < stop)] - start] = (
            np.nan
        )
        for first in range(0, len(queries), QUERIES):
            batch = slice(first, first + QUERIES)
            found = rule(*(products[place] for place in places[batch].T))
            _keep_best(rows[batch], scores[batch], found, start)
    return rows, scores


def _keep_best(rows: np.ndarray, scores: np.ndarray, found: np.ndarray, start: int) -> None:
    """Merge one tile's scores into the best so far. Of equal scores, the earlier word wins."""
    better = np.flatnonzero(np.fmax.reduce(found, axis=1) > scores[:, -1])
    if len(better):
        found, top = np.fmax(found[better], -np.inf), rows.shape[1]
        picks = found.argmax(1)[:, None] if top == 1 else np.argsort(-found, kind="stable")[:, :top]
        both = np.hstack([scores[better], np.take_along_axis(found, picks, 1)])
        order = np.argsort(-both, kind="stable")[:, :top]
        rows[better] = np.take_along_axis(np.hstack([rows[better], picks + start]), order, 1)
        scores[better] = np.take_along_axis(both, order, 1)


def solve(
    model: Model,
    questions: np.ndarray,
    top: int,
    method: str = "cosadd",
    *,
    limit: int | None = None,
    same: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Answer analogies, given as rows (a, b, c). Scores are gensim's, or minus the distance."""
    if method not in METHODS:
        raise UsageError(f"--method must be {' or '.join(METHODS)}, not {method!r}.")

    def add(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
        b -= a
        b += c
        return b

    def multiply(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
        return (1 + b) * (1 + c) / (2 * a + 2.000004)  # Levy and Goldberg 2014, equation 4

    raw = method == "euclidean"
    rule = multiply if method == "cosmul" else add
    rows, scores = search(model, questions, top, rule, raw=raw, limit=limit, same=same)
    if method != "cosmul":  # both rank as `add` does, and only the scale is left to put right
        a, b, c = (model.W1[part] if raw else model.unit(part) for part in questions.T)
        if raw:
            for i, target in enumerate(b - a + c):
                scores[i] = -np.linalg.norm(model.W1[rows[i]] - target, axis=1)
        else:
            scores /= np.linalg.norm(b - a + c, axis=1, keepdims=True).clip(1e-30)
    return rows, scores


def answers(model: Model, found: tuple[np.ndarray, np.ndarray]) -> list[tuple[str, float]]:
    """The first query's result, as words."""
    pairs = zip(found[0][0].tolist(), found[1][0].tolist(), strict=True)
    return [(model.words[row], score) for row, score in pairs if row >= 0]


def cosines(model: Model, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine of each pair of rows, and 0 where either is -1."""
    result = np.zeros(len(first), np.float32)
    for start in range(0, len(first), TILE):
        part = slice(start, start + TILE)
        result[part] = np.einsum("ij,ij->i", model.unit(first[part]), model.unit(second[part]))
    return np.where((first >= 0) & (second >= 0), result.clip(-1, 1), np.float32(0))


def similarity(first: str, second: str, *, model: Model) -> float:
    """The cosine of two words."""
    return float(cosines(model, np.array([model.row(first)]), np.array([model.row(second)]))[0])


def odd_one_out(words: list[str], *, model: Model) -> str:
    """The word that is furthest from the mean direction of them all."""
    if len(words) < 3:
        raise InputError("The odd one out needs three or more words that have vectors.")
    vectors = model.unit([model.row(word) for word in words])
    return words[int(np.argmin(vectors @ vectors.mean(axis=0)))]
