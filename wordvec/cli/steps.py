"""The steps that take words: what each prints, and the file that it writes."""

from collections.abc import Callable
from typing import Any

from wordvec.analysis import evaluation, plots, search
from wordvec.analysis.ratios import vocabulary_of
from wordvec.cli.command import Command
from wordvec.runs import results
from wordvec.runs.model import Model, spread_words
from wordvec.text.corpus import Corpus

Query = Callable[..., list[tuple[str, float]]]


def _listed(found: list[tuple[str, float]]) -> str:
    return ", ".join(f"{word} {score:.2f}" for word, score in found)


def _save(command: Command, name: str, header: str, rows: list[tuple[Any, ...]]) -> None:
    if rows or not command.failed:  # a mistyped word does not empty an earlier result
        results.save_table(
            command.output, command.output / name, results.table(rows, header.split(","))
        )


def lookup(command: Command, model: Model) -> None:
    for word in command.known(model, command.args.lookup):
        print(model.words[model.row(word)], *model[word])


def neighbors(command: Command, model: Model, getneighbors: Query) -> None:
    rows = []
    for word in command.known(model, command.args.neighbors or spread_words(model.real_words, 10)):
        found, name = (
            getneighbors(word, command.args.top or 10, model=model),
            model.words[model.row(word)],
        )
        print(f"{name}: {_listed(found)}")
        rows += [(name, *pair) for pair in found]
    _save(command, "prob7output.txt", "target_word,similar_word,similar_score", rows)


def analogies(command: Command, model: Model, analogy: Query) -> None:
    questions, rows = [words for words in command.args.analogy if words], []
    if [] in command.args.analogy:
        examples, solved, tried = evaluation.example_analogies(model, command.method)
        print(f"Solved {solved:,} of the {tried:,} Google analogies whose words it knows.")
        questions += examples
    for words in questions:
        if len(command.known(model, words)) == 3:
            found = analogy(*words, command.args.top or 1, method=command.method, model=model)
            print("{} is to {} as {} is to:".format(*words), _listed(found) or "no other word")
            rows += [(*words, *pair) for pair in found]
    _save(command, "prob8output.txt", "a,b,c,answer,score", rows)


def similarity(command: Command, model: Model) -> None:
    if len(words := command.known(model, command.args.similarity)) == 2:
        print(
            "Cosine of {} and {}:".format(*words), f"{search.similarity(*words, model=model):.6f}"
        )


def odd_one_out(command: Command, model: Model) -> None:
    if len(words := command.known(model, command.args.odd_one_out)) >= 3:
        print("Odd one out:", search.odd_one_out(words, model=model))


def ratios(command: Command, corpus: Corpus, table_of: Callable[..., Any]) -> None:
    a, b, *words = command.args.ratios
    known = command.known(vocabulary_of(corpus), [a, b, *words])
    if known[:2] == [a, b] and (known[2:] or not words):
        table = table_of(
            corpus, a, b, known[2:], window=command.args.window, context=command.args.context
        )
        print(table.to_string(index=False, float_format="{:.4g}".format))


def plot(command: Command, model: Model) -> None:
    args = command.args
    if (words := command.known(model, args.plot)) or not args.plot:
        plots.plot_words(
            words,
            command.output / "words.png",
            top=9 if args.top is None else args.top,
            projection=args.projection or "pca",
            seed=command.seed,
            model=model,
        )
