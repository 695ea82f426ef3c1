"""Compiling a Python function, with all the functions that it calls, into one cached kernel.

Helpers need no decorator: they stay plain Python, and the kernel gets compiled copies of them.
A kernel is cached under a fingerprint of the code and constants that it reaches, so an edit to any
of them, in any file or in a notebook, gives a new kernel.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import cache, wraps
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from wordvec.errors import UsageError
from wordvec.simd.internals import dispatcher

Function = Callable[..., Any]
LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}  # whose calls Numba translates
# For what a fingerprint does not see: the LLVM behind an intrinsic, and our types. It is taken on
# import, as the files may be edited while this code runs.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
PACKAGE_HASH = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]
_compiled: dict[str, Any] = {}


def unwrapped(value: Any) -> Any:
    """What a @jit of ours or of Numba's was put on. Anything else stays, even a wrapper of that."""
    inner = getattr(value, "py_func", value)
    return inner if getattr(value, "__wrapped__", inner) is inner else value


def python_function(value: Any) -> Any:
    """The function of ours or of the user's that this value is or wraps. Else None."""
    function = unwrapped(value)
    ours = isinstance(function, FunctionType) and not _is_library(function.__module__)
    return function if ours else None


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def references(function: Any) -> dict[tuple[str, ...], Any]:
    """What a function takes from outside itself: {("DECAY",): 0.1, ("mine", "clip"): clip}."""
    names = sorted({name for code in _codes(function.__code__) for name in code.co_names})
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    found: dict[tuple[str, ...], Any] = {(name,): cell.cell_contents for name, cell in cells}
    found |= {(name,): function.__globals__[name] for name in names if name in function.__globals__}
    for (owner,), module in list(found.items()):
        if isinstance(module, ModuleType) and not _is_library(module.__name__):
            found |= {(owner, name): vars(module)[name] for name in names if name in vars(module)}
    return found


def reachable(*functions: Any) -> list[Any]:
    """These functions, and all that they call, each once."""
    found = [*map(python_function, functions)]
    for function in found:
        called = map(python_function, references(function).values())
        found += [other for other in dict.fromkeys(called) if other and other not in found]
    return found


def _describe(value: Any) -> Any:
    """Something whose repr is the same in any process, and changes if the value does."""
    value = unwrapped(value)
    if function := python_function(value):
        return function.__name__, function.__code__.co_code
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars
        return value.co_code, value.co_exceptiontable, names, _describe(value.co_consts)
    if isinstance(value, tuple):
        return [*map(_describe, value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, np.ufunc | ModuleType) or _is_library(getattr(value, "__module__", None)):
        return getattr(value, "__name__", value)  # with no address or path in it
    return value, _describe(getattr(getattr(value, "__wrapped__", None), "__code__", ()))


def fingerprint(*functions: Any) -> str:
    """A hash of all the code and constants that these functions reach."""
    parts = [
        _describe((function.__code__, function.__defaults__, *references(function).items()))
        for function in reachable(*functions)
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def compiled(function: Function, checked: bool = False) -> Any:
    """A kernel that runs without the GIL. Only a `checked` one may allocate, and it raises
    IndexError where the others would leave an array.
    """
    if numba.config.DISABLE_JIT:
        raise UsageError(
            "NUMBA_DISABLE_JIT is set, but reading and scheduling need the compiler. Unset it. To "
            "debug a function of word2vec.py, remove its @jit: it then runs as plain Python."
        )
    mark = f"{fingerprint(function)}_{PACKAGE_HASH}_{checked}_{numba.config.BOUNDSCHECK}"
    if mark not in _compiled:
        _compiled[mark] = _copy(python_function(function), mark, checked, {})
    return _compiled[mark]


def _copy(function: Any, mark: str, checked: bool, copies: dict[Any, Any]) -> Any:
    """A dispatcher whose calls go to compiled copies. The first made inlines all the others."""
    if function not in copies:
        scope: dict[str, Any] = {"__name__": __name__}
        cells = {name: CellType() for name in function.__code__.co_freevars}
        closure = tuple(cells.values())
        copy = FunctionType(function.__code__, scope, None, function.__defaults__, closure)
        copy.__qualname__ = f"{function.__name__}_{len(copies)}_{mark}"  # a symbol of its own
        options = {"forceinline": True, "no_cpython_wrapper": True} if copies else {"nogil": True}
        copies[function] = dispatcher(
            copy, checked, not copies, boundscheck=checked, error_model="numpy", **options
        )
        for (*owner, name), value in references(function).items():
            if helper := python_function(value):
                value = _copy(helper, mark, checked, copies)
            elif isinstance(value, ModuleType) and not _is_library(value.__name__):
                value = ModuleType(f"{value.__name__}_{mark}")  # filled by the later references
            else:
                value = unwrapped(value)
            (vars(scope[owner[0]]) if owner else scope)[name] = value
        for name, cell in cells.items():
            cell.cell_contents = scope[name]
    return copies[function]


def kernel(function: Function) -> Function:
    """Decorate a function of the package, to have it compiled when it is first called."""
    compile_once = cache(lambda: compiled(function))
    return wraps(function)(lambda *args: compile_once()(*args))
