"""`--trace`: the first steps of skip-gram, in words, by the functions of word2vec.py."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from wordvec.cli.command import Command
from wordvec.cli.flags import READING, TRACED
from wordvec.engine.algorithm import run_in_python
from wordvec.engine.chunks import FIRST_CHUNK, Place, Window, chunks
from wordvec.engine.examples import output_of
from wordvec.engine.job import Job
from wordvec.engine.objectives import Sampled
from wordvec.runs.model import Model
from wordvec.runs.warm_start import has_true_context
from wordvec.settings import TEXT, Settings


def arguments(command: Command, load_model: Callable[..., Model]) -> dict[str, Any]:
    """Those of `loadData`. The saved run is gone on from, if it is plain skip-gram's."""
    traced = {*command.source, *READING, *TRACED}
    options = {name: value for name, value in command.saved_corpus().items() if name in traced}
    afresh = not command.args.train and command.options.keys() & {*TEXT, "preset", "dim"}
    if (command.output / "run.json").exists() and not afresh:
        if has_true_context(saved := load_model(command.output), Settings()):
            return options | {"init_from": saved}
        print(f"The run in {command.output} has no W and W' of skip-gram with negative sampling.")
    print("Tracing skip-gram from its starting weights. W' is zero, so the first scores are 0.")
    return options | {"model": "skipgram"}


def _examples(job: Job) -> Iterator[tuple[int, list[int], np.ndarray]]:
    """Each centre word that has examples, with the words around it and those examples."""
    window, objective = Window(job), Sampled(job, job.corpus.counts, 1, renumber=False)
    for chunk in chunks(job, FIRST_CHUNK, Place()):
        for n, (at, before, after) in enumerate(chunk.centres[["position", "before", "after"]]):
            seed = int(chunk.seeds.integers(2**62))
            pairs = window.pairs(chunk.text, chunk.centres[n : n + 1], seed)
            if len(examples := objective.examples(pairs, seed, shared=False)):
                yield before, chunk.text[at - before : at + after + 1].tolist(), examples


def walk(job: Job, count: int, sigmoid: Callable[[Any], Any]) -> None:
    """Train the job's own matrices on so many centre words, a step for each, and print it all."""
    W1, W2, names, rate = job.W1, job.W2, job.corpus.words, job.settings.learning_rate
    descend = partial(run_in_python, job.algorithm.descent.step_in_python, W1, W2)
    for number, (place, around, examples) in enumerate(islice(_examples(job), count), 1):
        centre, words, t = around[place], output_of(examples), (examples & 1).astype(np.float32)
        shown = (f"[{names[w]}]" if i == place else names[w] for i, w in enumerate(around))
        print(f"\nCentre word {number}: {names[centre]}\nWindow: {' '.join(shown)}")
        width = max(len(names[word]) for word in words)
        print(f"  {'':{width + 10}} {'t':>2} {'score':>9} {'error':>8}")
        for word, label, score in zip(words, t, W2[words] @ W1[centre], strict=True):
            role, error = "context" if label else "negative", sigmoid(score) - label
            print(f"  {role:9} {names[word]:{width}} {label:2.0f} {score:9.5f} {error:8.4f}")
        before = np.sum(descend(centre, words, t, rate))
        stepped = W1[centre].copy(), W2[words]
        after = np.sum(descend(centre, words, t, rate))  # a second step reports it, and is undone
        W1[centre], W2[words] = stepped
        print(f"Loss: {before:.5f} before the step at rate {rate:g}, and {after:.5f} after it.")
