"""Finds the rows in JSON: a list of them, one on each line, or any of the shapes that pandas writes."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import pydantic_core

from kume.algorithms.specs.errors import InvalidInput, Malformed, listing
from kume.tables.cells import Frame, Place, by_row, column_names
from kume.tables.formats.geojson import is_feature, read_features
from kume.tables.formats.records import cells_of, read_records
from kume.tables.limits import check_json_depth, check_json_size, check_shape
from kume.tables.options import ReadOptions

_TWO_VALUES = re.compile(rb"\s*+.*[\]}][ \t]*+\n\s*+[^\s,\]}]")  # the first line ends one, and the next starts another
_ROW_NUMBER = re.compile(r"(?!(19|20)\d\d$)\d+")  # years may as well name columns


def read_json(text: bytearray, options: ReadOptions) -> Frame:
    check_json_size(len(text))
    check_json_depth(text)
    if options.format != "jsonl" and (options.format == "json" or not _TWO_VALUES.match(text)):
        return read_document(_parsed(text), options)
    lines = [(number, line) for number, line in enumerate(text.split(b"\n"), 1) if line.strip()]
    numbers = [number for number, _ in lines]
    frame = _read_rows([_parsed(line, number) for number, line in lines], lambda row: f"line {numbers[row]}")
    frame.read_as["format"] = "jsonl"
    return frame


def read_document(document: Any, options: ReadOptions) -> Frame:
    """A list is the rows. An object holds them under its one list, or holds columns, or is one row."""
    if not isinstance(document, dict):
        return _read_rows(document if isinstance(document, list) else [])
    if is_feature(document):
        return read_features([document], by_row)
    if document.get("type") == "FeatureCollection" and isinstance(document.get("features"), list):
        return read_features(document["features"], by_row)
    if _is_split(document):
        return _read_split(document["columns"], document["data"], document.get("index"))
    if document and all(isinstance(value, dict) for value in document.values()):
        return _read_grid(document, options)
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if not lists:
        return read_records([document])
    key, rows = next(iter(lists.items()))
    if len(lists) == 1 and (len(document) > 1 or not rows or isinstance(rows[0], list | dict)):
        frame = _read_rows(rows)
        if others := [repr(each) for each in document if each != key]:
            frame.warnings.append(f"Read the rows under {key!r}, and skipped {listing(others)}.")
        return frame
    if len(lists) < len(document) or len(set(map(len, lists.values()))) > 1:
        raise InvalidInput("send a list of rows, or an object with one list of the same length for each column")
    return read_records([dict(zip(document, row, strict=True)) for row in zip(*lists.values(), strict=True)])


def _parsed(text: bytearray, line: int | None = None) -> Any:
    try:
        return pydantic_core.from_json(text, allow_inf_nan=True)
    except ValueError as error:
        if line is None:
            raise Malformed(f"the file is not valid JSON: {error}") from None
        raise Malformed(f"line {line} is not valid JSON: {str(error).replace('line 1 ', '')}") from None


def _read_rows(rows: list[Any], place: Place = by_row) -> Frame:
    return read_features(rows, place) if rows and is_feature(rows[0]) else read_records(rows, place)


def _is_split(document: dict[str, Any]) -> bool:
    return (
        document.keys() - {"index"} == {"columns", "data"}
        and all(isinstance(value, list) for value in document.values())
        and all(isinstance(row, list) for row in document["data"])
    )


def _read_split(names: list[Any], rows: list[list[Any]], labels: list[Any] | None) -> Frame:
    if any(len(row) != len(names) for row in rows) or (labels is not None and len(labels) != len(rows)):
        raise InvalidInput("data must have a row for each entry of index, and a value for each of columns", "data")
    keys = column_names([str(name) for name in names])
    return _labelled(read_records([dict(zip(keys, row, strict=True)) for row in rows]), labels)


def _read_grid(grid: dict[str, dict[str, Any]], options: ReadOptions) -> Frame:
    inner = dict.fromkeys(key for part in grid.values() for key in part)
    check_shape(max(len(grid), len(inner)), min(len(grid), len(inner)))
    turned = {key: {outer: part.get(key) for outer, part in grid.items()} for key in inner}
    orient = options.orient or _find_orient(grid, turned)
    rows = turned if orient == "columns" else grid
    frame = _labelled(read_records(list(rows.values())), list(rows))
    frame.read_as["orient"] = orient
    return frame


def _find_orient(grid: dict[str, dict[str, Any]], turned: dict[str, dict[str, Any]]) -> str:
    """A column holds one type of value. Failing that, rows are numbered, and are no fewer than the columns."""
    signs = [
        (_are_uniform(grid.values()), _are_uniform(turned.values())),
        (_are_rows(turned, grid), _are_rows(grid, turned)),
    ]
    for by_columns, by_index in signs:
        if by_columns != by_index:
            return "columns" if by_columns else "index"
    raise InvalidInput(
        f"the outer keys, such as {next(iter(grid))!r}, may name the columns or the rows; "
        "set orient to columns or index, or send a list of rows",
        "orient",
    )


def _are_uniform(parts: Iterable[dict[str, Any]]) -> bool:
    kinds = ({float if type(each) is int else type(each) for each in part.values()} for part in parts)
    return all(len(each - {type(None)}) <= 1 for each in kinds)


def _are_rows(keys: Collection[str], others: Collection[str]) -> bool:
    return len(keys) >= len(others) and sum(bool(_ROW_NUMBER.fullmatch(key)) for key in keys) > 0.8 * len(keys)


def _labelled(frame: Frame, labels: list[Any] | None) -> Frame:
    """With pandas' index in front. It gives way to a column of the same name."""
    if labels is not None:
        frame.names.insert(0, column_names([*frame.names, "index"])[-1])
        flat = [str(each) if isinstance(each, list) else each for each in labels]  # several levels are no vector
        frame.columns.insert(0, cells_of(flat)._replace(is_index=True))
    return frame
