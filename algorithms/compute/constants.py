"""Finds the values that numba freezes into a function's code. The source does not settle them: one may come from the
processor, a setting or a file."""

import hashlib
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import dispatcher, extending, types

_PLAIN_VALUES = (int, float, complex, str, bytes, type, np.generic, np.dtype, types.Type, type(None))


def constants_hash(function: Callable[..., Any]) -> str:
    """Covers the functions that this one calls, too."""
    packages, seen = {"kume", _package(function)}, set[FunctionType]()

    def describe(value: Any) -> Any:
        match value:
            case dispatcher.Dispatcher():
                return describe(value.py_func)
            case extending._Intrinsic():
                return describe(value._defn)
            case FunctionType() if value not in seen and _package(value) in packages:
                seen.add(value)
                return [describe(each) for each in _values_used(value)]
            case FunctionType():
                return value.__qualname__
            case tuple():
                return [describe(each) for each in value]
            case np.ndarray():
                return value.dtype, value.shape, value.tobytes()
        return value if isinstance(value, _PLAIN_VALUES) else None

    return hashlib.sha256(ascii(describe(function)).encode()).hexdigest()


def _package(function: Callable[..., Any]) -> str:
    return str(function.__module__).partition(".")[0]


def _values_used(function: FunctionType) -> Iterator[Any]:
    """Its defaults, the variables that it closes over, its globals, and the attributes that it takes from modules."""
    names = sorted(set(_names(function.__code__)))
    yield function.__defaults__
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    for value in (*enclosed, *(function.__globals__[name] for name in names if name in function.__globals__)):
        yield tuple(map(vars(value).get, names)) if isinstance(value, ModuleType) else value


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
