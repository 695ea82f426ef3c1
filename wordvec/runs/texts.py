"""New texts, tokenised by a run's own rules, and their mean word vectors."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvec.errors import UsageError, log
from wordvec.settings import Settings, checked
from wordvec.text.encode import DROP, END, Text, read_text
from wordvec.text.ngrams import is_syllabic
from wordvec.text.phrases import apply_phrases
from wordvec.text.tokenizer import is_stop_word, refuse_unsegmented

if TYPE_CHECKING:
    from wordvec.runs.model import Model

WEIGHTINGS = ("mean", "sif")
SIF = 1e-3  # a word of frequency f has weight SIF / (SIF + f); Arora, Liang and Ma 2017
AT_A_TIME = 2**19  # tokens


def tokenised(blocks: Iterable[str], model: "Model") -> Text:
    """Without stop words. Vectors with no run get the default tokenizer, in their own case."""
    run = model.run
    settings = (
        replace(run.settings, threads=None) if run else Settings(keep_case=model.has_capitals)
    )
    settings = replace(settings, **checked({"tokenizer": model.tokenizer}))
    text = apply_phrases(read_text(blocks, settings), run.phrases if run else [])
    if not "".join(text.words).isascii() and is_syllabic(model.words):
        refuse_unsegmented(text.words, text.counts)
    stop = run.stop_words if run else ()
    numbers = [DROP if is_stop_word(word, stop) else i for i, word in enumerate(text.words)]
    return replace(text, tokens=text.renumber(np.array(numbers)))


def bags_of_words(text: Text) -> Iterator[Any]:
    """Sparse matrices of documents by words, for one stretch of whole documents after another."""
    from scipy import sparse

    start, size = 0, AT_A_TIME
    while start < len(text.tokens):
        ends = np.flatnonzero(text.tokens[start : start + size] == END)[: AT_A_TIME // 16]
        if not len(ends):
            size *= 2
            continue
        tokens = text.tokens[start : start + ends[-1]]
        columns, edges = tokens[tokens != END], np.append(0, ends - np.arange(len(ends)))
        ones, shape = np.ones(len(columns), np.float32), (len(ends), len(text.words))
        yield sparse.csr_array((ones, columns, edges.astype(np.int32)), shape)
        start, size = start + ends[-1] + 1, AT_A_TIME


class Averager:
    """Turns bags of these words into the weighted means of the vectors that they have."""

    def __init__(self, model: "Model", words: list[str], weighting: str = "mean") -> None:
        if weighting not in WEIGHTINGS:
            raise UsageError(f"weighting must be 'mean' or 'sif', not {weighting!r}.")
        rows, spelled = model.find_all(words), model.spelled(words)
        known = np.flatnonzero(rows >= 0)
        unseen = [i for i, word in enumerate(words) if word in spelled]
        if unseen:
            log.info(f"The vectors of {len(unseen):,} unseen words come from their spelling.")
        self.columns = np.append(known, unseen).astype(int)
        self.weights = np.ones(len(self.columns), np.float32)
        if weighting == "sif":
            self.weights[: len(known)] = SIF / (SIF + _frequencies(model)[rows[known]])
        self.vectors = np.vstack([model.vectors[rows[known]], *spelled.values()], dtype=np.float32)
        self.vectors *= self.weights[:, None]

    def __call__(self, bags: Any) -> tuple[np.ndarray, np.ndarray]:
        """The means, which are zeros where no word has a vector, and how many words have one."""
        bags = bags[:, self.columns]
        totals = np.maximum(bags @ self.weights, np.float32(1e-9))
        return bags @ self.vectors / totals[:, None], bags.sum(axis=1).astype(int)


def _frequencies(model: "Model") -> np.ndarray:
    """Vector files have no counts, but list the most frequent word first: so by Zipf's law."""
    counted = model.run and len(model.run.counts) >= len(model)
    counts = model.run.counts if model.run and counted else 1 / np.arange(1, len(model) + 1)
    return counts / counts.sum()


def embedded(blocks: Iterable[str], model: "Model", weighting: str) -> Iterator[Any]:
    """What an Averager gives, for one stretch of documents after another."""
    text = tokenised(blocks, model)
    return map(Averager(model, text.words, weighting), bags_of_words(text))
