"""The textbook, in plain float64 NumPy. Nothing here comes from the product."""

import numpy as np


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def loss(W1, W2, centre, words, t, bias=0):
    """Equation 1, for each example."""
    scores = W2[words] @ W1[centre] + bias
    return np.logaddexp(0, np.where(t, -scores, scores))


def step(W1, W2, centre, words, t, rate, bias=0):
    """Equations 59 and 61, in place. Returns each example's loss."""
    h, v, before = W1[centre].copy(), W2[words], loss(W1, W2, centre, words, t, bias)
    e = sigmoid(v @ h + bias) - t
    np.subtract.at(W2, words, rate * np.outer(e, h))
    W1[centre] = h - rate * e @ v
    return before


def sgd(documents, counts, dim, epochs, seed):
    """The assignment's training: a step for each context word, in the order of the text.

    Returns W, W' and the summed loss of each 10,000 centre words.
    """
    rng, size = np.random.default_rng(seed), len(counts)
    W1, W2 = rng.uniform(-1 / dim, 1 / dim, (size, dim)), np.zeros((size, dim))
    noise, t = counts**0.75 / (counts**0.75).sum(), np.array([1, 0, 0])
    total, losses = epochs * sum(map(len, documents)), []
    draws = iter(rng.choice(size, 12 * total, p=noise).tolist())
    for words in documents * epochs:
        for i, centre in enumerate(words):
            rate = 0.05 + (0.0001 - 0.05) * len(losses) / total
            losses.append(0)
            for context in words[max(0, i - 2) : i] + words[i + 1 : i + 3]:
                negatives = [next(word for word in draws if word != context) for _ in range(2)]
                losses[-1] += step(W1, W2, centre, [context, *negatives], t, rate).sum()
    return W1, W2, np.reshape(losses[: total // 10_000 * 10_000], (-1, 10_000)).sum(axis=1)


def expected_loss(W1, W2, documents, counts):
    """Equation 1 for these vectors, over all the text's pairs and all their possible negatives."""
    pairs, noise = np.zeros((len(counts), len(counts))), counts**0.75
    for words in documents:
        for distance in (1, 2):
            np.add.at(pairs, (words[:-distance], words[distance:]), 1)
    pairs, others = pairs + pairs.T, noise * (1 - np.eye(len(noise)))
    negatives, scores = 2 * pairs @ (others / others.sum(axis=1, keepdims=True)), W1 @ W2.T
    return (pairs * np.logaddexp(0, -scores) + negatives * np.logaddexp(0, scores)).sum()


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
