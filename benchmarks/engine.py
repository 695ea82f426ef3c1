"""The engine: threads, instruction sets, the time of an example, and the cores it could use."""

import argparse
import heapq
import tempfile
import time
from pathlib import Path

import numpy as np

import word2vec
from benchmarks import measure
from benchmarks.measure import CORES
from benchmarks.models import sgemm_rate
from wordvec.engine.chunks import Place
from wordvec.engine.scheduler import Grid
from wordvec.models.skipgram import Trainer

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


def cell_times(learner: Trainer, grid: Grid) -> np.ndarray:
    """Each cell's seconds on one core: the least of three, as the machine is noisy."""
    descent, blocks = learner.sgd.descent, len(grid.state)
    worker = descent.tile_worker if grid.spans.shape[2] > 1 else descent.worker

    def seconds(cell: int, kept: int = 1) -> float:
        spans = kept * grid.spans[divmod(cell, blocks)][None, None]
        alone = Grid(grid.examples, spans, grid.losses[:1], np.zeros(1, int), 0)
        began = time.perf_counter()
        worker(alone, learner.W1, learner.sgd.W2, np.float32(1e-4), None)
        return time.perf_counter() - began

    times, calling = np.full(blocks**2, np.inf), min(seconds(0, kept=0) for _ in range(99))
    for cell in np.tile(np.arange(len(times)).reshape(blocks, -1).T.ravel(), 3):
        times[cell] = min(times[cell], seconds(cell) - calling)
    return times.reshape(blocks, -1)


def profile(path: str, preset: str) -> None:
    """One full-sized chunk from the middle of a run, on one core."""
    corpus = word2vec.loadData(path, preset=preset)
    job = word2vec.prepare(corpus, word2vec.trainer(corpus, epochs=1), epochs=5, threads=1)
    learner, listing = Trainer(job), []
    for epoch in range(1, 5):
        chunk, began = next(learner.chunks(Place(epoch * len(corpus.tokens)))), time.perf_counter()
        grid = learner.list_examples(chunk, job.settings.learning_rate)
        listing.append((time.perf_counter() - began) / grid.size)
    times = cell_times(learner, grid)
    limit = 6 * job.settings.dim / (sgemm_rate() / CORES)  # three multiply-adds for each number
    nanoseconds = (times.sum() / grid.size, min(listing), limit)
    busy = (times.sum() / makespan(times, cores) for cores in (8, 32, 128))
    measure.row(
        Path(path).name,
        preset,
        len(grid.state),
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
            two = min(times["2 threads"])
            measure.row(
                preset,
                *(
                    f"{measure.spread(own)}, {two / min(own):.0%} of the speed"
                    for own in times.values()
                ),
            )
    measure.header(
        "Nanoseconds per example on one core, and calculated busy cores",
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
