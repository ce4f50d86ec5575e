"""The decorators that compile numeric code. Each counts flops, releases the GIL and forbids allocation."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import caching, event

from algorithms.compute.counting import CountingCompiler
from algorithms.settings import ComputeSettings

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> Path:
    """A folder for this version of the sources: numba itself misses a change to a helper in another file."""
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        if source.parent.name != "specs":
            digest.update(source.read_bytes())
    return ComputeSettings().cache_dir / digest.hexdigest()[:16]


_CACHE_FOLDER = _cache_folder()
numba.config.CACHE_DIR = str(_CACHE_FOLDER)


class _SharedCache(caching.FunctionCache):
    """numba's disk cache, locked: two runners that save different signatures at once would pick one file name."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with FileLock(_CACHE_FOLDER / "lock"):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with FileLock(_CACHE_FOLDER / "lock"):
            super().save_overload(signature, compiled)


class _Loads(event.Listener):
    count = 0

    def on_start(self, _: Any) -> None:
        self.count += 1

    def on_end(self, _: Any) -> None:
        pass


_loads = _Loads()
event.register("numba:compiler_lock", _loads)


def loads_so_far() -> int:
    """A number that grows whenever a kernel is compiled or read from the disk cache."""
    return _loads.count


def _compile(function: Function, **options: Any) -> Any:
    # Without numba's runtime a kernel cannot allocate, and pays nothing for reference counts.
    return numba.njit(
        pipeline_class=CountingCompiler, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options
    )(function)


def kernel(function: Function) -> Function:
    """Compiles a function on first use, and keeps the code on disk."""
    dispatcher = _compile(function)
    dispatcher._cache = _SharedCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A helper with float arithmetic, pasted into the kernels that call it so that it shares their tally."""
    return cast(Function, _compile(function, inline="always"))


def helper(function: Function) -> Function:
    """A small helper with no float arithmetic. It is inlined after typing, which compiles faster than `inlined`."""
    return cast(Function, _compile(function, forceinline=True, no_cpython_wrapper=True))
