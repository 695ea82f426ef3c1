"""Documents with labels, for `--sentiment`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from wordvec.documents import sample_corpus, text_column, text_table
from wordvec.errors import InputError
from wordvec.files import AnyPath, existing, open_text
from wordvec.tables import Table, is_number

LABEL_NAMES = (
    "label",
    "sentiment",
    "polarity",
    "class",
    "target",
    "score",
    "rating",
    "stars",
    "overall",
    "category",
    "y",
)
MOST_CLASSES = 100


@dataclass
class Labelled:
    name: str = ""
    ids: list[str] = field(default_factory=list)  # as written, or else 0, 1, 2 and so on
    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # empty where a row has none

    def only(self, rows: Iterable[int]) -> "Labelled":
        rows = list(rows)
        return Labelled(
            self.name,
            *([column[i] for i in rows] for column in (self.ids, self.texts, self.labels)),
        )


def _label_column(table: Table, text: int, name: str | None, required: bool) -> int | None:
    if name is not None and (
        required
        or table.named([name.lower()])
        or (name.isdecimal() and int(name) - 1 != text and int(name) <= table.width)
    ):
        return table.column(name, "--label-column")
    named = [i for label in LABEL_NAMES for i in table.named([label]) if i != text]
    if named and name is None and (len(named) == 1 or table.named(LABEL_NAMES[:2])):
        return named[0]
    repeating = [
        i
        for i, cells in enumerate(table.sample)
        if i != text
        and any(cells)
        and len(set(cells)) <= max(2, len(cells) / 2)
        and i not in table.named(["id"])
    ]
    if len(repeating) == 1 and not named and (required or not table.names):
        return repeating[0]
    if required:
        raise InputError(
            f"{table.path}: which column holds the labels? It has: {table.columns()}. Say which "
            "with --label-column NAME, or give --sentiment a file that has labels."
        )
    return None


def _read(
    paths: list[Path],
    text_name: str | None,
    label_name: str | None,
    encoding: str | None,
    required: bool,
) -> Labelled:
    found = Labelled(
        ", ".join(
            "the sample movie reviews" if path == sample_corpus() else str(path)
            for path in paths[:5]
        )
    )
    for path in paths:
        table = text_table(path, encoding, text_name is not None and required)
        if table is None:
            if required:
                raise InputError(
                    f"{path} has no labels. "
                    "Give --sentiment a table with a text column and a label column."
                )
            with open_text(path, encoding) as file:
                rows, ids, text, label = (
                    [[line.strip()] for line in file if line.strip()],
                    list[int](),
                    0,
                    None,
                )
        else:
            text = text_column(table, text_name)
            label, rows = (
                _label_column(table, text, label_name, required),
                [cells for _, cells in table.rows()],
            )
            unique = (
                not table.names
                and 0 not in (text, label)
                and len({row[0] for row in rows}) == len(rows)
            )
            ids = [0] if unique else table.named(["id", "instanceid"])
        for row in rows:
            found.ids.append(row[ids[0]].strip() if ids else str(len(found.ids)))
            found.texts.append(row[text])
            found.labels.append("" if label is None else row[label].strip())
    if not found.texts:
        raise InputError(f"{found.name} holds no documents.")
    return found


def read_labelled(
    train: Iterable[AnyPath],
    dev: Iterable[AnyPath],
    text_name: str | None = None,
    label_name: str | None = None,
    encoding: str | None = None,
) -> tuple[Labelled, Labelled | None]:
    """TRAIN, and DEV if there is one. `Positive` is `positive`, and `5.0` is `5`."""
    parts = [_read([existing(path) for path in train], text_name, label_name, encoding, True)]
    if dev := [existing(path) for path in dev]:
        parts.append(_read([*map(Path, dev)], text_name, label_name, encoding, False))
    spellings: dict[str | float, str] = {}
    for part in parts:
        keys = (
            float(label.replace(",", "."))
            if is_number(label)
            else normalize("NFKC", label).casefold().rstrip(".")
            for label in part.labels
        )
        part.labels = [
            spellings.setdefault(key, label) for key, label in zip(keys, part.labels, strict=True)
        ]
    classes = set(parts[0].labels) - {""}
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{parts[0].name} has {len(classes):,} different labels, and a classifier here takes 2 "
            f"to {MOST_CLASSES}. Check the file, or choose another column with --label-column."
        )
    if dev and any(parts[1].labels) and classes.isdisjoint(parts[1].labels):
        raise InputError(
            f"{parts[1].name} has none of the labels of {parts[0].name} "
            f"({', '.join(sorted(classes)[:5])}). "
            "Use the same labels in both, or remove its label column."
        )
    return parts[0], parts[1] if dev else None
