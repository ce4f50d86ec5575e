"""The decorators that compile numeric code. Each counts flops, releases the GIL and forbids allocation."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import registry, types

from kume.algorithms.compute.counting import CountingCompiler
from kume.algorithms.compute.disk_cache import SharedCache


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
