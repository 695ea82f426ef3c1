"""All that we use of Numba's internals. Check this file first when Numba is upgraded.

Nothing here changes Numba for other code: the options and the cache belong to our own functions.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import cgutils as cgutils  # the helpers of Numba's guide to extending it
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

KEPT_KERNELS = 300  # in a cache folder; past this many, the oldest go


def cache_folders() -> list[Path]:
    """Where compiled kernels may be kept. The first that can be written is used."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "word2vec")]
    return [Path(__file__).with_name("__pycache__"), platformdirs.user_cache_path("word2vec")]


class DiskCache(NullCache):
    """A file for each kernel, named by all that its code depends on, and opening with a checksum.

    So a file can be missing or damaged, which means a recompile, but it cannot be out of date.
    """

    def __init__(self, name: str, allocates: bool) -> None:
        self.name, self.allocates = name, allocates

    def paths(self, signature: Any, context: Any) -> list[Path]:
        key = [
            self.name,
            signature,
            context.codegen().magic_tuple(),
            numba.__version__,
            sys.version,
        ]
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return [folder / f"{name}.kernel" for folder in cache_folders()]

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self.allocates:
            context.refresh()  # starts Numba's runtime and loads its compiler, which takes 0.2 s
        for path in self.paths(signature, context):
            with suppress(OSError):
                data = path.read_bytes()
                if data[:32] == _checksum(path, data[32:]):
                    return CompileResult._rebuild(context, *pickle.loads(data[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        data = pickle.dumps(result._reduce())
        for path in self.paths(signature, result.target_context):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_checksum(path, data) + data)
                for old in sorted(path.parent.glob("*.kernel"), key=os.path.getmtime)[
                    :-KEPT_KERNELS
                ]:
                    old.unlink()
                return


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()


def dispatcher(function: Callable[..., Any], allocates: bool, cached: bool, **options: Any) -> Any:
    """Numba's `jit`. Only code that allocates gets Numba's runtime, and its reference counts."""
    made = numba.jit(function, nopython=True, no_cfunc_wrapper=True, _nrt=allocates, **options)
    if cached:
        made._cache = DiskCache(function.__qualname__, allocates)
    return made


def has_avx512(context: Any) -> bool:
    return "+avx512f" in context.codegen().magic_tuple()[2]


class Typed:
    """A Python object that tells Numba its type, which is far quicker than `typeof`."""

    def __init__(self, kind: Any) -> None:
        self._numba_type_ = kind
