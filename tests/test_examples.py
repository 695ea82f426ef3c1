"""Which examples exist, against plain loops."""

from collections import Counter

import numpy as np
import pytest
from conftest import corpus_of, documents_of, topic_lines
from inside import job_for, listed_examples
from scipy.stats import chisquare

import word2vec
from wordvec.engine.chunks import Place, chunks
from wordvec.errors import InputError


def ragged(seed=0, documents=300):
    rng = np.random.default_rng(seed)
    return [" ".join(f"w{n}" for n in rng.zipf(1.5, rng.integers(14))) for _ in range(documents)]


def plain_pairs(corpus, offsets):
    pairs = Counter()
    for words in documents_of(corpus):
        for i, centre in enumerate(words):
            for offset in offsets:
                if not centre.startswith("<UNK") and 0 <= i + offset < len(words):
                    pairs[centre, words[i + offset], offset] += 1
    return pairs


@pytest.mark.parametrize("offsets", [(-2, -1, 1, 2), (-4, -3, -2, -1), (1, 2, 3, 4), (-7, 3)])
@pytest.mark.parametrize("word_order", [False, True])
def test_examples_are_those_of_a_plain_loop(offsets, word_order):
    corpus = corpus_of(ragged(), min_count=4)
    words, expected, negatives = corpus.words, Counter(), Counter()
    for (centre, word, offset), n in plain_pairs(corpus, offsets).items():
        position = offsets.index(offset) * word_order
        expected[centre, word, position] += n
        negatives[centre, position] += 2 * n
    examples = listed_examples(corpus, context=offsets, word_order=word_order)
    assert Counter((words[c], words[w], p) for c, w, t, _, p in examples if t) == expected
    assert Counter((words[c], p) for c, _, t, _, p in examples if not t) == negatives
    unknown = words.index("<UNK>")
    assert unknown not in examples[:, 0]
    assert set(examples[examples[:, 1] == unknown, 2]) == {0, 1}


def test_the_table_holds_count_to_the_three_quarters():
    counts = np.random.default_rng(0).zipf(1.4, 500)
    threshold, own, other = word2vec.negativeSampleTable(counts).T
    shares = np.bincount(own, threshold / 2**32) + np.bincount(other, 1 - threshold / 2**32, 500)
    np.testing.assert_allclose(shares / 500, counts**0.75 / (counts**0.75).sum(), atol=1e-9)


@pytest.mark.parametrize("counts", [[], [0, 0], [1, -1], [float("nan")]])
def test_the_table_refuses_senseless_counts(counts):
    with pytest.raises(InputError):
        word2vec.negativeSampleTable(counts)


def test_draws_follow_the_table_and_never_equal_the_context_word():
    corpus = corpus_of(ragged(documents=3000), min_count=30)
    examples, noise = listed_examples(corpus), corpus.counts**0.75
    expected = np.zeros(len(noise))
    for context, n in Counter(examples[examples[:, 2] == 1, 1]).items():
        others = np.where(np.arange(len(noise)) == context, 0, noise)
        expected += 2 * n * others / others.sum()
    assert chisquare(np.bincount(examples[examples[:, 2] == 0, 1]), expected).pvalue > 0.01


def test_a_negative_is_another_word_even_if_the_table_hardly_has_one():
    corpus = corpus_of(["a " * 50_000, "b"])
    examples = listed_examples(corpus)
    assert Counter(map(tuple, examples[:, 1:3].tolist())) == {(0, 1): 199_994, (1, 0): 399_988}


def test_buckets_that_overflow_lose_no_example(monkeypatch):
    monkeypatch.setattr("wordvec.engine.sgd.RESERVE", 1)
    monkeypatch.setattr("wordvec.engine.sgd.SPARE", 0)
    lines = [f"a{i} b{i} " * 2000 for i in range(16)] * 2  # each word's contexts lie in one block
    corpus = corpus_of(lines)
    examples = listed_examples(corpus, context=[1])
    found = Counter((corpus.words[c], corpus.words[w], 1) for c, w, t, *_ in examples if t)
    assert found == plain_pairs(corpus, [1]) and len(examples) == 3 * found.total()


def test_a_corpus_that_is_mostly_one_word_trains():
    rng = np.random.default_rng(0)
    words = np.where(rng.random(200_000) < 0.9, "spam", rng.choice(list("abcdefghij"), 200_000))
    model = word2vec.trainer(corpus_of([" ".join(words)]))
    assert abs(model.W1).max() < 10
    assert model.run.losses[-1, 1] < 10_000 * 12 * np.log(2)


def test_a_shrinking_window_reaches_each_distance_as_often_as_it_should():
    corpus = corpus_of([" ".join(topic_lines(2000))])
    examples = listed_examples(corpus, window=5, shrink_window=True, word_order=True)
    shares = np.bincount(examples[examples[:, 2] == 1, 4]) / corpus.counts.sum()
    np.testing.assert_allclose(shares, np.array([1, 2, 3, 4, 5, 5, 4, 3, 2, 1]) / 5, atol=0.015)


def test_subsampling_keeps_its_share_and_closes_the_gaps():
    corpus = corpus_of([" ".join(ragged(documents=8000))], min_count=100)
    job = job_for(corpus, sample=0.01, epochs=1)
    job.is_centre[:] = True
    made = list(chunks(job, 500, Place()))
    kept = np.concatenate([chunk.text[chunk.centres["position"]] for chunk in made])
    ratio = 0.01 / (corpus.counts / corpus.counts.sum())
    expected = corpus.counts * np.minimum(1, np.sqrt(ratio) + ratio)
    assert (abs(np.bincount(kept) - expected) <= 4 * np.sqrt(expected)).all()
    following = np.concatenate([chunk.text[chunk.centres["position"] + 2] for chunk in made])
    assert following.tolist() == [*kept[2:], -1, -1]  # also where one chunk meets the next
