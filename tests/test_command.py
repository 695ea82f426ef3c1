"""The command line: defaults, refusals, the README's commands and the settings."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, script, topic_lines, write

from wordvec.cli import flags
from wordvec.settings import resolve


def test_the_readmes_command_and_snippets_run():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    done = script(*shlex.split(re.search(r"python word2vec.py (.*)", readme)[1]))
    assert done.returncode == 0, done.stderr
    assert (
        done.stdout.startswith("Corpus: the sample movie reviews")
        and "SimLex-999 pairs" in done.stdout
    )
    assert [line[:9] for line in done.stderr.splitlines()] == [f"Epoch {i}/5" for i in range(1, 6)]
    headers = {
        name: Path("outputs", name).read_text().split("\n")[0]
        for name in ("nll.csv", "prob7output.txt", "intrinsic-predictions.csv")
    }
    assert [*headers.values()] == [
        "iteration,nll",
        "target_word,similar_word,similar_score",
        "id,sim",
    ]
    snippets = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    assert snippets
    pytest.importorskip("gensim")
    for snippet in snippets:
        exec(snippet, {})


def test_the_docs_name_every_flag_and_no_others():
    known = set(re.findall(r"--[a-z-]+", flags.parser().format_help()))
    assert known - {"--help"} <= set(
        re.findall(r"--[a-z-]+", (ROOT / "docs/commands.md").read_text(encoding="utf-8"))
    )
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for line in re.findall(
            r"^python word2vec.py ([^#\n]*)", page.read_text(encoding="utf-8"), re.MULTILINE
        ):
            flags.parse(shlex.split(line))


def test_importing_prints_nothing_writes_nothing_and_stays_light():
    heavy = {"pandas", "gensim", "nltk", "sklearn", "matplotlib"}
    code = f"import word2vec; assert not {heavy} & set(sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r}); {code}"],
        capture_output=True,
    )
    assert (done.returncode, done.stdout, done.stderr, list(Path().iterdir())) == (0, b"", b"", [])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "--train --neighbors --intrinsic"),
        ("--dim 5", "at least one step"),
        ("--trian", "unrecognized"),
        ("--train --dim 0", "--dim must be"),
        ("--train --dim 99999", "from 1 to 2,048"),
        ("--train --context 0", "other than 0"),
        ("--train --context 1 1", "different offsets"),
        ("--train --learning-rate -1", "--learning-rate must be"),
        ("--train --learning-rate nan", "--learning-rate must be"),
        ("--train --min-learning-rate 0.5", "not be above"),
        ("--train --threads 0", "--threads must be"),
        ("--train --window 2 --context 1", "Give one of them"),
        ("--train --vectors v.txt", "--vectors"),
        ("--neighbors --epochs 3", "--epochs has no effect without --train"),
        ("--neighbors --resume", "without --train"),
        ("--neighbors --method cosmul", "without --analogy"),
        ("--neighbors --top 0", "--top must be"),
        ("--train --top 3", "--top has no effect"),
        ("--analogy a b", "three words"),
        ("--train --encoding klingon", "unknown"),
        ("--plot --top 99", "at most 500"),
        ("--similarity a b --similarity c d", "only once"),
        ("--compare a", "two runs"),
    ],
)
def test_wrong_usage(cli, line, message):
    assert message in cli(line, 2).err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "step",
    [
        "--intrinsic no.csv",
        "--evaluate no.csv",
        "--sentiment no.csv",
        "--init-from no.csv",
        "--stopwords no.csv",
        "--compare outputs no.csv",
    ],
)
def test_a_missing_file_stops_the_command_before_training(cli, topics, step):
    asked = cli(f"--train --corpus topics.txt {step}", 1)
    assert "no.csv" in asked.err and "Epoch" not in asked.err


def test_the_users_encoding_does_not_apply_to_built_in_data(cli):
    write("c.txt", "\n".join(topic_lines()), "utf-16")
    out = cli("--train --corpus c.txt --encoding utf-16 --intrinsic --evaluate").out
    assert "SimLex-999 pairs" in out and "of 19,544 answered" in out


def test_a_query_with_no_run_says_how_to_make_one(cli):
    assert "--train" in cli("--neighbors good", 1).err


def test_the_courses_files_are_found_in_data(cli):
    write("data/README.md", "ours")
    write("data/.DS_Store", "")
    write(
        "data/unlabeled-text.tsv", "".join(f"{i}\t{line}\n" for i, line in enumerate(topic_lines()))
    )
    out = cli("--train --intrinsic --quiet")
    assert (
        out.out.startswith("Corpus: data/unlabeled-text.tsv, column 2")
        and "SimLex" in out.out
        and not out.err
    )
    write("data/intrinsic-test.csv", "Id,word1,word2\n0,cat,cat\n")
    cli("--intrinsic")
    assert Path("outputs/intrinsic-predictions.csv").read_text() == "id,sim\n0,1.000000\n"


def test_a_misnamed_file_never_gives_way_to_built_in_data(cli):
    write("data/unlabelled.txt", "\n".join(topic_lines()))
    assert "unlabelled.txt" in cli("--train", 1).err
    cli("--train --corpus data/unlabelled.txt --intrinsic")
    cli("--intrinsic")  # the one file in data/ is the saved run's corpus
    write("data/intrinsic_test.csv", "cat,dog")
    assert "intrinsic_test.csv" in cli("--intrinsic", 1).err
    cli("--intrinsic simlex")
    write("data/unlabeled-text.txt", "a")
    write("data/unlabeled-text.tsv", "a")
    assert "several files" in cli("--train", 1).err


def test_a_flag_beats_the_model_which_beats_the_preset():
    assert resolve({"preset": "word2vec"}).learning_rate == 0.025
    assert resolve({"preset": "word2vec", "model": "cbow"}).learning_rate == 0.05
    glove = resolve({"preset": "word2vec", "model": "glove", "epochs": 3})
    assert (glove.window, glove.epochs, glove.min_count) == (10, 3, 5)
    args = flags.parse(["--train", "--preset", "word2vec", "--no-shrink-window"])
    assert not resolve({"preset": args.preset, "shrink_window": args.shrink_window}).shrink_window
