"""Handing out the cells of a chunk to threads, so that no two threads touch one row.

In each round, every output block meets one input block, and then passes it on to the next output
block. A cell may start when both of its blocks have finished the round before. So each row sees the
same updates in the same order on any number of threads, and nobody waits for a whole round to end.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from wordvec.compiled import inline
from wordvec.crossing import TILE

PATIENCE = 20_000  # looks at busy blocks before a thread goes back to Python and sleeps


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
