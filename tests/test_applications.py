"""Texts, sums of words, axes, and the scikit-learn transformer."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, TOPICS, corpus_of, gensim_load, topic_lines, write
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import word2vec
from word2vec import InputError, Model
from wordvec.analysis import arithmetic, plots
from wordvec.files import documents
from wordvec.runs import texts

LINES = topic_lines(300)
FRAME = pd.DataFrame({"text": LINES, "label": [i % 3 for i in range(300)]})


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_tokenize_applies_the_runs_rules():
    lines = ["new york " + line for line in LINES[:30]] + LINES
    model = word2vec.trainer(word2vec.loadData(lines, min_count=5, phrases=1, phrase_threshold=20))
    assert model.tokenize("The <b>CAT</b> in\nNew York, yak") == ["cat", "new_york", "yak"]
    assert model.tokenize("") == []
    assert Model(["Paris"], np.ones((1, 2))).tokenize("the Paris") == ["the", "Paris"]


@pytest.mark.parametrize("stretch", [32, 2**19])
def test_embed_is_the_mean_by_hand(trained, monkeypatch, stretch):
    monkeypatch.setattr(texts, "AT_A_TIME", stretch)
    given = ["Cat, the cat and a dog yak", "", np.nan, "red " * 99, "yak"]
    cat, dog, red = trained["cat", "dog", "red"]
    expected = [(2 * cat + dog) / 3, 0 * cat, 0 * cat, red, 0 * cat]
    np.testing.assert_allclose(trained.embed(given), expected, atol=1e-5)
    share = dict(zip(trained.words, trained.run.counts / trained.run.counts.sum(), strict=True))
    a, b = (1e-3 / (1e-3 + share[word]) for word in ("cat", "dog"))
    sif = trained.embed(given, weighting="sif")[0]
    np.testing.assert_allclose(sif, (2 * a * cat + b * dog) / (2 * a + b), atol=1e-6)
    assert trained.embed([]).shape == (0, 100)


@pytest.mark.parametrize("block", [16, 2**22])
@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("d.txt", "cat dog\n\n=red blue\nyak\n", ""),
        ("d.csv", 'text\ncat dog\n""\n\n=red blue\nyak\n', ""),
        ("d.csv", "id,text\n1,cat dog\n2,\n3,=red blue\n4,yak", ""),
        ("d.txt", "\n\ncat\ndog\n\n\n...\n \n=red\nblue\n\nyak\n\n", "--documents paragraph"),
    ],
)
def test_embed_and_search_number_the_same_documents(
    cli, trained, monkeypatch, block, name, text, flags
):
    monkeypatch.setattr(documents, "BLOCK", block)
    write(name, text)
    cli(f"--embed {name} {flags}")
    table = pd.read_csv("outputs/embeddings.csv", index_col=0)
    assert table.index.tolist() == [0, 1, 2, 3] and table.pop("known_words").tolist() == [
        2,
        0,
        2,
        0,
    ]
    assert (table.to_numpy(np.float32) == trained.embed(["cat dog", "", "red blue", "yak"])).all()
    out = cli(f"--search 'Red, blue!' --corpus {name} {flags}").out
    assert out.startswith(f"Corpus: {name}") and out.splitlines()[1] == "1.000  #2  =red blue"
    assert pd.read_csv("outputs/search.csv").text.tolist() == ["'=red blue", "cat dog"]


def test_search_reads_the_runs_own_corpus(cli, trained):
    lines = topic_lines()
    cosines = [unit(row) @ unit(trained["cat"]) for row in trained.embed(lines, "sif")]
    found = word2vec.search_documents("cat", top=5)
    assert found.document.tolist() == np.argsort(cosines)[::-1][:5].tolist()
    assert found.text.tolist() == [lines[i] for i in found.document]
    assert found.equals(word2vec.search_documents("cat", iter(lines), top=5))
    assert "No word" in cli("--search yak", 1).err
    assert "documents to read" in cli("--embed out.csv", 1).err


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("king - man + woman", "+king -man +woman"),
        ("king -man +woman", "+king -man +woman"),
        ("- man + a+b", "-man +a +b"),
        ("e-mail − x-ray", "+e-mail -x-ray"),
        ("c++ - c + new york", "+c++ -c +new york"),
        ("-ing", "+-ing"),
    ],
)
def test_a_hyphen_inside_a_word_is_no_minus(text, terms):
    found = arithmetic.parse(text, Model(["c++", "-ing", "-"], np.eye(3)))
    assert " ".join("+-"[sign < 0] + word for sign, word in found) == terms


def test_sums_agree_with_gensim(review_run, cli):
    model, theirs = word2vec.load_model(review_run), gensim_load(review_run / "savedW1.data")
    vector = model["good"] + model["funny"]
    for ours, positive, negative in (
        (word2vec.getneighbors("king - man + woman"), ["king", "woman"], ["man"]),
        (
            word2vec.getneighbors(positive=["king", "woman"], negative="man"),
            ["king", "woman"],
            ["man"],
        ),
        (word2vec.getneighbors(vector), [vector], []),
        (
            word2vec.getneighbors(positive=[vector, "sad"], negative=["bad"]),
            [vector, "sad"],
            ["bad"],
        ),
    ):
        expected = [
            pair for pair in theirs.most_similar(positive, negative, 11) if pair[0] != "<UNK>"
        ]
        assert dict(ours) == pytest.approx(dict(expected[:10]), abs=1e-5)
    first = word2vec.getneighbors("king - man + woman", model=model)[0][0]
    out = cli(["--vectors", review_run, "--neighbors", "king - man + woman", "king - qqq"], 1).out
    assert out.startswith(f"king - man + woman: {first} ")


def test_an_axis_is_the_cosine_with_the_line_between_its_poles(cli, trained):
    line = unit(unit(trained["red"]) - (unit(trained["cat"]) + unit(trained["dog"])) / 2)
    cli("--axis cat,dog red blue cow king")
    table = pd.read_csv("outputs/axis.csv")
    assert list(table) == ["word", "position"] and table.word.tolist() == ["cow", "king", "blue"]
    np.testing.assert_allclose(
        table.position, [unit(trained[w]) @ line for w in table.word], atol=1e-5
    )
    ends = word2vec.axis(["cat", "dog"], "red", top=6).word
    assert set(ends[:6]) == set(TOPICS[0][2:]) and set(ends[6:]) < set(TOPICS[1][1:])
    assert Path("outputs/axis.png").exists() and "two different" in cli("--axis cat cat", 1).err


def test_the_vectorizer_works_as_scikit_learn_expects(trained):
    vectorizer = word2vec.Word2VecVectorizer(dim=8)
    assert repr(clone(vectorizer)) == "Word2VecVectorizer(dim=8)"
    grid = {"word2vecvectorizer__window": [2, 3], "word2vecvectorizer__weighting": ["sif"]}
    search = GridSearchCV(make_pipeline(vectorizer, LogisticRegression()), grid, cv=2, n_jobs=2)
    assert search.fit(FRAME.text, FRAME.label).best_score_ == 1
    fitted = search.best_estimator_[0]
    assert fitted.model_.run.settings.preset == "best" and word2vec.default_model.latest is trained
    assert (
        pickle.loads(pickle.dumps(fitted)).transform(["cats"]) == fitted.transform(["cats"])
    ).all()
    for vectors in (trained, "outputs"):
        given = clone(word2vec.Word2VecVectorizer(vectors=vectors)).set_output(transform="pandas")
        assert (given.fit_transform(FRAME[["text"]]).to_numpy() == trained.embed(LINES)).all()


def test_plots_draw_on_the_given_axes_and_write_only_if_named(trained):
    other = word2vec.trainer(corpus_of(LINES))
    calls = (
        lambda **more: word2vec.plot_words(["cat"], **more),
        word2vec.plot_loss,
        lambda **more: word2vec.plot_axis(word2vec.axis("cat", "red"), **more),
        word2vec.changed(trained, other).plot,
        word2vec.compare(trained, other).draw,
    )
    for call in calls:
        ax = Figure().subplots()
        assert call(ax=ax) is ax.figure and ax.has_data() and not list(Path().rglob("*.png"))
    for call in calls:
        assert isinstance(call(), Figure)
    assert len(list(Path("outputs").glob("*.png"))) == len(calls)
    word2vec.plot_loss("named.png", ax=Figure().subplots())
    assert Path("named.png").exists()


def test_a_bare_plot_takes_the_problem_sets_words_or_one_from_each_topic(trained, caplog):
    assert {
        i for word in plots.telling_words(trained)[:3] for i in range(3) if word in TOPICS[i]
    } == {0, 1, 2}
    words = ["other", *plots.SEEDS]
    assert plots.word_groups(Model(words, np.eye(11)), [], 0) == [[i] for i in range(1, 11)]


def test_python_values_serve_in_place_of_files(trained):
    pairs = [("cat", "dog", 9), ("cat", "red", 1), ("red", "blue", 8.5), ("yak", "cat", 3)]
    pd.DataFrame(pairs, columns=["word1", "word2", "score"]).to_csv("pairs.csv", index=False)
    from_list, from_file = word2vec.evaluate(pairs), word2vec.evaluate("pairs.csv")
    assert from_list.equals(from_file) and from_list.answered[0] == 3
    FRAME.to_csv("t.csv", index=False)
    outcomes = [word2vec.classify_sentiment(given).predictions for given in (FRAME, "t.csv")]
    assert outcomes[0].equals(outcomes[1])
    assert repr(trained) == "Model(25 words, 100 dimensions, skipgram on topics.txt, from outputs)"


@pytest.mark.parametrize(
    "call",
    [
        lambda: word2vec.evaluate([("cat", "dog")]),
        lambda: word2vec.evaluate(7),
        lambda: word2vec.classify_sentiment(LINES),
        lambda: word2vec.compare(1, 2),
        lambda: word2vec.getneighbors(7),
        lambda: word2vec.getneighbors(np.ones(3)),
        lambda: word2vec.getneighbors("cat", model="outputs"),
        lambda: word2vec.getneighbors("cat", top="3"),
        lambda: word2vec.similarity("cat", None),
        lambda: word2vec.load_model().embed("one text"),
        lambda: word2vec.loadData(LINES, dim="50"),
        lambda: word2vec.plot_loss(ax=[1, 2]),
    ],
)
def test_a_wrong_type_is_explained_in_pythons_terms(trained, call):
    with pytest.raises(TypeError) as error:
        call()
    assert isinstance(error.value, InputError) and "--" not in str(error.value)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    {
        "vector_size": "dim",
        "sg": "model",
        "negative": "negatives",
        "alpha": "learning_rate",
        "workers": "threads",
    }.items(),
)
def test_gensims_names_get_ours(theirs, ours):
    for call in (lambda **o: word2vec.loadData(LINES, **o), word2vec.Word2VecVectorizer):
        with pytest.raises(TypeError, match=f"for {theirs} use {ours}"):
            call(**{theirs: 1})


def test_a_comparison_fits_a_terminal(cli, trained):
    long = "a-folder-with-a-name-that-goes-on-and-on" * 2
    write(f"{long}/{long}.txt", "\n".join(LINES))
    cli(f"--train --corpus {long} --preset best --output-dir {long}-run")
    cli("--train --corpus topics.txt --model glove --output-dir glove")
    out = cli(f"--compare outputs glove {long}-run").out
    assert max(map(len, out.splitlines())) <= 100 and re.search(r"model +skipgram +glove", out)


def test_the_code_of_the_docs_page_runs():
    for period, seed in (("early", 1), ("late", 2)):
        write(f"speeches/{period}/1.txt", "\n".join(topic_lines(300, seed)))
    page, scope = (ROOT / "docs/applications.md").read_text(encoding="utf-8"), {"reviews": FRAME}
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code, scope)
    assert scope["accuracies"].min() > 0.95 and Path("changed.png").exists()


def test_anyones_vectors_take_a_tokenizer_and_refuse_unsegmented_chinese(cli):
    write("v.txt", "sku_1 1 0\n我们 0 1\n学习 0 3\n")
    write("ids.txt", "sku_1 sku_1\n")
    cli("--vectors v.txt --embed ids.txt --tokenizer space")
    assert pd.read_csv("outputs/v/embeddings.csv").values.tolist() == [[0, 2, 1, 0]]
    write("zh.txt", "我们学习自然语言\n")
    assert "--tokenizer chinese" in cli("--vectors v.txt --embed zh.txt", 1).err


def test_the_corpuss_column_is_not_forced_on_a_plain_file_to_embed(cli):
    FRAME.rename(columns={"text": "a"}).assign(b=LINES).to_csv("t.csv")
    write("new.txt", "cat dog\nred blue\n")
    cli("--train --corpus t.csv --text-column a --embed new.txt")
    assert pd.read_csv("outputs/embeddings.csv").known_words.tolist() == [2, 2]


def test_compare_takes_a_sum_of_words(trained):
    found = word2vec.compare(trained, Model(trained.words, trained.W1), words=["cat - dog + red"])
    expected = ", ".join(dict(word2vec.getneighbors("cat - dog + red", 5)))
    assert found.neighbors == {"cat - dog + red": [expected] * 2}
