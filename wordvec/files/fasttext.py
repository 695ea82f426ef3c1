"""fastText's .bin files, which hold a row for each word and for each bucket of n-grams.

All is little-endian: a header, the dictionary, and then the input and the output matrix.
"""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from wordvec.errors import InputError
from wordvec.files.streams import open_bytes, opener
from wordvec.limits import MAX_FILE_DIM, refuse_past_memory

MAGIC, VERSION = struct.pack("<i", 793712314), 12
# magic, version; dim, ws, epoch, minCount, neg, wordNgrams, loss, model, bucket, minn, maxn,
# lrUpdateRate, t; entries, words, labels, tokens, pruned buckets
HEADER = struct.Struct("<4si 12id 3i2q")
ENTRY_END = struct.Struct("<xqb")  # a NUL after the word, its count, and 0 as it is no label
MATRIX = struct.Struct("<?2q")  # whether it is quantised, its rows and its columns
NEGATIVE_SAMPLING, SKIPGRAM, SUPERVISED = 2, 2, 3


class FastTextFile(NamedTuple):
    words: list[str]
    word_rows: np.ndarray
    bucket_rows: np.ndarray
    shortest: int
    longest: int


def is_fasttext(path: Path) -> bool:
    with open_bytes(path) as file:
        return file.read(len(MAGIC)) == MAGIC


def _take(file: IO[bytes], size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise EOFError("it ends too soon")
    return data


def _read_words(file: IO[bytes], count: int) -> list[str]:
    words, data, at = list[str](), b"", 0
    while len(words) < count:
        if 0 <= (end := data.find(b"\0", at)) <= len(data) - ENTRY_END.size:
            words.append(data[at:end].decode(errors="replace"))
            at = end + ENTRY_END.size
        else:  # never more than the entries that are left must hold
            data, at = data[at:] + _take(file, min(count - len(words), 2**20)), 0
    return words


def _read_rows(file: IO[bytes], count: int, dim: int) -> np.ndarray:
    rows, step = np.empty((count, dim), np.float32), max(1, 2**20 // dim)
    for part in np.split(rows, range(step, count, step)):
        part[:] = np.frombuffer(_take(file, part.nbytes), "<f4").reshape(part.shape)
        if not np.isfinite(part).all():
            raise EOFError("it holds NaN or infinity")
    return rows


def read_fasttext(path: Path) -> FastTextFile:
    with open_bytes(path) as file:  # which turns an EOFError into a message
        _, version, dim, *more = HEADER.unpack(_take(file, HEADER.size))
        model, buckets, shortest, longest, _, _, entries, _, _, _, pruned = more[6:]
        if version > VERSION:
            raise InputError(f"{path} has fastText's format {version}. Use its .vec file.")
        words = _read_words(file, entries)
        _take(file, 8 * min(max(0, pruned), buckets))
        quantised, rows, columns = MATRIX.unpack(_take(file, MATRIX.size))
        if quantised or model == SUPERVISED:
            kind = "quantised " * quantised + "supervised " * (model == SUPERVISED)
            raise InputError(
                f"{path} is a {kind}fastText model, which classifies texts. For word vectors, give "
                "a .bin from `fasttext skipgram` or `fasttext cbow`, or a .vec file."
            )
        sound = 0 < dim <= MAX_FILE_DIM and words and buckets >= 0 and 0 <= longest <= 100
        if not sound or (rows, columns) != (entries + buckets, dim):
            raise EOFError("its sizes do not agree")
        refuse_past_memory(4 * rows * dim, str(path), "Use its .vec file.")
        matrices = _read_rows(file, entries, dim), _read_rows(file, buckets, dim)
    return FastTextFile(words, *matrices, max(1, shortest), longest)


def write_fasttext(
    path: Path,
    words: Sequence[str],
    counts: Sequence[int],
    rows: Iterable[np.ndarray],
    dim: int,
    buckets: int,
    lengths: tuple[int, int],
) -> None:
    """`rows` come in parts: the words', and then the buckets'. The output matrix is zeros."""
    size = len(words)
    training = (dim, 5, 5, 1, 5, 1, NEGATIVE_SAMPLING, SKIPGRAM, buckets, *lengths, 100, 1e-4)
    with opener(path)(path, "wb") as file:
        file.write(HEADER.pack(MAGIC, VERSION, *training, size, size, 0, sum(counts), -1))
        for word, count in zip(words, counts, strict=True):
            file.write(word.encode() + ENTRY_END.pack(count, 0))
        file.write(MATRIX.pack(False, size + buckets, dim))
        for part in rows:
            file.write(part.astype("<f4").tobytes())
        file.write(MATRIX.pack(False, size, dim))
        file.write(bytes(4 * size * dim))
