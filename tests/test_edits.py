"""What a student can do to word2vec.py: each test edits a copy of it, and trains with that."""

import importlib.util
import itertools
import logging
import re
import sys
import textwrap

import conftest
import numpy as np
import pytest
import test_assignment
from conftest import PLAIN, ROOT, topic_lines, write
from inside import listed_examples

import word2vec
from wordvec.engine import algorithm
from wordvec.errors import InputError

SOURCE = (ROOT / "word2vec.py").read_text(encoding="utf-8")
BODY = SOURCE[SOURCE.index("    h = W1[centre].copy()") : SOURCE.index("\n\n\n# ---- Task 1")]
ERRORS = "    errors = sigmoid(scores) - t  # e\n"
WINDOW = "if -centre.before <= offset <= centre.after:"
TEXTBOOK = """
h = W1[centre].copy()
gradient, losses = np.zeros(len(h)), np.zeros(len(words))
errors = np.zeros(len(words))
for j, word in enumerate(words):
    p = 1.0 / (1.0 + np.exp(-np.dot(W2[word], h)))
    errors[j], losses[j] = np.clip(np.array([p - t[j]]), -1, 1)[0], -np.log(p if t[j] else 1 - p)
    gradient += errors[j] * W2[word]
for j, word in enumerate(words):
    W2[word] -= rate * errors[j] * h
if np.linalg.norm(gradient) < 1e9:
    W1[centre] -= rate * gradient
return losses
"""
copies = itertools.count()


def edited(*changes):
    """A copy of word2vec.py with these (old, new) changes, imported."""
    source, name = SOURCE, f"edited{next(copies)}"
    for old, new in changes:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    spec = importlib.util.spec_from_file_location(name, write(f"{name}.py", source).resolve())
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def body(code):
    return BODY, textwrap.indent(code.strip(), "    ")


def after_errors(line):
    return ERRORS, f"{ERRORS}    {line}\n"


def without_jit(name):
    return f"@jit\ndef {name}(", f"def {name}("


def train(module, lines=None, preset="homework", **options):
    corpus = module.loadData(lines or topic_lines(60), preset=preset, **PLAIN)
    return module.trainer(corpus, **{"dim": 17, "epochs": 2} | options)


def assert_same(model, other, tolerance=1e-5):
    np.testing.assert_allclose(model.W1, other.W1, atol=tolerance)
    np.testing.assert_allclose(model.W2, other.W2, atol=tolerance)
    np.testing.assert_allclose(model.run.losses, other.run.losses, rtol=1e-4)


def worked_edits():
    """The `diff` blocks of docs/assignment.md, each as an (old, new) change."""
    page = (ROOT / "docs/assignment.md").read_text(encoding="utf-8")
    return [
        tuple("".join(x[1:] for x in block.splitlines(True) if x[0] != sign) for sign in "+-")
        for block in re.findall(r"```diff\n(.*?)```", page, re.DOTALL)
    ]


def test_the_shipped_code_is_known_for_what_it_is_whatever_its_comments():
    codes = word2vec.prepare(word2vec.loadData(topic_lines())).algorithm.codes
    assert {code.name: code.digest() for code in codes} == algorithm.SHIPPED
    commented = edited((ERRORS, f"    # mine\n\n{ERRORS}"), ("One step for", "A step for"))
    assert train(commented, preset="word2vec").run.settings.share_negatives


MODELS = [{}, {"model": "cbow"}, {"loss": "nce"}, {"loss": "hierarchical"}, {"word_order": True}]


@pytest.mark.parametrize("options", MODELS, ids=str)
def test_the_three_ways_agree(options, caplog):
    expected = train(word2vec, **options)
    assert not caplog.messages
    assert_same(train(edited(body(TEXTBOOK)), **options), expected)
    assert_same(train(edited(without_jit("performDescent")), **options), expected)
    assert caplog.text.count("ordinary arrays") == caplog.text.count("plain Python") == 1
    assert ("rows have 18 numbers" in caplog.text) == (options == {"loss": "nce"})


@pytest.mark.parametrize("options", [{}, {"model": "cbow"}, {"share_negatives": True}], ids=str)
def test_the_window_loop_in_plain_python_gives_the_same_bytes(options):
    plain = train(edited(without_jit("context_pairs")), learning_rate=0.015, **options)
    assert_same(plain, train(word2vec, learning_rate=0.015, **options), 0)


def test_the_draws_in_plain_python_give_the_same_bytes():
    assert_same(train(edited(without_jit("draw_negative"))), train(word2vec), 0)


def test_code_that_mixes_float32_with_float64_compiles():
    mixed = "errors = 1.0 / (1.0 + np.exp(-np.dot(W2[words], h + np.zeros(len(h))))) - t"
    assert_same(train(edited(after_errors(mixed))), train(word2vec))


@pytest.mark.parametrize(
    ("change", "in_registers"),
    [
        (("W1[centre].copy()", "W1[centre]"), True),  # a view, which sees equation 61
        (("W2[word] -= rate", "v = W2[word]\n        v -= 2 * rate"), True),
        (after_errors("errors = np.maximum(errors, -0.1) * errors[-1]"), True),
        (after_errors("v = W2[words]; W2[words[0]] *= 0.5; W1[centre] -= errors @ v / 9"), False),
        (after_errors("errors = errors * (centre == 1)"), False),
        (after_errors("errors = errors * (words[0] != words[-1])"), False),
        (after_errors("errors = errors * (2 if centre else 1)"), False),
        (after_errors("old = h; old *= 0.5"), False),
        (after_errors("W1[centre] = h + 0.001"), False),  # which would fill the padding
        (after_errors("errors = errors * (centre % 2)"), False),  # which needs the word's number
    ],
    ids=str,
)
def test_compiled_code_means_what_it_means_in_numpy(change, in_registers, caplog):
    compiled = train(edited(change))
    assert bool(caplog.messages) != in_registers
    assert_same(compiled, train(edited(change, without_jit("performDescent"))))
    assert abs(compiled.W1 - train(word2vec).W1).max() > 1e-4


def test_print_works_in_compiled_code(capfd):
    module = edited(after_errors("print(centre, words, len(h), h * 0)"))
    train(module, ["cat dog"], dim=2, epochs=1, negatives=1)
    out, err = capfd.readouterr()
    lines = sorted(out.replace("-", " ").splitlines())
    assert [line[:7] for line in lines] == ["0 [0] 2", "0 [1] 2", "1 [0] 2", "1 [1] 2"] and not err


@pytest.mark.parametrize(
    "names", [["performDescent"], ["performDescent", "sigmoid", "context_pairs"]]
)
def test_numbas_own_decorator_trains_and_traces(names, topics):
    own = [(f"@jit\ndef {name}(", f"@numba.jit(nopython=True)\ndef {name}(") for name in names]
    module = edited(("import sys\n", "import sys, numba\n"), *own)
    assert_same(train(module), train(word2vec))
    with pytest.raises(SystemExit, match="0"):
        module.main(["--trace", "--corpus", "topics.txt"])


def test_a_decorator_on_top_of_jit_is_not_passed_over():
    still = (
        "import functools\ndef still(f):\n    return functools.wraps(f)(lambda *a: f(*a[:5], 0))\n"
    )
    module = edited(("@jit\ndef performDescent", f"{still}@still\n@jit\ndef performDescent"))
    assert not train(module).W2.any()


def test_a_wrong_result_is_named_in_plain_python_too():
    with pytest.raises(InputError, match="a loss for each"):
        train(edited(("- t * scores", "@ t"), without_jit("performDescent")))


def test_in_plain_python_the_docs_line_prints_every_example_in_words(capsys):
    page = (ROOT / "docs/assignment.md").read_text(encoding="utf-8")
    line = re.search(r"^print\(spell.*", page, re.MULTILINE)[0]
    module = edited(after_errors(line), without_jit("performDescent"))
    train(module, ["cat dog"], preset="word2vec", sample=0, epochs=1, negatives=1)
    assert sorted(capsys.readouterr().out.splitlines()) == [
        "cat ['cat'] [0.]",
        "cat ['dog'] [1.]",
        "dog ['cat'] [1.]",
        "dog ['dog'] [0.]",
    ]


@pytest.mark.parametrize("name", ["performDescent", "context_pairs"])
def test_a_debugger_enters_a_function_without_jit(name, topics):
    anchor, show = {
        "performDescent": (ERRORS, "spell(centre)"),
        "context_pairs": ("    for centre in centres:\n", "spell(centres[0].word)"),
    }[name]
    module = edited((anchor, f"    breakpoint()\n{anchor}"), without_jit(name))
    commands = f"p 'at ' + {show}\nimport os; os._exit(7)\n"
    done = conftest.script(
        "--train", "--corpus", "topics.txt", path=module.__file__, input=commands
    )
    assert done.returncode == 7 and re.search(r"'at [a-z]+'", done.stdout)


def test_turning_numba_off_says_to_remove_jit(topics):
    done = conftest.script("--train", "--corpus", "topics.txt", env={"NUMBA_DISABLE_JIT": "1"})
    assert done.returncode == 2 and "remove its @jit" in done.stderr
    assert len(done.stderr.splitlines()) == 1


EVERY_SAMPLED_MODEL = [
    {},
    {"preset": "word2vec", "sample": 0, "learning_rate": 0.015},
    {"preset": "best", "model": "cbow", "sample": 0, "learning_rate": 0.015, "combine": False},
    {"loss": "nce", "share_negatives": True, "word_order": True, "learning_rate": 0.015},
]


@pytest.mark.parametrize("options", EVERY_SAMPLED_MODEL, ids=str)
def test_an_edit_reaches_every_example_and_every_draw(options, caplog):
    frozen = train(edited(after_errors("errors = errors * 0")), **options)
    assert not frozen.W2.any() and not frozen.run.settings.share_negatives
    said = any("without shared negatives" in message for message in caplog.messages)
    assert said == train(word2vec, **options).run.settings.share_negatives
    lines = ["cat dog"] * 50 + ["emu"] * 50  # emu is in no window, so only a draw can reach it
    spared = train(
        edited(("if word != context:", "if word != context and word != 2:")), lines, **options
    )
    assert not spared.W2[..., 2, :].any() and train(word2vec, lines, **options).W2[..., 2, :].any()
    with pytest.raises(InputError, match="nothing to learn"):
        train(edited((WINDOW, "if offset == 0:")), **options)


def test_an_edit_that_a_model_does_not_use_is_reported(caplog):
    train(edited(after_errors("errors = errors * 0")), loss="softmax")
    assert caplog.messages == [
        "This model does not use performDescent, so edits to it have no effect."
    ]


def test_helpers_and_constants_changed_in_a_running_process_take_effect(monkeypatch):
    monkeypatch.syspath_prepend(".")
    write(
        "mine.py",
        "from word2vec import jit\nSCALE = 1\n@jit\ndef scale(x):\n    return x * SCALE\n",
    )
    importlib.invalidate_caches()
    module = edited(
        ("import sys\n", "import sys, mine\n"), after_errors("errors = mine.scale(errors)")
    )
    assert_same(train(module), train(word2vec))
    sys.modules.pop("mine").SCALE = 0
    assert not train(module).W2.any()


def test_a_checkpoint_is_not_resumed_with_other_code(monkeypatch):
    monkeypatch.setattr("wordvec.engine.checkpoints.INTERVAL", 0)
    train(word2vec, output_dir="run")
    with pytest.raises(InputError, match="changed: the code of word2vec.py"):
        train(edited(after_errors("errors = errors * 0")), output_dir="run", resume=True)


def test_random_edits_give_the_same_bytes_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("wordvec.engine.scheduler.WORTH_THREADS", 0)
    module = edited(worked_edits()[2], after_errors("errors = errors * np.random.random()"))
    assert_same(*(train(module, topic_lines(), threads=threads) for threads in (1, 3)), 0)


def test_the_worked_edit_for_weight_decay(caplog):
    module = edited(worked_edits()[0])
    W1, W2 = np.ones((2, 3)), np.zeros((2, 3))
    module.performDescent(W1, W2, 0, np.array([1, 1]), np.array([1, 0]), 0.5)
    np.testing.assert_allclose(W1, [[1 - 0.5 * 0.01 * 2] * 3, [1] * 3])
    decayed, plain = (np.linalg.norm(train(m, topic_lines()).W1) for m in (module, word2vec))
    assert decayed < 0.95 * plain and not caplog.messages  # so it kept to the register rows


def test_the_worked_edit_for_gradient_clipping(caplog):
    module = edited(worked_edits()[1])
    W1, W2 = np.zeros((1, 3)), np.array([[9, -9, 0.1]])
    module.performDescent(W1, W2, 0, np.array([0]), np.array([1]), 1.0)
    np.testing.assert_allclose(W1, [[0.5, -0.5, 0.05]])
    nearest = word2vec.getneighbors("cat", 7, model=train(module, topic_lines()))
    assert {word for word, _ in nearest} < set(conftest.TOPICS[0])
    assert "slower" in caplog.messages[0]


def test_the_worked_edit_for_the_window(monkeypatch):
    monkeypatch.setattr(word2vec, "context_pairs", edited(worked_edits()[2]).context_pairs)
    corpus = word2vec.loadData([" ".join(topic_lines(2000))], **PLAIN)
    examples = listed_examples(corpus, window=3, word_order=True)
    shares = np.bincount(examples[examples[:, 2] == 1, 4]) / corpus.counts.sum()
    np.testing.assert_allclose(shares, 1 / np.array([3, 2, 1, 1, 2, 3]), atol=0.015)


def test_a_window_loop_may_add_any_pairs_in_any_order():
    loops = "    for centre in centres:\n        for offset in offsets:\n"
    swapped = loops, "    for offset in np.repeat(offsets, 5):\n        for centre in centres:\n"
    fivefold = loops, "    for centre in centres:\n        for offset in np.repeat(offsets, 5):\n"
    assert_same(*(train(edited(change), model="cbow") for change in (swapped, fivefold)), 0)


def test_the_classic_table_trains_too():
    classic = (
        "return np.repeat(np.arange(len(weights)), (weights * 100).astype(int))\n    share = ("
    )
    assert train(edited(("share = (", classic))).W2.any()
    with pytest.raises(InputError, match="negativeSampleTable must return"):
        train(edited(("share = (", "return weights / weights.sum()\n    share = (")))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (after_errors("errors = erors * 2"), r"line \d+: errors = erors \* 2\n.*not defined"),
        (after_errors("print(spell(words))"), r"line \d+: print\(spell"),
        (after_errors("breakpoint()"), r"line \d+: breakpoint\(\)\n"),
        (after_errors("print(f'{rate:.2f}')"), r"line \d+: print.*\n.*(f-strings|FORMAT)"),
        (after_errors("np.linalg.norm(W2, axis=1)"), r"line \d+: np.lin(?s:.*)argument 'axis'"),
        (after_errors("W1[centre] -= errors"), r"line \d+: W1\[centre\] -= errors\n.*broadcast"),
        (after_errors("errors = errors * errors[16]"), "out of bounds"),
        (after_errors("W2[centre + 1000, 0] = 0"), "out of bounds"),
        (("return np.logaddexp(0, scores) - t * scores", "return 0.0"), "a loss for each"),
        (("1 / (1 + np.exp(-x))", "np.expit(x)"), r"line \d+: return np.expit"),
        ((WINDOW, "if True:"), "-1 where a document ends"),
        ((WINDOW, "if centre.reach:"), r"line \d+: if centre.reach"),
        (("pair.context, t=1", "pair.context, t=0.9"), "t must be 0 or 1"),
        (("            return word\n", "            return word + 1000\n"), "no word's number"),
    ],
    ids=lambda value: value[1].split("\n")[-2:][0] if isinstance(value, tuple) else "",
)
def test_a_mistake_gets_a_few_lines(change, said, caplog):
    caplog.set_level(logging.ERROR)
    with pytest.raises(InputError, match=said) as raised:
        train(edited(change))
    assert len(str(raised.value).splitlines()) < 10 and "remove the @jit" in str(raised.value)


def failures(module, monkeypatch, problem, *fixtures):
    """The names of the checks for a problem that this copy of word2vec.py fails."""
    monkeypatch.setattr(test_assignment, "word2vec", module)
    failed = []
    for name, check in vars(test_assignment).items():
        if name.startswith(f"test_problem_{problem}_"):
            try:
                check(*[[0, 0, 1]] if hasattr(check, "pytestmark") else fixtures)
            except AssertionError:
                failed.append(name)
    return failed


SEQUENTIAL = """
h, gradient, losses = W1[centre].copy(), 0, []
for word, label in zip(words, t):
    p = sigmoid(np.dot(W2[word], h))
    losses.append(-np.log(p if label else 1 - p))
    gradient += (p - label) * W2[word]
    W2[word] -= rate * (p - label) * h
W1[centre] -= rate * gradient
return np.array(losses)
"""


@pytest.mark.parametrize("code", [TEXTBOOK, SEQUENTIAL], ids=["two loops", "one loop"])
def test_the_assignments_checks_pass_a_textbook_answer(monkeypatch, code):
    assert not failures(edited(body(code)), monkeypatch, 2)


UPDATED_V = re.sub(r"(    gradient \+=.*\n)(.*\n)", r"\2\1", SEQUENTIAL)
vectors = test_assignment.vectors


@pytest.mark.parametrize(
    ("problem", "mistake", "check"),
    [
        (1, ("weights**0.75", "weights**1"), "three_quarters"),
        (2, body(UPDATED_V), "equation_61"),
        (2, ("W1[centre].copy()", "W1[centre]"), "equation_59"),
        (2, ("- t * scores", "- np.eye(len(t))[0] * scores"), "equation_1"),
        (
            2,
            (
                "W2[word] -= rate * error * h",
                "W2[words] -= rate * np.outer(errors, h) / len(words)",
            ),
            "twice",
        ),
        (3, ("if not is_stop_word(word, text.stop_words)", ""), "stop_words"),
        (4, ("n >= settings.min_count", "n > settings.min_count - 2"), "minimum_count"),
        (4, ("[not is_unknown(word) for", "[True for"), "never_the_centre"),
        (5, ("model.words, model.W1)", "model.words, model.W2)"), "load_again"),
        (6, ("skip=own_rows", "skip=[]"), "highest_cosine"),
        (8, (", king - man + woman", ", man - king + woman"), "queen"),
        (8, ("skip=rows", "skip=[]"), "queen"),
        (9, ('"id": pairs.ids', '"id": range(len(cosines))'), "its_id"),
    ],
)
def test_the_assignments_checks_fail_the_usual_mistakes(
    monkeypatch, vectors, problem, mistake, check
):
    failed = failures(edited(mistake), monkeypatch, problem, *[vectors] * (problem in (6, 9)))
    assert any(check in name for name in failed)
