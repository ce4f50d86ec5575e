"""Reads JSON rows: lists, objects, or plain values for one column."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pydantic_core

from kume.algorithms.specs.errors import InvalidInput, Malformed, counted
from kume.tables.cells import Cells, Frame, column_names
from kume.tables.limits import check_json_depth, check_json_size, check_shape
from kume.tables.options import ReadOptions
from kume.tables.vectors import are_vectors


def read_json(text: bytearray, options: ReadOptions) -> Frame:
    """One document, or one on each line."""
    check_json_size(len(text))
    check_json_depth(text)
    lines = [(number, line) for number, line in enumerate(text.split(b"\n"), 1) if line.strip()]
    whole_rows = len(lines) > 1 and all(line.rstrip().endswith((b"}", b"]")) for _, line in lines[:1])
    if options.format == "jsonl" or (
        options.format is None and whole_rows and not lines[1][1].lstrip().startswith((b",", b"]"))
    ):
        reading = read_records([_parsed(line, f"line {number}") for number, line in lines])
        reading.read_as["format"] = "jsonl"
        return reading
    return read_records(rows_in(_parsed(text, "the file")))


def read_records(rows: list[Any]) -> Frame:
    if not rows:
        raise InvalidInput("there are no rows; send a list of them", "data")
    keys, columns = _by_column(rows)
    cells = [cells_of(column, is_bare=not keys) for column in columns]
    return Frame(column_names(keys or [""] * len(cells)), cells, len(rows), {"format": "json"}, is_bare=not keys)


def cells_of(values: Sequence[Any], is_bare: bool = False) -> Cells:
    """From Python's own values. In bare lists, true and false are 1 and 0; beside names they are a category."""
    numeric = {int, float, type(None)} | ({bool} if is_bare else set())
    kinds = set(map(type, values))
    if kinds <= numeric and (numbers := _as_numbers(values, not is_bare)) is not None:
        return Cells(numbers=numbers)
    if kinds <= {list, type(None)}:
        with suppress(pa.ArrowException, OverflowError):  # lists of mixed things are text
            if are_vectors(lists := pa.array(values)):
                return Cells(lists=lists)
    is_typed = [type(each) in numeric and not (type(each) is int and abs(each) >= 2**53) for each in values]
    text = pa.array([None if typed else _as_text(each) for each, typed in zip(values, is_typed, strict=True)], "str")
    numbers = np.array([each if typed else None for each, typed in zip(values, is_typed, strict=True)], np.float64)
    return Cells(text, None if np.isnan(numbers).all() else numbers)


def _parsed(text: bytearray, place: str) -> Any:
    try:
        return pydantic_core.from_json(text, allow_inf_nan=True)
    except ValueError as error:
        raise Malformed(f"{place} is not valid JSON: {error}") from None


def rows_in(document: Any) -> list[Any]:
    """A list is the rows. An object holds them under its one list, or is a list for each column, or is one row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    lists = [value for value in document.values() if isinstance(value, list)]
    if len(lists) == 1 and (len(document) > 1 or not lists[0] or isinstance(lists[0][0], list | dict)):
        return lists[0]
    if not lists:
        return [document]
    if len(lists) < len(document) or len(set(map(len, lists))) > 1:
        raise InvalidInput("send a list of rows, or an object with one list of the same length for each column")
    return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]


def _by_column(rows: list[Any]) -> tuple[list[str], list[Sequence[Any]]]:
    shape = type(rows[0]) if isinstance(rows[0], list | dict) else None
    if not shape or set(map(type, rows)) != {shape} or (shape is list and len(set(map(len, rows))) > 1):
        _refuse_odd_row(rows, shape)
    keys = list(dict.fromkeys(chain.from_iterable(rows))) if shape is dict else []
    check_shape(len(rows), len(rows[0]) if shape is list else len(keys) or 1)
    columns: list[Sequence[Any]] = [rows]
    if shape is dict:
        columns = [list(map(dict.get, rows, repeat(key))) for key in keys]
    elif shape is list:
        columns = [list(map(itemgetter(place), rows)) for place in range(len(rows[0]))]
    if not columns:
        raise InvalidInput("the rows have no values", "data")
    return keys, columns


def _refuse_odd_row(rows: list[Any], shape: type | None) -> None:
    for index, row in enumerate(rows):
        if (type(row) is not shape) if shape else isinstance(row, list | dict):
            raise InvalidInput(f"row {index} is not like row 0; make every row a list, an object or a number", "data")
        if shape is list and len(row) != len(rows[0]):
            raise InvalidInput(f"row {index} has {counted(len(row), 'value')}, but row 0 has {len(rows[0])}", "data")


def _as_numbers(cells: Sequence[Any], may_be_ids: bool) -> np.ndarray | None:
    """None for integers too long for a double, which are read as text."""
    try:
        values = np.array(cells, np.float64)
    except OverflowError:
        return None
    too_long = may_be_ids and (np.abs(values) >= 2**53).any() and float not in set(map(type, cells))
    return None if too_long else values


def _as_text(cell: Any) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else pydantic_core.to_json(cell).decode().strip('"')
