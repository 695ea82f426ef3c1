"""Documents with labels, for `--sentiment`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

from wordvec.errors import InputError
from wordvec.files.corpus_files import sample_corpus, unpacked
from wordvec.files.records import Frame
from wordvec.files.streams import UTF_8, Decoding, existing
from wordvec.files.tables import Table, is_number, plain_name
from wordvec.files.text_layout import layout_of, text_column

LABEL_NAMES = ("class", "target", "score", "rating", "stars", "overall", "sentiment", "y")
ID_NAMES = ("id", "instanceid")
MOST_CLASSES = 100


@dataclass
class Labelled:
    name: str = ""
    ids: list[str] = field(default_factory=list)  # as written, or else 0, 1, 2 and so on
    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # empty where a row has none
    column: str = ""  # of the labels

    def only(self, rows: Iterable[int]) -> "Labelled":
        rows = list(rows)
        ids, texts, labels = ([own[i] for i in rows] for own in (self.ids, self.texts, self.labels))
        return Labelled(self.name, ids, texts, labels, self.column)


def _label_column(table: Table, text: int, name: str | None) -> int:
    """TRAIN's column of labels: the one asked for, or named as such, or alone in having repeats."""
    if name is not None:
        return table.column(name, "--label-column")
    others = [i for i in range(table.width) if i != text and i not in table.named(ID_NAMES)]
    names = [plain_name(name) for name in table.names or [""] * table.width]
    for found in (
        table.named(["label"]),
        [i for i in others if names[i].endswith(("label", "sentiment", "polarity"))],
        [i for i in others if names[i] in LABEL_NAMES],
        [
            i
            for i in others
            if any(cells := table.sample[i]) and len(set(cells)) <= max(2, 0.7 * len(cells))
        ],
    ):
        if len(found) == 1:
            return found[0]
        if found:
            break
    raise InputError(
        f"{table.path}: which column holds the labels? It has: {table.columns()}. Say which "
        "with --label-column NAME, or give --sentiment a file that has labels."
    )


def _dev_label_column(table: Table, text: int, train: Labelled) -> int | None:
    """DEV's column of labels, if any: by TRAIN's name for it, a usual name, or its values."""
    classes = set(map(_key, train.labels))
    alike = [
        i
        for i, cells in enumerate(table.sample)
        if i != text
        and i not in table.named(ID_NAMES)
        and any(cells)
        and set(map(_key, cells)) <= classes | {""}
    ]
    found = table.named([plain_name(train.column)]) or table.named(("label", *LABEL_NAMES)) or alike
    return found[0] if found else None


def _key(label: str) -> str | float:
    """What spellings of one label share: `Positive` is `positive`, and `5.0` is `5`."""
    if is_number(label):
        return float(label.replace(",", "."))
    return normalize("NFKC", label).casefold().rstrip(".")


def _read(
    source: Any,
    text_name: str | None,
    label_name: str | None,
    decoding: Decoding,
    train: Labelled | None = None,
) -> Labelled:
    tables: list[tuple[Any, Any]]
    if hasattr(source, "columns"):
        tables, found = [(None, Frame(source))], Labelled("the DataFrame")
    else:
        paths, asked = [existing(path) for path in source], text_name is not None and train is None
        tables = [(path, layout_of(path, decoding, asked)) for path in unpacked(paths)]
        names = ("the sample movie reviews" if p == sample_corpus() else str(p) for p in paths[:5])
        found = Labelled(", ".join(names))
    for path, layout in tables:
        table = layout if isinstance(layout, Table) else None
        if table is None and train is None:
            raise InputError(f"{path} has no labels. Give --sentiment a table of texts and labels.")
        text = text_column(table, text_name) if table else 0
        table = table or Table(path, decoding, "\0", 1)
        label = (
            _dev_label_column(table, text, train)
            if train
            else _label_column(table, text, label_name)
        )
        rows, ids = [cells for _, cells in table.rows()], table.named(ID_NAMES)
        if (
            not table.names
            and 0 not in (text, label)
            and len({row[0] for row in rows}) == len(rows)
        ):
            ids = [0]
        found.column = "" if label is None else table.label(label)
        for row in rows:
            found.ids.append(row[ids[0]].strip() if ids else str(len(found.ids)))
            found.texts.append(table.text_of(row))
            found.labels.append("" if label is None else row[label].strip())
    if not found.texts:
        raise InputError(f"{found.name} holds no documents.")
    return found


def read_labelled(
    train: Any,
    dev: Any,
    text_name: str | None = None,
    label_name: str | None = None,
    decoding: Decoding = UTF_8,
) -> tuple[Labelled, Labelled | None]:
    """TRAIN, and DEV if there is one, with one spelling for each label.

    Each is a list of paths, or a DataFrame.
    """
    parts = [_read(train, text_name, label_name, decoding)]
    if has_dev := hasattr(dev, "columns") or len(dev) > 0:
        parts.append(_read(dev, text_name, label_name, decoding, parts[0]))
    spellings: dict[str | float, str] = {}
    for part in parts:
        part.labels = [spellings.setdefault(_key(label), label) for label in part.labels]
    classes = set(parts[0].labels) - {""}
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{parts[0].name} has {len(classes):,} different labels, and a classifier here takes 2 "
            f"to {MOST_CLASSES}. Check the file, or choose another column with --label-column."
        )
    if has_dev and any(parts[1].labels) and classes.isdisjoint(parts[1].labels):
        raise InputError(
            f"{parts[1].name} has none of the labels of {parts[0].name} "
            f"({', '.join(sorted(classes)[:5])}). "
            "Use the same labels in both, or remove its label column."
        )
    return parts[0], parts[1] if has_dev else None
