"""Text to token numbers, quickly and in bounded memory.

Arrow splits each block on white space and finds its distinct pieces. The tokenizer then runs once
for each piece that it has not met, and a kernel spells the block out in token numbers.
"""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numba import int64, uint32, uint64

from wordvec.files import arrow
from wordvec.files.spill import SpillFile
from wordvec.settings import Settings
from wordvec.simd.jit import kernel
from wordvec.text.tokenizer import (
    BREAK,
    BY_LETTERS,
    LONGEST_TAG,
    TAG_MARK,
    segmented,
    tokenize,
    without_entities,
    without_tags,
)
from wordvec.threads import Team

END, PUNCTUATION, DROP = -1, -2, -3  # what a token is when it is no word
END_PIECE = b"\x02"  # stands for a line end among the pieces
STRIDE = 2**23  # tokens that one kernel call takes, so that Ctrl-C is never kept waiting


@dataclass
class Text:
    """Tokens as numbers into `words`, with END after each document."""

    tokens: np.ndarray
    words: list[str]
    counts: np.ndarray

    def renumber(self, numbers: np.ndarray) -> np.ndarray:
        """The tokens with word i as numbers[i], in place. DROP and punctuation leave no gap."""
        table, size = np.concatenate([[DROP, END], numbers]).astype(np.int32), 0
        for start in range(0, len(self.tokens), STRIDE):
            size += _renumber(self.tokens[start : start + STRIDE], table, self.tokens[size:])
        return self.tokens[:size]


@kernel
def _renumber(tokens: np.ndarray, table: np.ndarray, out: np.ndarray) -> int:
    size = uint64(0)
    for token in tokens:
        out[size] = number = table[uint32(token - PUNCTUATION)]
        size += uint64(number != DROP)
    return int64(size)


def without_empty_documents(tokens: np.ndarray) -> np.ndarray:
    """In place. They would shift the places in the text, on which random draws depend."""
    size = 0
    for start in range(0, len(tokens), STRIDE):
        size = _squeeze(tokens[start : start + STRIDE], tokens, size)
    return tokens[:size]


@kernel
def _squeeze(tokens: np.ndarray, out: np.ndarray, size: int) -> int:
    last = out[size - 1] if size else END
    for token in tokens:
        out[uint64(size)] = token
        size, last = size + (token != END or last != END), token
    return size


@kernel
def _spell(
    pieces: np.ndarray,
    spans: np.ndarray,
    spellings: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write each piece's tokens and count them. With too short an `out`, just measure."""
    size = 0
    for piece in pieces:
        size += spans[uint32(piece), 1] - spans[uint32(piece), 0]
    if size <= len(out):
        at = uint64(0)
        for piece in pieces:
            for i in range(spans[uint32(piece), 0], spans[uint32(piece), 1]):
                out[at] = token = spellings[uint64(i)]
                counts[uint32(token - PUNCTUATION)] += 1
                at += uint64(1)
    return size


def whole_pieces(blocks: Iterable[str], markup: bool) -> Iterator[str]:
    """The same text without tags, cut again so that no cut falls inside a piece or a tag."""
    held: list[str] = []
    for block in blocks:
        held.append(block)
        if " " in block or "\n" in block or "\t" in block:
            text = without_tags("".join(held)) if markup else "".join(held)
            safe = max(0, len(text) - LONGEST_TAG * markup)
            cut = 1 + max(text.rfind("\n"), text.rfind(" ", 0, safe), text.rfind("\t", 0, safe))
            held = [text[cut:]]
            yield text[:cut]
    yield without_tags("".join(held)) if markup else "".join(held)


def _byte_table(settings: Settings) -> bytes:
    """Changes to ASCII that cannot alter the words, and leave far fewer distinct pieces."""
    table = bytearray(range(256))
    for code in range(128):
        character = chr(code)
        if not character.isprintable() and character not in ("\n", TAG_MARK):
            table[code] = ord(" ")
        elif settings.tokenizer in BY_LETTERS and not (
            character.isalnum() or character in "\n '<>"
        ):
            table[code] = ord(TAG_MARK if settings.phrases else " ")
        elif not settings.keep_case and settings.tokenizer != "nltk":
            table[code] = ord(character.lower())
    return bytes(table)


def _pieces(text: str, settings: Settings, table: bytes) -> tuple[list[bytes], np.ndarray]:
    if settings.tokenizer != "space":
        text = without_entities(text)
    if settings.tokenizer == "chinese":
        text = segmented(text)
    data = text.encode(errors="replace").translate(table).replace(b"\n", b" " + END_PIECE + b" ")
    if settings.phrases:
        data = data.replace(TAG_MARK.encode(), f" {TAG_MARK} ".encode())
    return arrow.distinct_pieces(data)


class _Speller(dict[bytes, int]):
    """Gives each piece a number: its tokens are spellings[edges[number]:edges[number + 1]]."""

    def __init__(self, settings: Settings) -> None:
        super().__init__({END_PIECE: 0})
        self.settings = settings
        self.numbers: dict[str, int] = {}
        self.spellings, self.edges = array("i", [END]), array("q", [0, 1])

    def __missing__(self, piece: bytes) -> int:
        plain = piece.isalnum() and self.settings.tokenizer != "nltk"
        for word in [piece.decode()] if plain else tokenize(piece.decode(), self.settings):
            if word != BREAK:
                self.spellings.append(self.numbers.setdefault(word, len(self.numbers)))
            elif self.settings.phrases:
                self.spellings.append(PUNCTUATION)
        self.edges.append(len(self.spellings))
        self[piece] = number = len(self)
        return number


def read_text(blocks: Iterable[str], settings: Settings) -> Text:
    """Tokenise blocks of text in which \\n ends a document."""
    spill, speller, counts = SpillFile(np.int32), _Speller(settings), np.zeros(2, np.int64)
    split = partial(_pieces, settings=settings, table=_byte_table(settings))
    with spill.file, Team(settings.threads) as team:
        for distinct, pieces in team.stream(
            split, whole_pieces(blocks, settings.tokenizer != "space")
        ):
            numbers = np.fromiter(map(speller.__getitem__, distinct), np.int64, len(distinct))
            spans = np.frombuffer(speller.edges, np.int64)[np.add.outer(numbers, [0, 1])]
            if len(counts) < 2 + len(speller.numbers):
                counts = np.pad(counts, (0, len(speller.numbers)))
            out = np.empty(2 * len(pieces), np.int32)
            while (
                size := _spell(
                    pieces, spans, np.frombuffer(speller.spellings, np.int32), counts, out
                )
            ) > len(out):
                out = np.empty(size, np.int32)
            spill.append(out[:size])
        return Text(spill.finish(), list(speller.numbers), counts[2 : 2 + len(speller.numbers)])
