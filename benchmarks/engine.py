"""The engine: threads, instruction sets, nanoseconds per term, and the cores it could keep busy."""

import argparse
import heapq
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import word2vec
from benchmarks import measure
from benchmarks.measure import CORES
from benchmarks.models import sgemm_rate
from wordvec.engine.chunks import Place
from wordvec.engine.scheduler import Rounds
from wordvec.models.skipgram import Job, SkipGram
from wordvec.simd.vector import as_rows
from wordvec.text.corpus import is_unknown
from wordvec.threads import Team

# With the name alone, Numba keeps the host's instructions, AVX-512 included.
VARIANTS: dict[str, tuple[int, dict[str, str]]] = {
    "1 thread": (1, {}),
    "2 threads": (2, {}),
    "2 threads, AVX2": (2, {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}),
    "2 threads, generic": (2, {"NUMBA_CPU_NAME": "generic"}),
}


def makespan(times: np.ndarray, cores: int) -> float:
    """How long cells of these times, by output block and round, take on so many cores."""
    blocks, now = len(times), 0.0
    done, busy, running = np.zeros(blocks, int), np.zeros(blocks, bool), list[tuple[float, int]]()
    while done.min() < blocks:
        ready = np.flatnonzero(~busy & (done < blocks) & (np.roll(done, 1) >= done))
        for block in ready[np.argsort(done[ready], kind="stable")][: cores - len(running)]:
            busy[block] = True
            heapq.heappush(running, (now + times[block, done[block]], block))
        now, block = heapq.heappop(running)
        busy[block], done[block] = False, done[block] + 1
    return now


def cell_times(engine: SkipGram, rounds: Rounds) -> np.ndarray:
    """Each cell's seconds on one core: the least of three, as the machine is noisy."""
    rows = as_rows(engine.W1), as_rows(engine.W2)

    def seconds(cell: int, kept: int = 1) -> float:
        alone = Rounds(rounds.terms, kept * rounds.cells[[cell]], rounds.nll[:1], np.zeros(1, int))
        shared = None if rounds.shared is None else kept * rounds.shared[[cell]]
        began = time.perf_counter()
        word2vec.descendCells(*rows, alone, np.float32(1e-4), None, shared)
        return time.perf_counter() - began

    times, calling = np.full(len(rounds.cells), np.inf), min(seconds(0, kept=0) for _ in range(99))
    for cell in np.tile(np.arange(len(times)).reshape(engine.count, -1).T.ravel(), 3):
        times[cell] = min(times[cell], seconds(cell) - calling)
    return times.reshape(engine.count, -1)


def profile(path: str, preset: str) -> None:
    """One full-sized chunk from the middle of a run, on one core."""
    corpus = word2vec.loadData(path, preset=preset)
    model, settings = word2vec.trainer(corpus, epochs=1), corpus.settings()
    assert model.W2 is not None
    is_centre = np.array([not is_unknown(word) for word in corpus.words])
    job = Job(corpus, settings, is_centre, model.W1, model.W2, Team(1))
    engine = SkipGram(job, word2vec.negativeSampleTable(corpus.counts), word2vec.descendCells)
    chunks, listing = engine.chunks(Place(2 * len(corpus.tokens))), []
    for _ in range(4):
        chunk, began = next(chunks), time.perf_counter()
        rounds = engine.list_terms(chunk, settings.learning_rate)
        listing.append((time.perf_counter() - began) / rounds.size)
    times = cell_times(engine, rounds)
    limit = 6 * engine.W1.shape[1] / (sgemm_rate() / CORES)  # three multiply-adds for each number
    nanoseconds = (times.sum() / rounds.size, min(listing), limit)
    busy = (times.sum() / makespan(times, cores) for cores in (8, 32, 128))
    measure.row(
        Path(path).name,
        preset,
        engine.count,
        *(f"{1e9 * t:.1f}" for t in nanoseconds),
        *(f"{n:.1f}" for n in busy),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--corpus", nargs="+", default=["sample"], help="the first is also trained on"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        run = Path(name, "ours")
        measure.header("Training, s", "Preset", *VARIANTS)
        for preset in ("homework", "word2vec"):
            for _, env in VARIANTS.values():
                measure.warm_up(run, "--preset", preset, env=env)
            flags, times = (
                ["--corpus", args.corpus[0], "--preset", preset],
                {name: list[float]() for name in VARIANTS},
            )
            for _ in range(3):
                for variant, (threads, env) in VARIANTS.items():
                    times[variant].append(
                        measure.train(run, *flags, "--threads", threads, env=env).training
                    )
            two = statistics.median(times["2 threads"])
            measure.row(
                preset,
                *(
                    f"{measure.spread(own)}, {two / statistics.median(own):.0%} of the speed"
                    for own in times.values()
                ),
            )
    measure.header(
        "Nanoseconds per term on one core, and calculated busy cores",
        "Corpus",
        "Preset",
        "Blocks",
        "Descent",
        "Listing",
        "Arithmetic limit",
        "Busy of 8",
        "Busy of 32",
        "Busy of 128",
    )
    for path in args.corpus:
        for preset in ("homework", "word2vec"):
            profile(path, preset)


if __name__ == "__main__":
    main()
