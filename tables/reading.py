"""The one way through: unpack, take the cells, find the table, type each column, and choose the features."""

from typing import Any, NamedTuple

import pyarrow as pa

from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Kind
from kume.algorithms.specs.table import Column, Dataset
from kume.tables.cells import Frame, Sheet
from kume.tables.columns import type_columns
from kume.tables.features import describe_columns
from kume.tables.layout import find_table
from kume.tables.limits import check_shape
from kume.tables.matrices import find_matrix
from kume.tables.options import ReadOptions
from kume.tables.sources import cells_in
from kume.tables.squares import type_matrix

_MANY_ROWS = 10_000


class Reading(NamedTuple):
    columns: list[Column]
    dataset: Dataset
    read_as: dict[str, Any]  # options that would read the same input in the same way


def read(data: Any, options: ReadOptions | None = None, kind: Kind = "table") -> Reading:
    """`data` is a file's path, an array, a DataFrame or rows."""
    options = options or ReadOptions()
    frame: Frame | Sheet = cells_in(data, options if kind == "table" else options.model_copy(update={"vector": False}))
    if isinstance(frame, Sheet):
        frame = find_table(frame, options) if kind == "table" else find_matrix(frame, options, kind)
    if not frame.rows or not frame.columns:
        raise InvalidInput("the rows have no values" if frame.rows else "the table has no rows", "data")
    check_shape(frame.rows, len(frame.columns))
    index = data.index if hasattr(data, "iloc") else None
    typed = type_columns(frame, options) if kind == "table" else type_matrix(frame, index, options, kind)
    infos, cautions = describe_columns(frame, typed, kind)

    table = {name: each.column for name, each in zip(frame.names, typed, strict=True)}
    warnings = [*frame.warnings, *cautions]
    dataset = Dataset(kind, frame.rows, infos, lambda names: {name: table[name] for name in names}, None, warnings)
    given = options.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
    reading, is_large = Reading(list(table.values()), dataset, given | frame.read_as), frame.rows >= _MANY_ROWS
    del frame
    if is_large:  # Arrow would keep the memory of the cells, several times the table's size
        pa.default_memory_pool().release_unused()
    return reading
