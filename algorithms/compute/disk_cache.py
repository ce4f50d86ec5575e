"""Keeps compiled kernels on disk, in a folder named after all the source that went into them."""

import hashlib
import inspect
import logging
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import BaseFileLock, FileLock
from numba.core import caching

from kume.algorithms.compute.constants import constants_hash
from kume.algorithms.settings import compute_settings

_IMPORT = re.compile(r"^from (kume\.algorithms\.(?!specs|settings)[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def fingerprint(module: str) -> str:
    """A hash of a module's source and all that it imports: numba itself misses a change to a helper elsewhere."""
    source = inspect.getsource(sys.modules[module])
    imported = [fingerprint(name) for name in _imported_modules(source)]
    return hashlib.sha256("".join([numba.__version__, source, *imported]).encode()).hexdigest()[:16]


def _imported_modules(source: str) -> list[str]:
    named = [
        name
        for origin, members in _IMPORT.findall(source)
        for name in (origin, *(f"{origin}.{member}" for member in re.findall(r"\w+", members)))
    ]
    return [name for name in named if name in sys.modules]


class _Locator(caching._CacheLocator):
    """numba's own takes its folder from a setting that the process's other users of numba share."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._fingerprint, self._line = fingerprint(function.__module__), function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], _: str) -> _Locator:
        return cls(function)

    def get_cache_path(self) -> str:
        return str(compute_settings().cache_dir / self._fingerprint)

    def get_source_stamp(self) -> str:
        return self._fingerprint

    def get_disambiguator(self) -> str:
        return str(self._line)


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class SharedCache(caching.FunctionCache):
    """Locked, since two processes that save different signatures at once would pick one file name."""

    _impl_class = _Files

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), constants_hash(self._py_func)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError), ExitStack() as held:
            with suppress(OSError):  # a read-only cache cannot be locked, and is still worth reading
                held.enter_context(self._lock())
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            with self._lock():
                super().save_overload(signature, compiled)
        except OSError as error:
            _warn_once(error.strerror)

    def _lock(self) -> BaseFileLock:
        return FileLock(Path(self.cache_path, "lock"))


@cache
def _warn_once(cause: str | None) -> None:
    logging.getLogger(__name__).warning(
        "kume cannot keep compiled code in %s (%s), so each process compiles it again; "
        "set KUME_CACHE_DIR to a folder that it can write to",
        compute_settings().cache_dir,
        cause,
    )
