"""Opening the user's files, compressed or not, and writing ours all or nothing."""

import bz2
import codecs
import gzip
import hashlib
import importlib.util
import io
import lzma
import os
import secrets
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from wordvec.errors import InputError, UsageError
from wordvec.files import formats

AnyPath = str | os.PathLike[str]
File = Path | zipfile.Path
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_built_in: set[Path] = set()  # packages' files, which are UTF-8 whatever `--encoding` says


def uncompressed(path: Path) -> Path:
    """The name that a file has once it is decompressed."""
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


def suffix_of(path: File) -> str:
    """In lower case, once the file is decompressed."""
    stem, suffix = os.path.splitext(path.name.lower())
    return os.path.splitext(stem)[1] if suffix in OPENERS else suffix


def opener(path: Path) -> Callable[..., Any]:
    return OPENERS.get(path.suffix.lower(), open)


def existing(path: AnyPath) -> Path:
    """The path of a file that we can read, more than once."""
    path = Path(path)
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Check the name; the current folder is {Path.cwd()}."
        )
    if not path.is_file():
        raise InputError(
            f"{path} is a {'folder' if path.is_dir() else 'stream'}. Give a saved file."
        )
    return path


@contextmanager
def open_bytes(path: File) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
        except OSError:
            existing(str(path))
            raise
        except (RuntimeError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} cannot be read ({error}). Unpack the archive.") from None
        try:
            decompress = OPENERS.get(path.suffix.lower())
            yield stack.enter_context(decompress(file)) if decompress else file
        except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
            if getattr(error, "errno", None):  # the system's error, not the decompressor's
                raise
            raise InputError(
                f"{path} is cut short, or is not a {path.suffix} file ({error}). "
                "Copy or download it again."
            ) from None


def codec(encoding: str | None) -> str:
    """Python's name for an encoding. UTF-8 may start with a byte-order mark."""
    try:
        "".encode(name := codecs.lookup(encoding or "utf-8").name)
    except LookupError:
        raise UsageError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from None
    return "utf-8-sig" if name == "utf-8" else name


@dataclass(frozen=True)
class Decoding:
    """`--encoding` and `--encoding-errors`."""

    encoding: str | None = None
    errors: str | None = None

    def __post_init__(self) -> None:
        codec(self.encoding)
        if self.errors not in (None, *ERRORS):
            raise UsageError(f"--encoding-errors must be {' or '.join(ERRORS)}.")


ERRORS = ("strict", "replace")
UTF_8 = Decoding()


class NotDecodable(InputError):
    def __init__(self, path: File, line: int, encoding: str | None) -> None:
        self.place = f"{path}, line {line}"
        super().__init__(
            f"{self.place}: this is not {encoding or 'UTF-8'} text. Save the file as UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        )


@contextmanager
def open_text(path: File, decoding: Decoding = UTF_8) -> Iterator[IO[str]]:
    """A file's text, with every kind of line end as \\n."""
    encoding = None if isinstance(path, Path) and path in _built_in else decoding.encoding
    try:
        with open_bytes(path) as raw:
            formats.refuse(formats.NOT_TEXT, path, suffix_of(path), start := raw.read(400))
            text = start.decode(codec(encoding), "replace")
            if "\0" * 2 in text or text.count("\0") > 2 + len(text) // 8:
                raise NotDecodable(path, 1, encoding)  # UTF-16 and binary data can pass as UTF-8
            raw.seek(0)
            with io.TextIOWrapper(raw, codec(encoding), decoding.errors) as file:
                yield file
    except UnicodeError:
        raise NotDecodable(path, _first_bad_line(path, encoding), encoding) from None


@contextmanager
def naming_undecodable(paths: Iterable[File], decoding: Decoding) -> Iterator[None]:
    """If one of a corpus's files fails to decode, name all that do.

    Another --encoding would garble the rest, so it is advised only if there is no rest.
    """
    try:
        yield
    except NotDecodable as first:
        places, texts = [], [path for path in paths if suffix_of(path) != ".parquet"]
        for path in texts:
            try:
                with open_text(path, decoding) as file:
                    while file.read(2**20):
                        pass
            except NotDecodable as error:
                places.append(error.place)
        replace = " With --encoding-errors replace, what cannot be decoded becomes U+FFFD."
        replace *= decoding.errors != "replace"
        if len(texts) == 1:
            raise InputError(f"{first}{replace}") from None
        other = ", or name their encoding with --encoding" * (len(places) == len(texts))
        raise InputError(
            f"{len(places):,} of the {len(texts):,} files cannot be read as "
            f"{decoding.encoding or 'UTF-8'}:\n  " + "\n  ".join(places) + "\n"
            f"Save those again as {decoding.encoding or 'UTF-8'}{other}.{replace}"
        ) from None


def _first_bad_line(path: File, encoding: str | None) -> int:
    line = 1
    with open_bytes(path) as raw, io.TextIOWrapper(raw, codec(encoding), "replace") as file:
        try:
            while block := file.read(2**20):
                good, bad, _ = block.replace("\0", "\ufffd").partition("\ufffd")
                line += good.count("\n")
                if bad:
                    break
        except UnicodeError:  # UTF-16 that lacks its byte-order mark
            pass
    return line


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(4)}-{path.name}")
    try:
        yield partial
        flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until a file is on the disk."""
    with open(path, "rb+") as file:
        os.fsync(file.fileno())


def sha256(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with open(path, "rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def read_arrays(path: Path, *names: str) -> dict[str, np.ndarray]:
    """The named arrays of an .npz file, or all. Raises ValueError if it is damaged or pickled."""
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as saved:
            return {name: saved[name] for name in names or saved.files}
    except (KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(error) from None


def package_file(package: str, relative: str) -> Path:
    """A data file of an installed package, found without running any of its code."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f"The {package} package is missing. Run: pip install -r requirements.txt")
    _built_in.add(path := Path(spec.origin).parent / relative)
    return path
