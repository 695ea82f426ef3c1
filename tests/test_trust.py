"""Repeats on bootstrap samples, held-out loss, and the words that changed."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from conftest import corpus_of, documents_of, topic_lines, write
from scipy import stats

import word2vec
from wordvec.text import samples

SWAPS = {"money": "dog", "school": "war", "music": "girl", "house": "comedy", "book": "kill"}


@pytest.mark.parametrize("lines", [topic_lines(200), [" ".join(topic_lines(200))]], ids=len)
def test_a_split_has_every_token_once_and_a_sample_has_whole_documents(lines):
    corpus = corpus_of(lines)
    pieces = [*map(tuple, sum(map(documents_of, samples.split(corpus, 0.2, 1)), []))]
    assert Counter(word for piece in pieces for word in piece) == Counter(" ".join(lines).split())
    assert len(documents_of(samples.split(corpus, 0.2, 1)[1])) == pytest.approx(
        len(pieces) / 5, abs=1
    )
    sample = samples.bootstrap(corpus, 1)
    drawn = [*map(tuple, documents_of(sample))]
    assert len(drawn) == len(pieces) and set(drawn) < set(pieces)
    counts = Counter(word for piece in drawn for word in piece)
    assert sample.counts.tolist() == [counts[word] for word in corpus.words]


@pytest.mark.parametrize(
    "options",
    [{}, {"preset": "best"}, {"model": "glove"}, {"model": "svd"}, {"loss": "hierarchical"}],
    ids=str,
)
def test_repeats_leave_the_run_as_it_is_on_any_thread_count(options):
    corpus = corpus_of(topic_lines(), dim=8, **options)
    one, two = (word2vec.trainer(corpus, repeats=2, threads=threads) for threads in (1, 2))
    assert (word2vec.trainer(corpus).W1 == one.W1).all()
    assert (one.run.parameters["repeats"] == two.run.parameters["repeats"]).all()
    assert all(len(one) * 0.5 < len(repeat) < len(one) for repeat in one.repeats)  # rare words go


def test_queries_say_how_the_repeats_agree(cli, topics):
    out = cli(
        "--train --corpus topics.txt --repeats 5 --neighbors cat --top 9 --similarity cat red"
    ).out
    model, table = word2vec.load_model(), pd.read_csv("outputs/prob7output.txt")
    lists = [dict(word2vec.getneighbors("cat", 9, model=repeat)) for repeat in model.repeats]
    assert table.repeats.tolist() == [sum(w in own for own in lists) for w in table.similar_word]
    assert (table.repeats[:7] == 5).all() and table.repeats.min() < 5 and "(5/5)" in out
    cosines = [word2vec.similarity("cat", "red", model=repeat) for repeat in model.repeats]
    low, high = stats.t.interval(
        0.95, 4, word2vec.similarity("cat", "red"), np.std(cosines, ddof=1)
    )
    assert f"(95% interval {low:.3f} to {high:.3f})" in out
    cli("--axis cat red dog blue")
    dog, blue = pd.read_csv("outputs/axis.csv").itertuples()
    assert dog.low < dog.position < dog.high < 0 < blue.low < blue.position < blue.high


def test_the_held_out_loss_is_equation_1_on_those_documents():
    corpus = corpus_of(topic_lines(3000), max_vocab=24, unk="drop")
    model = word2vec.trainer(corpus, validation=0.3, dim=8, epochs=2)
    held = [
        [corpus.words.index(w) for w in own]
        for own in documents_of(samples.split(corpus, 0.3, 1)[1])
    ]
    expected = reference.expected_loss(model.W1, model.W2, held, corpus.counts) / sum(
        map(len, held)
    )
    assert model.run.validation[-1][1] == pytest.approx(expected, rel=0.01)
    assert model.run.epoch_ends[0] == corpus.counts.sum() - sum(map(len, held))


@pytest.mark.parametrize("flags", ["", "--model cbow", "--loss softmax", "--loss hierarchical"])
def test_a_rising_held_out_loss_is_reported(cli, flags):
    words = np.random.default_rng(0).integers(300, size=(200, 20))  # with nothing to generalise
    write("noise.txt", "\n".join(" ".join(f"w{n}" for n in line) for line in words))
    result = cli(f"--train --corpus noise.txt --min-count 1 --epochs 40 --validation 0.2 {flags}")
    losses = np.array(word2vec.load_model().run.validation)
    assert f"began to rise after epoch {1 + losses[:, 1].argmin()}" in result.out
    assert losses[-1, 0] < losses[0, 0] and result.err.count("held out") == 40
    assert Path("outputs/nll.png").exists()


@pytest.fixture(scope="module")
def halves(reviews):
    """Models of two random halves of the reviews, and of the second with ten words swapped."""
    texts = [" ".join(document) for document in documents_of(reviews)]
    order = np.random.default_rng(0).permutation(len(texts))
    first, second = ([texts[i] for i in order[half::2]] for half in (0, 1))
    swaps = SWAPS | {b: a for a, b in SWAPS.items()}
    swapped = [[swaps.get(word, word) for word in text.split()] for text in second]
    return [word2vec.trainer(corpus_of(own, min_count=5)) for own in (first, second, swapped)]


def test_swapped_words_are_found_and_random_halves_have_changed_little(cli, halves):
    for name, model in zip("abc", halves, strict=True):
        word2vec.save_model(model, name)
    assert cli("--changed a b").out.startswith("Little has changed")
    for ending in ("", "/savedW1.data"):  # runs, and vector files with no counts
        lines = cli(f"--changed a{ending} c{ending}").out.splitlines()
        assert "Little" not in lines[0]
        assert len({line.split()[0] for line in lines[2:22]} & {*SWAPS, *SWAPS.values()}) >= 8
    assert len(pd.read_csv("outputs/changed.csv")) == 20 and Path("outputs/changed.png").exists()


def test_a_rotation_is_no_change(halves):
    model = halves[0]
    rotation = stats.ortho_group.rvs(120, random_state=0)[:100].astype(np.float32)
    changes = word2vec.changed(model, word2vec.Model(model.words, model.W1 @ rotation))
    assert changes.table.distance.max() < 1e-4 and not changes.standing_out


def test_a_repeat_has_no_stand_in_for_a_word_that_its_sample_lacks():
    model = word2vec.trainer(
        corpus_of([*topic_lines(), "Cat dog"], keep_case=True, dim=4), repeats=9
    )
    assert {"Cat" in repeat for repeat in model.repeats} == {False, True}
    assert all(("Cat" in repeat) == ("Cat" in repeat.words) for repeat in model.repeats)


def test_an_interrupted_repeat_is_not_the_default_model(trained, monkeypatch):
    drawn = []

    def second_fails(corpus, seed):
        if drawn:
            raise KeyboardInterrupt
        drawn.append(seed)
        return corpus

    monkeypatch.setattr("wordvec.models.repeats.bootstrap", second_fails)
    with pytest.raises(KeyboardInterrupt):
        word2vec.trainer(corpus_of(topic_lines()), repeats=2)
    assert word2vec.default_model.latest is trained
