"""Turns whatever Python callers have into cells."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Frame, Sheet
from kume.tables.formats import read_file
from kume.tables.formats.arrays import read_array
from kume.tables.formats.documents import read_document
from kume.tables.formats.frames import read_frame
from kume.tables.options import ReadOptions

type Form = Literal["file", "frame", "array", "rows"]


class JsonRows(NamedTuple):
    """Rows that hold only the values of JSON, and so need no converting."""

    rows: list[Any]


def form_of(data: Any) -> tuple[Form, Any]:
    """With the data as a path, a frame, a numpy array of numbers, or rows as the values of JSON."""
    if isinstance(data, str | os.PathLike):
        if not (path := Path(data).expanduser()).is_file():
            raise InvalidInput(f"there is no file {str(path)!r}", "data")
        return "file", path
    if hasattr(data, "__arrow_c_stream__"):
        return "frame", data
    if isinstance(data, np.ma.MaskedArray):
        return "array", np.ma.filled(data.astype(np.float64), np.nan)
    if hasattr(data, "__array__"):
        array = np.asarray(data)
        if array.dtype.names:
            return "rows", [dict(zip(array.dtype.names, plain(row), strict=True)) for row in array.reshape(-1)]
        return ("rows", plain(array)) if array.dtype.kind in "OUT" else ("array", array)
    if isinstance(data, Mapping | Sequence):
        return "rows", plain(data)
    hint = "; call its toarray()" if hasattr(data, "toarray") else ""
    raise InvalidInput(
        "data must be a dense array, a pandas, Polars or Arrow table, rows as lists or dicts, or a file's path, "
        f"not a {type(data).__name__}{hint}",
        "data",
    )


def cells_in(data: Any, options: ReadOptions) -> Frame | Sheet:
    form, data = ("rows", data.rows) if isinstance(data, JsonRows) else form_of(data)
    match form:
        case "file":
            return read_file(data, options)
        case "frame":
            return read_frame(data)
        case "array":
            return read_array(data, options)
    return read_document(data, options)


def plain(value: Any) -> Any:
    """Arrays, series, tuples and numpy's scalars as the lists and values of JSON. What is missing becomes None."""
    if value is None or isinstance(value, str | bytes) or type(value) in (int, bool):
        return value
    if isinstance(value, float):
        return None if value != value else float(value)
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if hasattr(value, "isna"):  # pandas has several marks for what is missing
        value = value.to_numpy(object, na_value=None) if np.any(value.isna()) else value.to_numpy()
    if isinstance(value, np.ndarray | np.generic):
        is_plain = value.dtype.kind in "biuU" or (value.dtype.kind == "f" and not np.isnan(value).any())
        return value.tolist() if is_plain else plain(value.tolist())
    for convert in ("to_list", "to_pylist", "model_dump"):
        if hasattr(value, convert):
            return plain(getattr(value, convert)())
    return [plain(each) for each in value] if isinstance(value, Sequence) else str(value)
