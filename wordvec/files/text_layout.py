"""How a corpus file holds its text: in a table's column, in lines, or in wrapped paragraphs."""

import re
from collections import Counter
from typing import NamedTuple

from wordvec.errors import InputError
from wordvec.files import formats
from wordvec.files.layouts import open_table, read_top
from wordvec.files.records import FastTextLines, open_json_lines, open_parquet
from wordvec.files.streams import Decoding, File, suffix_of
from wordvec.files.tables import Table, is_number, plain_name

TABLE_SUFFIXES, JSON_SUFFIXES = (".csv", ".tsv", ".tab"), (".jsonl", ".ndjson", ".json")
TEXT_NAMES = (
    "text", "texts", "review", "reviews", "reviewtext", "reviewbody", "body", "content", "sentence",
    "sentences", "document", "documents", "tweet", "tweets", "tweettext", "comment", "comments",
    "commenttext", "message", "paragraph", "article", "fulltext",
)  # fmt: skip
OTHER_NAMES = ("id", "label", "score", "rating", "sentiment", "class", "title", "date")
JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}\s*')
SENTENCE_END = r"""[.!?。]["'”’)\]_]*"""


class Plain(NamedTuple):
    """Text that is no table."""

    wrapped: bool = False
    separator: str = " "  # between the items of a line, as in a shopping basket


def layout_of(path: File, decoding: Decoding, asked: bool = False) -> Table | Plain:
    """Judge by the top of the file. It is a table if the user `asked` for a column."""
    suffix = suffix_of(path)
    if suffix == ".parquet":
        return open_parquet(path)
    top = read_top(path, decoding)
    lines = [line for line in top if line.strip()] or [""]
    formats.refuse(formats.NOT_PROSE, path, suffix, "\n".join(top[:40]).lstrip().encode() + b"\n")
    if suffix in JSON_SUFFIXES or all(map(JSON_OBJECT.fullmatch, lines[:3])):
        return open_json_lines(path, decoding)
    if lines[0].startswith("__label__") and not (asked and suffix in TABLE_SUFFIXES):
        return FastTextLines(path, decoding, " ", 2, ["label", "text"])
    # Spreadsheets save tab-separated tables as .txt. A tab that indents a paragraph is no column.
    by_name, lines = asked or suffix in TABLE_SUFFIXES, lines[:200]
    if by_name or 1 < len(lines) < sum("\t" in line.strip() for line in lines) / 0.6:
        table = open_table(path, decoding, _known, True, *[] if by_name else ["\t"])
        named = any(_known(plain_name(name)) for name in table.names or [])
        if not (asked or named) and (separator := _item_separator(lines)):
            return Plain(separator=separator)
        if by_name or named or len(_wordy_columns(table)) == 1 < table.width:
            return table
    return Plain(_is_wrapped(top))


def _known(name: str) -> bool:
    return name in TEXT_NAMES or name in OTHER_NAMES


def _item_separator(lines: list[str]) -> str | None:
    """What separates the items, if the lines are lists of several lengths, with no sentences."""
    separator = max("\t,;|", key="".join(lines).count)
    rows = [line.strip(separator).split(separator) for line in lines]
    cells = [cell for row in rows for cell in row]
    ragged = max(Counter(map(len, rows)).values()) < 0.9 * len(rows)
    short = sum(len(cell.split()) > 3 for cell in cells) <= len(rows) / 20
    return separator if ragged and short else None


def _is_wrapped(top: list[str]) -> bool:
    """Whether blank lines divide paragraphs whose lines end at a margin, in mid-sentence."""
    lines = [line.rstrip() for line in top[:5000]]
    inner = [line for line, below in zip(lines, lines[1:], strict=False) if line and below]
    if len(inner) < 3 or "" not in "\n".join(lines).strip().split("\n"):
        return False
    margin, text = sorted(map(len, inner))[len(inner) * 9 // 10], "\n".join(lines) + "\n"
    full = sum(len(line) > 0.75 * margin for line in inner)
    ended = len(re.findall(SENTENCE_END + r"\n(?!\n)", text))
    ends_elsewhere = len(re.findall(SENTENCE_END + r"(?: +\S|\n\n)", text))
    return (
        30 <= margin <= 160
        and full > 0.6 * len(inner)
        and ended < 0.4 * len(inner)
        and ends_elsewhere > max(ended, len(inner) / 20)
    )


def _wordy_columns(table: Table) -> list[int]:
    def words(cells: list[str]) -> float:
        # Unspaced scripts count too, so that such a column is found, and then explained.
        found = re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]|[^ ]*[^\W\d_][^ ]*", " ".join(cells))
        return len(found) / max(1, len(cells))

    lengths = [words(cells) for cells in table.sample]
    longest = max(lengths, default=0)
    return [i for i, length in enumerate(lengths) if length > 1 and length >= min(3, longest)]


def text_column(table: Table, name: str | None) -> int:
    """The column to read. If that is unclear, the error lists the columns."""
    wordy = _wordy_columns(table) if name is None else []
    if name is not None:
        found = [table.column(name, "--text-column")]
    elif table.width == 1 or not any(table.sample):
        found = [0]
    else:
        named = [i for i in table.named(TEXT_NAMES) if not all(map(is_number, table.sample[i]))]
        found = table.named(["text"]) or [i for i in named if i in wordy] or named + wordy
    if len(found) != 1:
        every = (
            " If every cell is a word to learn, put spaces between them, and name the file .txt."
        )
        raise InputError(
            f"{table.path}: which column holds the text? It has: {table.columns()}. "
            "Say which with --text-column NAME, or with its number." + every * (not wordy)
        )
    table.text, table.rivals = found[0], TEXT_NAMES if name is None else ()
    return found[0]
