"""The `@jit` that every kernel uses: Numba's, with a disk cache that cannot go stale."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

# Kernels take code from the whole package, and Numba watches only a kernel's own file.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))

# Without Numba's runtime a kernel cannot allocate. With it, each array that is handed to a helper
# has its references counted by atomic instructions, in the innermost loops.
OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class _Cache(FunctionCache):
    """Numba's, less the 0.2 s in which it loads the whole compiler before it reads a kernel."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh = lambda: None  # under Numba's lock; only its runtime would need this
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile in nopython mode, without the GIL, so that Python threads run it side by side."""
    # The cache is filed under the qualified name. The module's name is part of the mark because
    # word2vec.py is `__main__` as a script, and a cached kernel imports the name it was born with.
    born = f"{function.__module__} {numba.config.BOUNDSCHECK}".encode()
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES + born).hexdigest()[:12]
    kernel = numba.jit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        kernel._cache = _Cache(function)
    return kernel


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper that becomes part of each kernel that calls it."""
    return numba.jit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function)


def pasted(function: Callable[..., Any]) -> Callable[..., Any]:
    """`inline` for a helper that is handed a kernel, which would otherwise defeat the cache."""
    return numba.jit(inline="always", **OPTIONS)(function)
