"""Rows and columns of the tables that people save: CSV, TSV and JSON Lines.

A sample from the top of a file decides its separator, header and width. After that, a row that
does not fit is an error that names its line.
"""

import csv
import itertools
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wordvec.errors import InputError
from wordvec.files import open_text, uncompressed

Row = tuple[int, list[str]]  # the number of its first line, and its cells
SEPARATORS = "\t,;|"
SAMPLE_LINES, SAMPLE_CHARACTERS, TITLE_LINES = 200, 2**20, 20
LONGEST_CELL = 2**31 - 1
MOST_LINES_IN_A_CELL = 100_000
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell.strip()) is not None


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Word 1` is `word1`."""
    return re.sub(r"[\W_]+", "", name).lower()


@dataclass
class Table:
    path: Path
    encoding: str | None
    separator: str  # empty for one column, and a space for any white space
    width: int
    names: list[str] | None = None
    skip: int = 0  # lines above the first row
    loose_last: bool = False  # the last column is text, which may hold unquoted separators
    comments: bool = False  # a line that starts with `# ` is no row

    def rows(self) -> Iterator[Row]:
        """Every row that is not empty, with `width` cells."""
        with open_text(self.path, self.encoding) as file:
            for line, cells in self.split(itertools.islice(enumerate(file, 1), self.skip, None)):
                if cells != self.names and any(map(str.strip, cells)):
                    yield line, cells if len(cells) == self.width else self.fitted(line, cells)

    @cached_property
    def sample(self) -> list[list[str]]:
        """The top of each column."""
        loose, self.loose_last = self.loose_last, True
        rows = [cells for _, cells in itertools.islice(self.rows(), SAMPLE_LINES)]
        self.loose_last = loose
        return [[row[i].strip() for row in rows] for i in range(self.width)]

    def split(self, numbered: Iterable[tuple[int, str]]) -> Iterator[Row]:
        """Cells are quoted as in CSV where that makes sense. Any other quote is just text."""
        csv.field_size_limit(LONGEST_CELL)
        lines, ahead = iter(numbered), deque[tuple[int, str]]()
        separator = self.separator or "\0"
        while item := (ahead.popleft() if ahead else next(lines, None)):
            number, line = item[0], item[1].rstrip("\n")
            if self.comments and line.startswith("# "):
                continue
            if separator == " ":
                yield number, line.split()
            elif '"' not in line:
                yield number, line.split(separator)
            elif (cells := _parsed(line, separator)) and (
                separator != "\t" or len(cells) == self.width
            ):
                yield number, cells
            else:
                yield number, self.spanning(line, lines, ahead) or self.unquoted(number, line)

    def spanning(
        self, line: str, lines: Iterator[tuple[int, str]], ahead: deque[tuple[int, str]]
    ) -> list[str] | None:
        """The row that starts on this line, if a quoted cell runs on over the next ones."""
        if line.count('"') % 2 == 0 or not (line[0] == '"' or self.separator + '"' in line):
            return None
        for taken in range(MOST_LINES_IN_A_CELL):
            if taken == len(ahead):
                if not (item := next(lines, None)):
                    return None
                ahead.append(item)
            if self.separator == "\t" and ahead[taken][1].count("\t") >= self.width - 1 > 0:
                return None  # that line is a row of its own, and must not be swallowed
            if ahead[taken][1].count('"') % 2:
                rest = "".join(text for _, text in itertools.islice(ahead, taken + 1))
                cells = _parsed(f"{line}\n{rest}", self.separator or "\0")
                if not cells or len(cells) != self.width:
                    return None
                for _ in range(taken + 1):
                    ahead.popleft()
                return cells
        return None

    def unquoted(self, number: int, line: str) -> list[str]:
        cells = line.split(self.separator or "\0")
        if (
            self.separator != "\t"
            and len(cells) > self.width
            and '"' in "".join(cells[: self.width - 1])
        ):
            raise self.error(number, 'a quote is not closed. Close it, and write " in a cell as ""')
        return cells

    def fitted(self, line: int, cells: list[str]) -> list[str]:
        if len(cells) > self.width:
            if self.loose_last or not "".join(cells[self.width :]).strip():
                return [
                    *cells[: self.width - 1],
                    self.separator.join(filter(None, cells[self.width - 1 :])),
                ]
        elif len(cells) > 1 or re.fullmatch(r"\S*\d", cells[0].strip()):  # empty cells were trimmed
            return cells + [""] * (self.width - len(cells))
        raise self.error(
            line,
            f"the table has {self.width} columns, and this row has {len(cells)}. "
            "Mend or remove the "
            "line; a cell that holds a separator or a line break needs double quotes round it",
        )

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}.")

    def label(self, column: int) -> str:
        named = self.names and self.names[column].strip()
        return f'"{named}"' if named else f"{column + 1}"

    def columns(self) -> str:
        """The columns with an example of each, for a message."""
        examples = (repr(cells[0][:30]) if cells else "empty" for cells in self.sample)
        return ", ".join(f"{self.label(i)} ({example})" for i, example in enumerate(examples))

    def named(self, names: Iterable[str]) -> list[int]:
        """The columns that have one of these plain names."""
        return [i for i, name in enumerate(self.names or []) if plain_name(name) in names]

    def column(self, name: str, flag: str) -> int:
        """The column that the user asked for, by name or by number."""
        exact = [i for i, own in enumerate(self.names or []) if own.strip() == name]
        if len(found := exact or self.named([plain_name(name)])) == 1:
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        raise InputError(
            f"{self.path} has no one column {name!r} for {flag}. It has: {self.columns()}."
        )


class JsonLines(Table):
    """One object a line. Its keys are the columns."""

    def split(self, numbered: Iterable[tuple[int, str]]) -> Iterator[Row]:
        for number, line in numbered:
            if line.strip():
                record = self.record(number, line)
                if record and record.keys().isdisjoint(self.names or []):
                    raise self.error(
                        number, f"none of the keys {self.names} is here. Mend the line"
                    )
                yield number, [_as_cell(record.get(name)) for name in self.names or []]

    def record(self, number: int, line: str) -> dict[str, object]:
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            problem = (
                f"not JSON ({getattr(error, 'msg', error)}). Put one whole object on each line"
            )
            raise self.error(number, problem) from None
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            raise self.error(number, "a list of objects. Put one object on each line")
        return value if isinstance(value, dict) else {"text": value}


def _as_cell(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_as_cell, value))
    return "" if value is None or isinstance(value, dict) else str(value)


def _parsed(text: str, separator: str) -> list[str] | None:
    """The cells of one row of well-formed CSV."""
    for attempt in (text, None):
        if attempt is None:  # spaces that were typed after a closing quote
            attempt = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text)
        try:
            return next(
                csv.reader([attempt], delimiter=separator, skipinitialspace=True, strict=True)
            )
        except csv.Error:
            continue
    return None


def top_lines(path: Path, encoding: str | None) -> list[tuple[int, str]]:
    """The first lines that are not blank, with their numbers."""
    with open_text(path, encoding) as file:
        lines = file.read(SAMPLE_CHARACTERS).split("\n")
        whole = lines[:-1] if file.read(1) and len(lines) > 1 else lines
    filled = (
        (number, line) for number, line in enumerate(whole, 1) if line.strip(" " + SEPARATORS)
    )
    return list(itertools.islice(filled, SAMPLE_LINES))


def open_table(
    path: Path,
    encoding: str | None,
    is_header: Callable[[list[str]], bool],
    separators: str = SEPARATORS,
    comments: bool = False,
) -> Table:
    """Work out a file's layout. `is_header` recognises the plain names that the caller expects."""
    lines = top_lines(path, encoding)
    if uncompressed(path).suffix.lower() in (".jsonl", ".ndjson", ".json"):
        keys = {key: 0 for line in lines for key in JsonLines(path, encoding, " ", 0).record(*line)}
        return JsonLines(path, encoding, " ", len(keys), list(keys))
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\W*', lines[0][1])):  # as Excel writes it
        separators, lines = stated[1], lines[1:]
    rows = [line for line in lines if not (comments and line[1].startswith("# "))]
    table = _by_header(path, encoding, lines, separators, is_header)
    table = table or _by_shape(path, encoding, rows, separators, is_header)
    table.comments = comments
    return table


def _cells(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else _parsed(line, separator) or line.split(separator)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _like_names(cells: list[str]) -> bool:
    return all(len(cell.split()) <= 5 and not is_number(cell) for cell in cells)


def _by_header(
    path: Path,
    encoding: str | None,
    lines: list[tuple[int, str]],
    separators: str,
    is_header: Callable[[list[str]], bool],
) -> Table | None:
    """A line of expected names, with at most titles above it."""
    found = []
    for index, (number, line) in enumerate(lines[:TITLE_LINES]):
        for separator in separators:
            cells = _cells(line, separator)
            if len(cells) < 2 or not _like_names(cells) or not is_header([*map(plain_name, cells)]):
                continue
            above = [text.split(separator) for _, text in lines[:index]]
            rows = [row for row in above if _filled(row) >= max(2, _filled(cells))]
            if len(rows) < 3 and not any(
                is_number(row[0]) or " " not in "".join(row) for row in rows
            ):
                # A title such as `Reviews, spring` could pass too, but it reads like prose.
                prose = (separator == " ", separator + " " in line)
                found.append((prose, Table(path, encoding, separator, len(cells), cells, number)))
    return min(found, key=lambda candidate: candidate[0])[1] if found else None


def _by_shape(
    path: Path,
    encoding: str | None,
    lines: list[tuple[int, str]],
    separators: str,
    is_header: Callable[[list[str]], bool],
) -> Table:
    """With no name to go by, the separator is the one that cuts the lines alike."""
    for separator in separators:
        if separator in "\t ":
            rows = [(number, _cells(line, separator)) for number, line in lines]
        else:  # a quoted cell may span lines
            csv.field_size_limit(LONGEST_CELL)
            reader = csv.reader((line for _, line in lines), delimiter=separator)
            starts = iter(lambda reader=reader: reader.line_num, None)  # type: ignore[misc]
            rows = [(lines[start][0], cells) for start, cells in zip(starts, reader, strict=False)]
        body = list(itertools.dropwhile(lambda row: not _filled(row[1][1:]), rows))
        if len(rows) - len(body) > min(TITLE_LINES, len(body) + 1) or not body:
            continue
        if width := _width([cells for _, cells in body], separator):
            while len(body[0][1]) < width and len(body) > 1 and not any(map(is_number, body[0][1])):
                del body[0]  # a title with a separator in it
            (number, first), below = (
                body[0],
                [cells for _, cells in body[1:] if len(cells) >= width],
            )
            if len(first) == width and _heads(first, below):
                return Table(path, encoding, separator, width, first, number)
            return Table(path, encoding, separator, width, None, number - 1)
    for number, line in lines[:3]:  # one column, perhaps under a name, perhaps under a title
        name = line.strip(' "' + SEPARATORS)
        one_word = number == lines[0][0] and _heads([name], [[text] for _, text in lines[1:]])
        if len(name.split()) <= 2 and (
            is_header([plain_name(name)]) or (one_word and " " not in name)
        ):
            return Table(path, encoding, "", 1, [name], number)
    return Table(path, encoding, "", 1)


def _width(rows: list[list[str]], separator: str) -> int:
    """How many columns these rows have, or 0 if the separator is only punctuation in prose."""
    usual, count = Counter(map(len, rows)).most_common(1)[0]
    keyed = sum(len(row) > 1 and bool(re.fullmatch(r"\S*\d\S*", row[0].strip())) for row in rows)
    spaced = sum(all(cell[:1] == " " for cell in row[1:]) for row in rows)
    wordy = any(len(cell.split()) > 1 for row in rows for cell in row)
    if separator not in "\t " and spaced > len(rows) / 2 and keyed < len(rows) / 2 and wordy:
        return 0
    if count >= 0.8 * len(rows) or (separator == "\t" and count >= len(rows) / 2):
        return usual if usual > 1 else 0
    widths = [len(row) for row in rows if len(row) > 1]
    return min(widths) if len(widths) >= 0.8 * len(rows) else 0


def _heads(first: list[str], below: list[list[str]]) -> bool:
    """Whether a first row is a header: names that differ in kind from the cells under them."""
    if not below or not _like_names(first):
        return False
    columns = [[row[i] for row in below] for i in range(len(first))]
    if any(all(map(is_number, column)) for column in columns):
        return True
    lengths = (sum(len(cell.split()) for cell in column) / len(column) for column in columns)
    return all(len(name.split()) <= 1 for name in first) and max(lengths) >= 4
