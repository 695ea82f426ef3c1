"""Files of word pairs, with or without ids and gold scores."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordvec.errors import InputError
from wordvec.files.corpus_files import DATA, in_data, is_named
from wordvec.files.layouts import open_table
from wordvec.files.records import open_json_lines
from wordvec.files.streams import AnyPath, Decoding, existing, package_file, suffix_of
from wordvec.files.tables import KEY, MISSING, Table, is_number, plain_name
from wordvec.files.text_layout import JSON_SUFFIXES

# Patterns for a column's plain name.
FIRST = re.compile(r"(word|w|term|token|item)(1|a|one)|firstword|source")
SECOND = re.compile(r"(word|w|term|token|item)(2|b|two)|secondword|target")
ID = re.compile(r"(pair|instance|inst|row|q)?id|instance|index|idx|unnamed0")
GOLD = re.compile(
    r"(human|gold|mean)*(sim|similarity|relatedness|score|rating|simlex|999|human|gold|mean)+"
)
HEADER_OR_PAIR = (["first", "second"], ["left", "right"], ["a", "b"], ["x", "y"], ["word", "word"])


@dataclass
class WordPairs:
    path: Path
    ids: list[str]  # as they were written; if the file has none, 0, 1, 2 and so on
    first: list[str]
    second: list[str]
    gold: np.ndarray | None  # NaN where a score is left blank

    def only(self, rows: np.ndarray) -> "WordPairs":
        ids, a, b = ([column[i] for i in rows] for column in (self.ids, self.first, self.second))
        return WordPairs(self.path, ids, a, b, None if self.gold is None else self.gold[rows])


def built_in_set(name: str) -> Path:
    return package_file("wordvec", f"test_sets/{name}")


def simlex() -> Path:
    return built_in_set("simlex999.txt")


def pairs_file(path: AnyPath | None, others: list[Path]) -> Path:
    """The file that `--intrinsic` stands for. `others` are the files known to be something else."""
    if path is None:
        cure = "Name the pairs with --intrinsic PATH, or ask for --intrinsic simlex."
        corpus = [own for own in DATA.glob("*") if is_named(own, "unlabeled-text")]
        return in_data("intrinsic-test", others + corpus, cure) or simlex()
    return simlex() if path == "simlex" else existing(path)


def read_pairs(path: Path, encoding: str | None = None, scored: bool = False) -> WordPairs:
    """Read a file of pairs. If it is to be `scored`, a lone column of numbers is the gold."""

    def known(name: str) -> bool:
        return any(rule.fullmatch(name) for rule in (FIRST, SECOND, ID, GOLD))

    if suffix_of(path) in JSON_SUFFIXES:
        table = open_json_lines(path, Decoding(encoding))
    else:
        table = open_table(path, Decoding(encoding), known, prose=False)
    lines, cells = [], list[str]()
    for line, row in table.rows() if table.width > 1 else ():
        if "".join(row[1:]).strip() or not is_number(row[0]):  # else an empty row with its index
            lines.append(line)
            cells += row
    if not cells:
        raise InputError(f"{path} holds no word pairs. Give each a line, as in: 1,cat,kitten")
    columns = [[*map(str.strip, cells[i :: table.width])] for i in range(table.width)]
    if not table.names and [plain_name(column[0]) for column in columns] in HEADER_OR_PAIR:
        raise table.error(lines[0], "is this a header or a pair? Make the first line: word1,word2")
    words, ids, gold = _roles(table, columns, scored)
    for i in (*words, *ids):
        if "" in columns[i]:
            problem = f"the {'word' if i in words else 'id'} is missing. Add it, or remove the line"
            raise table.error(lines[columns[i].index("")], problem)
    scores = None
    if gold:
        rated = ["" if plain_name(cell) in MISSING else cell for cell in columns[gold[0]]]
        for line, cell in zip(lines, rated, strict=True):
            if cell and not is_number(cell):
                raise table.error(
                    line, f"the score {cell!r} is not a number. Mend or remove the line"
                )
        scores = np.array([float(cell.replace(",", ".") or "nan") for cell in rated])
    numbering = columns[ids[0]] if ids else [str(i) for i in range(len(lines))]
    return WordPairs(path, numbering, columns[words[0]], columns[words[1]], scores)


def _roles(
    table: Table, columns: list[list[str]], scored: bool
) -> tuple[list[int], list[int], list[int]]:
    """Which columns are the words, the id and the score: by their names, or else by their cells."""
    used = [i for i, column in enumerate(columns) if any(column)]

    def named(rule: re.Pattern[str]) -> list[int]:
        return [i for i, name in enumerate(table.names or []) if rule.fullmatch(plain_name(name))]

    def mostly(test: Callable[[str], object], i: int) -> bool:
        cells = [cell for cell in columns[i][:1000] if plain_name(cell) not in MISSING] or [""]
        return sum(bool(test(cell)) for cell in cells) > 0.6 * len(cells)

    words, ids = named(FIRST) + named(SECOND), table.named(["id"]) or named(ID)
    gold = [i for i in named(GOLD) if i in used]
    if len(words) != 2:
        words = [i for i in used if i not in ids + gold and not mostly(KEY.fullmatch, i)]
    if len(words) > 2 and not table.names:  # tags, such as the part of speech, vary less than words
        variety = {i: len(set(columns[i])) for i in words}
        if min(variety[i] for i in words[:2]) > max(variety[i] for i in words[2:]):
            words = words[:2]
    rest = [i for i in used if i not in words + ids + gold]
    fractions = [
        i
        for i in rest
        if mostly(is_number, i) and any(re.search(r"[.,]\d*[1-9]", cell) for cell in columns[i])
    ]
    if len(words) == 2 and not ids:  # ids stand before the words, or else are plainly ids
        plain = [
            i
            for i in rest
            if i < min(words) or (_are_ids(columns[i]) and not (scored and len(rest) == 1))
        ]
        ids = [i for i in plain if i not in fractions][:1]
    numbers = [i for i in rest if i not in ids and mostly(is_number, i)]
    unsure = False
    if not gold and len(fractions or numbers) == 1:
        gold = fractions or numbers
        distinct = len(set(columns[gold[0]])) == len(columns[gold[0]])
        unsure = distinct and not (scored or ids or fractions)
    if len(words) != 2 or unsure or (scored and not gold):
        raise InputError(
            f"{table.path}: which columns hold the two words, and any id or score? It has: "
            f"{table.columns()}. Name them in a first line, as in: id,word1,word2,score"
        )
    return words, ids[:1], gold[:1]


def _are_ids(cells: list[str]) -> bool:
    """Whether cells count up from 0 or 1, or are distinct codes such as `007` and `inst_1`."""
    if cells in ([str(i + first) for i in range(len(cells))] for first in (0, 1)):
        return True
    coded = any(re.match(r"0\d", cell) or not is_number(cell) for cell in cells)
    return coded and all(map(KEY.fullmatch, cells)) and len(set(cells)) == len(cells)
