"""Handing out the cells of a chunk to threads, so that no two threads touch one row.

Cells are taken in a fixed order, round after round. One may start when the cell of the round
before that had its input block, and the one that had its output block, have both finished. So each
row sees the same updates in the same order on any number of threads, and nobody waits for a whole
round to end.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from wordvec.compiled import inline

PATIENCE = 200_000  # looks at a busy cell before a thread goes back to Python and sleeps


class Rounds(NamedTuple):
    """The filed terms of a chunk. Cell r * blocks + i is input block i in round r."""

    terms: np.ndarray
    cells: np.ndarray  # start and stop in `terms`
    nll: np.ndarray  # for each input block, the loss of each segment
    state: np.ndarray  # how many rounds each input block has finished, then the next cell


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
def take_cell(rounds: Rounds) -> int:
    """Claim the next cell. -1 if there is none left, or if its rows stay in use for long."""
    blocks = len(rounds.nll)
    for _ in range(PATIENCE):
        cell = _read(rounds.state, blocks)
        if cell >= len(rounds.cells):
            break
        mine, next_door = cell % blocks, (cell + 1) % blocks  # which had this cell's output block
        ready = min(_read(rounds.state, mine), _read(rounds.state, next_door)) >= cell // blocks
        if ready and _swap(rounds.state, blocks, cell, cell + 1):
            return cell
    return -1


@inline
def finish_cell(rounds: Rounds, cell: int) -> None:
    blocks = len(rounds.nll)
    _swap(rounds.state, cell % blocks, cell // blocks, cell // blocks + 1)
