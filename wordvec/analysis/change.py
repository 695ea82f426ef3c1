"""`--changed`: the words whose use differs most between two sets of vectors.

The two are aligned by a rotation. A rare word's vector moves by chance alone, so each word's
distance is set against those of the words that are about as unsure.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvec.analysis.figures import COLOURS, picture, shortened
from wordvec.analysis.search import nearest
from wordvec.errors import InputError
from wordvec.files.streams import AnyPath
from wordvec.limits import refuse_crowded_plot
from wordvec.runs import results
from wordvec.runs.model import Model
from wordvec.runs.subwords import centred
from wordvec.settings import number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FEWEST_WORDS, MOST_WORDS = 20, 30_000
FEWEST_USES = 20  # on each side, unless that leaves under a few hundred words
GROUP = 200  # words that are about as unsure as each other
LEAST_SPREAD = 0.03
STANDS_OUT = 6  # spreads above the usual distance


@dataclass
class Changes:
    table: "pd.DataFrame"  # word, distance, usual, score, neighbors_a, neighbors_b
    compared: int
    standing_out: int
    names: tuple[str, str]

    def verdict(self) -> str:
        if not self.standing_out:
            return f"Little has changed: none of {self.compared:,} words moved beyond the noise."
        return f"Of {self.compared:,} words, {self.standing_out:,} moved well beyond the noise."

    def plot(self, path: AnyPath | None = None, *, ax: Any = None) -> "Figure":
        """Each word's distance beside the usual one, with its neighbours on each side."""
        refuse_crowded_plot(len(table := self.table))
        words, rows = [*map(shortened, table["word"])], np.arange(len(table))
        sides = zip(table["neighbors_a"], table["neighbors_b"], strict=True)
        notes = [
            "  →  ".join(shortened(", ".join(s.split(", ")[:3])) for s in own) for own in sides
        ]
        size = 12, 1.9 + 0.3 * len(rows)
        with picture(path, "changed.png", size, [*words, *notes, *self.names], ax=ax) as figure:
            axes = ax or figure.subplots()
            colours = np.where(table["score"] > STANDS_OUT, COLOURS[1], COLOURS[0])
            axes.hlines(rows, table["usual"], table["distance"], color="0.8")
            axes.scatter(table["usual"], rows, color="0.55", marker="|", s=90, zorder=3)
            axes.scatter(table["distance"], rows, color=colours, zorder=3)
            axes.set_yticks(rows, words)
            axes.set(xlim=(0, None), ylim=(len(rows) - 0.4, -0.6))
            axes.set_xlabel("cosine distance (orange: beyond the noise; grey: the usual one)")
            axes.set_title("  →  ".join(map(shortened, self.names)), loc="left")
            beside = axes.secondary_yaxis("right")
            beside.set_yticks(rows, notes, size=10)
            beside.tick_params(length=0)
            beside.spines["right"].set_visible(False)
        return figure


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """1 - cosine for each pair of rows, after the rotation that best fits the steadiest."""
    from scipy.linalg import orthogonal_procrustes

    dim = max(A.shape[1], B.shape[1])
    A, B = (np.pad(centred(X), ((0, 0), (0, dim - X.shape[1]))) for X in (A, B))
    anchors = np.ones(len(A), bool)
    for _ in range(2):
        rotation, _ = orthogonal_procrustes(A[anchors], B[anchors])
        apart = 1 - np.einsum("ij,ij->i", A @ rotation, B)
        anchors = apart <= np.quantile(apart, 0.8)
    return apart.clip(0)


def _wobble(model: Model, words: list[str]) -> np.ndarray:
    """How far each word moves in the run's repeats. One that a sample lacks moves by 1."""
    moves, own = np.ones((len(model.repeats), len(words))), model[words]
    for row, repeat in zip(moves, model.repeats, strict=True):
        rows = repeat.find_all(words)
        row[rows >= 0] = distances(own[rows >= 0], repeat.vectors[rows[rows >= 0]])
    return moves.mean(axis=0)


def _shared_words(a: Model, b: Model) -> tuple[list[str], np.ndarray]:
    """Those with the most uses on their poorer side, and a number that grows as those fall."""
    words = [word for word in a.real_words if word in b.rows]
    if len(words) < FEWEST_WORDS:
        raise InputError(
            f"The two share {len(words)} words, and aligning them takes at least {FEWEST_WORDS}. "
            "Check that they have one language and case, or train with a lower --min-count."
        )
    rows = [model.find_all(words) for model in (a, b)]
    if a.run and b.run and len(a.run.counts) >= len(a) and len(b.run.counts) >= len(b):
        counts = np.maximum([a.run.counts[rows[0]], b.run.counts[rows[1]]], 1)
        rarity, poorer = (1 / counts).sum(axis=0), -counts.min(axis=0)
        enough = int((counts.min(axis=0) >= FEWEST_USES).sum())
    else:  # vector files list the most frequent word first
        rarity, poorer, enough = np.sum(rows, axis=0), np.max(rows, axis=0), len(words) // 2
    kept = np.argsort(poorer, kind="stable")[: np.clip(enough, 2 * GROUP, MOST_WORDS)]
    return [words[i] for i in kept], rarity[kept]


def _usual(apart: np.ndarray, unsure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median distance of words that are as unsure, and the spread above it."""
    groups = np.array_split(np.argsort(unsure, kind="stable"), max(1, len(apart) // GROUP))
    centres = [np.median(unsure[group]) for group in groups]
    median, high = np.array([np.quantile(apart[group], [0.5, 0.84]) for group in groups]).T
    spread = np.maximum(high - median, LEAST_SPREAD)
    return np.interp(unsure, centres, median), np.interp(unsure, centres, spread)


def changed(a: Model, b: Model, *, top: int = 20) -> Changes:
    top, (words, unsure) = number("top", top, int, 1), _shared_words(a, b)
    apart = distances(a[words], b[words])
    if wobbles := [_wobble(model, words) for model in (a, b) if model.repeats]:
        measures = wobbles if len(wobbles) == 2 else [*wobbles, unsure]  # each side's noise counts
        unsure = np.sum([measure.argsort().argsort() for measure in measures], axis=0)
    usual, spread = _usual(apart, unsure)
    scores = (apart - usual) / spread

    def neighbors(model: Model, word: str) -> str:
        return ", ".join(near for near, _ in nearest(model, model[word], 5, [model.find(word)]))

    rows = [
        (words[i], apart[i], usual[i], scores[i], neighbors(a, words[i]), neighbors(b, words[i]))
        for i in np.argsort(-scores, kind="stable")[:top]
    ]
    table = results.table(
        rows, ["word", "distance", "usual", "score", "neighbors_a", "neighbors_b"]
    )
    names = (a.path.as_posix() if a.path else "A", b.path.as_posix() if b.path else "B")
    return Changes(table, len(words), int((scores > STANDS_OUT).sum()), names)
