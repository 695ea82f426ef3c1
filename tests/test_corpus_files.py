"""Corpora as people bring them: containers, wrapped books, folders, and values from Python."""

import gzip
import json
import pickle
import textwrap
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, PLAIN, corpus_of, documents_of, topic_lines, write

import word2vec
from word2vec import InputError
from wordvec.files import documents

LINES = topic_lines(60)
PARAGRAPHS = [". ".join(LINES[i : i + 6]) + "." for i in range(0, 60, 6)]
BOOK = "\n\n".join(textwrap.fill(paragraph, 70) for paragraph in PARAGRAPHS) + "\n"


def counts_of(source, **options):
    corpus = corpus_of(source, **options)
    return dict(zip(corpus.words, corpus.counts.tolist(), strict=True))


def zipped(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, text in members.items():
            archive.writestr(member, text)
    return name


def parquet(name, **columns):
    pd.DataFrame(columns).to_parquet(name)
    return name


CONTAINERS = {
    "blank lines": lambda: write("c.txt", "\n\n" + "\n\n \n".join(LINES) + "\n\n"),
    "CRLF": lambda: write("c.txt", "\r\n".join(LINES) + "\r\n"),
    "tsv": lambda: write("c.tsv", "id\ttext\n0\t\n" + "".join(f"1\t{x}\n" for x in LINES)),
    "jsonl": lambda: write("c", "".join(json.dumps({"text": x}) + "\n" for x in LINES)),
    "parquet": lambda: parquet("c.parquet", label=range(61), text=[None, *LINES]),
    "parquet of tokens": lambda: parquet("c.parquet", tokens=[x.split() for x in LINES]),
    "parquet of records": lambda: parquet("c.parquet", a=[{"b": x, "c": b"\xff"} for x in LINES]),
    "folder": lambda: [write(f"c/{i:02}.txt", x) for i, x in enumerate(LINES)][0].parent,
    "zip": lambda: zipped(
        "c.zip",
        {
            "c/b.txt.gz": gzip.compress("\n".join(LINES[30:]).encode()),
            "c/a/1.txt": "\n".join(LINES[:30]),
            "c/README": "about this corpus",
            "__MACOSX/c/a": "\0\0\0",
        },
    ),
    "glob": lambda: [write(f"{i:02}.txt", x) for i, x in enumerate(LINES)] and Path().glob("*.txt"),
    "set of names": lambda: {str(write(f"{i:02}.txt", x)) for i, x in enumerate(LINES)},
    "series with gaps": lambda: pd.Series([np.nan, *LINES[:9], None, pd.NA, "", *LINES[9:]]),
    "frame": lambda: pd.DataFrame({"label": 1, "text": LINES}),
    "tokens with a gap": lambda: [np.nan, *(line.split() for line in LINES)],
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_same_documents_give_the_same_bytes(container):
    models = [
        word2vec.trainer(corpus_of(source, preset="word2vec", sample=0.01, dim=8))
        for source in (LINES, CONTAINERS[container]())
    ]
    assert models[0].words == models[1].words
    assert models[0].W1.tobytes() == models[1].W1.tobytes()


@pytest.mark.parametrize("block", [7, 64, 2**22])
def test_a_wrapped_book_is_read_by_paragraph(monkeypatch, block):
    monkeypatch.setattr(documents, "BLOCK", block)
    book = write("book.txt", BOOK.replace("\n\n", "\n  \n", 3))
    expected = documents_of(corpus_of(PARAGRAPHS))
    assert documents_of(corpus_of(book)) == expected
    assert documents_of(corpus_of(book, documents="file")) == [sum(expected, [])]
    by_line = documents_of(corpus_of(book, documents="line"))
    assert by_line == documents_of(corpus_of(BOOK.splitlines()))


def test_the_first_line_says_how_documents_are_cut(cli):
    write("book.txt", BOOK)
    assert "by paragraph" in cli("--train --corpus book.txt --min-count 1").out.split("\n")[0]
    write("c.tsv", "id\ttext\n1\ta b c\n")
    assert "no effect" in cli("--train --corpus c.tsv --documents line", 2).err


@pytest.mark.parametrize("end", ["", "."])
def test_sentences_and_sequences_in_groups_stay_on_their_lines(end):
    text = "".join(line + end + "\n" * (1 + (i % 6 == 5)) for i, line in enumerate(LINES))
    assert documents_of(corpus_of(write("c.txt", text))) == [line.split() for line in LINES]


@pytest.mark.parametrize("separator", "\t,")
def test_baskets_keep_their_first_items(separator):
    text = (CASES / "baskets.txt").read_text().replace("\t", separator)
    for name in ("baskets.txt", "baskets.csv"):
        assert counts_of(write(name, text), tokenizer="words") == Counter(
            text.replace(",", " ").split()
        )


def test_baskets_of_one_size_are_text_or_get_a_cure_that_loses_nothing():
    assert sum(counts_of(write("b.txt", "milk\tjam\ttea\n" * 9)).values()) == 27
    with pytest.raises(InputError, match="If every cell is a word"):
        corpus_of(write("b.csv", "milk,jam,tea\n" * 9))


@pytest.mark.parametrize(
    ("case", "present", "absent"),
    [
        ("wiki-json", "café müller", "nthe u00e9 url"),
        ("wiki-doc", "page stove", "doc url https"),
        ("escaped-newlines.csv", "the great", "nthe n"),
        ("backslash-quotes.csv", "hello friend coffee", "1 0"),
        ("fasttext-labels.txt", "cat", "label pos neg"),
    ],
)
def test_markup_is_not_words(case, present, absent):
    words = set(counts_of(CASES / case))
    assert words >= set(present.split()) and words.isdisjoint(absent.split())


def test_a_windows_path_keeps_its_n():
    for file in (write("a.txt", r"open C:\new now"), write("a.csv", "id,text\n1,open C:\\new now")):
        assert documents_of(corpus_of(file)) == [["open", "c", "new", "now"]]


def test_the_dotted_capital_i_is_an_i():
    assert counts_of(CASES / "turkish.txt")["istanbul"] == 2


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("nested.jsonl", "line 2: 'text' is a list of objects"),
        ("tagged.conll", "is a CoNLL file"),
        ("treebank.conllu", "is a CoNLL-U treebank"),
        ("subtitles.srt", "is a subtitle file"),
        ("numpy-array.data", "is a NumPy array"),
    ],
)
def test_other_formats_are_named_under_any_name(case, message):
    for path in (CASES / case, write("renamed.txt", (CASES / case).read_bytes())):
        with pytest.raises(InputError, match=message):
            corpus_of(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps({"cat": [1.0]}), "is a pickle. We never unpickle"),
        (b"\x80\x04\x95" + bytes(8) + b"\x8c\x16gensim.models.word2vec", "save_word2vec_format"),
        (gzip.compress(b"1 1\na 1\n"), "end its name in .gz"),
    ],
    ids=["pickle", "gensim", "gzip"],
)
def test_each_binary_format_has_its_own_cure(data, message):
    for read in (corpus_of, word2vec.load_model):
        with pytest.raises(InputError, match=message):
            read(write("file.data", data))


@pytest.mark.parametrize("name", ["c.zip", "c.parquet"])
def test_a_damaged_container_gets_a_message(name):
    with pytest.raises(InputError, match="cut short"):
        corpus_of(write(name, "PK and PAR1, and no more"))


def test_every_file_that_cannot_be_decoded_is_named(cli):
    for name, encoding in {"a": "utf-8", "b": "cp1252", "c": "utf-8", "d": "cp1252"}.items():
        write(f"t/{name}.txt", "tea and cake\nthe café costs £3\n", encoding)
    err = cli("--train --corpus t --min-count 1", 1).err
    assert [name for name in "abcd" if f"{name}.txt, line 2" in err] == ["b", "d"]
    assert "--encoding " not in err and "--encoding-errors replace" in err
    assert "4 U+FFFD" in cli("--train --corpus t --min-count 1 --encoding-errors replace").out
    assert "café 2" in Path("outputs/vocab.txt").read_text("utf-8")
    cli("--ratios tea cake")  # which reads the corpus again, by the run's rules


@pytest.mark.parametrize(
    ("source", "cure"),
    [
        ("one long text with\nlines in it", "splitlines"),
        ("word " * 5000, "splitlines"),
        (pd.DataFrame({"body": LINES}), "text_column='body'"),
        ({"a": "some text"}, "cannot be a dict"),
    ],
    ids=range(4),
)
def test_other_values_get_their_cure(source, cure):
    with pytest.raises(InputError, match=cure):
        word2vec.loadData(source, **PLAIN)


@pytest.mark.parametrize("export", ["v.txt", "v.bin", "v.tsv", "v.txt.gz"])
@pytest.mark.parametrize("output", ["t", "t/out", "elsewhere"])
def test_a_folder_gives_the_same_corpus_after_we_write_in_it(cli, output, export):
    for name in ("a.txt", "history/1066.txt", "sentiment.csv"):
        write(f"t/{name}", "text\n" + "\n".join(LINES))
    write("t/README.md", "about these files")
    expected = counts_of("t")
    assert "about" not in expected and expected["the"] == 3 * 60
    for seed in (1, 2):
        steps = f"--train --neighbors --export t/{export} --min-count 1 --seed {seed}"
        cli(f"{steps} --corpus t --output-dir {output}")
        assert counts_of("t") == expected


def test_the_users_own_vocab_txt_is_no_earlier_run(cli, topics):
    own = write("outputs/vocab.txt", "my words")
    assert "Rename it" in cli("--train --corpus topics.txt", 1).err
    assert own.read_text() == "my words" and not Path("outputs/history").exists()


def test_the_run_says_what_its_defaults_did(cli):
    write("de.txt", "der hund schläft in dem alten haus am fluss und die katze auch\n" * 50)
    result = cli("--train --corpus de.txt")
    assert "650 tokens, 15% were stop words and 0% unknown" in result.out
    assert "am, in. Give --stopwords" in result.err and "--preset" not in result.err
    write("en.txt", "".join(f"the cat and the dog saw a{i} b{i} c{i}\n" for i in range(50)))
    result = cli("--train --corpus en.txt")
    assert "33% were stop words and 33% unknown" in result.out
    assert "--preset best" in result.err and "--stopwords" not in result.err
    assert "--preset" not in cli("--train --corpus en.txt --min-count 50").err


@pytest.mark.parametrize("word", ["gluten-free", "#baking", "😂", "học_sinh"])
def test_a_word_that_the_tokenizer_changes_says_so(word):
    model = word2vec.trainer(corpus_of(CASES / "hyphens.txt", dim=4))
    with pytest.raises(KeyError, match="the tokenizer (splits|drops|reads).*--tokenizer space"):
        model[word]
    assert word in word2vec.trainer(corpus_of(CASES / "hyphens.txt", dim=4, tokenizer="space"))
