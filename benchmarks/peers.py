"""Training beside the peers, in turns, on the same tokenised text with the same settings."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import word2vec
from benchmarks import measure
from benchmarks.measure import CORES, SCORE_NAMES, Timing
from wordvec.settings import Settings, resolve


def gensim_options(s: Settings) -> dict[str, Any]:
    tree = s.loss == "hierarchical"
    return {
        "sg": int(s.model == "skipgram"),
        "hs": int(tree),
        "negative": 0 if tree else s.negatives,
        "vector_size": s.dim,
        "window": s.window,
        "shrink_windows": s.shrink_window,
        "sample": s.sample,
        "min_count": s.min_count,
        "alpha": s.learning_rate,
        "epochs": s.epochs,
        "seed": s.seed,
    }


def gensim(text: Path, work: Path, s: Settings) -> tuple[Timing, Path]:
    return measure.gensim_train(text, work / "gensim.txt", **gensim_options(s)), work / "gensim.txt"


def c_tool(program: str, text: Path, work: Path, s: Settings) -> tuple[Timing, Path]:
    """Any program with the flags of the original C tool, which ignores those that it lacks."""
    flags = {
        "train": text,
        "output": work / "peer.txt",
        "size": s.dim,
        "window": s.window,
        "negative": s.negatives,
        "sample": s.sample,
        "min-count": s.min_count,
        "iter": s.epochs,
        "alpha": s.learning_rate,
        "threads": CORES,
        "cbow": 0,
        "hs": 0,
        "binary": 0,
        "debug": 0,
        "batch-size": 2 * s.window + 1,
    }
    return measure.timed(program, *_dashed(flags)), work / "peer.txt"


def fasttext(text: Path, work: Path, s: Settings) -> tuple[Timing, Path]:
    flags = {
        "input": text,
        "output": work / "fasttext",
        "dim": s.dim,
        "ws": s.window,
        "neg": s.negatives,
        "t": s.sample or 1,
        "minCount": s.min_count,
        "epoch": s.epochs,
        "lr": s.learning_rate,
        "thread": CORES,
        "maxn": 0,
        "bucket": 0,
        "verbose": 0,
    }
    return measure.timed("fasttext", "skipgram", *_dashed(flags)), work / "fasttext.vec"


def _dashed(flags: dict[str, Any]) -> list[Any]:
    return [part for name, value in flags.items() for part in (f"-{name}", value)]


def ours(flags: list[Any], text: Path, work: Path, s: Settings) -> tuple[Timing, Path]:
    return measure.train(work / "ours", *flags, "--seed", s.seed), work / "ours"


def run_workload(workload: str, args: argparse.Namespace, work: Path) -> None:
    preset, _, dim = workload.partition(":")
    theirs = {"preset": preset, "dim": int(dim or 100)}
    corpus = word2vec.loadData(args.corpus, preset=preset, unk="drop")
    text = measure.write_tokenised(corpus, work / "text.txt")
    flags = ["--preset", preset, "--dim", theirs["dim"]]
    programs: dict[str, Callable[[Path, Path, Settings], tuple[Timing, Path]]] = {
        "ours": partial(ours, [*flags, "--corpus", text, *measure.TOKENISED]),
        "gensim": gensim,
    }
    programs |= {name: partial(c_tool, path) for name, path in (p.split("=", 1) for p in args.peer)}
    if shutil.which("fasttext") and not args.no_fasttext:
        programs["fastText"] = fasttext
    if preset == "homework":
        programs["ours, from raw text"] = partial(ours, [*flags, "--corpus", args.corpus])
    measure.warm_up(work / "ours", *flags)
    if resolve(theirs).share_negatives:
        measure.warm_up(work / "ours", *(own_negatives := [*flags, "--no-share-negatives"]))
        programs["ours, not sharing"] = partial(
            ours, [*own_negatives, "--corpus", text, *measure.TOKENISED]
        )

    timings: dict[str, list[Timing]] = {name: [] for name in programs}
    scores: dict[str, list[list[float]]] = {name: [] for name in programs}
    for turn in range(args.repeats):
        for name, program in programs.items():
            if (
                name == "fastText"
                and turn
                or name == "gensim"
                and turn >= (args.gensim_repeats or args.repeats)
            ):
                continue
            timing, vectors = program(text, work, resolve(theirs | {"seed": turn + 1}))
            model = word2vec.load_model(vectors, context=False)
            timings[name].append(timing)
            scores[name].append(measure.quality(model))

    size = f"{corpus.counts.sum():,} tokens, {len(corpus.words):,} words"
    title = f"{Path(args.corpus).name}, {workload}: {size}"
    measure.header(
        title,
        "Program",
        "Training, s",
        "× ours",
        "Whole, s",
        "× ours",
        "MB",
        *SCORE_NAMES,
    )
    for name, own in timings.items():
        cells = []
        for field in ("training", "whole"):
            theirs_, mine = ([getattr(t, field) for t in runs] for runs in (own, timings["ours"]))
            ratio = min(theirs_) / min(mine)
            cells += [measure.spread(theirs_), "" if np.isnan(ratio) else f"{ratio:.2f}"]
        measure.row(
            name,
            *cells,
            round(max(t.megabytes for t in own)),
            *np.mean(scores[name], axis=0).tolist(),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="sample")
    parser.add_argument(
        "--workloads",
        nargs="+",
        default=["homework", "word2vec:100", "word2vec:300"],
        metavar="PRESET[:DIM]",
    )
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PATH")
    parser.add_argument("--repeats", type=int, default=3, help="fastText runs once")
    parser.add_argument("--gensim-repeats", type=int, help="fewer, for a large corpus")
    parser.add_argument("--no-fasttext", action="store_true")
    args = parser.parse_args()
    for workload in args.workloads:
        with tempfile.TemporaryDirectory() as work:
            run_workload(workload, args, Path(work))


if __name__ == "__main__":
    main()
