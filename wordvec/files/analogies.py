"""Files of analogies: four words on a line, or a table whose header names the four."""

import re
from pathlib import Path

from wordvec.errors import InputError
from wordvec.files.layouts import open_table, top_lines
from wordvec.files.streams import Decoding, open_text
from wordvec.files.tables import Table, is_number, plain_name

# The plain names of each word's column, and of the section's.
WORDS: list[tuple[str, ...]] = [
    (letter, f"word{letter}", f"word{n}", f"w{n}") for n, letter in enumerate("abcd", 1)
]
WORDS[3] += ("target", "answer", "expected")
SECTION = ("section", "type", "category", "relation")
Analogy = tuple[list[str], str]  # its words, and its section


def _four_words(line: str) -> list[str]:
    """A question's words. Between tabs, commas or semicolons they may hold spaces."""
    for separator in "\t,;" if re.search("[\t,;]", line) else "":
        if len(cells := line.strip(" \t,;").split(separator)) == 4:
            return [cell.strip().strip('"') for cell in cells]
    return line.split()


def _is_header(words: list[str]) -> bool:
    return all(plain_name(word) in names for word, names in zip(words, WORDS[:3], strict=False))


def _from_table(table: Table, columns: list[int]) -> list[Analogy]:
    found, section = [], table.named(SECTION)
    for line, cells in table.rows():
        if not all(words := [cells[i].strip() for i in columns]):
            raise table.error(line, "a word is missing. Add it, or remove the line")
        found.append((words, cells[section[0]].strip() if section else ""))
    return found


def _from_lines(path: Path, decoding: Decoding) -> list[Analogy]:
    found, section = list[Analogy](), ""
    with open_text(path, decoding) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line.startswith(":"):
                section = line.strip(": \t,;")
            elif line.strip(",;") and not line.startswith("# "):
                if len(words := _four_words(line)) != 4 or not all(words):
                    raise InputError(
                        f"{path}, line {number}: expected four words, or `: section`. "
                        "Mend or remove the line."
                    )
                if found or not _is_header(words):
                    found.append((words, section))
    return found


def read_analogies(path: Path, decoding: Decoding) -> list[Analogy] | None:
    """None if the file's lines are of another kind."""
    lines = [line.strip() for _, line in top_lines(path, decoding) if not line.startswith("# ")]
    questions = sum(
        line.startswith(":")
        or (len(words := _four_words(line)) == 4 and not any(map(is_number, words[2:])))
        for line in lines
    )
    if questions > len(lines) / 2:
        found = _from_lines(path, decoding)
    else:
        table = open_table(path, decoding, lambda name: any(name in own for own in WORDS), False)
        if not all(columns := [table.named(names) for names in WORDS]):
            return None
        found = _from_table(table, [own[0] for own in columns])
    if not found:
        raise InputError(
            f"{path} holds no analogies. Give each a line, as in: man king woman queen"
        )
    return found
