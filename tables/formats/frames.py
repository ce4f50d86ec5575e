"""Reads pandas, Polars and Arrow tables, by way of Arrow. None of the first two is imported here."""

from typing import Any

import numpy as np
import pyarrow as pa

from kume.tables.cells import Cells, Frame, column_names
from kume.tables.formats.records import cells_of
from kume.tables.vectors import are_vectors


def as_arrow(frame: Any) -> Any:
    """A pandas index is not a column."""
    if hasattr(frame, "to_frame"):  # a Series
        frame = frame.to_frame()
    if not hasattr(frame, "iloc"):
        return pa.table(frame)
    columns = [_from_pandas(frame.iloc[:, place]) for place in range(frame.shape[1])]
    return pa.table(columns, names=column_names([str(name) for name in frame.columns]))


def read_frame(frame: Any) -> Frame:
    table = as_arrow(frame)
    columns = [_cells_of(column) for column in table.columns]
    return Frame(column_names(table.column_names), columns, table.num_rows, {"format": "arrow"})


def _cells_of(column: Any) -> Cells:
    if hasattr(column.type, "value_field"):  # any kind of list
        return Cells(lists=column) if are_vectors(column) else cells_of(column.to_pylist())
    return Cells(column.cast(pa.string())) if (numbers := _as_numbers(column)) is None else Cells(numbers=numbers)


def _from_pandas(series: Any) -> Any:
    try:
        return pa.array(series, from_pandas=True)
    except pa.ArrowException, OverflowError:  # objects of mixed types
        return pa.array(series.astype("string"), from_pandas=True)


def _as_numbers(column: Any) -> np.ndarray | None:
    """None for anything else, and for integers too long for a double, which are read as text."""
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type) or pa.types.is_decimal(column.type)):
        return None
    try:
        return np.asarray(column.cast(pa.float64())).copy()
    except pa.ArrowInvalid:
        return None
