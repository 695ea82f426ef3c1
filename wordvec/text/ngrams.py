"""The character n-grams of `<word>`, hashed as fastText hashes them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import int8, uint32, uint64

from wordvec.simd.jit import kernel

FNV_OFFSET, FNV_PRIME = 2166136261, 16777619
# Where a character is a syllable or a morpheme, a word has only two or three.
SYLLABIC = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


class Ngrams(NamedTuple):
    """Word i has those from edges[i] to edges[i + 1]. One that it has twice is there twice."""

    edges: np.ndarray
    hashes: np.ndarray


def is_syllabic(words: Sequence[str]) -> bool:
    """Whether most of a vocabulary is Chinese, Japanese or Korean."""
    return 2 * sum(SYLLABIC.search(word) is not None for word in words[:5000]) > len(words[:5000])


def usual_lengths(words: Sequence[str]) -> tuple[int, int]:
    """The shortest and the longest n-gram that suit the script of a vocabulary."""
    return (1, 4) if is_syllabic(words) else (3, 6)


@kernel
def _hash(text: np.ndarray, ends: np.ndarray, shortest: int, longest: int, out: Ngrams) -> None:
    """FNV-1a over sign-extended UTF-8 bytes. `<` and `>` alone are no n-grams."""
    count, start = 0, 0
    for word in range(len(ends)):
        end = ends[word]
        for first in range(start, end):
            code, length = uint32(FNV_OFFSET), 0
            for at in range(first, end if text[first] & 0xC0 != 0x80 else first):
                code = uint32((code ^ uint32(int8(text[uint64(at)]))) * uint32(FNV_PRIME))
                if at + 1 == end or text[uint64(at + 1)] & 0xC0 != 0x80:  # a character ends
                    length += 1
                    if length > longest:
                        break
                    if length >= shortest and (length > 1 or start < first < end - 1):
                        out.hashes[uint64(count)] = code
                        count += 1
        out.edges[word + 1], start = count, end


def ngrams_of(words: Sequence[str], shortest: int, longest: int) -> Ngrams:
    marked = [f"<{word}>".encode(errors="replace") for word in words]
    ends = np.cumsum([0, *map(len, marked)])[1:]
    most = sum(len(word) + 2 for word in words) * max(0, longest - shortest + 1)
    found = Ngrams(np.zeros(len(words) + 1, np.int64), np.empty(most, np.uint32))
    _hash(np.frombuffer(b"".join(marked), np.uint8), ends, shortest, longest, found)
    return Ngrams(found.edges, found.hashes[: found.edges[-1]])
