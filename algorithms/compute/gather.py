"""Indexing on every thread. numpy's own uses one, and first copies 32-bit indices into 64 bits."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.threads import map_chunks

_CHUNK = 1 << 16


def looked_up(table: Ints, indices: np.ndarray) -> Ints:
    return _gather(table, indices.reshape(-1)).reshape(indices.shape)


def rows_of(points: Floats, rows: np.ndarray) -> Floats:
    return _gather(points, rows)


def submatrix(matrix: Floats, rows: np.ndarray) -> Floats:
    """Those rows, and the same columns."""
    chosen, columns = np.empty((len(rows), len(rows))), rows.astype(np.intp)

    def gather_chunk(start: int, stop: int) -> None:
        matrix[columns[start:stop]].take(columns, axis=1, out=chosen[start:stop], mode="wrap")

    map_chunks(gather_chunk, len(rows), _CHUNK // len(matrix) + 1, quietly=True)
    return chosen


def _gather(source: np.ndarray, indices: np.ndarray) -> np.ndarray:
    if len(indices) <= _CHUNK:
        return np.ascontiguousarray(source.take(indices, axis=0))
    gathered = np.empty((len(indices), *source.shape[1:]), source.dtype)

    def gather_chunk(start: int, stop: int) -> None:
        source.take(indices[start:stop], axis=0, out=gathered[start:stop], mode="wrap")  # "raise" would buffer

    map_chunks(gather_chunk, len(indices), _CHUNK, quietly=True)
    return gathered
