"""Counts the memory of the arrays that one computation makes, and of nothing else.

numpy lets each context have its own allocator (NEP 49). This one hands every request on to numpy's, and keeps a tally.
numpy calls it with the GIL held, so the tally needs no lock.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import PYFUNCTYPE, c_char, c_char_p, c_int64, c_size_t, c_uint8, c_void_p, py_object, pythonapi
from functools import cache
from typing import Any

from llvmlite import binding
from numba import extending, types
from numba.core import ccallback
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from kume.algorithms.compute.disk_cache import SharedCache

_HEADER = 16  # bytes before each block, which hold its size: a request to resize does not give the old one
_HELD, _PEAK = range(2)
_SET_HANDLER, _DEFAULT_HANDLER = 304, 306  # places in numpy's table of C functions
_CAPSULE_NAME = b"mem_handler"


class _Handler(ctypes.Structure):
    """numpy's PyDataMem_Handler, and then the fields that only ours has."""

    _fields_ = (
        ("name", c_char * 127),
        ("version", c_uint8),
        ("context", c_void_p),
        ("functions", c_void_p * 4),
        ("tally", c_int64 * 2),
        ("capsule_name", c_char * 16),
    )


class Tally:
    held = peak = 0  # bytes, known once the counting has ended


_new_capsule = PYFUNCTYPE(py_object, c_void_p, c_void_p, c_void_p)(("PyCapsule_New", pythonapi))
_in_capsule = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
_zeroed = PYFUNCTYPE(c_void_p, c_size_t, c_size_t)(("PyMem_RawCalloc", pythonapi))
_numpy_api = ctypes.cast(_in_capsule(_multiarray_umath._ARRAY_API, None), ctypes.POINTER(c_void_p))
_set_handler = PYFUNCTYPE(py_object, py_object)(_numpy_api[_SET_HANDLER])
_default = _Handler.from_address(_in_capsule(py_object.from_address(_numpy_api[_DEFAULT_HANDLER]).value, _CAPSULE_NAME))


@contextmanager
def arrays_counted() -> Iterator[Tally]:
    """Threads count too, if they run in a copy of this context."""
    *functions, destructor = (each.address for each in _compiled())
    # Each array holds the capsule for as long as it lives, and the capsule frees the handler.
    address = _zeroed(1, ctypes.sizeof(_Handler))
    handler, tally = _Handler.from_address(address), Tally()
    handler.name, handler.version, handler.capsule_name = b"kume", 1, _CAPSULE_NAME
    handler.context, handler.functions = address + _Handler.tally.offset, tuple(functions)
    capsule = _new_capsule(address, address + _Handler.capsule_name.offset, destructor)
    previous = _set_handler(capsule)
    try:
        yield tally
    finally:
        _set_handler(previous)
        tally.held, tally.peak = handler.tally


def _external(name: str, address: Any, arguments: int) -> Any:
    """A C function of addresses and sizes. Compiled code finds it by name, so it can be cached on disk."""
    binding.add_symbol(f"kume_{name}", ctypes.cast(address, c_void_p).value)
    return types.ExternalFunction(f"kume_{name}", types.intp(*[types.intp] * arguments))


_numpy_malloc = _external("malloc", _default.functions[0], 2)
_numpy_calloc = _external("calloc", _default.functions[1], 3)
_numpy_realloc = _external("realloc", _default.functions[2], 3)
_numpy_free = _external("free", _default.functions[3], 3)
_capsule_pointer = _external("capsule_pointer", pythonapi.PyCapsule_GetPointer, 2)
_capsule_name = _external("capsule_name", pythonapi.PyCapsule_GetName, 1)
_raw_free = _external("raw_free", pythonapi.PyMem_RawFree, 1)


@extending.intrinsic  # type: ignore[untyped-decorator]
def _words_at(_: Any, address: Any) -> Any:
    pointer = types.CPointer(types.int64)
    return pointer(address), lambda context, builder, _, values: builder.inttoptr(
        values[0], context.get_value_type(pointer)
    )


@extending.register_jitable  # type: ignore[untyped-decorator]
def _record(tally: int, block: int, size: int, former_size: int) -> int:
    if not block:
        return 0
    counts = _words_at(tally)
    _words_at(block)[0] = size
    counts[_HELD] += size - former_size
    if counts[_HELD] > counts[_PEAK]:
        counts[_PEAK] = counts[_HELD]
    return block + _HEADER


def _malloc(tally: int, size: int) -> Any:
    return _record(tally, _numpy_malloc(0, size + _HEADER), size, 0)


def _calloc(tally: int, count: int, each: int) -> Any:
    return _record(tally, _numpy_calloc(0, count * each + _HEADER, 1), count * each, 0)


def _realloc(tally: int, data: int, size: int) -> Any:
    block = data - _HEADER if data else 0
    former_size = _words_at(block)[0] if data else 0
    return _record(tally, _numpy_realloc(0, block, size + _HEADER), size, former_size)


def _free(tally: int, data: int, _: int) -> int:
    if data:
        size = _words_at(data - _HEADER)[0]
        _words_at(tally)[_HELD] -= size
        _numpy_free(0, data - _HEADER, size + _HEADER)
    return 0


def _free_handler(capsule: int) -> Any:
    return _raw_free(_capsule_pointer(capsule, _capsule_name(capsule)))


@cache
def _compiled() -> list[Any]:
    def callback(function: Callable[..., Any]) -> Any:
        signature = (types.intp,) * function.__code__.co_argcount, types.intp
        compiled = ccallback.CFunc(function, signature, {}, {"_nrt": False})
        compiled._cache = SharedCache(function)
        compiled.compile()
        return compiled

    return [callback(function) for function in (_malloc, _calloc, _realloc, _free, _free_handler)]
