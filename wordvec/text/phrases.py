"""Phrases, by the score of Mikolov et al. 2013: (n_ab - min_count) * tokens / (n_a * n_b)."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numba import uint32, uint64

from wordvec.settings import Settings
from wordvec.simd.jit import kernel
from wordvec.text.corpus import Phrase
from wordvec.text.encode import END, STRIDE, Text


def _bigrams(tokens: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of allowed neighbours, as first << 32 | second, with its count."""
    allowed = np.append(allowed, [False, False])  # for punctuation (-2) and END (-1)
    parts = [(np.zeros(0, np.int64), np.zeros(0, np.int64))]
    for start in range(0, len(tokens), STRIDE):
        stretch = tokens[start : start + STRIDE + 1]
        usable = allowed[stretch]
        at = np.flatnonzero(usable[:-1] & usable[1:])
        parts.append(
            np.unique(stretch[at].astype(np.int64) << 32 | stretch[at + 1], return_counts=True)
        )
        # Merging parts of like size keeps the work in proportion to the corpus.
        while len(parts) > 1 and (
            len(parts[-2][0]) <= 2 * len(parts[-1][0]) or start + STRIDE >= len(tokens)
        ):
            keys, counts = (
                np.concatenate(both) for both in zip(parts.pop(), parts.pop(), strict=True)
            )
            order = np.argsort(keys, kind="stable")
            firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
            parts.append((keys[order[firsts]], np.add.reduceat(counts[order], firsts)))
    return parts[0]


@kernel
def _join(
    tokens: np.ndarray,
    start: int,
    stop: int,
    size: int,
    edges: np.ndarray,
    seconds: np.ndarray,
    joined: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int]:
    """Join phrases from the left, in place. a's partners are seconds[edges[a]:edges[a + 1]]."""
    while start < stop:
        token = tokens[uint64(start)]
        second = tokens[uint64(start + 1)] if start + 1 < len(tokens) else END
        start += 1
        if token >= 0 and edges[uint32(token)] < edges[uint32(token + 1)]:
            at = edges[token] + np.searchsorted(seconds[edges[token] : edges[token + 1]], second)
            if at < edges[token + 1] and seconds[at] == second:
                counts[token] -= 1
                counts[second] -= 1
                token, start = joined[at], start + 1
                counts[token] += 1
        tokens[uint64(size)] = token
        size += 1
    return start, size


def _join_all(text: Text, phrases: Iterable[Phrase]) -> Text:
    numbers = {word: i for i, word in enumerate(text.words)}
    rules = sorted(
        (numbers[a], numbers[b], numbers.setdefault(f"{a}_{b}", len(numbers)))
        for a, b, *_ in phrases
        if a in numbers and b in numbers
    )
    firsts, seconds, joined = np.array(rules, np.int32).reshape(-1, 3).T.copy()
    edges = np.searchsorted(firsts, np.arange(len(numbers) + 1))
    counts, start, size = np.pad(text.counts, (0, len(numbers) - len(text.words))), 0, 0
    while start < len(text.tokens):
        stop = min(start + STRIDE, len(text.tokens))
        start, size = _join(text.tokens, start, stop, size, edges, seconds, joined, counts)
    return Text(text.tokens[:size], list(numbers), counts)


def find_phrases(
    text: Text, settings: Settings, known: Sequence[Phrase]
) -> tuple[Text, list[Phrase]]:
    """The text with its phrases joined by `_`, and the phrases, best first in each pass."""
    phrases: list[Phrase] = []
    for turn in range(1, settings.phrases + 1):
        old = [phrase for phrase in known if phrase.found_in_pass == turn]  # of an earlier run
        words, counts, tokens = text.words, text.counts, int(text.counts.sum())
        # No word as frequent as tokens / threshold can reach the threshold.
        allowed = (counts > settings.min_count) & (counts * settings.phrase_threshold < tokens)
        for i in np.flatnonzero(allowed).tolist():  # punctuation that a tokenizer left in a token
            allowed[i] = words[i][0].isalnum() and (
                words[i][-1].isalnum() or _is_mark(words[i][-1])
            )
        keys, together = _bigrams(text.tokens, allowed)
        first, second = keys >> 32, keys & 0xFFFFFFFF
        scores = (together - settings.min_count) / counts[first] * tokens / counts[second]
        found = [
            Phrase(words[first[i]], words[second[i]], turn, int(together[i]), float(scores[i]))
            for i in np.flatnonzero(scores > settings.phrase_threshold)
        ]
        found = list({phrase[:2]: phrase for phrase in old + found}.values())
        phrases += sorted(found, key=lambda phrase: (-phrase.score, phrase))
        text = _join_all(text, found)
    return text, phrases


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def apply_phrases(text: Text, phrases: list[Phrase]) -> Text:
    """Join a run's phrases in new text, pass by pass."""
    for turn in sorted({phrase.found_in_pass for phrase in phrases}):
        text = _join_all(text, (phrase for phrase in phrases if phrase.found_in_pass == turn))
    return text
