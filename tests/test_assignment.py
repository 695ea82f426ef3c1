"""A check for each of the assignment's problems, which any right answer passes.

python -m pytest tests/test_assignment.py
"""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from conftest import TOPICS, documents_of, gensim_load, topic_lines, write

import word2vec


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.fixture
def vectors():
    """Thirty words with random vectors of very different lengths: ({word: vector}, a model)."""
    rng = np.random.default_rng(0)
    known = {f"w{i}": rng.normal(size=6) * rng.uniform(0.1, 10) for i in range(30)}
    lines = [" ".join([word, *map(str, vector)]) for word, vector in known.items()]
    return known, word2vec.load_model(write("v.txt", "\n".join(["30 6", *lines, ""])))


def test_problem_1_the_table_gives_words_by_their_counts_to_the_three_quarters():
    counts = np.array([1000, 300, 80, 20, 5])
    table = np.asarray(word2vec.negativeSampleTable(counts))
    if table.ndim == 1:  # the classic table, in which a word fills many slots
        shares = np.bincount(table.astype(int), minlength=5)
    else:  # an alias table, with (threshold, own word, other word) in each slot
        own, words = table[:, 0] / 2**32, table[:, 1:].astype(int)
        shares = np.bincount(words[:, 0], own, 5) + np.bincount(words[:, 1], 1 - own, 5)
    expected = counts**0.75 / (counts**0.75).sum()
    np.testing.assert_allclose(shares / len(table), expected, atol=0.005)


def one_step(words, t, rate):
    """What performDescent does with centre word 1: h, W', their changes, and the losses."""
    W1, W2 = np.random.default_rng(0).normal(0, 0.5, (2, 6, 8))
    new1, new2 = W1.copy(), W2.copy()
    losses = word2vec.performDescent(new1, new2, 1, np.array(words), np.array(t, float), rate)
    return W1[1], W2, new1 - W1, new2 - W2, losses


def test_problem_2_equation_59_moves_each_output_vector_by_the_old_h():
    h, W2, _, change, _ = one_step([2, 0, 4], [1, 0, 0], 0.5)
    expected = np.zeros_like(W2)
    for word, t in ((2, 1), (0, 0), (4, 0)):
        expected[word] = -0.5 * (1 / (1 + np.exp(-W2[word] @ h)) - t) * h
    np.testing.assert_allclose(change, expected, atol=1e-5)


def test_problem_2_equation_61_moves_h_by_the_old_output_vectors():
    h, W2, change, _, _ = one_step([2, 0, 4], [1, 0, 0], 0.5)
    expected = np.zeros_like(W2)
    for word, t in ((2, 1), (0, 0), (4, 0)):
        expected[1] -= 0.5 * (1 / (1 + np.exp(-W2[word] @ h)) - t) * W2[word]
    np.testing.assert_allclose(change, expected, atol=1e-5)


@pytest.mark.parametrize("t", [[1, 0, 0], [0, 0, 1], [0, 0, 0]])
def test_problem_2_equation_1_is_the_loss_before_the_step_whichever_words_are_context(t):
    h, W2, _, _, losses = one_step([2, 0, 4], t, 0.5)
    signs = np.where(t, 1, -1)
    np.testing.assert_allclose(losses, np.log(1 + np.exp(-signs * (W2[[2, 0, 4]] @ h))), atol=1e-4)


def test_problem_2_a_word_that_is_drawn_twice_counts_twice():
    once, twice = (one_step([2, 4, 4][:n], [1, 0, 0][:n], 0.001)[3] for n in (2, 3))
    np.testing.assert_allclose(twice[4], 2 * once[4], rtol=0.01)


def test_problem_3_stop_words_go_in_any_case_and_leave_no_gap():
    corpus = word2vec.loadData(["The cat sat on the mat", "We fed THE cat"], min_count=1)
    assert documents_of(corpus) == [["cat", "sat", "mat"], ["fed", "cat"]]
    assert sorted(corpus.words) == ["cat", "fed", "mat", "sat"]


def test_problem_4_words_under_the_minimum_count_become_unk():
    corpus = word2vec.loadData(["cat dog emu cat", "dog cat emu yak dog cat"], min_count=3)
    text = "cat dog <UNK> cat dog cat <UNK> <UNK> dog cat"
    assert sum(documents_of(corpus), []) == text.split()
    assert dict(zip(corpus.words, corpus.counts, strict=True)) == Counter(text.split())


def test_problem_4_unk_is_context_but_never_the_centre_word():
    corpus = word2vec.loadData([f"cat rare{i}" for i in range(300)] + ["dog emu"] * 300)
    short, long = (word2vec.trainer(corpus, dim=8, epochs=epochs) for epochs in (1, 5))
    unk, cat = corpus.words.index("<UNK>"), corpus.words.index("cat")
    assert (short.W1[unk] == long.W1[unk]).all(), "<UNK>'s row of W was trained"
    assert long.W2[unk] @ long.W1[cat] > 0, "cat has not learnt that <UNK> is its context"


def test_problem_5_saved_vectors_load_again_here_and_in_gensim():
    model = word2vec.trainer(word2vec.loadData(topic_lines()), dim=8)
    word2vec.save_model(model, "saved")
    loaded = word2vec.load_model("saved")
    assert loaded.words == model.words
    np.testing.assert_allclose([loaded.W1, loaded.W2], [model.W1, model.W2], atol=1e-5)
    theirs = gensim_load("saved/savedW1.data")
    np.testing.assert_allclose(theirs["cat"], model["cat"], atol=1e-5)


def test_problem_6_neighbours_are_the_ten_other_words_with_the_highest_cosine(vectors):
    known, model = vectors
    others = {word: cosine(known["w3"], v) for word, v in known.items() if word != "w3"}
    best = sorted(others, key=others.get, reverse=True)[:10]
    words, scores = zip(*word2vec.getneighbors("w3", model=model), strict=True)
    assert list(words) == best
    np.testing.assert_allclose(scores, [others[word] for word in best], atol=1e-4)


def test_problem_7_ten_words_get_neighbours_that_are_used_as_they_are(cli, topics):
    cli("--train --corpus topics.txt --dim 8 --neighbors")
    rows = list(csv.DictReader(Path("outputs/prob7output.txt").read_text().splitlines()))
    assert list(Counter(row["target_word"] for row in rows).values()) == [10] * 10
    for nearest in rows[::10]:
        assert any({nearest["target_word"], nearest["similar_word"]} < {*topic} for topic in TOPICS)


def test_problem_8_king_minus_man_plus_woman_is_queen():
    # `woman` itself is nearer to that sum than `queen` is, and each decoy fits a wrong sign.
    lines = ["man 1 0 0 0", "king 1 0 0.3 0", "woman 0 1 0 0", "queen 0 1 0.3 0.7"]
    lines += ["decoy1 2 -1 0.3 0", "decoy2 0 1 -0.3 0.7", "decoy3 2 1 0.3 0"]
    model = word2vec.load_model(write("v.txt", "\n".join(["7 4", *lines, ""])))
    assert word2vec.analogy("man", "king", "woman", model=model)[0][0] == "queen"


def test_problem_9_each_pair_gets_its_id_and_its_cosine(vectors):
    known, model = vectors
    write("pairs.csv", "id,word1,word2\n7,w1,w2\n3,w5,w5\n12,w9,w4\n")
    word2vec.write_intrinsic("pairs.csv", "out.csv", model=model)
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == ["id", "sim"] and [row[0] for row in rows] == ["7", "3", "12"]
    expected = [cosine(known["w1"], known["w2"]), 1, cosine(known["w9"], known["w4"])]
    np.testing.assert_allclose([float(row[1]) for row in rows], expected, atol=1e-4)
