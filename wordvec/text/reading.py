"""A corpus while `loadData` works on it: tokenised and counted, but with no vocabulary yet."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from wordvec.errors import InputError, log
from wordvec.files.documents import FILE_OPTIONS, open_documents
from wordvec.settings import Settings, checked, resolve
from wordvec.text.corpus import Corpus, Phrase
from wordvec.text.encode import DROP, read_text, without_empty_documents
from wordvec.text.phrases import find_phrases
from wordvec.text.tokenizer import is_stop_word, refuse_unsegmented, stop_words

FEWEST_STOP_WORDS = 0.2  # of the tokens. English prose has twice this, and German a quarter.
MOST_UNKNOWN = 1 / 3  # of the other tokens


class Earlier(NamedTuple):
    """What the vectors of `--init-from` pass on to the reading of a new text."""

    words: Collection[str] = ()
    settings: Settings | None = None
    phrases: Sequence[Phrase] = ()
    stop_words: frozenset[str] = frozenset()


class Reading:
    """`counts` has every word of the text. Those in `kept` are to stay, however rare they are."""

    def __init__(self, source: Any, options: dict[str, Any], earlier: Earlier) -> None:
        file_options = {name: options.pop(name, None) for name in FILE_OPTIONS}
        self.began, self.options = time.perf_counter(), checked(options)
        self.documents = open_documents(source, **file_options)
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
        tokens = without_empty_documents(tokens)
        counts = np.array([vocabulary[word] for word in words], np.int64)
        log.info(f"Read {counts.sum():,} words, with a vocabulary of {len(words):,}.")
        self.report_losses(rare, len(words))
        rules = self.options, self.settings, self.stop_words
        origin, seconds = self.documents.origin(), time.perf_counter() - self.began
        return Corpus(tokens, words, counts, *rules, rare, self.phrases, origin, seconds)

    def report_losses(self, rare: Mapping[str, int], vocabulary: int) -> None:
        """Say what the settings did to the text, and warn if their defaults do not suit it."""
        stopped = {w: n for w, n in self.counts.items() if is_stop_word(w, self.stop_words)}
        tokens, stop, unknown = (sum(part.values()) for part in (self.counts, stopped, rare))
        log.info(
            f"Of the text's {tokens:,} tokens, {stop / tokens:.0%} were stop words and "
            f"{unknown / tokens:.0%} unknown."
        )
        default_list = self.settings.stopwords == "english" and "stopwords" not in self.options
        commonest = by_count(stopped, stopped)[:5]
        if default_list and 0 < stop < FEWEST_STOP_WORDS * tokens and commonest[0].lower() != "the":
            log.warning(
                "This does not look like English prose, yet English stop words were removed: %s. "
                "Give --stopwords none, or --stopwords with its language.",
                ", ".join(commonest),
            )
        chosen = self.options.keys() & {"min_count", "max_vocab", "preset"}
        if (
            not chosen
            and self.settings.preset == "homework"
            and unknown > MOST_UNKNOWN * (tokens - stop)
        ):
            log.warning(
                f"The assignment's settings keep only the {vocabulary:,} words that occur "
                f"{self.settings.min_count} times or more. For good vectors, use --preset best."
            )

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
        preset = ", try --preset best" * (self.settings.preset == "homework")
        few = "Only one" if vocabulary else "No"
        raise InputError(
            f"{few} word occurs {self.settings.min_count:,} times or more. "
            f"Lower --min-count to {sorted(counts.values())[-2]:,} or less{preset}, or give it "
            "more text."
        )


def by_count(words: Collection[str], counts: Mapping[str, int]) -> list[str]:
    """Most frequent first, and in alphabetical order among equals."""
    return sorted(sorted(words), key=counts.__getitem__, reverse=True)
