"""Words: the tokenizers, stop words, <UNK> and phrases."""

import unicodedata
from collections import Counter
from pathlib import Path

import nltk
import numpy as np
import pytest
from conftest import corpus_of, documents_of, write

import word2vec
from wordvec.errors import InputError, UsageError
from wordvec.files import documents
from wordvec.settings import Settings
from wordvec.text import encode as reading
from wordvec.text import phrases, tokenizer


def words_of(text, **options):
    return documents_of(corpus_of([text, "pad ding"], **options))[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Well-made, isn't it? 'Yes' 3.5", "well made isn't it yes 3 5"),
        ("don’t don't", "don't don't"),
        ("good.<br /><br/>Bad<BR>end", "good bad end"),
        ('see <a href="http://x.com/a?b=1&c=2" rel=nofollow>this</a>', "see this"),
        (
            "fish &amp; chips &quot;caf&eacute;&quot; it&#39;s &amp;amp; a&lt;br /&gt;b",
            "fish chips café it's a b",
        ),
        ("<script>var a</script>b <!-- c --> <input disabled><img src='d' alt>e", "b e"),
        ("x < 3 and y > 2", "x 3 and y 2"),
        ("a<b and c>d List<String> R&D; AT&T", "a b and c d list string r d at t"),
        (unicodedata.normalize("NFD", "Café naïve") + " café", "café naïve café"),
        ("हिन्दी भाषा। สวัสดี ครับ", "हिन्दी भाषा สวัสดี ครับ"),
        ("no\u00a0break\u2028line\u200bzero\x85next\x0cfeed", "no break line zero next feed"),
        ("hy\u00adphen \ufeffmark ❤️ end", "hyphen mark end"),
        ("我 喜欢 苹果 。", "我 喜欢 苹果"),
        ("null NA nan", "null na nan"),
        ("one&#10;line", "one line"),
    ],
)
def test_words(text, words):
    assert words_of(text) == words.split()


def test_space_and_nltk_tokenizers_and_case():
    assert words_of("New_York, <b>x\u00a0y", tokenizer="space") == ["new_york,", "<b>x", "y"]
    assert words_of("Paris PARIS", keep_case=True) == ["Paris", "PARIS"]
    line = "They don't sell well-made toys, (I cannot) at $3.50."
    expected = nltk.word_tokenize(line, preserve_line=True)
    assert words_of(line, tokenizer="nltk", keep_case=True) == expected


def test_the_nltk_tokenizer_is_nltks_on_any_piece():
    rng, parts = np.random.default_rng(0), [*"x.,:;''\"()-$%_&!?*“”30²sTnd", "É", "n't", "'s"]
    parts += ["cat", "Cannot", "wanna", "ll", "twas", "is", "more", "ye", "17"]
    settings, theirs = Settings(tokenizer="nltk", keep_case=True), nltk.NLTKWordTokenizer()
    for _ in range(10_000):
        piece = "".join(rng.choice(parts, rng.integers(1, 7)))
        assert tokenizer.tokenize(piece, settings) == theirs.tokenize(piece)


def test_stop_words_go_in_any_case_with_their_contractions():
    assert len(tokenizer.stop_words("english")) == 179
    text = "The cat I'm they’ve can't o'clock dog's shouldn't've"
    assert words_of(text, stopwords="english", keep_case=True) == ["cat", "o'clock", "dog's"]
    assert words_of("cats don't i'm", stopwords="english", tokenizer="nltk") == ["cats"]
    assert words_of("a cat and Dog ran", stopwords=write("s.txt", "\ufeffCAT\r\ndog, ran\r\n")) == [
        "a",
        "and",
    ]


def test_other_languages_come_from_nltk(monkeypatch, tmp_path):
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    with pytest.raises(InputError, match="nltk.downloader stopwords"):
        words_of("der Hund", stopwords="german")
    write("corpora/stopwords/german", "der\ndie\n")
    assert words_of("der Hund", stopwords="german") == ["hund"]
    with pytest.raises(InputError, match="one of: german"):
        words_of("der Hund", stopwords="elvish")


def test_rare_words():
    line = "b a a a b c c walking talking quickly 1837 zq <unk>"
    single = corpus_of([line], min_count=2)
    assert dict(zip(single.words, single.counts, strict=True)) == {
        "<UNK>": 6,
        "a": 3,
        "b": 2,
        "c": 2,
    }
    assert documents_of(corpus_of([line], min_count=2, unk="drop")) == [list("baaabcc")]
    assert corpus_of([line], max_vocab=2).words == ["<UNK>", "a", "b"]
    classes = documents_of(corpus_of([line], min_count=2, unk="classes"))[0][7:]
    assert classes == ["<UNKing>", "<UNKing>", "<UNKly>", "<UNKnum>", "<UNK>", "<UNK>"]


@pytest.mark.parametrize("name", ["words", "space", "nltk"])
def test_a_literal_unk_is_the_unknown_word(name):
    assert words_of("a <UNK> <unk> b", tokenizer=name) == ["a", "<UNK>", "<UNK>", "b"]


def test_token_lists_are_taken_as_they_are():
    corpus = corpus_of(iter([["New York", "isn't", "e-mail"], [], ("a", "b")]))
    assert documents_of(corpus) == [["new_york", "isn't", "e-mail"], ["a", "b"]]
    with pytest.raises(InputError, match="all strings or all lists"):
        corpus_of(["a b", 7])


def test_the_corpus_carries_its_text_rules_to_the_trainer():
    corpus = word2vec.loadData(["a b c d"] * 500, preset="word2vec")
    assert word2vec.trainer(corpus, min_count=5).run.settings.negatives == 5
    for other in ({"min_count": 2}, {"preset": "homework"}):
        with pytest.raises(UsageError, match="read with"):
            word2vec.trainer(corpus, **other)
    with pytest.raises(TypeError, match="vector_size"):
        word2vec.trainer(corpus, vector_size=5)


PIECES = [
    "cat",
    "Dog",
    "É",
    "e\u0301",
    "ΣΑΣ",
    "İ",
    "don't",
    "’",
    "'",
    "-",
    ".",
    "_",
    "<br />",
    '<a href="x y">',
    "</i>",
    "<",
    ">",
    "&amp;",
    "&lt;br /&gt;",
    "&#233;",
    "&",
    "<unk>",
    "\u00a0",
    "\u2028",
    "हि",
    "3",
    "\t",
    "\x02",
    " ",
    " ",
    " ",
    " ",
    " ",
]


@pytest.mark.parametrize("name", ["words", "space", "nltk"])
@pytest.mark.parametrize("seed", range(8))
def test_the_fast_path_equals_line_by_line_wherever_blocks_are_cut(monkeypatch, name, seed):
    monkeypatch.setattr(reading, "LONGEST_TAG", 20)
    rng = np.random.default_rng(seed)
    settings = Settings(tokenizer=name, keep_case=bool(seed % 2), phrases=seed // 2 % 2)
    lines = ["".join(rng.choice(PIECES, rng.integers(90))) for _ in range(30)]
    expected = []
    for line in lines:
        clean = (
            line if name == "space" else tokenizer.without_entities(tokenizer.without_tags(line))
        )
        expected += [*tokenizer.tokenize(clean, settings), "\n"]
    whole = "\n".join(lines) + "\n"
    cuts = [0, *sorted(rng.integers(len(whole), size=seed * 40)), len(whole)]
    text = reading.read_text((whole[a:b] for a, b in zip(cuts, cuts[1:], strict=False)), settings)
    assert [[*text.words, "", "\n"][token] for token in text.tokens] == [
        w for w in expected if w or settings.phrases
    ]
    assert dict(zip(text.words, text.counts, strict=True)) == Counter(
        w for w in expected if w.strip()
    )


def test_one_long_line_is_read_in_full(monkeypatch):
    monkeypatch.setattr(documents, "BLOCK", 1000)
    corpus = corpus_of(write("text8", "alpha beta gamma " * 30_000))
    assert corpus.counts.tolist() == [30_000] * 3
    assert word2vec.trainer(corpus, epochs=1).run.epoch_ends == [90_000]


@pytest.mark.parametrize(
    ("text", "flags", "cure"),
    [
        ("", "", "holds no words"),
        ("... !\n\n", "", "holds no words"),
        ("the of and", "", "--stopwords none"),
        ("cat dog cat dog bird", "", "--min-count to 2"),
        ("cat " * 99, "", "only one distinct word"),
        ("cat\ndog\n" * 99, "", "whole sentences"),
        ("cat\ndog\n" * 99, "--model glove", "whole sentences"),
        ("cat\ndog\n" * 99, "--model svd --dim 2", "whole sentences"),
        ("cat\ndog\n" * 99, "--model cbow --loss softmax", "whole sentences"),
        ("我喜欢吃苹果，你喜欢吃什么。\n" * 99, "", "needs segmenting"),
    ],
)
def test_nothing_to_learn_is_an_error_and_saves_nothing(cli, text, flags, cure):
    write("c.txt", text)
    assert cure in cli(f"--train --corpus c.txt {flags}", 1).err
    assert not Path("outputs/savedW1.data").exists()


@pytest.mark.parametrize("stride", [7, 2**23])
def test_phrases_by_a_worked_example(monkeypatch, stride):
    monkeypatch.setattr(phrases, "STRIDE", stride)
    lines = ["new york times"] * 6 + ["new york"] * 4 + ["new, york", "new", "york"]
    lines += ["bank of"] * 5 + [f"w{i}" for i in range(60)]
    corpus = corpus_of(
        lines, phrases=2, min_count=2, phrase_threshold=5, stopwords="english", unk="drop"
    )
    # 100 tokens. new york: (10 - 2) * 100 / (12 * 12). york times: (6 - 2) * 100 / (12 * 6).
    # bank of: (5 - 2) * 100 / (5 * 5). Then 85 tokens. new_york times: (6 - 2) * 85 / (10 * 6).
    assert [(*p[:4], round(p.score, 2)) for p in corpus.phrases] == [
        ("bank", "of", 1, 5, 12.0),
        ("new", "york", 1, 10, 5.56),
        ("york", "times", 1, 6, 5.56),
        ("new_york", "times", 2, 6, 5.67),
    ]
    assert Counter(map(" ".join, documents_of(corpus))) == {
        "new_york_times": 6,
        "new_york": 4,
        "new york": 1,
        "new": 1,
        "york": 1,
        "bank_of": 5,
    }


def test_later_steps_take_phrases_as_typed_and_find_them_in_new_text(cli):
    rng = np.random.default_rng(0)
    write(
        "c.txt", "\n".join(f"w{rng.integers(30)} New York w{rng.integers(30)}" for _ in range(200))
    )
    out = cli(
        '--train --corpus c.txt --min-count 5 --phrases --phrase-threshold 3 --neighbors "New York"'
    ).out
    assert "new_york: " in out
    assert (
        Path("outputs/phrases.tsv").read_text().splitlines()[1]
        == "new_york\tnew\tyork\t1\t200\t3.90"
    )
    assert word2vec.load_model().tokenize("new york, new. york") == ["new_york", "new", "york"]


def test_a_terminals_colour_codes_are_markup():
    assert documents_of(corpus_of(["\x1b[1;32mINFO\x1b[0m all well"])) == [["info", "all", "well"]]
