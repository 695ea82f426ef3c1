"""The word map, the loss curve, sentiment and comparisons."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import TOPICS, topic_lines, write
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

import word2vec
from wordvec.analysis import figures, plots
from wordvec.runs.model import Model


@pytest.fixture
def drawn(monkeypatch):
    """The figures that get saved."""
    saved, save = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda self, path: (saved.append(self), save(self, path))
    )
    return saved


@pytest.mark.parametrize("projection", ["pca", "tsne"])
def test_the_map_has_ten_groups_and_no_label_hides_another(review_run, drawn, projection):
    model = word2vec.load_model(review_run)
    word2vec.plot_words(model=model, projection=projection)
    (axes,) = drawn[0].axes
    seeds = [text.get_text() for text in axes.get_legend().get_texts()][:-2]
    expected = {
        *seeds,
        *(word for seed in seeds for word, _ in word2vec.getneighbors(seed, 9, model=model)),
    }
    assert len(set(seeds)) == 10
    assert sorted(text.get_text() for text in axes.texts) == sorted(expected)
    assert len({text.get_color() for text in axes.texts}) == 10
    boxes = [text.get_window_extent().padded(-1) for text in axes.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert Path("outputs/words.png").read_bytes().startswith(b"\x89PNG")


def test_labels_keep_apart_in_a_dense_crowd(drawn):
    vectors = np.random.default_rng(0).normal(size=(100, 5)).astype(np.float32)
    vectors[:10] *= 8
    words = [f"longword{i}" for i in range(100)]
    word2vec.plot_words(words, top=0, model=Model(words, vectors))
    boxes = [text.get_window_extent().padded(-1) for text in drawn[0].axes[0].texts]
    assert len(boxes) == 100
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_pca_is_scikit_learns():
    vectors = np.random.default_rng(0).normal(size=(30, 8))
    np.testing.assert_allclose(
        abs(plots.project(vectors, "pca", 1)[0]), abs(PCA(2).fit_transform(vectors)), atol=1e-9
    )


def test_labels_are_drawn_as_typed(cli, drawn):
    write("v.txt", "$x$ 1 0\n_x 0 1\n$\\frac$ 1 1\nother 2 1\n")
    cli(["--vectors", "v.txt", "--plot", "$x$", "_x", "$\\frac$", "--top", "0"])
    assert {text.get_text() for text in drawn[0].axes[0].texts} == {"$x$", "_x", "$\\frac$"}
    assert not any(text.get_parse_math() for text in drawn[0].axes[0].texts)
    cli(["--vectors", "v.txt", "--plot", "_x"])
    assert drawn[1].axes[0].get_legend().get_texts()[0].get_text() == "_x"


def test_a_missing_font_is_named(monkeypatch, caplog):
    monkeypatch.setattr(figures, "installed_fonts", list)
    word2vec.plot_words(["苹果"], top=0, model=Model(["苹果"], np.ones((1, 1), np.float32)))
    assert "Noto Sans CJK" in caplog.text


def test_the_loss_curve_is_nll_csv_with_its_epochs(review_run, drawn):
    model = word2vec.load_model(review_run)
    word2vec.plot_loss(model=model)
    raw, smooth, *epochs = drawn[0].axes[0].lines
    np.testing.assert_allclose(raw.get_xydata(), pd.read_csv(review_run / "nll.csv"))
    assert (
        len(smooth.get_xdata()) == 300
        and [line.get_xdata()[0] for line in epochs] == model.run.epoch_ends
    )


@pytest.mark.parametrize("flags", ["--model glove", "--model svd", "--model cbow"])
def test_other_models_plot_and_compare(cli, trained, drawn, flags):
    cli(
        f"--train --corpus topics.txt --dim 17 {flags} --output-dir b --plot-loss --plot --compare "
        "outputs b"
    )
    assert len(drawn) == 3 and len(drawn[2].axes) == (2 if "cbow" in flags else 3)


def test_compare_scores_only_what_every_run_can_answer(cli, review_run):
    model = word2vec.load_model(review_run)
    word2vec.save_model(Model(model.words[:3000], model.W1[:3000]), "small")
    cli(["--compare", review_run, "small"])
    table = pd.read_csv("outputs/comparison.csv", index_col=[0, 1])
    alone = word2vec.evaluate(model=word2vec.load_model("small")).iloc[0]
    assert table.loc["answered", "SimLex-999"].tolist() == [f"{alone['answered']} of 999"] * 2
    assert table.loc["score", "SimLex-999"].tolist() == [f"{alone['score']:.4f}"] * 2
    assert len(table.loc["neighbors"]) == 6


def test_compare_lists_the_settings_that_differ(cli, trained):
    cli("--train --corpus topics.txt --context 1 2 --output-dir right")
    assert word2vec.compare("outputs", "right").settings == {"context": ["window 2", "1 2"]}


@pytest.mark.parametrize("labels", [("0", "1", "1"), ("neg", "Pos", "pos"), ("1", "3.0", "5")])
def test_sentiment_holds_out_a_stratified_share_with_no_text_on_both_sides(trained, labels):
    lines = topic_lines(150, seed=5) * 2
    write(
        "t.tsv",
        "stars\treview\n" + "".join(f"{labels[i % 3]}\t{line}\n" for i, line in enumerate(lines)),
    )
    outcome = word2vec.classify_sentiment("t.tsv")
    held = outcome.predictions
    assert (held["text"].value_counts() == 2).all() and len(held) + outcome.trained_on == 300
    assert sorted(held["label"].value_counts()) == pytest.approx(
        [20, 20, 20] if "5" in labels else [20, 40], abs=2
    )
    scores = outcome.scores.set_index("model")["accuracy"]
    assert scores["mean word vector"] == scores["bag of words (tf-idf)"] == 1
    assert scores["majority class"] == pytest.approx(
        held["label"].value_counts().max() / len(held), abs=0.04
    )
    assert held.equals(word2vec.classify_sentiment("t.tsv").predictions)
    assert not held.equals(word2vec.classify_sentiment("t.tsv", seed=2).predictions)


@pytest.mark.parametrize(
    ("name", "dev"),
    [("d.csv", "id,text\n0,CAT<br />dog\n1,=red\n2,zzz\n"), ("d.txt", "CAT<br />dog\n=red\nzzz\n")],
)
def test_sentiment_predicts_every_row_of_a_dev_file_without_labels(cli, trained, name, dev):
    write(
        "t.csv", "".join(f"{line},{TOPICS[i % 3][0]}\n" for i, line in enumerate(topic_lines(60)))
    )
    write(name, dev)
    assert "1 have no known word" in cli(f"--sentiment t.csv {name}").out
    table = pd.read_csv("outputs/sentiment.csv")
    assert table["prediction"].tolist()[:2] == ["cat", "red"] and table["prediction"].notna().all()
    assert table["known_words"].tolist() == [2, 1, 0] and table["text"][1] == "'=red"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text\n1,a b c\n2,d e f\n3,g h i\n", "which column holds the labels"),
        ("text,label\na b c,1\nd e f,1\n", "1 different labels"),
    ],
)
def test_sentiment_needs_labels(cli, trained, text, message):
    write("t.csv", text)
    assert message in cli("--sentiment t.csv", 1).err


@pytest.mark.parametrize("header", ["text,is_pos\n", "text,airline_sentiment\n", ""])
def test_dev_has_its_labels_where_train_has(cli, trained, header):
    rows = [f"{line},{i % 3}\n" for i, line in enumerate(topic_lines(63))]
    write("t.csv", header + "".join(rows[:60]))
    write("d.csv", header + "".join(rows[60:]))
    out = cli("--sentiment t.csv d.csv").out
    assert "accuracy 1.000" in out and "(labels: column " in out


def test_one_word_can_be_plotted_and_neighbors_can_choose_the_words_to_compare(cli, trained, drawn):
    cli("--limit 1 --plot")
    assert len(drawn[0].axes[0].texts) == 1
    word2vec.save_model(trained, "copy")
    out = cli("--compare outputs copy --neighbors cat --neighbors red --output-dir new").out
    assert "\ncat:\n" in out and "\nred:\n" in out
