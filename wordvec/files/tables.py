"""The rows of a table whose layout is known. A row that does not fit is an error with its line."""

import csv
import dataclasses
import itertools
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from wordvec.errors import InputError
from wordvec.files.streams import Decoding, File, open_text

Line = tuple[int, str]
Row = tuple[int, list[str]]  # the number of its first line, and its cells
SAMPLE_LINES, MOST_LINES_IN_A_CELL = 200, 100_000
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
KEY = re.compile(r"\s*\S*\d\S*\s*")  # an id or a rating, and never a sentence
ESCAPED_LINE_END = re.compile(r"(\b[A-Za-z]:\\\S*)|(?:\\r)?\\n")  # but not in C:\new
MISSING = ("", "na", "nan", "null", "none")  # as plain names
csv.field_size_limit(2**31 - 1)


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell.strip()) is not None


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Word 1` is `word1`."""
    return re.sub(r"[\W_]+", "", name).lower()


def parsed(text: str, separator: str) -> list[str] | None:
    """The cells of one row, if it is well-formed CSV but for spaces typed round its quotes, or for
    a backslash before each inner quote.
    """
    for pattern, repair in (("", ""), (rf'" +(?={re.escape(separator)}|$)', '"'), (r'\\"', '""')):
        row = re.sub(pattern, repair, text) if pattern else text
        try:
            return next(csv.reader([row], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            continue
    return None


@dataclasses.dataclass
class Table:
    escapes_line_ends = True  # whether a backslash and an n may stand for one

    path: File
    decoding: Decoding
    separator: str  # \0 for one column, and a space for any white space
    width: int
    names: list[str] | None = None
    skip: int = 0  # lines above the first row
    comments: bool = False  # a line that starts with `# ` is no row
    text: int | None = None  # the column of prose, which if it is last may hold separators
    rivals: Collection[str] = ()  # plain names that the column of prose might also go by

    def rows(self, strict: bool = True, empty: bool = False) -> Iterator[Row]:
        """The rows, each with `width` cells. A blank line is none, and `,,` only if `empty`."""
        keyed = strict and self.text and self.starts_with_ids()
        with open_text(self.path, self.decoding) as file:
            for line, cells in self.split(itertools.islice(enumerate(file, 1), self.skip, None)):
                if not "".join(cells).strip():
                    yield from [(line, [""] * self.width)] * empty
                elif cells != self.names:
                    if keyed and cells[0].strip().count(" ") > 1:
                        raise self.misfit(
                            line, "this row starts with text, where others have an id"
                        )
                    yield (
                        line,
                        cells if len(cells) == self.width else self.fitted(line, cells, strict),
                    )

    def text_of(self, cells: list[str]) -> str:
        text = cells[self.text or 0]
        escaped = self.escapes_line_ends and "\\n" in text
        return ESCAPED_LINE_END.sub(r"\1 ", text) if escaped else text

    @cached_property
    def sample(self) -> list[list[str]]:
        """The top of each column."""
        rows = [cells for _, cells in itertools.islice(self.rows(strict=False), SAMPLE_LINES)]
        return [[row[i].strip() for row in rows] for i in range(self.width)]

    def starts_with_ids(self) -> bool:
        others = sum(not KEY.fullmatch(cell) for cell in self.sample[0])
        return len(self.sample[0]) > 2 and others <= max(1, len(self.sample[0]) / 20)

    def split(self, numbered: Iterable[Line]) -> Iterator[Row]:
        """Cells are quoted as in CSV where that makes sense. Any other quote is just text."""
        lines, ahead, separator = iter(numbered), deque[Line](), self.separator
        while item := (ahead.popleft() if ahead else next(lines, None)):
            number, line = item[0], item[1].rstrip("\n")
            if not line.strip(" ") or (self.comments and line.startswith("# ")):
                continue
            if '"' not in line or separator == " ":
                yield number, line.split(None if separator == " " else separator)
            elif (cells := parsed(line, separator)) and (
                separator != "\t" or len(cells) == self.width
            ):
                yield number, cells
            else:
                yield number, self.spanning(line, lines, ahead) or self.unquoted(number, line)

    def spanning(self, line: str, lines: Iterator[Line], ahead: deque[Line]) -> list[str] | None:
        """The row that starts on this line, if a quoted cell runs on over the next ones."""
        if line.count('"') % 2 == 0 or not (line[0] == '"' or self.separator + '"' in line):
            return None
        for taken in range(MOST_LINES_IN_A_CELL):
            if taken == len(ahead):
                if not (item := next(lines, None)):
                    break
                ahead.append(item)
            if self.is_own_row(ahead[taken][1], line):
                break
            if ahead[taken][1].count('"') % 2:
                rest = "".join(text for _, text in itertools.islice(ahead, taken + 1))
                cells = parsed(f"{line}\n{rest}", self.separator)
                if not cells or len(cells) != self.width:
                    break
                for _ in range(taken + 1):
                    ahead.popleft()
                return cells
        return None

    def is_own_row(self, line: str, above: str) -> bool:
        """Whether a line has a row's tabs, or the next id, so that no quote may swallow it."""
        if self.separator == "\t":
            return line.count("\t") >= self.width - 1
        counted = re.match(rf"([\w-]*?)(\d{{1,18}}){re.escape(self.separator)}", above)
        return counted is not None and line.startswith(
            f"{counted[1]}{int(counted[2]) + 1:0{len(counted[2])}}{self.separator}"
        )

    def unquoted(self, number: int, line: str) -> list[str]:
        cells = line.split(self.separator)
        if (
            self.separator != "\t"
            and len(cells) > self.width
            and '"' in "".join(cells[: self.width - 1])
        ):
            raise self.error(number, 'a quote is not closed. Close it, and write " in a cell as ""')
        return cells

    def fitted(self, line: int, cells: list[str], strict: bool) -> list[str]:
        last = self.width - 1
        if len(cells) > self.width:
            padding = not "".join(cells[self.width :]).strip() and not (
                self.text is not None and cells[last][:1] == " "
            )
            if padding or self.text == last or not strict:
                return [*cells[:last], self.separator.join(filter(None, cells[last:]))]
        elif len(cells) > 1 or KEY.fullmatch(cells[0]) or not strict:  # empty cells were trimmed
            return cells + [""] * (self.width - len(cells))
        raise self.misfit(
            line, f"the table has {self.width} columns, and this row has {len(cells)}"
        )

    def misfit(self, line: int, problem: str) -> InputError:
        cure = (
            "Mend or remove the line; a cell with a separator or a line break needs double quotes"
        )
        return self.error(line, f"{problem}. {cure}")

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}.")

    def label(self, column: int) -> str:
        named = self.names and self.names[column].strip()
        return f'"{named}"' if named else f"{column + 1}"

    def columns(self) -> str:
        """The columns with an example of each, for a message."""
        examples = (repr(cells[0][:30]) if cells else "empty" for cells in self.sample)
        return ", ".join(f"{self.label(i)} ({example})" for i, example in enumerate(examples))

    def named(self, names: Collection[str]) -> list[int]:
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
