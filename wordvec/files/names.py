"""The names of the files that we write in an output folder."""

from fnmatch import fnmatchcase
from pathlib import Path

PARAMETERS = "savedParameters.npz"
RUN_FILES = (
    "savedW1.data",
    "savedW2*.data",
    PARAMETERS,
    "vocab.txt",
    "run.json",
    "nll.csv",
    "phrases.tsv",
    "rare.txt",
)
RESULT_FILES = (
    "prob7output.txt",
    "prob8output.txt",
    "intrinsic-predictions.csv",
    "evaluation.csv",
    "sentiment.csv",
    "words.png",
    "nll.png",
    "comparison.csv",
    "comparison.png",
)


def _matches(path: Path, patterns: tuple[str, ...]) -> bool:
    """In any case, as Windows and macOS take `Vocab.txt` for `vocab.txt`."""
    return any(fnmatchcase(path.name.lower(), pattern.lower()) for pattern in patterns)


def is_run_file(path: Path) -> bool:
    return _matches(path, RUN_FILES)


def is_ours(path: Path) -> bool:
    """Whether this name, in an output folder, is one that we write."""
    return any(map(path.match, (*RUN_FILES, *RESULT_FILES, "history", "checkpoint-*.npz")))
