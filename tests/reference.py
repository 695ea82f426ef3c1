"""The assignment's equations in plain float64 NumPy, and ways to see inside the engine."""

import numpy as np

import word2vec
from wordvec.engine.chunks import Place
from wordvec.engine.examples import SLACK
from wordvec.models import choice as models
from wordvec.models.skipgram import Job
from wordvec.simd.vector import as_rows, padded
from wordvec.text.corpus import is_unknown
from wordvec.threads import Team


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def loss(W1, W2, terms, shift=None):
    """Equation 1, summed over terms (centre, word, t)."""
    centres, words, t = np.transpose(terms)
    scores = (W1[centres] * W2[words]).sum(axis=1) - (0 if shift is None else shift[words])
    return np.logaddexp(0, np.where(t, -scores, scores)).sum()


def descend(W1, W2, terms, rate, shift=None, each=None):
    """Equations 59 and 61, in place, in groups. Returns the loss.

    A group is scored before the one ahead of it is applied, unless their words are alike.
    `each` receives every term's own loss.
    """
    terms, size, losses = np.array(terms), max(1, min(16, int(0.625 / rate))), []

    def scores(group):
        return np.array([W2[w] @ W1[c] - (0 if shift is None else shift[w]) for c, w, _ in group])

    early = None
    for first in range(0, len(terms), size):
        group = terms[first : first + size]
        own, early = scores(group) if early is None else early, None
        these, following = terms[first:][:16, 1], terms[first + size :][:16, 1]
        if len(following) == 16 and (these == following).sum() <= 1:
            early = scores(terms[first + size : first + 2 * size])
        losses += np.logaddexp(0, np.where(group[:, 2], -own, own)).tolist()
        centre = None
        for (c, w, _), e in zip(group, sigmoid(own) - group[:, 2], strict=True):
            if c != centre:
                centre, h = c, W1[c].copy()
            W1[c] -= rate * e * W2[w]
            W2[w] -= rate * e * h
    if each is not None:
        each += losses
    return sum(losses)


def slopes(function, matrix, step=1e-5):
    """The gradient of function() in each number of the matrix, by central differences."""
    result = np.zeros(matrix.shape)
    for index in np.ndindex(matrix.shape):
        value = matrix[index]
        matrix[index] = value + step
        above = function()
        matrix[index] = value - step
        result[index] = (above - function()) / (2 * step)
        matrix[index] = value
    return result


def kernel(W1, W2, terms, rate, shift=None):
    """What performDescent makes of the same: (W1, W2, loss)."""
    dim, laid = W1.shape[1], [padded(*W.shape) for W in (W1, W2)]
    laid[0][:, :dim], laid[1][:, :dim] = W1, W2
    packed = np.array([c << 40 | w << 8 | t for c, w, t in np.array(terms).tolist()] + [0] * SLACK)
    nll, shift = np.zeros(1), None if shift is None else shift.astype(np.float32)
    word2vec.performDescent(
        *map(as_rows, laid), packed, 0, len(terms), np.float32(rate), nll, shift
    )
    assert not laid[0][:, dim:].any() and not laid[1][:, dim:].any()
    return laid[0][:, :dim], laid[1][:, :dim], nll[0]


def job_for(corpus, scale=0.5, **options):
    """A job whose two matrices are both random."""
    settings, rng = corpus.settings(**options), np.random.default_rng(0)
    W1 = rng.normal(0, scale, (len(corpus.words), settings.dim)).astype(np.float32)
    W2 = rng.normal(0, scale, models.output_shape(len(W1), settings)).astype(np.float32)
    is_centre = np.array([not is_unknown(word) for word in corpus.words])
    return Job(corpus, settings, is_centre, W1, W2, Team(1))


def engine_for(job):
    table = word2vec.negativeSampleTable(job.corpus.counts)
    return models.engine_for(job, table, word2vec.descendCells)


def cells_of(engine, chunk):
    """A chunk's cells, round after round: arrays of (centre, word, t, segment, position)."""
    rounds, positions = engine.list_terms(chunk, 0.05), engine.job.settings.positions
    cells = rounds.cells.reshape(engine.count, engine.count, 2).transpose(1, 0, 2).reshape(-1, 2)
    for start, stop in cells:
        terms = rounds.terms[start:stop]
        row, position = np.divmod(terms >> 8 & 0xFFFFFF, positions)
        yield np.column_stack(
            [
                engine.inputs.word[terms >> 40],
                engine.loss.blocks.word[row],
                terms & 1,
                (terms >> 32 & 255) + chunk.start.centres // 10_000,
                position,
            ]
        )


def listed_terms(corpus, **options):
    engine = engine_for(job_for(corpus, **{"epochs": 1} | options))
    return np.vstack([cell for chunk in engine.chunks(Place()) for cell in cells_of(engine, chunk)])
