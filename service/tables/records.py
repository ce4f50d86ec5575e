"""Reads JSON rows and .npy arrays."""

from pathlib import Path
from typing import Any

import numpy as np

from algorithms.specs.errors import InvalidInput
from service.tables.cells import column_of, finite_column
from service.tables.reading import Reading, ReadOptions, column_names


def read_records(rows: Any, _: ReadOptions) -> Reading:
    if not isinstance(rows, list) or not rows:
        raise InvalidInput("there are no rows; send a list of them", "data")
    named = all(isinstance(row, dict) for row in rows)
    keys = list(dict.fromkeys(key for row in rows for key in row)) if named else []
    lists = [[row.get(key) for key in keys] if named else row if isinstance(row, list) else [row] for row in rows]
    for index, row in enumerate(lists):
        if len(row) != len(lists[0]) or not row:
            raise InvalidInput(f"row {index} has {len(row)} values, but row 0 has {len(lists[0])}", "data")
    names = column_names(keys or [""] * len(lists[0]))
    columns = [
        column_of(cells, f"row {{}}, column {name!r}".format)
        for name, cells in zip(names, zip(*lists, strict=True), strict=True)
    ]
    return Reading(names, columns, {"format": "json"}, all_features=not named)


def read_npy(path: Path) -> Reading:
    try:
        array = np.load(path, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InvalidInput(f"this is not a readable .npy file: {error}") from None
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise InvalidInput("an .npy file must hold rows of real numbers")
    array = array.reshape(len(array), -1)
    names = column_names([""] * array.shape[1])
    columns = [
        finite_column(values.astype(np.float64), f"row {{}}, column {name!r}".format)
        for name, values in zip(names, array.T, strict=True)
    ]
    return Reading(names, columns, {"format": "npy"}, all_features=True)
