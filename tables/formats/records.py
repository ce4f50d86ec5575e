"""Reads rows of Python's own values: lists, objects, or plain values for one column."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pydantic_core

from kume.algorithms.specs.errors import InvalidInput, counted
from kume.tables.cells import Cells, Frame, Place, by_row, column_names
from kume.tables.limits import check_shape
from kume.tables.vectors import are_vectors


def read_records(rows: list[Any], place: Place = by_row) -> Frame:
    if not rows:
        raise InvalidInput("there are no rows; send a list of them", "data")
    shape = type(rows[0]) if isinstance(rows[0], list | dict) else None
    if not shape or set(map(type, rows)) != {shape} or (shape is list and len(set(map(len, rows))) > 1):
        _refuse_odd_row(rows, shape, place)
    names, columns = list[str](), list[Cells]()
    for name, values in _fields(rows) if shape is dict else _positions(rows):
        check_shape(len(rows), len(names) + 1)
        names.append(name)
        columns.append(cells_of(values, is_bare=shape is not dict))
    if not columns:
        raise InvalidInput("the rows have no values", "data")
    return Frame(column_names(names), columns, len(rows), {"format": "json"}, place, is_bare=shape is not dict)


def cells_of(values: Sequence[Any], is_bare: bool = False) -> Cells:
    """In bare lists, true and false are 1 and 0; beside names they are a category."""
    numeric = {int, float, type(None)} | ({bool} if is_bare else set())
    kinds = set(map(type, values))
    if kinds <= numeric and (numbers := _as_numbers(values, not is_bare)) is not None:
        return Cells(numbers=numbers)
    if kinds <= {list, type(None)}:
        with suppress(pa.ArrowException, OverflowError, TypeError):  # lists of mixed things are text
            if are_vectors(lists := pa.array(values)):
                return Cells(lists=lists)
    is_typed = [type(each) in numeric and not (type(each) is int and abs(each) >= 2**53) for each in values]
    text = pa.array([None if typed else _as_text(each) for each, typed in zip(values, is_typed, strict=True)], "str")
    numbers = np.array([each if typed else None for each, typed in zip(values, is_typed, strict=True)], np.float64)
    return Cells(text, None if np.isnan(numbers).all() else numbers)


def _fields(rows: list[dict[str, Any]], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The fields of a nested object are columns too, named as `a.b`."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    check_shape(len(rows), len(keys))
    for key in keys:
        values = list(map(dict.get, rows, repeat(key)))
        if any(values) and all(each is None or type(each) is dict for each in values):
            yield from _fields([each or {} for each in values], f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", values


def _positions(rows: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    if not isinstance(rows[0], list):
        yield "", rows
        return
    check_shape(len(rows), len(rows[0]))
    for position in range(len(rows[0])):
        yield "", list(map(itemgetter(position), rows))


def _refuse_odd_row(rows: list[Any], shape: type | None, place: Place) -> None:
    for index, row in enumerate(rows):
        if (type(row) is not shape) if shape else isinstance(row, list | dict):
            fix = "make every row a list, an object or a number"
            raise InvalidInput(f"{place(index)} is not like {place(0)}; {fix}", "data")
        if shape is list and len(row) != len(rows[0]):
            found = f"{place(index)} has {counted(len(row), 'value')}"
            raise InvalidInput(f"{found}, but {place(0)} has {len(rows[0])}", "data")


def _as_numbers(cells: Sequence[Any], may_be_ids: bool) -> np.ndarray | None:
    """None for integers too long for a double, which are read as text."""
    try:
        values = np.array(cells, np.float64)
    except OverflowError:
        return None
    too_long = may_be_ids and (np.abs(values) >= 2**53).any() and float not in set(map(type, cells))
    return None if too_long else values


def _as_text(cell: Any) -> str:
    """Dates and durations are written as ISO 8601, and bytes that are not text in hexadecimal."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    return pydantic_core.to_json(cell, bytes_mode="hex", fallback=str).decode().strip('"')
