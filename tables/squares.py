"""Makes a matrix from any source whole: its columns in the order of its rows, and a triangle mirrored."""

from typing import Any

import numpy as np
import pyarrow as pa

from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Kind
from kume.algorithms.specs.table import Column
from kume.tables.cells import Cells, Frame, column_names
from kume.tables.columns import Typed, type_columns
from kume.tables.options import ReadOptions


def type_matrix(frame: Frame, index: Any, options: ReadOptions, kind: Kind) -> list[Typed]:
    """`type_columns`, for a matrix. `index` is that of a pandas DataFrame, or None."""
    labels = None if frame.is_bare else _mark_labels(frame, index)
    frame.is_bare = True
    typed = type_columns(frame, options)
    places = [place for place, each in enumerate(typed) if each.type == "number" and not frame.columns[place].is_index]
    if len(places) != frame.rows:
        places = [place for place in places if not typed[place].column.missing().all()]
    if len(places) != frame.rows:
        raise InvalidInput(f"a matrix of {kind} must be square, and this is {frame.rows} × {len(places)}", "data")
    if labels and (order := columns_by_label([frame.names[place] for place in places], labels)):
        frame.warnings.append("The columns are in another order than the rows, so they are matched by name.")
        _move(places, order, frame.names, frame.columns, typed)
    if not frame.is_finite and any(typed[place].column.missing().any() for place in places):
        matrix = _mirrored(np.column_stack([typed[place].column.values for place in places]), frame, kind)
        for place, values in zip(places, matrix.T, strict=True):
            typed[place] = typed[place]._replace(column=Column(values))
    return typed


def columns_by_label(names: list[str], labels: list[str]) -> list[int] | None:
    """Each row's column, if the names are the labels in another order."""
    columns, labels = {name: place for place, name in enumerate(names)}, column_names(labels)
    return [columns[label] for label in labels] if names != labels and sorted(names) == sorted(labels) else None


def _mark_labels(frame: Frame, index: Any) -> list[str] | None:
    """Gives the rows' labels, and sets their column apart from the matrix."""
    for place in sorted({0, len(frame.columns) - 1}):  # pandas writes its index last in Parquet
        cells, name = frame.columns[place], frame.names[place]
        if cells.lists is not None or (len(frame.columns) <= frame.rows and not cells.is_index):
            continue
        labels: list[str] = cells.as_text().to_pylist()
        if cells.is_index or name == "__index_level_0__" or {name, *labels} == set(frame.names):
            frame.columns[place] = cells._replace(is_index=True)
            return labels
    if index is None:
        return None
    labels = [str(label) for label in index]
    if labels != [str(row) for row in range(frame.rows)]:
        frame.names = column_names([*frame.names, str(index.name or "index")])
        frame.columns.append(Cells(pa.array(labels, pa.string()), type="text", is_index=True))
    return labels


def _move(places: list[int], order: list[int], *lists: list[Any]) -> None:
    for items in lists:
        for place, item in zip(places, [items[places[source]] for source in order], strict=True):
            items[place] = item


def _mirrored(matrix: np.ndarray, frame: Frame, kind: Kind) -> np.ndarray:
    """Any other gap stays, and is refused by its cell."""
    is_given = ~np.isnan(matrix)
    if not is_given.diagonal().any():
        if kind == "similarities":
            raise InvalidInput(
                "these similarities have no diagonal, so the largest that they can be is unknown; "
                "add the diagonal, with each row's similarity to itself, such as 1",
                "data",
            )
        np.fill_diagonal(matrix, 0)
        frame.warnings.append("The matrix has no diagonal, so each row's distance to itself is read as 0.")
    if np.triu(is_given & is_given.T, 1).any():
        return matrix
    frame.warnings.append("The matrix is a triangle, so its other half is read as its mirror image.")
    return np.where(is_given, matrix, matrix.T)
