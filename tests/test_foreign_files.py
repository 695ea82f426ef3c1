"""Pairs, analogies, labels and vectors, as other people and their tools write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, gensim_file, write

import word2vec
from wordvec.files.labelled import read_labelled
from wordvec.files.pairs import read_pairs

VECTORS = CASES / "vectors.txt"


@pytest.mark.parametrize(
    ("case", "gold"),
    [
        ("pairs-raters.csv", [8.5, 8.17, 7.17, 0.33]),
        ("pairs-five-columns.txt", [8.5, 8.25, 7.1, 4.4, 0.6, 0.3]),
        ("pairs-empty-row.csv", [8.5, 8.2, 7.1, 0.3]),
    ],
)
def test_published_layouts_of_pairs(case, gold):
    pairs = read_pairs(CASES / case, scored=True)
    assert pairs.gold.tolist() == gold and (pairs.first[1], pairs.second[1]) == ("dog", "puppy")


def test_a_missing_score_is_blank():
    pairs = read_pairs(write("p.csv", "word1,word2,score\na,b,1.5\nc,d,NaN\ne,f,n/a\n"))
    assert np.isnan(pairs.gold).tolist() == [False, True, True]


def test_analogies_in_a_table_with_other_columns():
    scores = word2vec.evaluate(CASES / "analogies.csv", model=word2vec.load_model(VECTORS))
    assert dict(zip(scores.section, scores.total, strict=True)) == {"young": 2, "kind": 1, "all": 3}


@pytest.mark.parametrize("step", ["--evaluate", "--intrinsic"])
def test_a_file_with_no_answerable_item_fails(cli, step):
    result = cli(["--vectors", VECTORS, step, CASES / "pairs-tagged.txt"], 1)
    assert "'cat-n'" in result.err and "'cat'" in result.err and "nan" not in result.out


def test_a_built_in_set_gives_no_score_from_a_few_items(cli):
    out = cli(["--vectors", VECTORS, "--evaluate", "--intrinsic"]).out
    assert out.count("English") == 4 and "nan" not in out and "0." not in out
    scores = pd.read_csv("outputs/vectors/evaluation.csv")
    assert scores.score.isna().all() and scores.answered.max() > 0


@pytest.mark.parametrize(
    ("case", "ids", "labels"),
    [
        ("backslash-quotes.tsv", ["1_8", "2_3"], ["1", "0"]),
        ("backslash-quotes.csv", ["0", "1", "2"], ["1", "0", "1"]),
        ("fasttext-labels.txt", [*map(str, range(20))], ["neg", "pos"] * 10),
    ],
)
def test_labelled_files(case, ids, labels):
    train, _ = read_labelled([CASES / case], [])
    assert (train.ids, train.labels) == (ids, labels)
    assert not any(mark in "".join(train.texts) for mark in ("\\", "__"))


@pytest.mark.parametrize("index", [None, "word"])
@pytest.mark.parametrize("columns", [None, ["x", "y", "z"]])
@pytest.mark.parametrize(
    "form", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}, {"header": False}]
)
def test_vectors_that_pandas_wrote(index, columns, form):
    words, matrix = ["cat", "a,b", "new york", "é"], np.arange(12).reshape(4, 3) / 4
    pd.DataFrame(matrix, pd.Index(words, name=index), columns).to_csv("v.csv", **form)
    model = word2vec.load_model("v.csv")
    assert model.words == words and (matrix == model.W1).all()


@pytest.mark.parametrize("case", ["vectors-pandas.tsv", "vectors-r.csv"])
def test_a_header_of_column_names_is_no_word(case):
    text, separator = (CASES / case).read_text(), "," if "csv" in case else "\t"
    empty_rows = text.replace("\n", f"\n  \n{separator * 3}\n")
    for variant in (text, empty_rows, text.replace("\n", separator + "\n")):
        assert word2vec.load_model(write(case, variant)).words == word2vec.load_model(VECTORS).words


def test_gloves_header_may_leave_out_unk_and_nothing_else():
    assert word2vec.load_model(CASES / "vectors-glove-header.txt").words == ["cat", "dog", "<unk>"]
    with pytest.raises(word2vec.InputError, match="header says 2"):
        word2vec.load_model(write("v.txt", "2 2\ncat 1 0\ndog 0 1\nemu 1 1\n"))


def test_lower_case_unk_has_a_vector_but_is_no_answer():
    model = word2vec.load_model(CASES / "vectors-unk.txt")
    assert model["<unk>"].any()
    assert "<unk>" not in dict(
        word2vec.getneighbors("cat", 99) + word2vec.analogy("cat", "dog", "tea", 99)
    )


def test_one_broken_word_is_reported_and_the_rest_load(cli):
    result = cli(["--vectors", CASES / "vectors-bad-word.vec", "--lookup", "한글"])
    assert result.out == "한글 0.5 0.4\n" and "line 3: 1 word(s)" in result.err


@pytest.mark.parametrize("tagged", ["{}_NOUN", "/c/en/{}"])
def test_the_hint_offers_the_tagged_word(tagged):
    words = [tagged.format(word) for word in ("cattle", "cat")]
    with pytest.raises(KeyError, match=f"Near spellings: {words[1]}"):
        word2vec.Model(words, np.eye(2))["cat"]


def test_the_shipped_sets_are_gensims():
    for name in ("simlex999.txt", "wordsim353.tsv", "questions-words.txt"):
        ours = Path(word2vec.__file__).parent / "wordvec/test_sets" / name
        assert ours.read_text().split() == Path(gensim_file(name)).read_text().split()
