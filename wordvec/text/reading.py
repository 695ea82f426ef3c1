"""A corpus while `loadData` works on it: tokenised and counted, but with no vocabulary yet."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from wordvec.errors import InputError, log
from wordvec.files.documents import Documents
from wordvec.settings import Settings, checked, resolve
from wordvec.text.corpus import Corpus, Phrase
from wordvec.text.encode import DROP, read_text
from wordvec.text.phrases import find_phrases
from wordvec.text.tokenizer import refuse_unsegmented, stop_words


class Earlier(NamedTuple):
    """What the vectors of `--init-from` pass on to the reading of a new text."""

    words: Collection[str] = ()
    settings: Settings | None = None
    phrases: Sequence[Phrase] = ()
    stop_words: frozenset[str] = frozenset()


class Reading:
    """`counts` has every word of the text. Those in `kept` are to stay, however rare they are."""

    def __init__(
        self,
        source: Any,
        column: str | None,
        encoding: str | None,
        options: dict[str, Any],
        earlier: Earlier,
    ) -> None:
        self.began, self.options = time.perf_counter(), checked(options)
        self.documents = Documents(source, column, encoding)
        if self.documents.tokenised:
            self.options.setdefault("tokenizer", "space")
        self.settings = settings = resolve(self.options, earlier=earlier.settings)
        same_list = earlier.settings and earlier.settings.stopwords == settings.stopwords
        self.stop_words = earlier.stop_words if same_list else stop_words(settings.stopwords)
        self.kept = earlier.words if settings.keep_case else {w.lower() for w in earlier.words}
        self.documents.announce()
        text = read_text(self.documents.blocks(), settings)
        refuse_unsegmented(text.words, text.counts)
        # Phrases are joined before stop words go, so that `bank_of_america` can be found.
        self.text, self.phrases = find_phrases(text, settings, earlier.phrases)
        found = zip(self.text.words, self.text.counts.tolist(), strict=True)
        self.counts = {word: count for word, count in found if count}

    def corpus(
        self, vocabulary: Mapping[str, int], rare: dict[str, int], stand_in: Mapping[str, str]
    ) -> Corpus:
        """Number the words, and write the text in those numbers. Other words leave no gap."""
        words, text = by_count(vocabulary, vocabulary), self.text
        codes = {word: code for code, word in enumerate(words)}
        tokens = text.renumber(np.array([codes.get(stand_in.get(w, w), DROP) for w in text.words]))
        counts = np.array([vocabulary[word] for word in words], np.int64)
        log.info(f"Read {counts.sum():,} words, with a vocabulary of {len(words):,}.")
        rules = self.options, self.settings, self.stop_words
        origin, seconds = self.documents.origin(), time.perf_counter() - self.began
        return Corpus(tokens, words, counts, *rules, rare, self.phrases, origin, seconds)

    def refuse_too_few(self, vocabulary: int, counts: dict[str, int]) -> None:
        """Explain why a corpus leaves fewer than two words to learn."""
        if vocabulary >= 2:
            return
        if not self.counts:
            raise InputError("The corpus holds no words. Check --corpus and --text-column.")
        if not counts:
            raise InputError("The corpus holds nothing but stop words. Try --stopwords none.")
        if len(counts) == 1:
            raise InputError("The corpus has only one distinct word to learn. Give it more text.")
        few = "Only one" if vocabulary else "No"
        raise InputError(
            f"{few} word occurs {self.settings.min_count:,} times or more. "
            f"Lower --min-count to {sorted(counts.values())[-2]:,} or less, or give it more text."
        )


def by_count(words: Collection[str], counts: Mapping[str, int]) -> list[str]:
    """Most frequent first, and in alphabetical order among equals."""
    return sorted(sorted(words), key=counts.__getitem__, reverse=True)
