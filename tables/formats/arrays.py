"""Reads a numpy array."""

from pathlib import Path

import numpy as np

from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Cells, Frame, column_names
from kume.tables.formats.damage import refusing_damage
from kume.tables.formats.records import cells_of
from kume.tables.formats.signatures import first_bytes
from kume.tables.limits import check_shape, check_unpacked
from kume.tables.options import ReadOptions
from kume.tables.vectors import precision_of

_CELLS_A_CHUNK = 1 << 18
_MOST_COLUMNS = 64  # wider rows are embeddings or pixels, whose columns mean nothing alone


def read_npy(path: Path, options: ReadOptions) -> Frame:
    if b"'|O'" in first_bytes(path).partition(b"\n")[0]:
        raise InvalidInput(
            "this .npy file holds pickled Python objects, which can run any code; save an array of numbers"
        )
    with refusing_damage(".npy file"):
        array: np.ndarray = np.lib.format.open_memmap(path, "r")
        if not array.dtype.names:
            return read_array(array, options)
        check_shape(array.size, len(array.dtype.names))
        columns = [cells_of(array[name].tolist()) for name in array.dtype.names]
        for text in (each.text for each in columns if each.text is not None):
            text.validate(full=True)  # numpy lets through code points that Unicode does not have
    return Frame(column_names(array.dtype.names), columns, len(array), {"format": "npy"})


def read_array(array: np.ndarray, options: ReadOptions) -> Frame:
    """Copies it, so that a result never changes when the caller's array does."""
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InvalidInput(f"an array must hold rows of real numbers, not {array.dtype} in {array.ndim} dimensions")
    if not array.size:
        raise InvalidInput("the array has no rows" if not len(array) else "the rows have no values", "data")
    array = array.reshape(len(array), -1)
    is_vector = array.shape[1] > _MOST_COLUMNS if options.vector is None else options.vector
    dtype = np.dtype(precision_of(array.dtype) if is_vector else np.float64)
    check_shape(len(array), 1 if is_vector else array.shape[1])
    check_unpacked(array.size * dtype.itemsize)
    block = np.empty(array.shape, dtype)

    def copy(start: int, stop: int) -> bool:
        block[start:stop] = array[start:stop]
        return bool(np.isfinite(block[start:stop]).all())

    is_finite = all(map_chunks(copy, len(block), _CELLS_A_CHUNK // block.shape[1] + 1, quietly=True))
    if is_vector:
        read_as = {"format": "npy", "vector": True}
        return Frame(["vector"], [Cells(numbers=block)], len(block), read_as, is_bare=True, is_finite=is_finite)
    names, columns = column_names([""] * block.shape[1]), [Cells(numbers=values) for values in block.T]
    return Frame(names, columns, len(block), {"format": "npy"}, is_bare=True, is_finite=is_finite)
