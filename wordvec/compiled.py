"""The `@jit` that every kernel uses: Numba's, with a disk cache that cannot go stale."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Kernels in other files take code from these, and Numba watches only a kernel's own file.
INLINED = ("compiled.py", "rows.py", "terms.py", "randomness.py", "rounds.py")
_SOURCES = b"".join(Path(__file__).with_name(name).read_bytes() for name in INLINED)


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile in nopython mode, without the GIL, so that Python threads run it side by side."""
    # The cache is filed under the qualified name. The module's name is part of the mark because
    # word2vec.py is `__main__` as a script, and a cached kernel imports the name it was born with.
    born = f"{function.__module__} {numba.config.BOUNDSCHECK}".encode()
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES + born).hexdigest()[:12]
    options = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.jit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return numba.jit(**options)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper that becomes part of each kernel that calls it."""
    no_wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # quicker to compile
    return numba.jit(nopython=True, error_model="numpy", forceinline=True, **no_wrappers)(function)
