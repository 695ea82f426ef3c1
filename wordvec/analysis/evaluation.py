"""Scores on similarity and analogy sets, by gensim's rules: case is ignored, the first 300,000
words take part, and items with an unknown word are skipped, but counted.
"""

import itertools
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvec.analysis.search import best_answers, cosines
from wordvec.errors import InputError, UnknownWordError, UsageError, WrongTypeError, log
from wordvec.files.analogies import read_analogies
from wordvec.files.pairs import WordPairs, built_in_set, pairs_file, read_pairs, simlex
from wordvec.files.streams import AnyPath, Decoding, existing, uncompressed
from wordvec.runs import results
from wordvec.runs.model import Model, folded, spread_words
from wordvec.runs.record import corpus_paths

if TYPE_CHECKING:
    import pandas as pd

FIRST_WORDS = 300_000
WITH_UNSEEN = "with unseen words"  # the section for all items, under --subwords
FEWEST_ITEMS = 20  # of a built-in set, for a score
TOO_FEW = (
    f"The set is English, and a score takes at least {FEWEST_ITEMS} items whose words have vectors."
)
STANDARD = {
    "simlex999.txt": "SimLex-999",
    "wordsim353.tsv": "WordSim-353",
    "questions-words.txt": "Google analogies",
}


@dataclass
class Benchmark:
    """Items of two words with a gold score, or of four words with a section."""

    name: str
    words: list[str]  # the distinct ones
    items: np.ndarray  # numbers into `words`
    gold: np.ndarray | None = None
    sections: np.ndarray | None = None
    built_in: bool = False

    def rows(self, model: Model, limit: int = FIRST_WORDS) -> np.ndarray:
        """Each item's rows in the model, with -1 for an unknown word."""
        rows = np.array([model.folded_rows.get(folded(word), -1) for word in self.words])
        return np.where(rows < limit, rows, -1)[self.items]


class Score(NamedTuple):
    benchmark: str
    section: str
    score: float
    answered: int
    total: int
    low: float = math.nan  # the 95% interval of a correlation
    high: float = math.nan


def _benchmark(name: str, items: list[list[str]], **known: Any) -> Benchmark:
    words = list(itertools.chain.from_iterable(items))
    numbers = {word: i for i, word in enumerate(dict.fromkeys(words))}
    coded = np.fromiter(map(numbers.__getitem__, words), int).reshape(len(items), -1)
    return Benchmark(name, list(numbers), coded, **known)


def from_pairs(name: str, pairs: WordPairs) -> Benchmark:
    assert pairs.gold is not None
    pairs = pairs.only(np.flatnonzero(~np.isnan(pairs.gold)))
    if not pairs.ids:
        raise InputError(f"{pairs.path} has no scores. Give each pair one, as in: cat,kitten,8.5")
    return _benchmark(
        name, [[*pair] for pair in zip(pairs.first, pairs.second, strict=True)], gold=pairs.gold
    )


def from_items(items: Any) -> Benchmark:
    """A list or a DataFrame of (word, word, score), or of analogies of four words."""
    items = items.to_numpy(object) if hasattr(items, "columns") else items
    rows = (
        [list(row) if isinstance(row, Iterable) else [] for row in items]
        if isinstance(items, Iterable)
        else []
    )
    kinds = {tuple(isinstance(cell, str) for cell in row) for row in rows}
    if kinds == {(True,) * 4} and not any(isinstance(row, str) for row in items):
        return _benchmark("analogies", rows, sections=np.full(len(rows), ""))
    if kinds != {(True, True, False)} or not all(isinstance(row[2], Real) for row in rows):
        raise WrongTypeError(
            "evaluate takes paths, or a list of (word, word, score), or a list of four words each."
        )
    rated = [row for row in rows if not math.isnan(row[2])] or rows
    return _benchmark(
        "pairs", [row[:2] for row in rated], gold=np.array([row[2] for row in rated], float)
    )


def read_benchmark(path: Any, encoding: str | None = None) -> Benchmark:
    """A similarity file or an analogy file, told apart by their lines. Or their items."""
    if not isinstance(path, str | os.PathLike):
        return from_items(path)
    path = existing(path)
    name = uncompressed(path).stem
    if (analogies := read_analogies(path, Decoding(encoding))) is None:
        found = from_pairs(name, read_pairs(path, encoding, scored=True))
    else:
        items, sections = zip(*analogies, strict=True)
        found = _benchmark(name, [*items], sections=np.array(sections))
    if path.name in STANDARD and path == built_in_set(path.name):
        found.name, found.built_in = STANDARD[path.name], True
    return found


def read_benchmarks(paths: Iterable[AnyPath] = (), encoding: str | None = None) -> list[Benchmark]:
    """The given files, or with none, the three standard sets."""
    return [read_benchmark(path, encoding) for path in list(paths) or map(built_in_set, STANDARD)]


def spearman(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """Spearman's ρ with its 95% interval (Fisher's z, with the variance of Bonett and Wright)."""
    ranks = []  # by hand, as importing scipy.stats would double the time of --intrinsic
    for values in (x, y):
        _, where, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            return math.nan, math.nan, math.nan
        ranks.append((counts.cumsum() - (counts - 1) / 2)[where])
    rho = float(np.corrcoef(*ranks)[0, 1])
    if len(x) <= 3:
        return rho, -1.0, 1.0
    z = math.atanh(max(-1 + 1e-12, min(1 - 1e-12, rho)))
    margin = 1.96 * math.sqrt((1 + rho**2 / 2) / (len(x) - 3))
    return rho, math.tanh(z - margin), math.tanh(z + margin)


def solved(model: Model, rows: np.ndarray, method: str, limit: int = FIRST_WORDS) -> np.ndarray:
    """Whether the best answer to each question (a, b, c, d) is d, in any spelling."""
    same = np.arange(len(model))
    if len(model.folded_rows) < len(model.rows):
        same[list(model.rows.values())] = [model.folded_rows[folded(word)] for word in model.rows]
    best = best_answers(model, rows[:, :3], method, limit, same)
    return (best >= 0) & (same[best] == rows[:, 3])


def refuse_all_unknown(model: Model, name: object, words: list[str]) -> None:
    """Explain a file of which no item can be answered."""
    unknown = next((word for word in words if word not in model), words[0])
    known = (model.near_spellings(unknown) + spread_words(model.real_words, 1) + model.words)[0]
    raise UnknownWordError(
        f"No item of {name} can be answered, as each has an unknown word. It has {unknown!r}, "
        f"where the vectors have words like {known!r}. Check its language, and remove any tags."
    )


def score(
    model: Model,
    benchmark: Benchmark,
    method: str = "cosadd",
    *,
    limit: int = FIRST_WORDS,
    among: np.ndarray | None = None,
) -> list[Score]:
    """One benchmark's rows of evaluation.csv. `among` marks which known items to answer."""
    rows = benchmark.rows(model, limit)
    known = rows.min(axis=1) >= 0 if among is None else among
    fewest = FEWEST_ITEMS if benchmark.built_in else 1
    if not (known.any() or benchmark.built_in or model.subwords):
        refuse_all_unknown(model, benchmark.name, benchmark.words)
    if benchmark.sections is None:
        assert benchmark.gold is not None
        rho, low, high = spearman(cosines(model, *rows[known].T), benchmark.gold[known])
        if known.sum() < fewest:
            rho = low = high = math.nan
        return [Score(benchmark.name, "all", rho, int(known.sum()), len(known), low, high)]
    right = np.zeros(len(rows), bool)
    right[known] = solved(model, rows[known], method, limit)
    sections, names = benchmark.sections, dict.fromkeys(benchmark.sections.tolist())
    parts = [(name, sections == name) for name in names if name]
    if grammar := [part for name, part in parts if name.startswith("gram")]:  # Google's names
        syntactic = np.logical_or.reduce(grammar)
        parts += [("semantic", ~syntactic), ("syntactic", syntactic)]
    return [
        Score(
            benchmark.name,
            section,
            right[part].sum() / answered
            if (answered := int(known[part].sum())) >= fewest
            else math.nan,
            answered,
            int(part.sum()),
        )
        for section, part in [*parts, ("all", np.ones(len(rows), bool))]
    ]


def score_with_unseen(model: Model, benchmark: Benchmark, method: str = "cosadd") -> Score:
    """On all items, with unseen words from their spelling. A pair that even so has an unknown word
    gets a cosine of 0. An analogy whose answer is unseen is wrong, as only known words are offered.
    """
    wider = model.with_unseen(benchmark.words)
    rows = benchmark.rows(wider, len(wider))
    known, interval = rows.min(axis=1) >= 0, [math.nan] * 2
    if not (known.any() or benchmark.built_in):
        refuse_all_unknown(model, benchmark.name, benchmark.words)
    if benchmark.gold is not None:
        figure, *interval = spearman(cosines(wider, *rows.T), benchmark.gold)
    else:
        asked = rows[known & (rows[:, 3] < len(model))]
        figure = solved(wider, asked, method, min(FIRST_WORDS, len(model))).sum() / len(rows)
    if benchmark.built_in and (benchmark.rows(model).min(axis=1) >= 0).sum() < FEWEST_ITEMS:
        figure, *interval = [math.nan] * 3
    return Score(benchmark.name, WITH_UNSEEN, figure, int(known.sum()), len(rows), *interval)


def all_scores(model: Model, benchmark: Benchmark, method: str) -> list[Score]:
    more = [score_with_unseen(model, benchmark, method)] if model.subwords else []
    return score(model, benchmark, method) + more


def evaluate(
    *files: Any, model: Model, method: str = "cosadd", encoding: str | None = None
) -> "pd.DataFrame":
    """The table of evaluation.csv, with each correlation's interval as `low` and `high`."""
    scores = [
        row
        for benchmark in read_benchmarks(files, encoding)
        for row in all_scores(model, benchmark, method)
    ]
    return results.table(scores, Score._fields)


def example_analogies(model: Model, method: str) -> tuple[list[list[str]], int, int]:
    """Five Google analogies that the model solves, how many it solved, and how many it tried."""
    google = read_benchmark(built_in_set("questions-words.txt"))
    assert google.sections is not None
    rows = google.rows(model)
    tried = np.flatnonzero((rows >= 0).all(axis=1))
    right = tried[solved(model, rows[tried], method)]
    turns: dict[str, int] = {}
    picks = []
    for i in right[np.argsort(rows[right].max(axis=1), kind="stable")]:  # of common words first
        turns[google.sections[i]] = turn = turns.get(google.sections[i], -1) + 1
        picks.append((turn, i))
    return (
        [[model.words[row] for row in rows[i, :3]] for _, i in sorted(picks)[:5]],
        len(right),
        len(tried),
    )


def pairs_to_score(
    model: Model, pairs: AnyPath | WordPairs | None, output: Path, encoding: str | None
) -> tuple[WordPairs, Model]:
    """The pairs that `--intrinsic` stands for, and a model with a row for each word that it can
    answer for. Of the built-in pairs, only those that it can answer.
    """
    if not isinstance(pairs, WordPairs):
        corpus_files = corpus_paths(model.run.corpus) if model.run else []
        pairs = read_pairs(pairs_file(pairs, corpus_files), encoding)
    if output.exists() and output.samefile(pairs.path):
        raise UsageError(f"The predictions would replace the pairs in {output}. Use another name.")
    size, model = len(model), model.with_unseen(pairs.first + pairs.second)
    if len(model) > size:
        log.info(f"The vectors of {len(model) - size:,} unseen words come from their spelling.")
    rows = np.array([model.find_all(pairs.first), model.find_all(pairs.second)])
    known = rows.min(axis=0) >= 0
    if pairs.path == simlex():
        log.info(
            "Pairs: no file of yours, but the %d SimLex-999 pairs that it can answer.", known.sum()
        )
        if (known & (rows.max(axis=0) < size)).sum() < FEWEST_ITEMS:
            log.info("They get no score. %s", TOO_FEW)
            pairs = replace(pairs, gold=None)
        return pairs.only(np.flatnonzero(known)), model
    if not known.any():
        refuse_all_unknown(model, pairs.path, pairs.first + pairs.second)
    log.info(
        f"Pairs: {len(known):,} from %s. {(~known).sum():,} have an unknown word, and score 0.",
        pairs.path,
    )
    return pairs, model


def announce_spearman(scores: np.ndarray, gold: np.ndarray, known: np.ndarray) -> float:
    """ρ of the predictions as they are written, zeros included."""
    rated = ~np.isnan(gold)
    rho, low, high = spearman(scores[rated], gold[rated])
    log.info(
        "Spearman's ρ: %.3f (95%% interval %.3f to %.3f) on %s pairs",
        rho,
        low,
        high,
        f"{rated.sum():,}",
    )
    if (rated & ~known).any():
        rated &= known
        log.info(
            "On the %s with no unknown word: %.3f",
            f"{rated.sum():,}",
            spearman(scores[rated], gold[rated])[0],
        )
    return rho
