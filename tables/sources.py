"""Turns whatever Python callers have into a dataset."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Kind
from kume.algorithms.specs.table import Dataset
from kume.tables.arrays import read_array
from kume.tables.profile import describe_columns
from kume.tables.reading import Reading, ReadOptions
from kume.tables.records import read_records, rows_in
lazy from kume.tables.formats import read_file
lazy from kume.tables.frames import read_frame

type Form = Literal["file", "frame", "array", "rows"]


def form_of(data: Any) -> tuple[Form, Any]:
    """With the data as a path, a frame, a numpy array of numbers, or a list of rows."""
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
            return "rows", rows_in({name: plain(array[name]) for name in array.dtype.names})
        return ("rows", plain(array)) if array.dtype.kind in "OUT" else ("array", array)
    if isinstance(data, Mapping | Sequence):
        return "rows", rows_in(plain(data))
    hint = "; call its toarray()" if hasattr(data, "toarray") else ""
    raise InvalidInput(
        "data must be a dense array, a pandas, Polars or Arrow table, rows as lists or dicts, or a file's path, "
        f"not a {type(data).__name__}{hint}",
        "data",
    )


def read_data(data: Any, options: ReadOptions) -> Reading:
    form, data = form_of(data)
    match form:
        case "file":
            with TemporaryDirectory(prefix="kume-") as folder:
                return read_file(shutil.copyfile(data, Path(folder, "upload")), options)
        case "frame":
            return read_frame(data, options)
        case "array":
            return read_array(data, options)
        case "rows":
            return read_records(data, options)


def dataset_of(reading: Reading, kind: Kind) -> Dataset:
    columns, rows = describe_columns(reading, kind), len(reading.columns[0].values)
    if kind != "table" and (numbers := sum(column.feature for column in columns)) != rows:
        raise InvalidInput(f"a matrix of {kind} must be square, and this is {rows} × {numbers}", "data")
    table = dict(zip(reading.names, reading.columns, strict=True))
    return Dataset(kind, rows, columns, lambda names: {name: table[name] for name in names}, None, reading.warnings)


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
