"""Vectors for unseen words: the fit, the queries, the saved run, and fastText's files."""

import shutil
import struct
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, corpus_of, gensim_file, topic_lines, write

import word2vec
from word2vec import InputError
from wordvec.runs import ridge
from wordvec.runs.subwords import unit
from wordvec.text.ngrams import ngrams_of

RNG = np.random.default_rng(0)
STEMS = ["".join(RNG.choice(list("bcdfghklmnprstvwaeiou"), 6)) for _ in range(120)]
ENDINGS = ("", "ing", "ed", "er", "ers", "able")
UNSEEN = [stem + ENDINGS[1 + i % 5] for i, stem in enumerate(STEMS)]


def family_lines():
    """A line's words have two stems that go together. One form of each stem never occurs."""
    rng = np.random.default_rng(1)
    pairs = (STEMS[2 * i : 2 * i + 2] for i in rng.integers(60, size=3000))
    forms = ([s + e for s, e in product(pair, ENDINGS) if s + e not in UNSEEN] for pair in pairs)
    return [" ".join(rng.choice(own, 10)) for own in forms]


@pytest.fixture(scope="module")
def families():
    return word2vec.trainer(corpus_of(family_lines(), subwords=True, dim=40))


@pytest.fixture
def saved(families):
    word2vec.save_model(families)
    return families


def fnv(ngram):
    code = 2166136261
    for byte in struct.unpack(f"{len(ngram.encode())}b", ngram.encode()):
        code = (code ^ (byte % 2**32)) * 16777619 % 2**32
    return code


@pytest.mark.parametrize(("shortest", "longest"), [(3, 6), (1, 4), (5, 5)])
def test_ngrams_are_of_characters_and_hashed_by_fnv(shortest, longest):
    words = ["where", "a", "naïveté", "中文", "😂x", "aaaaaa"]
    edges, hashes = ngrams_of(words, shortest, longest)
    for word, own in zip(words, np.split(hashes, edges[1:-1]), strict=True):
        marked, lengths = f"<{word}>", range(shortest, longest + 1)
        grams = [marked[i : i + n] for n in lengths for i in range(len(marked) - n + 1)]
        assert sorted(own) == sorted(fnv(gram) for gram in grams if gram not in "<>")


def test_the_fit_is_ridge_regression():
    B, _ = ridge.weighted(ridge.bags(ngrams_of([*STEMS[:30], *UNSEEN[:30], "aaaaaa"], 3, 6), 4000))
    X, dense = np.random.default_rng(0).normal(size=(61, 37)), B.toarray().astype(float)
    expected = np.linalg.solve(dense.T @ dense + 0.5 * np.eye(4000), dense.T @ X)
    np.testing.assert_allclose(B.T @ ridge.solve(B, X, 0.5, 30, 2), expected, atol=1e-4)


def test_an_unseen_form_finds_its_family(families):
    for i, word in enumerate(UNSEEN):
        assert word not in families
        near = word2vec.getneighbors(word, 1, model=families)[0][0]
        assert near[:6] in STEMS[i // 2 * 2 :][:2]
    assert (families[UNSEEN[0].upper()] == families[UNSEEN[0]]).all()


@pytest.mark.parametrize(
    "options",
    [{"preset": "best"}, {"model": "cbow"}, {"model": "glove"}, {"model": "svd"}],
    ids=str,
)
def test_every_model_gives_the_same_bytes_on_any_thread_count(options):
    corpus = corpus_of(family_lines(), subwords=True, dim=40, **options)
    one, three = (word2vec.trainer(corpus, threads=threads) for threads in (1, 3))
    assert one.W1.tobytes() + one[UNSEEN].tobytes() == three.W1.tobytes() + three[UNSEEN].tobytes()
    assert np.mean([word2vec.similarity(w, w[:6], model=one) for w in UNSEEN]) > 0.3


def test_ids_are_left_as_they_were_trained():
    rng, lines = np.random.default_rng(0), family_lines()
    ids = {word: f"sku{rng.integers(10**7)}" for word in sorted({*" ".join(lines).split()})}
    corpus = corpus_of([[ids[word] for word in line.split()] for line in lines], preset="best")
    with_them, without = (word2vec.trainer(corpus, dim=40, subwords=on) for on in (True, False))
    assert (with_them.W1 == without.W1).all()


def test_every_step_answers_for_an_unseen_word(cli, saved):
    word, stem, other = UNSEEN[0], STEMS[0], STEMS[50]
    write("pairs.csv", f"word1,word2,score\n{word},{stem},9\n{word},{other},1\n{stem},{other},2\n")
    result = cli(
        f"--lookup {word} --neighbors {word} --analogy {stem} {word} {other} --similarity {word} "
        f"{stem} --odd-one-out {word} {stem} {other} --intrinsic pairs.csv --evaluate pairs.csv "
        f"--plot {word} --top 3"
    )
    assert "comes from its spelling" in result.err and f"Odd one out: {other}" in result.out
    assert result.out.startswith(f"{word} {saved[word][0]!s} ")
    cosine = float(unit(saved[word]) @ unit(saved[stem]))
    assert pd.read_csv("outputs/intrinsic-predictions.csv").sim[0] == pytest.approx(
        cosine, abs=2e-6
    )
    scores = pd.read_csv("outputs/evaluation.csv")
    assert dict(zip(scores.section, scores.answered, strict=True)) == {
        "all": 1,
        "with unseen words": 3,
    }
    assert "no vector" in cli(f"--neighbors {word} --no-subwords", 1).err
    assert "nor is any part of it" in cli("--neighbors 0000 qqqq", 1).err


def test_sentiment_reads_documents_of_unseen_words(saved):
    rows = [(STEMS[i % 4] + " " + UNSEEN[i % 4], i % 4 // 2) for i in range(40)]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("train.csv")
    pd.DataFrame({"text": UNSEEN[:4], "label": [0, 0, 1, 1]}).to_csv("dev.csv")
    outcome = word2vec.classify_sentiment("train.csv", "dev.csv", model=saved)
    assert outcome.without_known_words == 0 and outcome.scores.accuracy[0] == 1


def test_a_stop_word_gets_no_vector_from_its_spelling():
    model = word2vec.trainer(word2vec.loadData(["the theory of them thesis"] * 99, subwords=True))
    with pytest.raises(KeyError, match="stop word"):
        model["the"]
    assert model["theories"].any()


def test_the_run_keeps_its_subwords_in_little_space(saved):
    for limit in (None, 5):
        assert (word2vec.load_model(limit=limit)[UNSEEN] == saved[UNSEEN]).all()
    path = Path("outputs/savedSubwords.npz")
    assert path.stat().st_size < Path("outputs/savedW1.data").stat().st_size
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(InputError, match="savedSubwords.npz is not as it was saved"):
        word2vec.load_model()


def test_a_run_of_format_2_opens_whole():
    model = word2vec.load_model(shutil.copytree(ROOT / "tests/format_2", "run"))
    expected = word2vec.load_model(ROOT / "tests/format_2/unseen.txt")
    np.testing.assert_allclose(model[expected.words], expected.W1, rtol=1e-5, atol=1e-7)
    assert model.run.settings.ensemble and model.W2.shape == model.W1.shape


def test_going_on_from_a_run_leaves_its_other_words_alone(cli, topics):
    cli("--train --corpus topics.txt --preset best --dim 8")
    old = word2vec.load_model()
    write("new.txt", "cat dog llama horse cow llama\n" * 60)
    cli("--train --corpus new.txt --init-from outputs")
    new = word2vec.load_model()
    assert (new["queen"] == old["queen"]).all() and new["llamas"].any()


def test_anyones_vectors_get_subwords_once_and_keep_their_words(cli, families):
    plain = word2vec.Model(families.words, families.W1.copy())
    word2vec.export("v.txt", model=plain)
    command = f"--vectors v.txt --subwords --lookup {STEMS[0]} {UNSEEN[0]}"
    first, second = cli(command).out, cli(command).out
    assert first.startswith("Fitting") and first.split("\n", 1)[1] == second
    assert second.startswith(cli(f"--vectors v.txt --lookup {STEMS[0]}").out)
    plain.W1 *= -1
    word2vec.export("v.txt", model=plain)
    again = cli(command).out
    assert again.startswith("Fitting") and float(again.split()[-1]) == -float(second.split()[-1])


def test_an_export_gives_our_vectors_here_and_in_gensim(families):
    words = families.words + UNSEEN + ["naïve" + STEMS[0]]
    for name in ("v.ft.bin.gz", "v.ft.bin"):
        word2vec.export(name, model=families)
        np.testing.assert_allclose(word2vec.load_model(name)[words], families[words], atol=1e-5)
    theirs = pytest.importorskip("gensim.models.fasttext").load_facebook_vectors(name)
    np.testing.assert_allclose(theirs[words], families[words], atol=1e-5)


@pytest.mark.parametrize("name", ["lee_fasttext_new.bin", "crime-and-punishment.bin"])
def test_fasttexts_own_files_give_gensims_vectors(name):
    path = gensim_file(name)
    ours = word2vec.load_model(path)
    theirs = pytest.importorskip("gensim.models.fasttext").load_facebook_vectors(path)
    words = [word for word in ours.words if word != "</s>"]
    words += [word + "ish" for word in words if len(word) > 3][:50]
    np.testing.assert_allclose(ours[words], theirs[words], atol=1e-5)
    word2vec.save_model(ours, "copy")
    assert (word2vec.load_model("copy")[words] == ours[words]).all()


def test_classifiers_and_damaged_models_are_refused_by_name():
    word2vec.export("v.ft.bin", model=word2vec.Model(["a"], np.ones((1, 2), np.float32)))
    data = Path("v.ft.bin").read_bytes()
    assert word2vec.load_model("v.ft.bin")["a"].tolist() == [1, 1]
    for changed, message in (
        (data[:36] + b"\3" + data[37:], "a supervised fastText model"),
        (data[:103] + b"\1" + data[104:], "a quantised fastText model"),
        *((data[:size], "cut short") for size in (20, 95, 110, 124)),
    ):
        with pytest.raises(InputError, match=message):
            word2vec.load_model(write("bad.bin", changed))


def test_raw_chinese_is_segmented_and_gets_short_ngrams(cli):
    write("zh.txt", "我们在北京大学学习自然语言处理，他们在上海工作。\n" * 60)
    assert "--tokenizer chinese" in cli("--train --corpus zh.txt", 1).err
    pytest.importorskip("rjieba")
    out = cli("--train --corpus zh.txt --tokenizer chinese --subwords --neighbors 上海市").out
    model = word2vec.load_model()
    assert {"我们", "学习", "上海", "工作"} <= set(model.words) and "上海市:" in out
    assert (model.subwords.shortest, model.subwords.longest) == (1, 4)


def test_the_ensemble_keeps_the_topics_and_a_tiny_corpus_trains():
    model = word2vec.trainer(word2vec.loadData(topic_lines(), preset="best"))
    assert set(dict(word2vec.getneighbors("red", 7))) >= {"green", "blue", "pink", "brown"}
    assert model.W1.shape == model.W2.shape
    tiny = word2vec.trainer(word2vec.loadData(["a b c"] * 5, preset="best"))
    assert np.isfinite(tiny.W1).all()


def test_unseen_words_follow_a_change_to_the_vectors(saved):
    model = word2vec.load_model()
    model.W1 = model.W1[:, ::-1]
    np.testing.assert_allclose(model[UNSEEN], saved[UNSEEN][:, ::-1], atol=1e-4)


def test_spelling_gives_no_score_on_an_english_set_that_the_vocabulary_lacks(cli, saved):
    out = cli("--intrinsic --evaluate").out
    assert out.count("English") == 4 and "ρ: " not in out


def test_a_slip_finds_the_common_word_and_not_those_that_end_as_it_does():
    rng = np.random.default_rng(0)
    words = ["government", "interment", "preferment", "deferment", "averment", "governs", *STEMS]
    model = word2vec.add_subwords(word2vec.Model(words, rng.standard_normal((126, 50), np.float32)))
    for slip in ("goverment", "govrenment"):
        assert word2vec.getneighbors(slip, 1, model=model)[0][0] == "government"
