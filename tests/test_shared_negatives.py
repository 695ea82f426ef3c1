"""Shared negatives: which examples they give, and the tiles against the equations."""

from collections import Counter

import numpy as np
import pytest
import reference
from conftest import corpus_of
from inside import cells_of, job_for, listed_examples, one_epoch
from scipy.stats import chisquare
from test_examples import plain_pairs, ragged

import word2vec
from wordvec.engine import chunks
from wordvec.engine.chunks import Place
from wordvec.models import trainer_for
from wordvec.settings import resolve
from wordvec.simd.jit import PACKAGE_HASH

RATE = 0.015  # at which any corpus may share


def descend_cell(W1, W2, contexts, negatives, bias, nll):
    tiles, turns = -(-len(negatives) // 8), len(contexts) // 64 + 1
    for turn in range(turns):
        for strip in np.split(contexts[64 * turn :][:64], [16, 32, 48]):
            centres, words, _, segments, _ = strip.T
            scores = (W1[centres] * W2[words]).sum(axis=1) + bias[words]
            np.add.at(nll, segments, np.logaddexp(0, -scores))
            steps = RATE * (reference.sigmoid(scores) - 1)
            for centre, word, step in zip(centres, words, steps, strict=True):
                W1[centre], W2[word] = W1[centre] - step * W2[word], W2[word] - step * W1[centre]
        for tile in range(tiles * turn // turns, tiles * (turn + 1) // turns):
            centres, _, _, segments, _ = negatives[tile::tiles].T
            words = negatives[(tile + tiles * np.arange(8)) % len(negatives), 1]
            H, V = W1[centres], W2[words]
            scores = H @ V.T + bias[words]
            np.add.at(nll, segments, np.logaddexp(0, scores).sum(axis=1))
            np.subtract.at(W1, centres, RATE * reference.sigmoid(scores) @ V)
            np.subtract.at(W2, words, RATE * reference.sigmoid(scores).T @ H)


@pytest.mark.parametrize(
    ("dim", "loss", "documents"),
    [
        (1, "negative", 200),
        (17, "negative", 5),
        (17, "nce", 200),
        (17, "negative", 2000),
        (300, "negative", 200),
    ],
)
def test_tiles_follow_equations_59_and_61(monkeypatch, dim, loss, documents):
    """Within 1e-4, from cells with one negative to those with thousands, and repeated rows."""
    monkeypatch.setattr(chunks, "FEWEST_CHUNKS", 1)
    corpus = corpus_of(ragged(documents=documents), unk="drop")
    options = {"dim": dim, "loss": loss, "negatives": 5, "share_negatives": True, "epochs": 1}
    job = job_for(corpus, scale=0.5 / dim**0.25, **options)
    W1, W2, nll = job.W1.astype(float), job.W2.astype(float), []
    twin, noise = trainer_for(job), corpus.counts**0.75 / (corpus.counts**0.75).sum()
    bias = -np.log(5 * noise * len(noise)) * (loss == "nce")
    for chunk in twin.chunks(Place()):
        losses = np.zeros(chunk.segments)
        for contexts, negatives in cells_of(twin, chunk, RATE):
            descend_cell(W1, W2, contexts, negatives, bias, losses)
        nll += losses.tolist()
    reported = one_epoch(job, RATE)
    np.testing.assert_allclose([job.W1, job.W2], [W1, W2], rtol=0, atol=1e-4)
    np.testing.assert_allclose(reported, nll, rtol=1e-4)


def test_contexts_stay_and_negatives_keep_their_number_and_their_distribution():
    corpus = corpus_of(ragged(documents=6000), min_count=30)
    examples, words = listed_examples(corpus, RATE, negatives=5, share_negatives=True), corpus.words
    contexts, negatives = (examples[examples[:, 2] == t] for t in (1, 0))
    expected = Counter()
    for (centre, word, _), n in plain_pairs(corpus, [-2, -1, 1, 2]).items():
        expected[centre, word, 1] += n
    assert Counter((words[c], words[w], t) for c, w, t, *_ in contexts) == expected
    assert 8 * len(negatives) == pytest.approx(5 * len(contexts), rel=0.002)
    owed = 5 * np.bincount(contexts[:, 0])
    assert (abs(8 * np.bincount(negatives[:, 0]) - owed) <= 6 * np.sqrt(owed)).all()
    noise = corpus.counts**0.75 / (corpus.counts**0.75).sum()
    assert chisquare(np.bincount(negatives[:, 1]), len(negatives) * noise).pvalue > 0.01


def test_homework_shares_nothing_and_nor_does_a_model_that_draws_nothing():
    assert not resolve({}).share_negatives
    assert resolve({"preset": "word2vec"}).share_negatives
    assert not resolve({"preset": "word2vec", "share_negatives": False}).share_negatives
    for other in ({"loss": "hierarchical"}, {"loss": "softmax"}, {"model": "glove"}):
        assert not resolve({"preset": "word2vec"} | other).share_negatives


def expected_loss(corpus, model):
    """Equation 1 for the final vectors, over all pairs and all negatives.

    A word with itself is left out: after a long run of it, that score swings wide either way.
    """
    scores, noise, pairs = model.W1 @ model.W2.T, corpus.counts**0.75, 0
    for distance in range(1, 6):
        a, b = corpus.tokens[:-distance], corpus.tokens[distance:]
        ends = np.cumsum(corpus.tokens < 0)
        inside = (a >= 0) & (ends[:-distance] == ends[distance:])
        counts = np.zeros(scores.shape)
        np.add.at(counts, (a[inside], b[inside]), 6 - distance)
        pairs = pairs + counts + counts.T
    negatives = 5 * np.outer(pairs.sum(axis=1), noise / noise.sum())
    losses = pairs * np.logaddexp(0, -scores) + negatives * np.logaddexp(0, scores)
    return losses.sum() - losses.trace()


def zipf_text(rng, size):
    return " ".join(f"w{n}" for n in rng.zipf(1.01, size) % 1000)


@pytest.mark.parametrize("rate", [0.025, 0.06, 0.1])
@pytest.mark.parametrize("kind", ["one common word", "a long run", "boilerplate"])
def test_sharing_is_as_steady_as_not_sharing(kind, rate):
    rng = np.random.default_rng(0)
    lines = {
        "one common word": [zipf_text(rng, 30_000).replace(" ", " the ")],
        "a long run": [zipf_text(rng, 100_000), "spam " * 2000, zipf_text(rng, 100_000)],
        "boilerplate": [zipf_text(rng, 100_000), *["all rights reserved"] * 2000],
    }[kind]
    corpus = corpus_of(lines, preset="word2vec", sample=0, dim=17, epochs=2, learning_rate=rate)
    shared, own = (word2vec.trainer(corpus, share_negatives=share) for share in (True, False))
    assert abs(shared.W1).max() < 2 * abs(own.W1).max()
    assert expected_loss(corpus, shared) < 1.02 * expected_loss(corpus, own)


@pytest.mark.parametrize("dim", [17, 100])
def test_tiles_give_the_same_bytes_in_the_registers_of_avx2_and_of_avx512(monkeypatch, dim):
    """LLVM splits a vector that the processor lacks, so both can run anywhere."""
    corpus, results = corpus_of(ragged(), unk="drop"), set()
    for wide in (False, True):
        monkeypatch.setattr("wordvec.simd.tile.has_avx512", lambda _, wide=wide: wide)
        monkeypatch.setattr("wordvec.simd.jit.PACKAGE_HASH", f"{PACKAGE_HASH}{wide}")
        job = job_for(corpus, scale=0.1, dim=dim, negatives=5, share_negatives=True, epochs=1)
        one_epoch(job, RATE)
        results.add(job.W1.tobytes() + job.W2.tobytes())
    assert len(results) == 1
