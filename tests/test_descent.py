"""performDescent against the equations."""

import numpy as np
import pytest
import reference
from conftest import corpus_of, topic_lines

import word2vec
from wordvec.engine.chunks import Place

WIDTHS = (1, 17, 100, 300)
ONE_CONTEXT_WORD = [(1, 2, 1), (1, 0, 0), (1, 4, 0)]


def matrices(dim, words=5, scale=1.0):
    rng = np.random.default_rng(dim)
    return rng.normal(0, scale / dim**0.25, (2, words, dim)).astype(np.float32).astype(np.float64)


@pytest.mark.parametrize("dim", WIDTHS)
def test_one_context_word_follows_equations_59_and_61(dim):
    """Within 1e-6 in each number, which is float32 rounding."""
    W1, W2 = matrices(dim)
    got1, got2, nll = reference.kernel(W1, W2, ONE_CONTEXT_WORD, 0.05)
    h, v = W1[1].copy(), W2[[2, 0, 4]]
    e = 1 / (1 + np.exp(-v @ h)) - [1, 0, 0]
    assert nll == pytest.approx(reference.loss(W1, W2, ONE_CONTEXT_WORD), rel=1e-5)
    W2[[2, 0, 4]] = v - 0.05 * np.outer(e, h)
    W1[1] = h - 0.05 * e @ v
    np.testing.assert_allclose(got1, W1, rtol=0, atol=1e-6)
    np.testing.assert_allclose(got2, W2, rtol=0, atol=1e-6)


@pytest.mark.parametrize("dim", WIDTHS)
@pytest.mark.parametrize("shift", [None, np.linspace(-1, 2, 5)], ids=["negative", "nce"])
def test_the_reference_follows_finite_differences(dim, shift):
    """Within 1e-8."""
    W1, W2 = matrices(dim)
    expected = [
        reference.slopes(lambda: reference.loss(W1, W2, ONE_CONTEXT_WORD, shift), W)
        for W in (W1, W2)
    ]
    after = W1.copy(), W2.copy()
    reference.descend(*after, ONE_CONTEXT_WORD, 0.01, shift)
    slopes = np.subtract([W1, W2], after) / 0.01
    np.testing.assert_allclose(slopes, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(("dim", "nce"), [*((dim, False) for dim in WIDTHS), (17, True)])
def test_a_long_run_follows_the_reference_in_groups(dim, nce):
    """1,003 terms, with repeated rows and runs of every length, within 2e-5."""
    rng, (W1, W2) = np.random.default_rng(1), matrices(dim, 40)
    centres = np.sort(rng.zipf(1.3, 1003) % 40)
    terms = np.column_stack([centres, rng.integers(40, size=1003), rng.integers(3, size=1003) == 0])
    shift = rng.normal(size=40) if nce else None
    got1, got2, nll = reference.kernel(W1, W2, terms, 0.05, shift)
    assert nll == pytest.approx(reference.descend(W1, W2, terms, 0.05, shift), rel=1e-5)
    np.testing.assert_allclose([got1, got2], [W1, W2], rtol=0, atol=2e-5)


@pytest.mark.parametrize("score", [-300, -40, -9, -0.3, 0, 1e-3, 8.5, 40, 300])
@pytest.mark.parametrize("label", [0, 1])
def test_loss_and_step_are_right_for_any_score(score, label):
    W1, W2 = np.array([[1.0]]), np.array([[float(score)]])
    _, got2, nll = reference.kernel(W1, W2, [(0, 0, label)], 1.0)
    assert nll == pytest.approx(reference.descend(W1, W2, [(0, 0, label)], 1.0), rel=1e-5, abs=2e-6)
    assert got2[0, 0] == pytest.approx(W2[0, 0], rel=1e-6, abs=1e-6)


def test_a_whole_training_and_its_loss_follow_the_reference():
    """Vectors within 1e-4, and each row of nll.csv within 0.1%."""
    corpus = corpus_of(topic_lines(700), min_count=5)
    model = word2vec.trainer(corpus, dim=17, epochs=3, threads=2)
    W1 = (2 * np.random.default_rng(1).random((len(model), 17), np.float32) - 1).astype(float) / 17
    W2, nll = np.zeros_like(W1), np.zeros(3)
    engine = reference.engine_for(reference.job_for(corpus, dim=17, epochs=3))
    for chunk in engine.chunks(Place()):
        done = (chunk.start.tokens + chunk.end.tokens) / 2 / (3 * len(corpus.tokens))
        for cell in reference.cells_of(engine, chunk):
            each = []
            reference.descend(W1, W2, cell[:, :3], 0.05 + (0.0001 - 0.05) * done, each=each)
            np.add.at(nll, cell[:, 3], each)
    np.testing.assert_allclose([model.W1, model.W2], [W1, W2], rtol=0, atol=1e-4)
    assert model.run.epoch_ends == [7000, 14000, 21000]
    np.testing.assert_allclose(model.run.losses, [[10_000, nll[0]], [20_000, nll[1]]], rtol=1e-3)
    assert nll[1] < nll[0]


REPETITIVE = {
    "two words": ["a b " * 500] * 60,
    "one sentence": [" ".join(f"w{i}" for i in range(30))] * 2000,
    "a long sentence": [" ".join(f"w{i}" for i in range(100))] * 600,
    "long runs": [f"w{i} " * 2000 for i in range(30)],
}


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize(("model", "negatives"), [("skipgram", 2), ("skipgram", 12), ("cbow", 12)])
@pytest.mark.parametrize("text", REPETITIVE)
def test_repetitive_text_stays_steady_at_the_presets_highest_rate(text, model, negatives, share):
    options = {"model": model, "negatives": negatives, "share_negatives": share}
    trained = word2vec.trainer(corpus_of(REPETITIVE[text]), learning_rate=0.08, epochs=2, **options)
    assert np.linalg.norm([trained.W1, trained.W2], axis=2).max() < 25


@pytest.mark.parametrize(("every", "length"), [(10**9, 50), (1000, 16)])
def test_a_row_that_has_grown_too_long_is_cut_back_now_and_then(monkeypatch, every, length):
    monkeypatch.setattr("wordvec.models.skipgram.TRIM_EVERY", every)
    job = reference.job_for(corpus_of(topic_lines(700)), dim=17, epochs=1)
    job.W1[0] *= 50 / np.linalg.norm(job.W1[0])
    expected, engine = job.W1.copy(), reference.engine_for(job)
    expected[0] *= length / 50
    for chunk in engine.chunks(Place()):
        engine.descend(chunk, 1e-9)
    engine.copy_back()
    np.testing.assert_allclose(job.W1, expected, atol=1e-4)
