"""Handing out the cells of a chunk to threads, so that no two threads touch one row.

In each round, every output block meets one input block, and then passes it on to the next output
block. A cell may start when both of its blocks have finished the round before. So each row sees the
same updates in the same order on any number of threads, and nobody waits for a whole round to end.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from wordvec.simd.jit import inline
from wordvec.simd.tile import TILE
from wordvec.threads import Team

PATIENCE = 20_000  # looks at busy blocks before a thread goes back to Python and sleeps
WORTH_THREADS = 20_000  # terms in a chunk


class Rounds(NamedTuple):
    """The filed terms of a chunk. Cell j * blocks + r is output block j in round r."""

    terms: np.ndarray
    cells: np.ndarray  # start and stop in `terms`
    nll: np.ndarray  # for each output block, the loss of each segment
    state: np.ndarray  # for each output block: twice its finished rounds, plus 1 while in use
    shared: np.ndarray | None = None  # like `cells`, for negatives that are listed apart

    @property
    def size(self) -> int:
        """How many terms the chunk has."""
        listed_apart = 0 if self.shared is None else np.diff(self.shared).sum()
        return int(np.diff(self.cells).sum() + TILE * listed_apart)


def plan_rounds(terms: np.ndarray, spans: np.ndarray, first: int, segments: int) -> Rounds:
    """Round r pairs input block i with output block i + r + first. spans[i, j] bounds a cell.

    Where there are twice as many j as blocks, the later half hold the shared negatives.
    """
    blocks = len(spans)
    j, turn = np.divmod(np.arange(blocks * blocks), blocks)
    i = (j - turn - first) % blocks
    shared = spans[i, j + blocks] if spans.shape[1] > blocks else None
    # 16 spare numbers keep two threads' sums off one cache line.
    nll = np.zeros((blocks, segments + 16))
    return Rounds(terms, spans[i, j], nll, np.zeros(blocks, np.int64), shared)


def run_rounds(team: Team, rounds: Rounds, kernel: Callable[[], bool]) -> None:
    """Have the team call a kernel that takes cells, until there are none left."""
    finished = 2 * len(rounds.nll)

    def work() -> None:
        try:
            while rounds.state.min() < finished - 1:
                if not kernel():
                    time.sleep(1e-5)  # the cell that we wait for may need this core
        except BaseException:
            rounds.state[:] = finished  # so that the other threads stop too
            raise

    busy = rounds.size > WORTH_THREADS
    team.run([work] * (min(team.size, len(rounds.nll)) if busy else 1))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, args[0]).data, args[1:2]
    )


@intrinsic
def _read(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

    return types.int64(array, types.int64), emit


@intrinsic
def _swap(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(address, *args[2:], "seq_cst"), 1)

    return types.boolean(array, types.int64, types.int64, types.int64), emit


@inline
def take_cell(rounds: Rounds, last: int) -> int:
    """Claim a cell, with the output block of the `last` one if possible, as that is in the cache.

    -1 if none is left, or if none comes free for a while.
    """
    blocks = len(rounds.nll)
    for _ in range(PATIENCE // blocks):
        left = False
        for step in range(blocks):
            block = (last // blocks + step) % blocks
            state = _read(rounds.state, block)
            turn, left = state // 2, left or state < 2 * blocks - 1
            passed_on = _read(rounds.state, (block + blocks - 1) % blocks) // 2 >= turn
            free = state % 2 == 0 and turn < blocks and passed_on
            if free and _swap(rounds.state, block, state, state + 1):
                return block * blocks + turn
        if not left:
            break
    return -1


@inline
def finish_cell(rounds: Rounds, cell: int) -> None:
    block, turn = cell // len(rounds.nll), cell % len(rounds.nll)
    _swap(rounds.state, block, 2 * turn + 1, 2 * turn + 2)
