"""The rules that turn text into words: markup, the tokenizers, case and stop words."""

import html.entities
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from wordvec.errors import InputError
from wordvec.files.streams import open_text
from wordvec.settings import Settings

UNK = "<UNK>"
BREAK = ""  # among words, this stands for punctuation, which no phrase may cross

# Only real elements count as tags, so that `List<String>` and `a<b and c>d` lose nothing.
ELEMENTS = (
    "a|abbr|article|aside|b|big|blockquote|body|br|caption|center|cite|code|dd|del|div|dl|doc|dt|"
    "em|figcaption|figure|font|footer|h[1-6]|head|header|hr|html|i|iframe|img|input|ins|li|link|mark|"
    "meta|nav|ol|p|pre|q|ref|s|section|small|span|strike|strong|sub|sup|table|tbody|td|tfoot|th|"
    "thead|title|tr|tt|u|ul|wbr"
)
TAG_MARK, LONGEST_TAG = "\x01", 30_000
_VALUE = r"""(?:"[^"<>\n\x01]{0,2000}"|'[^'<>\n\x01]{0,2000}'|[^\s<>"'\x01]{1,2000}?)"""
_NAME = r" {1,9}[\w:-]{1,40}"
_FLAG = r" (?i:alt|async|checked|controls|defer|disabled|hidden|required|selected)"
_INSIDE = rf"/?(?i:{ELEMENTS})(?:{_NAME} ?= ?{_VALUE}|{_FLAG}){{0,12}} {{0,9}}/?"
_UNSEEN = r"!--[^<\n\x01]{0,4000}?--|(?i:(script|style)[^<>\n\x01]{0,400}>[^<\n\x01]{0,20000}</\1)"
TAGS = {  # by the character that starts them. The last is a terminal's colour code.
    "<": re.compile(f"<(?:{_UNSEEN}|{_INSIDE})>"),
    "&": re.compile(f"&lt;{_INSIDE}(?:&gt;|>)"),
    "\x1b": re.compile(r"\x1b\[[\d;]{0,30}m"),
}
ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u2060\ufeff"))  # soft hyphen, word joiner, BOM
PLAIN = INVISIBLE | {ord("’"): "'", ord("ʼ"): "'"} | dict.fromkeys([*range(32), 127, 0x200B], " ")
BY_LETTERS = ("words", "chinese")  # tokenizers for which a word is a run of letters and digits
HAN = re.compile(r"[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+")
CLITICS = ("s", "t", "d", "m", "ll", "re", "ve")


def without_tags(text: str) -> str:
    for start, tag in TAGS.items():
        if start in text:
            text = tag.sub(f" {TAG_MARK} ", text)
    return text


def without_entities(text: str) -> str:
    def character(entity: re.Match[str]) -> str:
        name = entity[1]
        if name[0] != "#" and name + ";" not in html.entities.html5:
            return html.unescape(entity[0]) if entity[0].startswith("&amp;") else entity[0]
        return html.unescape(f"&{name};").replace("\n", " ")

    return ENTITY.sub(character, text) if "&" in text else text


def segmented(text: str) -> str:
    """With spaces round each Chinese word."""
    if find_spec("rjieba") is None:
        raise InputError("--tokenizer chinese needs the rjieba package. Run: pip install rjieba")
    cut = import_module("rjieba").cut
    return HAN.sub(lambda run: f" {' '.join(cut(run[0]))} ", text)


def normal(word: str) -> str:
    """One spelling for what looks the same: composed accents, and the plain apostrophe."""
    return (
        word
        if word.isascii() and word.isprintable()
        else unicodedata.normalize("NFC", word.translate(PLAIN))
    )


def lower(word: str) -> str:
    """`İstanbul` gives `istanbul`, where str.lower leaves a second dot on the i."""
    return normal(word.lower().replace("i\u0307", "i"))


@cache
def _words(ascii_only: bool) -> Callable[[str], list[str]]:
    """Python's own `re` is the faster, but only `regex` knows which characters are marks."""
    run = "[A-Za-z0-9]+" if ascii_only else r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
    pattern = rf"(<(?i:unk)>|{run}(?:['\u200c\u200d]{run})*)|\S"  # those two join a word's letters
    return import_module("re" if ascii_only else "regex").compile(pattern).findall


@cache
def _nltk() -> Callable[[str], list[str]]:
    from nltk.tokenize import NLTKWordTokenizer

    nltk = NLTKWordTokenizer()
    # `cannot`, `gonna` and the like, wherever they stand
    anywhere = (re.sub(r"\(\?[i=].*?\)|\\b", "", rule.pattern) for rule in nltk.CONTRACTIONS2)
    contraction = re.compile("|".join(anywhere), re.I)
    # NLTK runs some thirty patterns, which treat all numbers alike, and all letters that are no
    # part of a contraction. So `(Paris,1837)` goes as `(x,0)` did.
    letter = r"[^\W\d_]"
    runs = re.compile(rf"((?<!['\d])\d+|(?<!'|{letter}){letter}+(?!{letter}|'[tT]))")

    @lru_cache(2**16)
    def template(shape: str) -> str:
        return re.sub("[x0]", "%s", " ".join(nltk.tokenize(shape)).replace("%", "%%"))

    def tokenize(piece: str) -> list[str]:
        if piece.upper() == UNK:
            return [piece]
        parts = runs.split(piece)
        found = tuple(parts[1::2])
        parts[1::2] = kinds = ["x" if r.isalpha() else "0" if r.isdecimal() else "" for r in found]
        if "" in kinds or {"x", "0"} & {*"".join(parts[::2])} or contraction.search(piece):
            return nltk.tokenize(piece)
        return (template("".join(parts)) % found).split()

    return tokenize


def tokenize(text: str, settings: Settings) -> list[str]:
    """The words of some text that has no markup left, with BREAK for what is punctuation."""
    words: list[str] = []
    for i, part in enumerate(text.split(TAG_MARK)):
        words += [BREAK] if i else []
        for piece in normal(part).split():
            if settings.tokenizer in BY_LETTERS:
                words += _words(piece.isascii())(piece)
            else:
                words += _nltk()(piece) if settings.tokenizer == "nltk" else [piece]
    if not settings.keep_case:
        words = [*map(lower, words)]
    return [UNK if word[:1] == "<" and word.upper() == UNK else word for word in words]


def stop_words(name: str) -> frozenset[str]:
    """The list that `--stopwords` names, in lower case."""
    if name.lower() == "none":
        return frozenset()
    path = Path(__file__).with_name("english.txt") if name.lower() == "english" else Path(name)
    if path.is_file():
        with open_text(path) as file:
            lines = [line for line in file if not line.lstrip().startswith("# ")]
        words = [word.strip('"') for word in re.split(r"[\s,;]+", " ".join(lines))]
    else:
        words = _nltk_stop_words(name)
    return frozenset(lower(word) for word in words if word)


def _nltk_stop_words(name: str) -> list[str]:
    if not name.isalpha():
        raise InputError(f"--stopwords: the file {name} does not exist.")
    from nltk.corpus import stopwords

    try:
        languages = stopwords.fileids()
    except LookupError:
        raise InputError(
            f"--stopwords {name} is not a file, and NLTK's lists for other languages are not "
            "installed. Get them with: python -m nltk.downloader stopwords"
        ) from None
    if name.lower() not in languages:
        raise InputError(f"--stopwords {name} is not a file, nor one of: {', '.join(languages)}.")
    return stopwords.words(name.lower())


def is_stop_word(word: str, stop: Collection[str]) -> bool:
    """Whether a word is on the list in any case, or is a contraction of one that is."""
    if not stop or (word := word.lower()) in stop or "'" not in word:
        return word in stop
    head, *tails = word.split("'")
    if head in ("", "n"):  # NLTK's tokenizer splits off 's and n't
        head = tails[0] if tails[0] != "t" else "not"
    return head in stop and all(tail in CLITICS for tail in tails)


def refuse_unsegmented(words: Sequence[str], counts: Any) -> None:
    """Stop if much of the text is in a script that writes no spaces between its words."""
    unspaced = re.compile(
        r"[\u3400-\u9fff]{5}|[\u3040-\u309f\u3400-\u9fff]{8}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20}"
    )
    runs = [i for i, word in enumerate(words) if not word.isascii() and unspaced.search(word)]
    if runs:
        characters = np.array([len(word) for word in words]) * counts
        if characters[runs].sum() > 0.3 * characters.sum():
            raise InputError(
                f"The corpus has no spaces between its words, as in {words[runs[0]][:20]!r}, so it "
                "needs segmenting first. For Chinese, give --tokenizer chinese. Else split it with "
                "a tool such as MeCab (Japanese) or PyThaiNLP (Thai), with spaces between words."
            )
