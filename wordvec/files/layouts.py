"""Working out a table's separator, header and width from the top of its file."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from wordvec.files.streams import Decoding, File, open_text
from wordvec.files.tables import (
    KEY,
    MISSING,
    SAMPLE_LINES,
    Line,
    Row,
    Table,
    is_number,
    parsed,
    plain_name,
)

SEPARATORS = "\t,;|"
SAMPLE_CHARACTERS, TITLE_LINES = 2**20, 10


def read_top(path: File, decoding: Decoding) -> list[str]:
    """The first lines."""
    with open_text(path, decoding) as file:
        lines = file.read(SAMPLE_CHARACTERS).split("\n")
        return lines[:-1] if file.read(1) and len(lines) > 1 else lines


def top_lines(path: File, decoding: Decoding) -> list[Line]:
    """The first lines that are not blank, with their numbers."""
    whole = read_top(path, decoding)
    filled = (line for line in enumerate(whole, 1) if line[1].strip(" " + SEPARATORS))
    return list(itertools.islice(filled, SAMPLE_LINES))


def open_table(
    path: File,
    decoding: Decoding,
    known: Callable[[str], bool],
    prose: bool,
    separators: str = SEPARATORS,
) -> Table:
    """`known` recognises the plain names that a header may have.

    A table of `prose` may have one column, and its commas may be punctuation. Any other may have
    comment lines, and may be separated by white space.
    """
    lines = top_lines(path, decoding)
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\W*', lines[0][1])):  # as Excel writes it
        separators, lines = stated[1], lines[1:]
    rows = [line for line in lines if prose or not line[1].startswith("# ")]
    if not prose and sum(bool(set(text) & set(separators)) for _, text in rows) < len(rows) / 2:
        separators = " "
    top = _Top(path, decoding, known, prose)
    table = (
        top.by_header(lines, separators) or top.by_shape(rows, separators) or top.one_column(rows)
    )
    table.comments = not prose
    return table


def _cells(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else parsed(line, separator) or line.split(separator)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _like_names(cells: list[str]) -> bool:
    return all(len(cell.split()) <= 5 and not is_number(cell) for cell in cells)


def _rows(lines: list[Line], separator: str) -> list[Row]:
    if separator in "\t ":
        return [(number, _cells(line, separator)) for number, line in lines]
    rows, start = [], 0
    for cells in (
        reader := csv.reader((line.replace('\\"', '""') for _, line in lines), delimiter=separator)
    ):
        rows.append((lines[start][0], cells))  # a quoted cell may span lines
        start = reader.line_num
    return rows


@dataclass
class _Top:
    path: File
    decoding: Decoding
    known: Callable[[str], bool]
    prose: bool

    def table(self, separator: str, width: int, names: list[str] | None, skip: int) -> Table:
        return Table(self.path, self.decoding, separator, width, names, skip)

    def by_header(self, lines: list[Line], separators: str) -> Table | None:
        """A line of known names. To discard lines above it, it must leave no doubt."""
        found = []
        for index, (number, line) in enumerate(lines[: 1 + TITLE_LINES]):
            for separator in separators:
                cells = _cells(line, separator)
                names = sum(self.known(plain_name(cell)) for cell in cells)
                words = [cell for cell in cells if names < 2 or not is_number(cell)]
                if len(cells) < 2 or not _like_names(words) or names < (1 if self.prose else 2):
                    continue
                above = [text for _, text in lines[:index] if not text.startswith("# ")]
                like_rows = any(
                    _filled(_cells(text, separator)) >= _filled(cells) for text in above
                )
                named_above = any(self.known(plain_name(text)) for text in above)
                spaced = separator + " " in line  # as a title or a sentence is
                if (
                    not above
                    or names == _filled(cells) > 1
                    or not (like_rows or (spaced and names < 2) or (named_above and names < 2))
                ):
                    found.append((spaced, self.table(separator, len(cells), cells, number)))
        return min(found, key=lambda candidate: candidate[0])[1] if found else None

    def by_shape(self, lines: list[Line], separators: str) -> Table | None:
        """With no name to go by, the separator is the one that cuts the lines alike."""
        for separator in separators:
            rows = _rows(lines, separator)
            body = list(itertools.dropwhile(lambda row: not _filled(row[1][1:]), rows))
            if not body or len(rows) - len(body) > min(TITLE_LINES, len(body) + 1):
                continue
            cells = [row for _, row in body]
            if not (width := _width(cells, separator)) or self.is_punctuation(
                separator, cells, lines
            ):
                continue
            while len(body) > 1 and len(body[0][1]) < width and _is_title(body[0][1]):
                del body[0]
            number, first = body[0]
            if len(first) == width and _heads(
                first, [row for _, row in body[1:] if len(row) >= width]
            ):
                return self.table(separator, width, first, number)
            return self.table(separator, width, None, number - 1)
        return None

    def is_punctuation(self, separator: str, rows: list[list[str]], lines: list[Line]) -> bool:
        """Whether these are sentences that happen to hold the separator."""
        keyed = sum(len(row) > 1 and any(map(KEY.fullmatch, (row[0], row[-1]))) for row in rows)
        if not self.prose or separator == "\t" or keyed >= max(1, 0.8 * (len(rows) - 1)):
            return False
        spaced = sum(all(cell[:1] == " " for cell in row[1:]) for row in rows)
        return spaced > len(rows) / 2 or re.fullmatch(r'"?\w+"?\s*', lines[0][1]) is not None

    def one_column(self, lines: list[Line]) -> Table:
        """Perhaps under a name, and that perhaps under a title."""
        for number, line in lines[:3]:
            name = line.strip(' "' + SEPARATORS)
            first = number == lines[0][0] and _heads([name], [[text] for _, text in lines[1:]])
            if first or (len(name.split()) <= 2 and self.known(plain_name(name))):
                return self.table("\0", 1, [name], number)
        return self.table("\0", 1, None, 0)


def _is_title(cells: list[str]) -> bool:
    return len(" ".join(cells).split()) > len(cells) and not KEY.fullmatch(cells[0])


def _width(rows: list[list[str]], separator: str) -> int:
    """How many columns these rows have, or 0 if they do not agree."""
    usual, count = Counter(map(len, rows)).most_common(1)[0]
    if usual > 1 and count >= (0.5 if separator == "\t" else 0.8) * len(rows):
        return usual
    widths = [len(row) for row in rows if len(row) > 1]
    return min(widths) if len(widths) >= 0.8 * len(rows) else 0


def _heads(first: list[str], below: list[list[str]]) -> bool:
    """Whether a first row is a header: names that differ in kind from the cells under them."""
    if not below or not _like_names(first):
        return False
    columns = [[row[i] for row in below] for i in range(len(first))]
    for i, (name, column) in enumerate(zip(first, columns, strict=True)):
        if all(map(is_number, column)) and (
            plain_name(name) not in MISSING or (i, name) == (0, "")
        ):
            return True  # pandas leaves the name of its index empty
    lengths = (sum(len(cell.split()) for cell in column) / len(column) for column in columns)
    return all(len(name.split()) <= 1 for name in first) and max(lengths) >= 4
