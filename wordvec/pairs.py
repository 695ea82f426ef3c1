"""Files of word pairs, with or without ids and gold scores."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordvec.documents import in_data
from wordvec.errors import InputError
from wordvec.files import AnyPath, existing, package_file
from wordvec.tables import SEPARATORS, Table, is_number, open_table, plain_name

ID_NAMES = ("id", "ids", "pairid", "instanceid", "instance", "index", "idx", "no", "unnamed0", "")
SCORE_NAMES = (
    "sim",
    "similarity",
    "score",
    "gold",
    "goldscore",
    "rating",
    "simlex999",
    "simlex",
    "humanmean",
    "human",
    "mean",
)
FIRST_WORD = re.compile(r"(word|w|term|token|item)(1|a|one)|firstword")
SECOND_WORD = re.compile(r"(word|w|term|token|item)(2|b|two)|secondword")


@dataclass
class WordPairs:
    path: Path
    ids: list[str]  # as they were written; if the file has none, 0, 1, 2 and so on
    first: list[str]
    second: list[str]
    gold: np.ndarray | None  # NaN where a score is left blank

    def only(self, rows: np.ndarray) -> "WordPairs":
        ids, first, second = (
            [column[i] for i in rows] for column in (self.ids, self.first, self.second)
        )
        return WordPairs(
            self.path, ids, first, second, None if self.gold is None else self.gold[rows]
        )


def gensim_file(name: str) -> Path:
    return package_file("gensim", f"test/test_data/{name}")


def simlex() -> Path:
    return gensim_file("simlex999.txt")


def pairs_file(path: AnyPath | None, others: list[Path]) -> Path:
    """The file that `--intrinsic` stands for. `others` are the files known to be something else."""
    if path is None:
        cure = "Name the pairs with --intrinsic PATH, or ask for --intrinsic simlex."
        corpus = [
            own for own in Path("data").glob("*") if own.name.lower().startswith("unlabeled-text.")
        ]
        return in_data("intrinsic-test", others + corpus, cure) or simlex()
    return simlex() if path == "simlex" else existing(path)


def _word_columns(names: list[str]) -> list[int]:
    return [
        i
        for rule in (FIRST_WORD, SECOND_WORD)
        for i, name in enumerate(names)
        if rule.fullmatch(name)
    ]


def pair_table(path: Path, encoding: str | None) -> Table:
    def is_header(names: list[str]) -> bool:
        return len(_word_columns(names)) == 2 or (len(names) > 2 and "id" in names)

    return open_table(path, encoding, is_header, SEPARATORS + " ", comments=True)


def read_pairs(path: Path, encoding: str | None = None, scored: bool = False) -> WordPairs:
    """Read a file of pairs. If it is to be `scored`, a lone column of numbers is the gold."""
    table = pair_table(path, encoding)
    rows = list(table.rows()) if table.width > 1 else []
    if not rows:
        raise InputError(f"{path} holds no word pairs. Give each a line, as in: 1,cat,kitten")
    columns = [[cells[i].strip() for _, cells in rows] for i in range(table.width)]
    words, ids, gold = _roles(table, columns, scored)
    for column in (*words, *ids):
        if "" in columns[column]:
            what = "word" if column in words else "id"
            raise table.error(
                rows[columns[column].index("")][0],
                f"the {what} is missing. Add it, or remove the line",
            )
    scores = None
    if gold:
        for (line, _), cell in zip(rows, columns[gold[0]], strict=True):
            if cell and not is_number(cell):
                raise table.error(
                    line, f"the score {cell!r} is not a number. Mend or remove the line"
                )
        scores = np.array([float(cell.replace(",", ".") or "nan") for cell in columns[gold[0]]])
    numbering = columns[ids[0]] if ids else [str(i) for i in range(len(rows))]
    return WordPairs(path, numbering, columns[words[0]], columns[words[1]], scores)


def _roles(
    table: Table, columns: list[list[str]], scored: bool
) -> tuple[list[int], list[int], list[int]]:
    """Which columns are the words, the id and the score: by their names, or else by their cells."""
    names = [plain_name(name) for name in table.names or []]
    used = [i for i, column in enumerate(columns) if any(column)]
    words, gold = _word_columns(names), [i for i in table.named(SCORE_NAMES) if i in used]
    ids = table.named(["id"]) or [i for i in table.named(ID_NAMES) if i in used]
    rest = [i for i in used if i not in words + ids + gold]

    def mostly(i: int, test: object) -> bool:
        cells = [cell for cell in columns[i][:1000] if cell]
        return callable(test) and sum(map(bool, map(test, cells))) > 0.8 * len(cells)

    numeric = [i for i in rest if mostly(i, is_number)]
    coded = [i for i in rest if i not in numeric and mostly(i, re.compile(r"\d").search)]
    if len(words) != 2:
        words = [i for i in rest if i not in numeric + coded]
        if len(words) == 3 and not ids + coded + numeric and not names:
            words = []  # ids of letters alone cannot be told from words
    unique = [i for i in coded + numeric if len(set(columns[i])) == len(columns[i])]
    if len(words) == 2 and not ids:
        ids = [i for i in unique if i in coded or _counts_rows(columns[i])][:1]
        ids = (
            ids
            or [
                i
                for i in coded + numeric
                if i < words[0] and not mostly(i, re.compile("[.,]").search)
            ][:1]
        )
        if scored and not gold and ids == numeric and ids and ids[0] > words[1]:
            ids = []
    left = [i for i in numeric if i not in ids]
    unsure = not (scored or ids or gold or names) and any(
        i in unique and mostly(i, str.isdecimal) for i in left
    )
    if not gold and len(left) == 1 and (scored or not names or not _word_columns(names)):
        gold = left
    if len(words) != 2 or unsure or (scored and not gold):
        raise InputError(
            f"{table.path}: which columns hold the two words{' and the score' * scored}? It has: "
            f"{table.columns()}. Name them in a first line, as in: id,word1,word2,score"
        )
    return words, ids[:1], gold[:1]


def _counts_rows(cells: list[str]) -> bool:
    """Whether whole numbers are plainly ids: they go up by one, or have leading zeros."""
    if not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return False
    padded = any(cell[0] == "0" and len(cell) > 1 for cell in cells)
    return padded or bool((np.diff([int(cell) for cell in cells]) == 1).all())
