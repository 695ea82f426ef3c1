"""Reading vector files: word2vec text and binary, GloVe, and fastText's .vec."""

import codecs
import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from wordvec.errors import InputError, log
from wordvec.files import arrow, formats
from wordvec.files.streams import NotDecodable, codec, existing, open_bytes, opener, suffix_of
from wordvec.limits import MAX_FILE_DIM, refuse_past_memory
from wordvec.settings import number
from wordvec.threads import Team

BLOCK = 2**21  # bytes read at a time
BLANK = b" \t\r\n,;"  # all that an empty row of a table holds
LONGEST_LINE = 2**22
BEST_COMPRESSION = 1100  # deflate cannot beat 1032 to 1, and no real vectors come close
DECIMAL = re.compile(rb"[-+]?(\d*\.\d+|\d+\.?(?=e)|nan|inf)(e[-+]?\d+)?", re.I)
Part = tuple[list[str], np.ndarray]


def read_vectors(path: Path, limit: int | None = None, encoding: str | None = None) -> Part:
    """The words and vectors of a file, whatever its name. Of duplicates, the first wins."""
    limit = None if limit is None else number("limit", limit, int, 1)
    with open_bytes(existing(path)) as file, Team() as team:
        reader = _Reader(path, file, encoding)
        count = min(filter(None, (reader.count, limit)), default=None)
        refuse_past_memory(
            (reader.count and count or 0) * reader.dim * 4, str(path), "Use --limit N."
        )
        words: list[str] = []
        matrix = np.empty((count if reader.count and count else 1024, reader.dim), np.float32)
        parts = (
            reader.binary_parts(limit)
            if reader.binary
            else team.stream(reader.parse, reader.lines(limit))
        )
        for names, vectors in parts:
            if (end := len(words) + len(names)) > len(matrix):
                refuse_past_memory(end * reader.dim * 6, str(path), "Use --limit N.")
                matrix.resize((end + end // 4, reader.dim), refcheck=False)
            matrix[len(words) : end] = vectors
            words += names
    uncounted = words[-1:] == ["<unk>"] and len(words) - 1 == reader.count  # as GloVe writes it
    if reader.count is not None and len(words) not in (reader.count, limit) and not uncounted:
        raise reader.error(
            reader.first - 1,
            f"the header says {reader.count:,} words, but the file has "
            f"{len(words):,}. If it was cut short, copy it again; else correct the header",
        )
    if not words:
        raise reader.error(1, "there are no vectors here")
    # Other tools pass on a broken word now and then. If most are, the encoding is wrong.
    if len(reader.broken) > sum(not word.isascii() and "\ufffd" not in word for word in words):
        raise NotDecodable(path, min(reader.broken), encoding)
    if lines := reader.cut + reader.broken:
        problem = f"{len(lines):,} word(s) have a broken character, which is read as \ufffd"
        log.warning(
            "%s If the file is not UTF-8, give --encoding.", reader.error(min(lines), problem)
        )
    matrix.resize((len(words), reader.dim), refcheck=False)
    first = first_of_each(words)
    if len(first) < len(words):
        log.warning(
            "%s: %s duplicate words; the first of each is kept.",
            path,
            f"{len(words) - len(first):,}",
        )
        return [words[i] for i in first], matrix[first]
    return words, matrix


def first_of_each(words: Sequence[str]) -> list[int]:
    return sorted(dict(zip(reversed(words), reversed(range(len(words))), strict=True)).values())


class _Reader:
    def __init__(self, path: Path, file: IO[bytes], encoding: str | None) -> None:
        self.path, self.file, self.encoding = path, file, encoding
        self.codec = codec(encoding).removesuffix("-sig")
        self.first, self.binary = 1, False  # the number of the first row's line
        self.start = file.read(BLOCK).removeprefix(codecs.BOM_UTF8)
        formats.refuse(formats.NOT_TEXT, path, suffix_of(path), self.start[:400])
        if self.start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise self.error(1, "this is UTF-16. Save the file as UTF-8")
        header = re.match(rb"\s*?(\d{1,18})[ \t]+(\d{1,18})[ \t]*(\r\n|\n|\r)", self.start)
        self.count: int | None = None
        self.cut: list[int] = []  # the lines of words that end inside a character
        self.broken: list[int] = []  # and of others that cannot be decoded
        self.separator = None if header else self.skip_column_names()
        if header:
            self.first, self.start = 1 + len(header[0].splitlines()), self.start[header.end() :]
            self.count, self.dim = int(header[1]), int(header[2])
            self.binary = self.looks_binary()
        rows = [*filter(None, (self.spaced(line).split() for line in self.start.splitlines()[:50]))]
        widths = [_numbers_after_word(row) for row in rows]
        usual = max(widths, key=widths.count, default=0)
        if not header:
            unlabelled = all(DECIMAL.fullmatch(row[0]) for row in rows)  # the projector's .tsv
            counts = usual == 1 and all(row[-1].isdigit() for row in rows)  # vocab.txt
            self.dim = 0 if unlabelled or counts else usual
        elif not self.binary and min(widths, default=0) > self.dim:
            problem = (
                f"the header says {self.dim:,} dimensions, but rows have {usual:,}. Correct it"
            )
            raise self.error(self.first - 1, problem)
        if not 1 <= self.dim <= MAX_FILE_DIM:
            raise self.error(
                1,
                f"expected `count dimensions`, or a word and 1 to {MAX_FILE_DIM:,} numbers. Give "
                "a word2vec, GloVe or fastText .vec file; from gensim, use save_word2vec_format",
            )
        capacity = path.stat().st_size * (1 if opener(path) is open else BEST_COMPRESSION)
        if (self.count or 0) * self.dim * (4 if self.binary else 2) > capacity + 2**12:
            raise self.error(
                1,
                f"the header says {self.count:,} × {self.dim:,} numbers, more than the file can "
                "hold. If it was cut short, copy it again; else correct the header",
            )

    def skip_column_names(self) -> str | None:
        """If this is a table, as pandas and R write one, return its separator."""
        lines = self.start.splitlines(keepends=True)[:50]
        filled = [i for i, line in enumerate(lines) if line.strip(BLANK)]
        for separator in "\t,; " if len(filled) > 1 else "":
            names, row = (_cells(lines[i], separator) for i in filled[:2])
            if 2 * sum(map(_is_float, row[1:])) > len(row[1:]):
                names = names[len(names) - len(row) + 1 :]  # R leaves the words' column unnamed
                values = [float(name) for name in names if _is_float(name)]
                numbered = values in ([*range(low, low + len(names))] for low in (0, 1))
                numbered &= any(map(DECIMAL.fullmatch, row[1:])) and (
                    separator != " " or b"." not in lines[filled[0]]
                )
                if len(names) == len(row) - 1 and (numbered or not values):
                    self.first, skipped = filled[0] + 2, sum(map(len, lines[: filled[0] + 1]))
                    self.start = self.start[skipped:]
                    return separator
                return separator if separator in ",;" else None
        return None

    def spaced(self, line: bytes) -> bytes:
        """A table's row, as a line of word2vec's format."""
        return b" ".join(_cells(line, self.separator)) if self.separator else line

    def looks_binary(self) -> bool:
        """Raw floats hold control characters. Text has a number after its first word."""
        if re.search(rb"[\x00-\x08\x0e-\x1f]", self.start[:4096]) is None and len(self.start) > 400:
            return False
        line = re.split(rb"[\r\n]", self.start.lstrip(), maxsplit=1)[0].split()
        numbers = _numbers_after_word(line)
        if numbers >= self.dim > 1:
            return False
        unprintable = re.search(rb"[^\t\r\n -~]", self.start.partition(b" ")[2][: 4 * self.dim])
        return (
            b"\0" in self.start[:4096]
            or (not numbers and (len(self.start) > 400 or bool(unprintable)))
            or (self.dim == 1 and len(self.start) > 400)
        )

    def error(self, line: int, problem: str) -> InputError:
        place = (
            f"word {line - self.first + 1:,}"
            if self.binary and line >= self.first
            else f"line {line}"
        )
        return InputError(f"{self.path}, {place}: {problem}.")

    def blocks(self) -> Iterator[bytes]:
        return itertools.chain([self.start], iter(lambda: self.file.read(BLOCK), b""))

    def word(self, data: bytes, line: int) -> str:
        try:
            return data.decode(self.codec)
        except UnicodeDecodeError as error:
            at_end = error.end == len(data) and error.reason == "unexpected end of data"
            (self.cut if at_end else self.broken).append(line)
            return data.decode(self.codec, "replace")

    def lines(self, limit: int | None) -> Iterator[list[tuple[int, bytes]]]:
        """The rows of a text file with their line numbers, a block at a time."""
        number, rest, left = self.first, b"", limit
        end = b"\n" if b"\n" in self.start or b"\r" not in self.start else b"\r"
        last = b""
        for block in self.blocks():
            *lines, rest = (rest + block).split(end)
            if len(rest) > LONGEST_LINE:
                raise self.error(number + len(lines), "this line is far too long for a vector")
            rows = [
                (n, line) for n, line in enumerate(lines, number) if line and not line.isspace()
            ]
            yield rows[:left]
            number, left = number + len(lines), None if left is None else max(0, left - len(rows))
            last = rows[-1][1] if rows else last
            if left == 0:
                return
        if rest.strip():
            if rest == rest.rstrip() and _cut_short(rest, last):
                raise self.error(
                    number, "the file ends inside a number. Copy it again, or end the line"
                )
            yield [(number, rest)]

    def parse(self, rows: list[tuple[int, bytes]]) -> Part:
        words, numbers = [], []
        if self.separator:
            rows = [(n, self.spaced(line)) for n, line in rows if line.strip(BLANK)]
        for _, line in rows:
            word, _, rest = line.partition(b" ")
            words.append(word)
            numbers.append(rest.rstrip())
        try:  # nearly always a word and `dim` numbers, with single spaces
            values = (
                arrow.parse_rows(numbers, self.dim)
                if all(words) and b"\t" not in b"".join(words)
                else None
            )
        except ValueError:
            values = None
        if values is None:
            split = [self.split(number, line) for number, line in rows]
            words, values = [word for word, _ in split], np.array([row for _, row in split])
        values = values.reshape(len(rows), self.dim)
        self.refuse_nan(values, [number for number, _ in rows])
        return [self.word(word, n) for word, (n, _) in zip(words, rows, strict=True)], values

    def split(self, number: int, line: bytes) -> tuple[bytes, np.ndarray]:
        """One row, read from the right, because a word may hold spaces."""
        parts = line.rsplit(None, self.dim)
        if len(parts) == self.dim and line[:1] == b" ":
            parts.insert(0, b" ")  # a word that is itself a space
        *_, last = extra = parts[0].split() or [b""]
        if len(parts) <= self.dim or (len(extra) > 1 and DECIMAL.fullmatch(last)):
            found = len(line.split()) - 1
            raise self.error(
                number,
                f"{found:,} numbers, where {self.dim:,} are expected. Mend or remove the "
                "line; if the file was cut short, copy it again",
            )
        try:
            return parts[0].strip() or b" ", arrow.parse_rows([b" ".join(parts[1:])], self.dim)
        except ValueError as error:
            problem = f"expected a word and {self.dim:,} numbers ({error}). Mend or remove the line"
            raise self.error(number, problem) from None

    def refuse_nan(self, values: np.ndarray, lines: Sequence[int]) -> None:
        if not np.isfinite(values).all():
            line = lines[int(np.isfinite(values).all(axis=1).argmin())]
            raise self.error(line, "a number is NaN or infinite. Remove the row, or train again")

    def binary_parts(self, limit: int | None) -> Iterator[Part]:
        size, rest, done = 4 * self.dim, b"", 0
        for block in self.blocks():
            data, at, words, vectors = rest + block, 0, list[str](), []
            while (
                0 <= (space := data.find(b" ", at)) < len(data) - size
                and done + len(words) != limit
            ):
                words.append(
                    self.word(data[at:space].lstrip(b"\n"), self.first + done + len(words))
                )
                vectors.append(data[space + 1 : (at := space + 1 + size)])
            values = np.frombuffer(b"".join(vectors), "<f4").reshape(len(words), self.dim)
            self.refuse_nan(values, range(self.first + done, self.first + done + len(words)))
            yield words, values
            rest, done = data[at:], done + len(words)
            if done == limit:
                return
            if len(rest) > LONGEST_LINE:
                break
        if rest.strip():
            raise self.error(
                self.first + done, "the file is cut short here. Copy or download it again"
            )


def _cells(line: bytes, separator: str) -> list[bytes]:
    line = line.rstrip(b"\r\n" + separator.encode())
    if b'"' not in line:
        cells = line.split(separator.encode())
    else:  # Latin-1 hands any bytes on as they are
        cells = [
            c.encode("latin-1")
            for c in next(csv.reader([line.decode("latin-1")], delimiter=separator))
        ]
    return cells if separator != ";" else cells[:1] + [c.replace(b",", b".") for c in cells[1:]]


def _numbers_after_word(parts: list[bytes]) -> int:
    """How many of a line's last parts are numbers. The first is the word, whatever it is like."""
    return len(list(itertools.takewhile(_is_float, parts[:0:-1])))


def _is_float(text: bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _cut_short(unended: bytes, previous: bytes) -> bool:
    """Whether a last line with no line end stops inside its last number, to judge by the rest."""
    *others, last = (
        len(n.partition(b".")[2]) for n in previous.split()[1:] + unended.split()[1:] or [b""]
    )
    return len(others) > 3 and last < min(others) == max(others)
