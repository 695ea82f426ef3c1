"""The output folder: saves that are all or nothing, and a history in which nothing is lost.

Several files cannot be renamed at once. So a run is written to a hidden staging folder and marked
complete; then the old run moves to history/, and the new files move in. Whoever opens the folder
next finishes a marked save, and discards an unmarked one.
"""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from wordvec.errors import InputError, log
from wordvec.files.names import RESULT_FILES, RUN_FILES
from wordvec.files.streams import flush, replacing, sha256

STAGING, WRITTEN = ".saving", ".results.json"  # the latter has a hash of each result as we wrote it
COMPLETE, CLEARED = ".complete", ".cleared"  # marks: the old run is still to move, or has moved


def _lock(path: Path) -> BaseFileLock:
    return _lock_of(path, os.getpid())


@cache
def _lock_of(path: Path, process: int) -> BaseFileLock:
    """One object for each path, so that its holder may take it again. A fork gets its own."""
    return FileLock(path)


def prepare(folder: Path) -> None:
    """Make the folder, and find out now if it cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {folder} ({error.strerror}). "
            "Choose another with --output-dir."
        ) from None


@contextmanager
def reserved(folder: Path) -> Iterator[None]:
    """Keep other trainings out of the folder. The system frees the lock if we are killed."""
    prepare(folder)
    with ExitStack() as stack:
        try:
            stack.enter_context(_lock(folder.resolve() / ".training.lock").acquire(timeout=0))
        except Timeout:
            raise InputError(
                f"Another training is using {folder}. Wait for it, or choose another --output-dir."
            ) from None
        yield


@contextmanager
def opened(folder: Path) -> Iterator[None]:
    """Hold the folder still, with one whole run in it."""
    if not os.access(folder, os.W_OK):
        if (folder / STAGING / COMPLETE).exists() or (folder / STAGING / CLEARED).exists():
            raise InputError(
                f"A save in {folder} was interrupted. Make it writable, so that it can finish."
            )
        yield
        return
    with _lock(folder.resolve() / ".lock"):
        _settle(folder)
        yield


@contextmanager
def holding_run(folder: Path) -> Iterator[None]:
    """Like `opened`, for reading: the folder must hold a run."""
    if (folder / "savedW1.data").exists() or (folder / STAGING).exists():
        with opened(folder):
            if (folder / "savedW1.data").exists():
                yield
                return
    raise InputError(
        f"There is no saved run in {folder}. Make one with --train, or name another folder with "
        "--output-dir, or a vector file with --vectors."
    )


def fingerprint(folder: Path) -> object:
    """Something that changes when the folder's run does."""
    with holding_run(folder):
        status = (folder / "savedW1.data").stat()
    return folder.resolve(), status.st_ino, status.st_size, status.st_mtime_ns


def _settle(folder: Path) -> None:
    staging = folder / STAGING
    if (staging / COMPLETE).exists():
        plan = json.loads((staging / COMPLETE).read_bytes())
        for name in plan["old"]:
            if Path(name).name == name and (folder / name).exists():
                (folder / name).replace(folder / "history" / Path(plan["history"]).name / name)
        (staging / COMPLETE).replace(staging / CLEARED)
    if (staging / CLEARED).exists():
        for path in sorted(staging.glob("[!.]*")):
            path.replace(folder / path.name)
    if staging.exists():
        shutil.rmtree(staging)


def _new_history(folder: Path) -> Path:
    name, again = time.strftime("%Y-%m-%d_%H-%M-%S"), 1
    while (path := folder / "history" / (name if again == 1 else f"{name}_{again}")).exists():
        again += 1
    path.mkdir(parents=True)
    return path


def _written(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / WRITTEN).read_bytes()))
    return {}


def save_run(
    folder: Path, write: Callable[[Path], None], same: Callable[[Path, Path], bool]
) -> None:
    """Have `write` fill a staging folder, and put its files in the place of the old run's."""
    with reserved(folder), opened(folder):
        staging, history = folder / STAGING, None
        try:
            staging.mkdir()
            write(staging)
            new = [path.name for pattern in RUN_FILES for path in sorted(staging.glob(pattern))]
            for name in new:
                flush(staging / name)
            old = [path.name for pattern in RUN_FILES for path in folder.glob(pattern)]
            if old and not same(folder, staging):
                history = _new_history(folder)
                made = dict.fromkeys((*RESULT_FILES, *_written(folder), WRITTEN))
                old += [name for name in made if (folder / name).is_file()]
            with replacing(staging / COMPLETE) as mark:
                plan = {"history": history and history.name, "old": old if history else []}
                mark.write_text(json.dumps(plan))
        finally:
            _settle(folder)
    if history:
        log.info("The earlier run and its results are now in %s", history)
    log.info("Wrote %s", ", ".join(str(folder / name) for name in new))


def adopt(folder: Path) -> None:
    """Make this an output folder, though it holds no run."""
    prepare(folder)
    (folder / WRITTEN).touch()


def save_result(folder: Path, path: Path, write: Callable[[Path], object]) -> None:
    """Write a file, all or nothing. If `folder` is an output folder, and a different file is in the
    way, that file is first kept in its history/replaced/.
    """
    with replacing(path) as partial:
        write(partial)
        if (folder / "savedW1.data").exists() or (folder / WRITTEN).exists():
            with opened(folder):
                _keep_replaced(folder, path, sha256(partial))
    log.info("Wrote %s", path)


def _keep_replaced(folder: Path, path: Path, new_hash: str) -> None:
    written, inside = _written(folder), path.resolve().parent == folder.resolve()
    if path.exists() and (old_hash := sha256(path)) != new_hash:
        kept = folder / "history" / "replaced" / f"{old_hash[:10]}-{path.name}"
        if not kept.exists() or sha256(kept) != old_hash:
            with replacing(kept) as copy:
                shutil.copyfile(path, copy)
        log.info("The %s that was there is kept as %s", path.name, kept)
    if inside:
        with replacing(folder / WRITTEN) as record:
            record.write_text(json.dumps(written | {path.name: new_hash}, indent=1))
