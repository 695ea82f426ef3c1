"""performDescent, and whole trainings, against the textbook."""

from itertools import groupby

import numpy as np
import pytest
import reference
from conftest import corpus_of, documents_of, topic_lines
from inside import job_for, one_epoch
from scipy.stats import spearmanr

import word2vec
from wordvec.engine.calls import on_register_rows
from wordvec.engine.descent import Bias
from wordvec.engine.examples import SLACK
from wordvec.simd.jit import compiled
from wordvec.simd.vector import Matrix

DIMS = (1, 17, 100, 300)


def matrices(dim, words=5):
    rng = np.random.default_rng(dim)
    return rng.normal(0, 1 / dim**0.25, (2, words, dim)).astype(np.float32).astype(np.float64)


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize("bias", [0, np.array([-1, 0.5, 2])], ids=["negative", "nce"])
def test_the_reference_follows_finite_differences(dim, bias):
    """Within 1e-8."""
    (W1, W2), step = matrices(dim), (1, [2, 0, 4], [1, 0, 0])
    expected = [
        reference.slopes(lambda: reference.loss(W1, W2, *step, bias).sum(), W) for W in (W1, W2)
    ]
    after = W1.copy(), W2.copy()
    reference.step(*after, *step, 0.01, bias)
    np.testing.assert_allclose(np.subtract([W1, W2], after) / 0.01, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize("length", [0, 1, 3, 40])
@pytest.mark.parametrize(("dtype", "within"), [(np.float32, 1e-5), (np.float64, 1e-12)])
def test_a_call_from_python_follows_the_equations(dim, length, dtype, within):
    rng, expected = np.random.default_rng(0), matrices(dim)
    step = 3, rng.integers(5, size=length), rng.integers(2, size=length), 0.05
    W1, W2 = np.asfortranarray(expected, dtype).copy("K")
    losses = word2vec.performDescent(W1, W2, *step)
    np.testing.assert_allclose(losses, reference.step(*expected, *step), atol=within)
    np.testing.assert_allclose([W1, W2], expected, atol=within)


@pytest.mark.parametrize(
    ("centre", "words"), [(5, [0, 1]), (-1, [0, 1]), (0, [1, 5]), (0, [1, -1])]
)
def test_a_bad_index_raises_and_changes_nothing(centre, words):
    W1, W2 = both = matrices(3)
    with pytest.raises(IndexError):
        word2vec.performDescent(W1, W2, centre, np.array(words), np.array([1, 0]), 0.05)
    assert (both == matrices(3)).all()


def test_too_few_labels_raise():
    with pytest.raises(ValueError, match="a label for each"):
        word2vec.performDescent(*matrices(3), 0, np.array([1, 2]), np.array([1]), 0.05)


def in_registers(W1, W2, examples, rate, bias=None):
    """Apply (centre, word, t) as one cell: the new W1 and W2, and the summed loss."""
    dim = W1.shape[1]
    laid = [Matrix(len(W), dim + (bias is not None)) for W in (W1, W2)]
    laid[0].padded[:, :dim], laid[1].padded[:, :dim] = W1, W2
    packed = np.array(
        [c << 40 | w << 8 | t for c, w, t in np.array(examples).tolist()] + [0] * SLACK
    )
    sums, spans = np.zeros(4), np.array([[0, len(examples)]])
    apply = compiled(on_register_rows(word2vec.performDescent))
    apply(*laid, packed, spans, np.float32(rate), sums, None if bias is None else Bias(dim, bias))
    assert not any(W.padded[:, dim:].any() for W in laid)
    return laid[0].padded[:, :dim], laid[1].padded[:, :dim], sums.sum()


def in_textbook_steps(W1, W2, examples, rate, bias=None):
    """The same, in place: a step for each run of one centre word, of 32 examples at most."""
    losses, most = [], min(32, int(0.81 / rate))
    for centre, run in groupby(np.array(examples).tolist(), key=lambda example: example[0]):
        run = np.array(list(run))
        for part in np.split(run, range(most, len(run), most)):
            words, t = part[:, 1], part[:, 2]
            own = 0 if bias is None else bias[words]
            losses += reference.step(W1, W2, centre, words, t, rate, own).tolist()
    return losses


@pytest.mark.parametrize(("dim", "nce"), [*((dim, False) for dim in DIMS), (16, True), (17, True)])
def test_register_rows_follow_the_equations(dim, nce):
    """Runs of every length from 1 to 40, with repeated rows, within 2e-5."""
    rng, (W1, W2) = np.random.default_rng(1), matrices(dim, 40)
    centres = np.repeat(rng.permutation(40), np.arange(1, 41))
    examples = np.column_stack(
        [centres, rng.integers(40, size=820), rng.integers(3, size=820) == 0]
    )
    bias = rng.normal(size=40).astype(np.float32) if nce else None
    *got, loss = in_registers(W1, W2, examples, 0.05, bias)
    assert loss == pytest.approx(sum(in_textbook_steps(W1, W2, examples, 0.05, bias)), rel=1e-5)
    np.testing.assert_allclose(got, [W1, W2], rtol=0, atol=2e-5)


@pytest.mark.parametrize("score", [-300, -40, -9, -0.3, 0, 1e-3, 8.5, 40, 300])
@pytest.mark.parametrize("label", [0, 1])
def test_loss_and_step_are_right_for_any_score(score, label):
    W1, W2 = np.array([[1.0]]), np.array([[float(score)]])
    _, got2, loss = in_registers(W1, W2, [(0, 0, label)], 1.0)
    direct = word2vec.performDescent(np.float32(W1), np.float32(W2), 0, [0], [label], 1.0)
    expected = reference.step(W1, W2, 0, [0], [label], 1.0)[0]
    assert [loss, *direct] == pytest.approx([expected] * 2, rel=1e-5, abs=2e-6)
    assert got2[0, 0] == pytest.approx(W2[0, 0], rel=1e-6, abs=1e-6)


@pytest.fixture(scope="module")
def ring():
    """A text of short walks along a ring of 60 words, and what sequential SGD makes of it."""
    rng = np.random.default_rng(0)
    walks = (rng.integers(60, size=(1200, 1)) + rng.integers(-4, 5, (1200, 10)).cumsum(axis=1)) % 60
    corpus = corpus_of([" ".join(f"w{n}" for n in walk) for walk in walks])
    documents = [[*map(corpus.words.index, words)] for words in documents_of(corpus)]
    return corpus, documents, *reference.sgd(documents, corpus.counts, dim=17, epochs=5, seed=0)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_whole_run_has_the_loss_and_the_scores_of_sequential_sgd(ring, seed):
    """While the rate is high, sequential SGD reports less: it has just seen the same few words."""
    corpus, documents, W1, W2, losses = ring
    model = word2vec.trainer(corpus, dim=17, seed=seed)
    assert model.run.losses[:, 0].tolist() == [*range(10_000, 60_001, 10_000)]
    np.testing.assert_allclose(model.run.losses[:, 1], losses, rtol=0.08)
    assert model.run.losses[-1, 1] == pytest.approx(losses[-1], rel=0.01)
    final = reference.expected_loss(model.W1, model.W2, documents, corpus.counts)
    assert final == pytest.approx(reference.expected_loss(W1, W2, documents, corpus.counts), 0.005)
    places = np.array([int(word[1:]) for word in corpus.words])
    distance = np.minimum((places[:, None] - places) % 60, (places - places[:, None]) % 60)
    near = (distance > 0) & (distance <= 12)
    units = (W / np.linalg.norm(W, axis=1, keepdims=True) for W in (model.W1, W1))
    ours, theirs = ((unit @ unit.T)[near] for unit in units)
    scores = [spearmanr(cosines, -distance[near])[0] for cosines in (ours, theirs)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01) and scores[1] > 0.9
    assert abs(ours - theirs).mean() < 0.05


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


@pytest.mark.parametrize("word_order", [False, True])
def test_rows_are_held_to_a_norm_that_follows_the_rate(monkeypatch, word_order):
    monkeypatch.setattr("wordvec.engine.sgd.EXAMPLES_PER_CLIP", 10)
    job = job_for(corpus_of(topic_lines(700)), dim=17, epochs=1, word_order=word_order)
    expected = []
    for matrix in (job.W1, job.W2):
        matrix[..., 0, :] *= 1e6 / np.linalg.norm(matrix[..., 0, :], axis=-1, keepdims=True)
        expected.append(matrix.copy())
        expected[-1][..., 0, :] *= (5 / 1e-11) ** 0.5 / 1e6
    one_epoch(job, 1e-11)
    for matrix, clipped in zip((job.W1, job.W2), expected, strict=True):
        np.testing.assert_allclose(matrix, clipped, rtol=1e-4, atol=0.05)


@pytest.mark.parametrize(
    "options",
    [{"loss": "softmax"}, {"loss": "softmax", "model": "cbow"}, {"word_order": True}],
    ids=str,
)
def test_bursts_of_one_line_are_learnt_at_the_default_rate(options):
    rng = np.random.default_rng(0)
    lines = [" ".join(f"w{n}" for n in rng.zipf(1.3, 12) % 1500) for _ in range(3000)]
    digits = [" ".join(rng.choice(["0", "1"], 100, p=[0.97, 0.03])) for _ in range(300)]
    lines = lines[:1500] + digits + lines[:1] * 1500 + ["good and quick"] * 5000 + lines[1500:]
    run = word2vec.trainer(corpus_of(lines), epochs=3, **options).run
    epochs = np.searchsorted(run.epoch_ends, run.losses[:, 0])
    assert run.losses[epochs == 2, 1].mean() < run.losses[epochs == 0, 1].mean()
