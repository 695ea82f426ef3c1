"""word2vec: skip-gram with negative sampling, in the order of the assignment.

    python word2vec.py --train --neighbors --intrinsic

W1 is the assignment's W, whose row for the centre word is h. W2 is its W', whose rows are the v'.
Equations 59 and 61 are those of Rong 2014, "word2vec Parameter Learning Explained".
"""

import functools
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from wordvec.analysis import comparison, evaluation, plots, search, sentiment
from wordvec.analysis.ratios import ratios
from wordvec.cli import steps as queries
from wordvec.cli.command import Command, run_command
from wordvec.engine.examples import (
    centre_of,
    group_size,
    labels_of,
    later,
    scores_of,
    segment_of,
    shifts_of,
    term_at,
    word_of,
    words_differ,
)
from wordvec.engine.progress import Progress
from wordvec.engine.scheduler import Rounds, finish_cell, take_cell
from wordvec.engine.shared_negatives import descend_shared
from wordvec.errors import InputError, UsageError, log
from wordvec.files.documents import Documents
from wordvec.files.pairs import WordPairs, pairs_file, read_pairs, simlex
from wordvec.files.streams import AnyPath
from wordvec.files.vector_reader import read_vectors, write_vectors
from wordvec.limits import refuse_too_large
from wordvec.models import choice as models
from wordvec.models.skipgram import Job
from wordvec.runs import folder, results, warm_start
from wordvec.runs import record as runs
from wordvec.runs.model import Model
from wordvec.settings import COUNT_MODELS, checked, number, resolve
from wordvec.simd.jit import jit
from wordvec.simd.scratch import lanes
from wordvec.simd.vector import load, prefetch, sigmoid, softplus, store
from wordvec.text.corpus import Corpus, is_unknown, refuse_too_few, unknown_class
from wordvec.text.encode import DROP, read_text
from wordvec.text.phrases import find_phrases
from wordvec.text.tokenizer import UNK, is_stop_word, refuse_unsegmented
from wordvec.threads import Team

OUTPUTS = Path("outputs")
T = TypeVar("T")


# ---- Problems 3 and 4: stop words and <UNK> ------------------------------------------------------


def loadData(
    source: Any = None,
    *,
    text_column: str | None = None,
    encoding: str | None = None,
    init_from: Model | None = None,
    **options: Any,
) -> Corpus:
    """Read a corpus, remove its stop words, and turn its rare words into <UNK>.

    `source` is a path, several paths, or an iterable of strings or of token lists. The `options`
    are the flags' names, as in `min_count=50`. `init_from` keeps a model's words and phrases.
    """
    began, settings = time.perf_counter(), resolve(options)
    keep, known_phrases, stop = warm_start.text_rules(init_from, settings)
    documents = Documents(source, text_column, encoding)
    documents.announce()
    if documents.tokenised:
        settings = resolve(options := {"tokenizer": "space"} | options)
    text = read_text(documents.blocks(), settings)
    refuse_unsegmented(text.words, text.counts)
    # Only with --phrases, and before stop words go, so that `bank_of_america` can be found.
    text, phrases = find_phrases(text, settings, known_phrases)

    # Problem 3: stop words go.
    found = zip(text.words, text.counts.tolist(), strict=True)
    counts = {word: n for word, n in found if n and not (stop and is_stop_word(word, stop))}

    # Problem 4: a word with too few occurrences becomes <UNK>.
    frequent = [word for word, n in counts.items() if n >= settings.min_count or word in keep]
    frequent = by_count([word for word in frequent if not is_unknown(word)], counts)
    vocabulary = Counter({word: counts[word] for word in frequent[: settings.max_vocab]})
    refuse_too_few(len(vocabulary), counts, len(text.words), settings)
    rare = {word: n for word, n in counts.items() if word not in vocabulary}
    stand_in = {}
    if settings.unk != "drop":
        for word, n in rare.items():
            stand_in[word] = unknown_class(word) if settings.unk == "classes" else UNK
            vocabulary[stand_in[word]] += n

    # Number the words, and write the text in those numbers. Stop words leave no gap.
    words = by_count(vocabulary, vocabulary)
    codes = {word: code for code, word in enumerate(words)}
    tokens = text.renumber(np.array([codes.get(stand_in.get(w, w), DROP) for w in text.words]))
    frequencies = np.array([vocabulary[word] for word in words], np.int64)
    log.info("Read %s words, with a vocabulary of %s.", f"{frequencies.sum():,}", f"{len(words):,}")
    origin, took = documents.origin(), time.perf_counter() - began
    return Corpus(tokens, words, frequencies, checked(options), stop, rare, phrases, origin, took)


def by_count(words: Collection[str], counts: dict[str, int]) -> list[str]:
    """Most frequent first, and in alphabetical order among equals."""
    return sorted(sorted(words), key=counts.__getitem__, reverse=True)


# ---- Problem 1: the negative sampling table ------------------------------------------------------


def negativeSampleTable(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """An alias table that gives each word with probability proportional to count ** 0.75.

    It has a slot for each word: (threshold, own word, other word). To draw, pick a slot at random,
    and take its own word if a random 32-bit number is below the threshold, or else the other.
    """
    weights = np.asarray(counts, np.float64)
    if weights.ndim != 1 or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
        raise InputError("negativeSampleTable takes each word's count, and some must be above 0.")
    weights = weights**0.75
    share = (weights / weights.sum() * len(weights)).tolist()  # 1 fills a slot exactly

    threshold, other = [2**32 - 1] * len(share), list(range(len(share)))
    small = [word for word, part in enumerate(share) if part < 1]
    large = [word for word, part in enumerate(share) if part >= 1]
    while small and large:  # a frequent word fills what a rare one leaves of its slot
        rare, frequent = small.pop(), large[-1]
        threshold[rare], other[rare] = int(share[rare] * 2**32), frequent
        share[frequent] -= 1 - share[rare]
        if share[frequent] < 1:
            small.append(large.pop())
    return np.column_stack([threshold, np.arange(len(share)), other]).astype(np.uint32)


# ---- Problem 2: gradient descent -----------------------------------------------------------------


@jit
def performDescent(
    W1: np.ndarray,
    W2: np.ndarray,
    terms: np.ndarray,
    start: int,
    stop: int,
    rate: float,
    nll: np.ndarray,
    shift: np.ndarray | None,
) -> None:
    """Apply terms[start:stop] to W1 and W2, and add their loss to `nll`.

    A term is (centre word, output word, t): t is 1 for a context word and 0 for a negative sample.
    Terms go 16 at a time, one in each lane of the processor's vectors, and a centre word's terms
    lie side by side. `load` and `store` move a whole row between a matrix and those registers.
    `prefetch` changes no number: it only sends for a row that a later term will need.
    """
    steps, losses = lanes(1), lanes(1)  # room for 16 numbers each
    group = group_size(rate)  # 16, or fewer at a high rate
    early = False
    for first in range(start, stop, group):
        if not early:
            score = scores_of(W1, W2, terms, first)  # v' · h
        t = labels_of(terms, first)
        if shift is not None:  # only for --loss nce, which takes log(k Pn(w)) from the score
            score -= shifts_of(shift, terms, first)
        store(steps, 0, rate * (sigmoid(score) - t))  # η e
        store(losses, 0, softplus(score) - t * score)  # equation 1: -log σ(±score)
        # σ takes a while. Meanwhile we score the next group, if it is mostly about other words.
        early = words_differ(terms, first, first + group, stop)
        if early:
            score = scores_of(W1, W2, terms, first + group)

        # Now the updates, for one centre word after another.
        j, size = 0, min(group, stop - first)
        while j < size:
            centre = centre_of(term_at(terms, first + j))
            h = new_h = load(W1, centre)
            prefetch(W1, centre_of(later(terms, first + j, W1)))
            while j < size and centre_of(term_at(terms, first + j)) == centre:
                term = term_at(terms, first + j)
                prefetch(W2, word_of(later(terms, first + j, W2)))
                v = load(W2, word_of(term))
                store(W2, word_of(term), v - steps[j] * h)  # equation 59: v' ← v' - η e h
                new_h -= steps[j] * v  # equation 61: h ← h - η Σ e v', with v' as it was
                nll[segment_of(term)] += losses[j]
                j += 1
            store(W1, centre, new_h)


@jit
def descendCells(
    W1: np.ndarray,
    W2: np.ndarray,
    rounds: Rounds,
    rate: float,
    shift: np.ndarray | None,
    shared: np.ndarray | None,
) -> bool:
    """What each thread runs: take a cell of terms whose rows no other thread has, and apply it.

    It returns to Python after a round's worth of cells, or with False if it has to wait.
    """
    blocks, cell = len(rounds.nll), 0
    for _ in range(blocks):
        cell = take_cell(rounds, cell)
        if cell < 0:
            return False
        terms, span, nll = rounds.terms, rounds.cells[cell], rounds.nll[cell // blocks]
        if shared is None:
            performDescent(W1, W2, terms, span[0], span[1], rate, nll, shift)
        else:  # only for --share-negatives, under which the cell lists its negatives apart
            descend_shared(performDescent, W1, W2, terms, span, shared[cell], rate, nll, shift)
        finish_cell(rounds, cell)
    return True


# ---- Task 1: training ----------------------------------------------------------------------------


def trainer(
    corpus: Corpus,
    *,
    init_from: Model | AnyPath | None = None,
    output_dir: AnyPath | None = None,
    resume: bool = False,
    **options: Any,
) -> Model:
    """Learn word vectors. The `options` are the flags' names, as in `epochs=5`.

    Given `output_dir`, a long run keeps a checkpoint there, from which `resume` goes on.
    """
    if not isinstance(corpus, Corpus):
        raise TypeError("trainer takes what loadData returns: trainer(loadData(text)).")
    began = time.perf_counter()
    old = init_from if init_from is None or isinstance(init_from, Model) else load_model(init_from)
    settings = corpus.settings(**(options if old is None else warm_start.same_dim(old, options)))
    V, N = len(corpus.words), settings.dim
    refuse_too_large(V, settings)

    # W starts small and random, and W' at zero.
    W1 = (2 * np.random.default_rng(settings.seed).random((V, N), np.float32) - 1) / N
    W2 = np.zeros(models.output_shape(V, settings), np.float32)
    start = None if old is None else warm_start.copy_in(old, corpus.words, W1, W2, settings)

    # Problem 4: <UNK> is never the centre word, but it stays as context.
    is_centre = np.array([not is_unknown(word) for word in corpus.words])

    job = Job(corpus, settings, is_centre, W1, W2, Team(settings.threads))
    with job.team, Progress(job, start, output_dir, resume) as progress:
        if settings.model in COUNT_MODELS:
            models.fit_counts(job, progress)
        else:
            # The engine cuts the epochs into chunks. For each centre word of a chunk it lists the
            # terms (every context word, and negatives from the table) and runs our kernel on them.
            engine = models.engine_for(job, negativeSampleTable(corpus.counts), descendCells)
            first, last = settings.learning_rate, settings.min_learning_rate
            for chunk in engine.chunks(progress.place):
                rate = first + (last - first) * chunk.middle
                progress.record(chunk, engine.descend(chunk, rate), engine.copy_back)
            engine.copy_back()

    run = progress.finish(time.perf_counter() - began)  # the loss curve, and what run.json says
    model = Model(corpus.words, models.word_vectors(W1, W2, settings), W2, run)
    return model if old is None else warm_start.with_old_words(old, model)


# ---- Task 2 and Problem 5: saving and loading ----------------------------------------------------


def save_model(model: Model, output_dir: AnyPath = OUTPUTS) -> None:
    """Write savedW1.data, savedW2.data and the run's record, all or nothing.

    A different run that the folder holds moves to history/ there, with its results.
    """

    def write(staging: Path) -> None:
        began = time.perf_counter()
        write_vectors(staging / "savedW1.data", model.words, model.W1)
        for name, labels, W2 in runs.context_files(model):
            write_vectors(staging / name, labels, W2)
        if model.run:
            runs.write_lists(staging, model.words, model.run)
            runs.write_record(staging, model.run, time.perf_counter() - began)

    folder.save_run(Path(output_dir), write, runs.same_run)
    if model.run and model.run.checkpoint:
        model.run.checkpoint.unlink(missing_ok=True)


def load_model(
    path: AnyPath = OUTPUTS,
    *,
    limit: int | None = None,
    encoding: str | None = None,
    context: bool = True,
) -> Model:
    """Load a run's folder, or any word2vec, GloVe or fastText vector file.

    `limit` keeps just the first words. Queries need no W', which `context=False` leaves unread.
    """
    path, limit = Path(path), None if limit is None else number("limit", limit, int, 1)
    if path.is_file() or (path.suffix and not path.exists()):
        return Model(*read_vectors(path, limit, encoding), path=path)
    with folder.holding_run(path):
        model = Model(*read_vectors(path / "savedW1.data", limit), path=path)
        if (path / "run.json").exists():
            model.run = runs.read_run(path)
            if context and limit is None:
                model.W2 = runs.read_context(path, model.run.settings, model.words)
    return model


def given_or_saved(model: Model | None) -> Model:
    """A query's `model=` defaults to the run in outputs/, which is read again if it changes."""
    return _saved(folder.fingerprint(OUTPUTS)) if model is None else model


@functools.lru_cache(maxsize=1)
def _saved(fingerprint: object) -> Model:
    return load_model(OUTPUTS, context=False)


# ---- Problems 6 to 8: neighbours and analogies ---------------------------------------------------


def getneighbors(
    word: str, top: int = 10, *, model: Model | None = None
) -> list[tuple[str, float]]:
    """The `top` words whose vectors have the highest cosine with this word's, best first."""
    model = given_or_saved(model)
    row = model.row(word)
    return search.nearest(model, model.W1[row], top, skip=[row])


def analogy(
    a: str, b: str, c: str, top: int = 10, *, method: str = "cosadd", model: Model | None = None
) -> list[tuple[str, float]]:
    """a is to b as c is to what? The words nearest to b - a + c, other than those three."""
    model = given_or_saved(model)
    rows = [model.row(word) for word in (a, b, c)]
    search.check_method(method)
    if method == "cosmul":
        return search.by_cosmul(model, rows, top)
    raw = method == "euclidean"  # which keeps the vectors' lengths, where cosadd makes each 1
    man, king, woman = model.W1[rows] if raw else model.unit(rows)
    return search.nearest(model, king - man + woman, top, skip=rows, raw=raw)


# ---- Problem 9: the intrinsic test ---------------------------------------------------------------


def write_intrinsic(
    pairs: AnyPath | WordPairs | None = None,
    output: AnyPath | None = None,
    *,
    model: Model | None = None,
    encoding: str | None = None,
) -> float | None:
    """Write each pair's cosine as `id,sim`. Returns Spearman's ρ if the pairs have gold scores."""
    model = given_or_saved(model)
    if not isinstance(pairs, WordPairs):
        corpus_files = runs.corpus_paths(model.run.corpus) if model.run else []
        pairs = read_pairs(pairs_file(pairs, corpus_files), encoding)
    path = Path(output or OUTPUTS / "intrinsic-predictions.csv")
    if path.exists() and path.samefile(pairs.path):
        raise UsageError(f"The predictions would replace the pairs in {path}. Use another name.")

    first, second = model.find_all(pairs.first), model.find_all(pairs.second)
    known = (first >= 0) & (second >= 0)
    if pairs.path == simlex():
        log.info(
            "Pairs: no file of yours, but the %d SimLex-999 pairs in the vocabulary.", known.sum()
        )
        pairs, first, second = pairs.only(np.flatnonzero(known)), first[known], second[known]
        known = known[known]
    else:
        log.info(
            "Pairs: %s from %s. %s have an unknown word, and score 0.",
            f"{len(known):,}",
            pairs.path,
            f"{(~known).sum():,}",
        )
    cosines = search.cosines(model, first, second)

    rho = None if pairs.gold is None else evaluation.announce_spearman(cosines, pairs.gold, known)
    results.save_table(path.parent, path, results.table({"id": pairs.ids, "sim": cosines}))
    return rho


# ---- Beyond the assignment: the other steps, for use from Python ---------------------------------


def on_saved_run(step: Callable[..., T]) -> Callable[..., T]:
    @functools.wraps(step)
    def wrapped(*args: Any, model: Model | None = None, **options: Any) -> T:
        return step(*args, model=given_or_saved(model), **options)

    return wrapped


similarity = on_saved_run(search.similarity)
odd_one_out = on_saved_run(search.odd_one_out)
evaluate = on_saved_run(evaluation.evaluate)
classify_sentiment = on_saved_run(sentiment.classify)
plot_words = on_saved_run(plots.plot_words)
plot_loss = on_saved_run(plots.plot_loss)
export = on_saved_run(results.export)


def compare(*paths: AnyPath, **options: Any) -> comparison.Comparison:
    """Saved runs side by side."""
    return comparison.compare([load_model(path, context=False) for path in paths], **options)


# ---- The command line ----------------------------------------------------------------------------


def run_steps(command: Command) -> None:
    """Do what the flags ask for, in order. `command` has already checked what it could."""
    args, output = command.args, command.output
    corpus = None
    if args.train:
        with folder.reserved(output):
            old = load_model(args.init_from, encoding=args.encoding) if args.init_from else None
            options = command.options if old is None else warm_start.inherited(old, command.options)
            corpus = loadData(**command.source, init_from=old, **options)
            model = trainer(corpus, init_from=old, output_dir=output, resume=args.resume)
            save_model(model, output)
    elif command.needs_vectors:
        saved = args.vectors or output
        model = load_model(saved, limit=args.limit, encoding=args.encoding, context=False)

    if args.lookup:
        queries.lookup(command, model)
    if args.neighbors is not None:
        queries.neighbors(command, model, getneighbors)
    if args.analogy is not None:
        queries.analogies(command, model, analogy)
    if args.similarity:
        queries.similarity(command, model)
    if args.odd_one_out:
        queries.odd_one_out(command, model)
    if command.pairs:
        write_intrinsic(command.pairs, output / "intrinsic-predictions.csv", model=model)
    if command.benchmarks:
        evaluation.step(command.benchmarks, model, command.method, output)
    if command.labelled:
        sentiment.step(*command.labelled, model, command.seed, output)
    if args.ratios:
        corpus = corpus or loadData(**command.ratio_corpus())
        queries.ratios(command, corpus, ratios)
    if args.plot is not None:
        queries.plot(command, model)
    if args.plot_loss:
        plot_loss(output / "nll.png", model=model)
    if args.compare:
        compare(
            *args.compare, words=command.compared_words, top=args.top or 5, method=command.method
        ).save(output)
    if command.export:
        export(command.export, model=model, output_dir=output)


def main(argv: Sequence[str] | None = None) -> None:
    sys.exit(run_command(argv, run_steps))


if __name__ == "__main__":
    main()
