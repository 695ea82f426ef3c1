"""The functions of word2vec.py, as a student may have changed them: how each one is to be run."""

import ast
import hashlib
import inspect
import random
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from typing import Any

import numpy as np

from wordvec.engine.diagnosis import MUST_RETURN, explain
from wordvec.engine.examples import filling
from wordvec.errors import InputError
from wordvec.simd.jit import Function, compiled, fingerprint, reachable, references, unwrapped

# A hash of the statements of each function as we ship it. A test prints these if they are stale.
SHIPPED = {
    "context_pairs": "9e441cb7473c",
    "list_examples": "6559e63b1977",
    "performDescent": "208a306b4c50",
}


def jit(function: Function | None = None, **numba_options: Any) -> Any:
    """Have training compile this function. A call from Python runs it as it stands, in NumPy.

    The assignment's `@jit(nopython=True)` means the same.
    """
    if function is None:
        return jit
    signature = inspect.signature(function)

    @wraps(function)
    def in_python(*args: Any, **named: Any) -> Any:
        given = signature.bind(*args, **named).arguments
        for name in given.keys() & {"centre", "words"}:
            if np.any(np.less(given[name], 0)):  # which NumPy would count from the end
                raise IndexError(f"{name} is {given[name]}, but words are numbered from 0.")
        if given.keys() >= {"words", "t"} and len(given["words"]) != len(given["t"]):
            raise ValueError("t must have a label for each of words.")
        with np.errstate(over="ignore"):  # exp may reach infinity, and then σ is rightly 0
            return function(*args, **named)

    vars(in_python)["py_func"], vars(function)["source"] = function, ""
    with suppress(OSError):  # read now, as the file may be edited while this code runs
        vars(function)["source"] = textwrap.dedent(inspect.getsource(function))
    return in_python


class Code:
    """One function of the algorithm, with the helpers that it calls."""

    def __init__(self, function: Function) -> None:
        self.function, self.name = function, function.__name__
        self.parts = [
            f for f in reachable(function) if not str(f.__module__).startswith("wordvec.")
        ]
        used = [function, *(value for part in self.parts for value in references(part).values())]
        marked = [unwrapped(value) for value in used if unwrapped(value) is not value]
        self.lacks_jit = [part.__name__ for part in self.parts if part not in marked]
        names = {name for part in self.parts for name in part.__code__.co_names}
        self.shows_values = bool(names & {"print", "repr", "str"})
        sources = (getattr(part, "source", "") for part in self.parts)
        self.trees: list[Any] = [ast.parse(code).body[0] if code else None for code in sources]
        self.edited = bool(self.lacks_jit) or self.digest() not in SHIPPED.values()

    def digest(self) -> str:
        """A hash that comments, docstrings, annotations and layout do not change."""
        lines = []
        for tree in self.trees:
            statements = tree.body[bool(ast.get_docstring(tree)) :] if tree else []
            names = [argument.arg for argument in tree.args.args] if tree else []
            lines.append([*names, *map(ast.unparse, statements)])
        return hashlib.sha256(repr(lines).encode()).hexdigest()[:12]

    def runner(self, faster: Callable[[Function], Function] = lambda own: own) -> Function:
        """The function as a Collector is to run it. While it is unedited, `faster` may wrap it."""
        fill = filling(self.function if self.edited else faster(self.function))

        def seeded(seed: int, *args: Any) -> int:
            seed_numpy(seed)
            return fill(seed, *args)

        if self.lacks_jit:
            return partial(run_in_python, seeded)
        if self.edited:
            return self.explaining()(partial(compiled(seeded, checked=True)))
        return compiled(fill)

    def step_in_python(self, W1: Any, W2: Any, centre: int, words: Any, t: Any, rate: Any) -> Any:
        """Call `performDescent` as plain Python, and check what it returns."""
        losses = unwrapped(self.function)(W1, W2, centre, words, t, rate)
        if np.shape(losses) != np.shape(words):
            raise InputError(f"{self.name} {MUST_RETURN}")
        return losses

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn what the compiler or the compiled code raises into a few lines."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise InputError(explain(error, self.parts)) from error


def seed_numpy(seed: int) -> None:
    """So that an edit which draws random numbers gives one result on any number of threads."""
    np.random.seed(seed % 2**32)
    random.seed(int(seed % 2**32))


def run_in_python(function: Function, *args: Any) -> Any:
    """Call a function whose records have attributes, as in Numba, and leave np.random as it was."""
    states = np.random.get_state(), random.getstate()
    records = (a.view(np.recarray) if getattr(a, "dtype", np.dtype(int)).names else a for a in args)
    try:
        with np.errstate(over="ignore"):  # our random numbers wrap around
            return function(*records)
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


class Algorithm:
    """What word2vec.py hands to the engine."""

    def __init__(self, window: Function, draw: Function, listing: Function, step: Function) -> None:
        self.draw_negative = draw
        self.window, self.listing, self.descent = map(Code, (window, listing, step))
        self.codes = self.window, self.listing, self.descent

    def edits(self) -> str | None:
        """A hash of the edited functions, if there are any."""
        edited = [code.function for code in self.codes if code.edited]
        return fingerprint(*edited) if edited else None
