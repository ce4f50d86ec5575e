"""The decorators that compile numeric code. Each counts flops, releases the GIL and forbids allocation."""

import threading
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event, registry, types

from kume.algorithms.compute.counting import CountingCompiler
from kume.algorithms.compute.disk_cache import SharedCache


class _Activity(event.Listener):
    """Follows one of numba's events, which nest, and may overlap on several threads."""

    def __init__(self, listener: Callable[[bool], None]) -> None:
        self._depth, self._listener, self._lock = 0, listener, threading.Lock()

    def on_start(self, _: Any) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._listener(True)

    def on_end(self, _: Any) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self._listener(False)


def on_compiling(listener: Callable[[bool], None]) -> None:
    """Tells the listener when compiling starts and stops."""
    event.register("numba:compile", _Activity(listener))


def on_loading(listener: Callable[[bool], None]) -> None:
    """The same, for reading a kernel from the disk cache too."""
    event.register("numba:compiler_lock", _Activity(listener))


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # Without numba's runtime a kernel cannot allocate, and pays nothing for reference counts.
    options |= {"pipeline_class": CountingCompiler, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(_nrt=False, **options)(function)


def _callee(function: Callable[..., Any], plain: Callable[[Any], Any], **options: Any) -> Any:
    """A function for kernels to call. Unless its arguments' types are made `plain`, numba compiles a copy of it for
    each constant that a caller passes."""
    dispatcher = _compile(function, no_cpython_wrapper=True, **options)
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template_for(tuple(map(plain, kinds)), named)
    return dispatcher


def _widened(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


class _Kernel(registry.CPUDispatcher):
    callee: Any

    @property
    def _numba_type_(self) -> Any:
        """What another kernel sees in this one's place."""
        return self.callee._numba_type_


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a function on first use, and keeps the code on disk."""
    dispatcher = _compile(function)
    dispatcher.__class__, dispatcher.callee = _Kernel, _callee(function, _widened)
    dispatcher._cache = SharedCache(function)
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A small function for kernels alone, pasted into each that calls it."""
    return cast(Function, _callee(function, types.unliteral, forceinline=True))
