"""Reads pandas, Polars and Arrow tables, by way of Arrow. None of the first two is imported here."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Arrow, Cells, Frame, column_names
from kume.tables.formats.records import cells_of
from kume.tables.limits import check_shape, check_unpacked
from kume.tables.vectors import are_vectors

_TEXT = pa.large_string()
_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType


def as_arrow(frame: Any) -> Any:
    """A pandas index is not a column."""
    if hasattr(frame, "to_frame"):  # a Series
        frame = frame.to_frame()
    if hasattr(frame, "iloc"):
        columns = [_from_pandas(frame.iloc[:, place]) for place in range(frame.shape[1])]
        return pa.table(columns, names=column_names([str(name) for name in frame.columns]))
    try:
        return pa.table([frame], names=[""]) if isinstance(frame, pa.ChunkedArray) else pa.table(frame)
    except pa.ArrowException as error:
        raise InvalidInput(f"the table cannot be read through Arrow ({error}); convert that column", "data") from None


def read_frame(frame: Any) -> Frame:
    table = frame if isinstance(frame, pa.Table) else as_arrow(frame)
    leaves = [
        leaf for name, column in zip(table.schema.names, table.columns, strict=True) for leaf in _leaves(name, column)
    ]
    check_shape(table.num_rows, len(leaves))
    saved = table.schema.pandas_metadata or {}
    # Parquet keeps pandas' categories of numbers, and its periods, as plain numbers.
    categories = {
        each.get("field_name")
        for each in saved.get("columns", ())
        if each.get("pandas_type") == "categorical" or str(each.get("numpy_type")).startswith("period")
    }
    columns = []
    for name, column in leaves:
        try:
            cells = _cells_of(column)._replace(is_index=name in saved.get("index_columns", ()))
        except (pa.ArrowException, OverflowError) as error:
            raise InvalidInput(
                f"column {name!r} cannot be read as {column.type} ({error}); convert it", "data"
            ) from None
        columns.append(cells._replace(type="category") if name in categories else cells)
    return Frame(column_names([name for name, _ in leaves]), columns, table.num_rows, {"format": "arrow"})


def _leaves(name: str, column: Arrow) -> Iterator[tuple[str, Arrow]]:
    """A struct's fields are columns, named as `a.b`."""
    if isinstance(column.type, pa.BaseExtensionType) and column.type != pa.uuid():
        storage = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
        yield from _leaves(name, storage)
    elif pa.types.is_struct(column.type) and column.type.num_fields:
        for field, part in zip(column.type, column.flatten(), strict=True):
            yield from _leaves(f"{name}.{field.name}", part)
    else:
        yield name, column


def _cells_of(column: Arrow) -> Cells:
    kind, types = column.type, pa.types
    if types.is_floating(kind) or types.is_null(kind):
        return Cells(numbers=_doubles(column))
    if types.is_integer(kind) or (types.is_decimal(kind) and kind.scale == 0):
        numbers = _doubles(column)
        return Cells(column.cast(_TEXT)) if (np.abs(numbers) >= 2**53).any() else Cells(numbers=numbers)
    if types.is_decimal(kind):
        return Cells(numbers=_doubles(column.cast(_TEXT)))  # the direct cast may miss the nearest double
    if types.is_dictionary(kind):
        parts = [_repeated(chunk.dictionary, chunk.indices) for chunk in column.chunks]
        return Cells(pa.chunked_array(parts, _TEXT), type="category")
    if types.is_run_end_encoded(kind):
        return _cells_of(pc.run_end_decode(column))
    if types.is_timestamp(kind) or types.is_time(kind):
        return Cells(_shortest(column).cast(_TEXT))
    if types.is_duration(kind):
        return cells_of(column.cast(pa.duration("us"), safe=False).to_pylist())
    if isinstance(kind, _LISTS) and are_vectors(column):
        return Cells(lists=column)
    if kind != pa.uuid():
        with suppress(pa.ArrowException):  # text, booleans, dates, and bytes that are text
            return Cells(column.cast(_TEXT))
    return cells_of(column.to_pylist())


def _doubles(column: Arrow) -> np.ndarray:
    return np.array(column.cast(pa.float64(), safe=False).to_numpy())


def _repeated(levels: Arrow, codes: Arrow) -> Arrow:
    cells = _cells_of(pa.chunked_array([levels]))
    written = cells.as_text() if cells.lists is None else pa.array(map(str, levels.to_pylist()))
    text = pa.chunked_array(written).cast(_TEXT)
    check_unpacked(pc.sum(pc.binary_length(text).take(codes)).as_py() or 0)
    return text.take(codes).combine_chunks()


def _shortest(times: Arrow) -> Arrow:
    """Without fractions of a second, or times of day, if they are all zero."""
    if pa.types.is_time(times.type):
        coarser = [pa.time32("s")]
    else:
        coarser = [pa.timestamp("s", times.type.tz)] if times.type.tz else [pa.date32(), pa.timestamp("s")]
    for kind in coarser:
        with suppress(pa.ArrowInvalid):
            if (short := times.cast(kind)).cast(times.type).equals(times):
                return short
    return times


def _from_pandas(series: Any) -> Arrow:
    if str(series.dtype).startswith(("period", "interval")):
        series = series.astype("string")
    elif str(series.dtype) == "category" and series.cat.categories.dtype.kind == "O":  # such as the bins of `cut`
        series = series.astype("string").astype("category")
    elif hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    with suppress(pa.ArrowException, OverflowError, TypeError):
        return pa.array(series, from_pandas=True)
    # Objects of mixed types. The numbers among them stay typed.
    values = series.to_numpy(object, na_value=None)
    cells = cells_of([each.tolist() if isinstance(each, np.ndarray | np.generic) else each for each in values])
    if cells.numbers is None or cells.text is None:
        return next(
            pa.array(part, from_pandas=True) for part in (cells.lists, cells.text, cells.numbers) if part is not None
        )
    is_text = pa.array(np.isnan(cells.numbers).astype(np.int8))
    return pa.UnionArray.from_sparse(is_text, [pa.array(cells.numbers), cells.text])
