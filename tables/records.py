"""Reads JSON rows: lists, objects, or plain values for one column."""

import csv
from collections.abc import Sequence
from itertools import chain, repeat
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pydantic_core

from kume.algorithms.specs.errors import InvalidInput, Malformed, counted
from kume.algorithms.specs.table import Column
from kume.tables.columns import Interpreter, Source, number_column
from kume.tables.limits import check_json_depth, check_json_size, check_shape
from kume.tables.reading import Reading, ReadOptions, by_row, column_names
lazy from kume.tables.engine import engine_for, load_cells


def read_json(path: Path, options: ReadOptions) -> Reading:
    """One document, or one on each line."""
    check_json_size(path.stat().st_size)
    text = path.read_bytes()
    check_json_depth(text)
    lines = [(number, line) for number, line in enumerate(text.split(b"\n"), 1) if line.strip()]
    whole_rows = len(lines) > 1 and all(line.rstrip().endswith((b"}", b"]")) for _, line in lines[:1])
    if options.format == "jsonl" or (
        options.format is None and whole_rows and not lines[1][1].lstrip().startswith((b",", b"]"))
    ):
        reading = read_records([_parsed(line, f"line {number}") for number, line in lines], options)
        reading.read_as["format"] = "jsonl"
        return reading
    return read_records(rows_in(_parsed(text, "the file")), options)


def read_records(rows: list[Any], options: ReadOptions) -> Reading:
    if not rows:
        raise InvalidInput("there are no rows; send a list of them", "data")
    keys, cells = _by_column(rows)
    names = column_names(keys or [""] * len(cells))
    # In bare lists, true and false are 1 and 0; beside names they are a category.
    numeric = {int, float, type(None)} | (set() if keys else {bool})
    arrays = [_as_numbers(column, bool(keys)) if set(map(type, column)) <= numeric else None for column in cells]
    columns, warnings = interpreted(names, cells, arrays, options, strict=not keys)
    return Reading(names, columns, {"format": "json"}, all_features=not keys, warnings=warnings)


def _parsed(text: bytes, place: str) -> Any:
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


def interpreted(
    names: list[str], cells: list[Any], arrays: list[np.ndarray | None], options: ReadOptions, strict: bool
) -> tuple[list[Column], list[str]]:
    texts = [index for index, array in enumerate(arrays) if array is None]
    if not texts and not options.types:
        return [
            number_column(np.asarray(each), name, by_row, options) for name, each in zip(names, arrays, strict=True)
        ], []
    places = {index: f"c{place}" for place, index in enumerate(texts)}
    sources: list[Source] = [places[index] if array is None else array for index, array in enumerate(arrays)]
    with TemporaryDirectory(prefix="kume-") as folder, engine_for(Path(folder)) as engine:
        if texts:
            with Path(folder, "cells").open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
                writer.writerows(zip(*(map(_as_text, cells[index]) for index in texts), strict=True))
            load_cells(engine, Path(folder, "cells"), [False] * len(texts))
        interpreter = Interpreter(engine, len(cells[0]), by_row, options, strict)
        return interpreter.columns(names, sources), interpreter.warnings


def _as_text(cell: Any) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else pydantic_core.to_json(cell).decode().strip('"')
