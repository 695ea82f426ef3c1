"""The formats that we do not read, each with its signature and its cure."""

import re
from functools import cache
from typing import NamedTuple

from wordvec.errors import InputError


class Format(NamedTuple):
    name: str
    cure: str
    start: bytes = rb"(?!)"  # a pattern for the file's first bytes
    suffixes: str = ""


AS_TEXT, AS_CSV, UNPACK = "Save it as plain text", "Save it as CSV", "Unpack it"
SENTENCES = "Write out just its words, a sentence on each line"
NO_PICKLE = "We never unpickle, as that can run code. If you trust it, "
SAVE_VECTORS = "word2vec.save_model(word2vec.Model(words, matrix), folder)"

# The first that matches names the file.
NOT_TEXT = (
    Format("a spreadsheet", AS_CSV, suffixes=".xlsx .xls .ods .numbers"),
    Format("a word processor's file", AS_TEXT, rb"\{\\rtf", ".docx .doc .odt .rtf .pages"),
    Format("an e-book", AS_TEXT, suffixes=".epub"),
    Format("a PDF", "Take its text out first, as with pdftotext", rb"%PDF-", ".pdf"),
    Format("a picture", "Move it out of the way", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a"),
    Format(
        "a NumPy array, which holds no words",
        f"Load it with numpy.load, and save it with its words: {SAVE_VECTORS}",
        rb"\x93NUMPY",
        ".npz",
    ),
    Format(
        "a gensim model, which is a pickle",
        NO_PICKLE + "load it in gensim, and write its vectors with save_word2vec_format",
        rb"\x80[\x02-\x05].{0,20}gensim",
    ),
    Format(
        "a pickle",
        NO_PICKLE + f"load it yourself, and save text as CSV, or vectors with {SAVE_VECTORS}",
        rb"\x80[\x02-\x05]",
    ),
    Format("a fastText model", "Give it to --vectors", rb"\xba\x16\x4f\x2f"),
    Format("a zip archive", "Unpack it. Only a corpus named .zip is read as it is", rb"PK\x03\x04"),
    Format("a tar archive", UNPACK, rb".{257}ustar[\0 ][0 ][0\0]", ".tar .tgz"),
    Format("a 7z, RAR or Zstandard archive", UNPACK, rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd"),
    Format("compressed with gzip", "Unpack it, or end its name in .gz", rb"\x1f\x8b"),
    Format("compressed with bzip2", "Unpack it, or end its name in .bz2", rb"BZh\d1AY&SY"),
    Format("compressed with xz", "Unpack it, or end its name in .xz", rb"\xfd7zXZ"),
    Format("a Parquet table", f"{AS_CSV}. Only a corpus named .parquet is read", rb"PAR1\x15"),
    Format("an Arrow, HDF5 or SQLite file", AS_CSV, rb"ARROW1\0|\x89HDF|SQLite format 3\0"),
    Format(
        "only a Git LFS pointer to the real file",
        "Get that with: git lfs pull",
        rb"version https://git-lfs",
    ),
)

# These are text, but most of what they hold is not the corpus's words.
_TAG = rb"[ \t](?:[BIE]-[A-Za-z_-]+|O)\n"
NOT_PROSE = (
    Format(
        "a CoNLL-U treebank",
        f"{SENTENCES}: they follow `# text =`, or are the second column",
        rb"(?:#[^\n]*\n)*1(?:-\d)?(?:\t[^\t\n]+){9}\n[12](?:-\d)?\t",
        ".conllu",
    ),
    Format(
        "a CoNLL file, with a token and its tags on each line",
        f"{SENTENCES}: they are the first column",
        rb"-DOCSTART-|(?:\S+(?:[ \t]\S+){0,3}%b\n?){8}" % _TAG,
        ".conll .iob",
    ),
    Format(
        "a subtitle file (SRT or WebVTT)",
        "Save its text without the time stamps",
        rb"WEBVTT|\d+\n\d\d:\d\d:\d\d[,.]\d+ -->",
        ".srt .vtt",
    ),
    Format(
        "a Wikipedia dump in XML",
        "Take its text out first, as with WikiExtractor",
        rb"(?:<\?xml[^>]*>\s*)?<mediawiki ",
    ),
)


@cache
def _any_of(formats: tuple[Format, ...]) -> tuple[re.Pattern[bytes], set[str]]:
    """One quick test for all, as a corpus may have very many files."""
    pattern = re.compile(b"|".join(b"(?:%b)" % kind.start for kind in formats), re.S)
    return pattern, {suffix for kind in formats for suffix in kind.suffixes.split()}


def refuse(formats: tuple[Format, ...], name: object, suffix: str, start: bytes) -> None:
    """Raise if a file with this suffix and these first bytes has one of the formats."""
    pattern, suffixes = _any_of(formats)
    for kind in formats if suffix in suffixes or pattern.match(start) else ():
        if suffix in kind.suffixes.split() or re.match(kind.start, start, re.S):
            raise InputError(f"{name} is {kind.name}. {kind.cure}.")
