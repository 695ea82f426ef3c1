"""Tables whose format names the columns: JSON Lines, Parquet, and fastText's labelled lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from wordvec.errors import InputError
from wordvec.files.layouts import top_lines
from wordvec.files.streams import Decoding, File, open_bytes
from wordvec.files.tables import Line, Row, Table, plain_name

OBJECTS = "\0"  # stands for a list of objects, in which we cannot tell what is text
LABEL = re.compile(r"__label__(\S*)")


class Records(Table):
    """A row is a record whose keys are the columns, with `a.b` for those of an inner record."""

    escapes_line_ends = False

    def cells(self, number: int, record: dict[str, str]) -> Row:
        names = self.names or []
        if self.text is not None:
            own = names[self.text]
            if record.get(own) == OBJECTS:
                raise self.error(number, f"{own!r} is a list of objects. Make it one string")
            for key in record:
                new, rival = key not in names, plain_name(key) in self.rivals
                if (new and rival) if own in record else (new or rival):
                    raise self.error(
                        number,
                        f"this row has {key!r}, where others have their text under {own!r}. "
                        "Use one key, or choose it with --text-column",
                    )
        return number, [record.get(name, "").replace(OBJECTS, " ") for name in names]


def _flattened(record: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _as_text(value)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        parts = [OBJECTS if isinstance(item, dict) else _as_text(item) for item in value]
        return OBJECTS if OBJECTS in parts else " ".join(parts)
    return "" if value is None or (isinstance(value, float) and value != value) else str(value)


class JsonLines(Records):
    def split(self, numbered: Iterable[Line]) -> Iterator[Row]:
        return (self.cells(n, self.record(n, line)) for n, line in numbered if line.strip())

    def record(self, number: int, line: str) -> dict[str, str]:
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            problem = f"not JSON ({getattr(error, 'msg', error)})"
            raise self.error(number, f"{problem}. Put one whole object on each line") from None
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            raise self.error(number, "a list of objects. Put one object on each line")
        return dict(_flattened(value if isinstance(value, dict) else {"text": value}))


def open_json_lines(path: File, decoding: Decoding) -> Table:
    blank = JsonLines(path, decoding, " ", 0)
    keys = {key: 0 for line in top_lines(path, decoding) for key in blank.record(*line)}
    return JsonLines(path, decoding, " ", len(keys), list(keys))


class Parquet(Records):
    def rows(self, strict: bool = True, empty: bool = False) -> Iterator[Row]:
        number = 0
        with _parquet_file(self.path) as file:
            for batch in file.iter_batches(1000):
                for record in _text_columns(pa.table(batch)).to_pylist():
                    number += 1
                    yield self.cells(number, dict(_flattened(record)))

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, row {line}: {problem}.")


@contextmanager
def _parquet_file(path: File) -> Iterator[Any]:
    from pyarrow import parquet

    try:
        with open_bytes(path) as file:
            yield parquet.ParquetFile(file)
    except pa.ArrowException as error:
        raise InputError(
            f"{path} is cut short, or is not a Parquet table ({error}). Copy or download it again."
        ) from None


def _text_columns(table: Any) -> Any:
    """With inner records spread out, and without raw bytes, as of images."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    binary = (pa.binary(), pa.large_binary())
    return table.drop_columns([field.name for field in table.schema if field.type in binary])


def open_parquet(path: File) -> Table:
    with _parquet_file(path) as file:
        names = _text_columns(file.schema_arrow.empty_table()).column_names
    return Parquet(path, Decoding(), " ", len(names), names)


class Frame(Table):
    """A DataFrame. Its `path` is only a name for messages."""

    escapes_line_ends = False

    def __init__(self, frame: Any) -> None:
        names = [*map(str, frame.columns)]
        super().__init__(Path("the DataFrame"), Decoding(), " ", len(names), names)
        self.frame = frame.astype(object).where(frame.notna(), None)

    def rows(self, strict: bool = True, empty: bool = False) -> Iterator[Row]:
        for number, row in enumerate(self.frame.itertuples(index=False, name=None)):
            yield number, [*map(_as_text, row)]


class FastTextLines(Table):
    """`__label__pos what a film`"""

    escapes_line_ends = False

    def split(self, numbered: Iterable[Line]) -> Iterator[Row]:
        for number, line in numbered:
            yield number, [" ".join(LABEL.findall(line)), LABEL.sub(" ", line).strip()]
