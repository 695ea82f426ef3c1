"""`--trace`, against the equations."""

import re
from pathlib import Path

import numpy as np
import pytest
import reference
from conftest import write


def steps(out):
    """Each step's centre word, its rows of (word, t, score, error), and its two losses."""
    for part in out.split("\nCentre word ")[1:]:
        rows = re.findall(r"^  (?:context|negative) +(\S+) +(\d) +(\S+) +(\S+)$", part, re.M)
        losses = re.search(r"Loss: (\S+) before .* and (\S+) after", part).groups()
        yield (
            part.split()[1],
            [row[0] for row in rows],
            np.array(rows)[:, 1:].astype(float).T,
            losses,
        )


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_with_no_run_it_walks_the_first_centre_words_and_writes_nothing(cli):
    write("c.txt", "the cat rare dog emu\ncat dog emu\n")
    before, out = files(), cli("--trace 2 --corpus c.txt --min-count 2 --negatives 3").out
    assert re.findall("Window: (.*)", out) == ["[cat] <UNK> dog", "cat <UNK> [dog] emu"]
    centre, words, (t, scores, errors), losses = next(steps(out))
    assert (centre, words[::4], t.tolist()) == ("cat", ["<UNK>", "dog"], [1, 0, 0, 0] * 2)
    assert not scores.any() and (errors == 0.5 - t).all()
    assert float(losses[0]) == pytest.approx(8 * np.log(2), abs=1e-5) and losses[1] < losses[0]
    assert files() == before


def test_with_a_run_it_follows_the_equations_on_that_runs_vectors(cli, trained):
    before, found = files(), list(steps(cli("--trace 5").out))
    W1, W2 = trained.W1.astype(float), trained.W2.astype(float)
    assert len(found) == 5 and files() == before
    for centre, words, (t, scores, errors), losses in found:
        centre, words = trained.words.index(centre), [*map(trained.words.index, words)]
        np.testing.assert_allclose(scores, W2[words] @ W1[centre], atol=1e-4)
        np.testing.assert_allclose(errors, reference.sigmoid(scores) - t, atol=1e-4)
        expected = reference.step(W1, W2, centre, words, t, 0.05).sum()
        after = reference.loss(W1, W2, centre, words, t).sum()
        np.testing.assert_allclose(np.array(losses, float), [expected, after], atol=1e-4)


@pytest.mark.parametrize(
    "flags", ["--model cbow", "--model glove", "--word-order", "--preset best"]
)
def test_with_another_models_run_it_starts_afresh_and_says_so(cli, topics, flags):
    for line in (f"--train --corpus topics.txt --dim 17 {flags} --trace", "--trace"):
        out = cli(line).out
        assert "starting weights" in out and len(list(steps(out))) == 3


def test_other_text_rules_set_the_run_aside(cli, trained):
    out = cli("--trace --min-count 1").out
    assert "starting weights" in out and "vocabulary of 174" in out


@pytest.mark.parametrize("line", ["--trace 0", "--trace 10001", "--trace --loss nce"])
def test_wrong_usage(cli, line):
    assert line.split()[-2] in cli(line, 2).err
