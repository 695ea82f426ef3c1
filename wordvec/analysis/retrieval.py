"""`--search` and `--embed`: a vector for each document of a corpus, a stretch at a time."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvec.errors import InputError, UnknownWordError, log
from wordvec.files.documents import FILE_OPTIONS, open_documents
from wordvec.files.streams import AnyPath
from wordvec.files.vector_writer import write_rows
from wordvec.runs import record, results
from wordvec.runs.folder import save_result
from wordvec.runs.model import Model
from wordvec.runs.subwords import unit
from wordvec.runs.texts import embedded
from wordvec.settings import number

if TYPE_CHECKING:
    import pandas as pd


def _documents(source: Any, model: Model, options: dict[str, Any]) -> Any:
    """With no source, the corpus that the run was trained on, read as it was then."""
    if unknown := options.keys() - set(FILE_OPTIONS):
        raise TypeError(f"{min(unknown)!r} is no option here. They are: {', '.join(FILE_OPTIONS)}.")
    if source is None and model.run:
        origin = model.run.corpus
        if not (source := "sample" if origin["name"] == "sample" else record.corpus_paths(origin)):
            raise InputError("This run's text came from Python. Give the documents, as --corpus.")
        options = {name: options.get(name) or origin.get(name) for name in FILE_OPTIONS}
    return open_documents(source, **options)


def _lines(blocks: Iterable[str], wanted: list[int]) -> list[str]:
    found, first = {line: list[str]() for line in wanted}, 0
    for block in blocks:
        last = first + block.count("\n")
        if inside := [line for line in wanted if first <= line <= last]:
            lines = block.split("\n")
            for line in inside:
                found[line].append(lines[line - first])
        if (first := last) > max(wanted):
            break
    return [" ".join("".join(parts).split()) for parts in found.values()]


def search_documents(
    text: str,
    source: Any = None,
    *,
    top: int = 10,
    weighting: str = "sif",
    model: Model,
    **options: Any,
) -> "pd.DataFrame":
    """The documents whose vectors have the highest cosine with the text's. They count from 0."""
    top, query = number("top", top, int, 1), unit(model.embed([text], weighting)[0])
    if not query.any():
        raise UnknownWordError(f"No word of {text!r} has a vector. Try other words.")
    if isinstance(source, Iterator):  # which is to be read twice
        source, again = itertools.tee(source)
    else:
        again = source
    (documents := _documents(source, model, options)).announce()
    numbers, cosines, done = np.zeros(0, int), np.zeros(0, np.float32), 0
    for means, sizes in embedded(documents.blocks(), model, weighting):
        numbers = np.append(numbers, done + np.flatnonzero(sizes))
        cosines = np.append(cosines, np.einsum("ij,j->i", unit(means[sizes > 0]), query))
        best = np.argsort(-cosines, kind="stable")[:top]
        numbers, cosines, done = numbers[best], cosines[best], done + len(sizes)
    if not len(numbers):
        raise InputError("No document has a word with a vector. Check --corpus and --text-column.")
    texts = _lines(_documents(again, model, options).blocks(), numbers.tolist())
    return results.table({"document": numbers, "cosine": cosines, "text": texts})


def embed_documents(
    source: Any = None,
    path: AnyPath = "outputs/embeddings.csv",
    *,
    weighting: str = "mean",
    model: Model,
    **options: Any,
) -> None:
    """Write a CSV file with a row for each document: its number, its known words, and its mean."""
    (documents := _documents(source, model, options)).announce()
    parts = embedded(documents.blocks(), model, weighting)

    def write(partial: Path) -> None:
        done, empty, names = 0, 0, (f"d{i}" for i in range(model.vectors.shape[1]))
        with open(partial, "wb") as file:
            file.write(f"document,known_words,{','.join(names)}\n".encode())
            for means, sizes in parts:
                starts = (b"%d,%d," % row for row in enumerate(sizes.tolist(), done))
                write_rows(file, starts, means, b",")
                done, empty = done + len(sizes), empty + int((sizes == 0).sum())
        log.info(f"Embedded {done:,} documents. {empty:,} have no known word, and are zeros.")

    save_result(Path(path).parent, Path(path), write)
