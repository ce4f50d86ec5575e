"""Reads a numpy array."""

import numpy as np

from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.table import columns_of
from kume.tables.columns import declared_types, number_column
from kume.tables.limits import check_shape
from kume.tables.reading import Reading, ReadOptions, by_row, column_names

_CELLS_A_CHUNK = 1 << 18


def read_array(array: np.ndarray, options: ReadOptions) -> Reading:
    """Copies it, so that a result never changes when the caller's array does."""
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InvalidInput(f"an array must hold rows of real numbers, not {array.dtype} in {array.ndim} dimensions")
    if not array.size:
        raise InvalidInput("the array has no rows" if not len(array) else "the rows have no values", "data")
    array = array.reshape(len(array), -1)
    check_shape(*array.shape)
    block = np.empty(array.shape)

    def copy(start: int, stop: int) -> bool:
        block[start:stop] = array[start:stop]
        return bool(np.isfinite(array[start:stop]).all())

    is_finite = all(map_chunks(copy, len(block), _CELLS_A_CHUNK // block.shape[1] + 1, quietly=True))
    names, columns = column_names([""] * block.shape[1]), columns_of(block)
    if not is_finite or options.missing_values:
        columns = [number_column(each.values, name, by_row, options) for name, each in zip(names, columns, strict=True)]
    declared = declared_types(options, names)
    for place, name in enumerate(names):
        if declared.get(name, "number") != "number":
            columns[place] = columns[place].as_categories()
    return Reading(names, columns, {"format": "npy"}, True, is_complete=is_finite and not options.missing_values)
