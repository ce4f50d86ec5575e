"""How well two labellings of the same rows agree. Each noise row counts as a cluster of its own."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Ints, Longs


class Contingency(NamedTuple):
    """The cells that are not empty, and the margins."""

    rows: Longs
    columns: Longs
    counts: Longs
    row_totals: Longs
    column_totals: Longs


def contingency(one: Ints, other: Ints) -> Contingency:
    rows, columns = _noise_apart(one), _noise_apart(other)
    row_totals, column_totals = np.bincount(rows), np.bincount(columns)
    cells = rows * len(column_totals) + columns
    if len(row_totals) * len(column_totals) <= 4 * len(cells):
        dense = np.bincount(cells)
        filled = np.flatnonzero(dense)
        counts = dense[filled]
    else:
        filled, counts = np.unique(cells, return_counts=True)
    return Contingency(filled // len(column_totals), filled % len(column_totals), counts, row_totals, column_totals)


def adjusted_rand(table: Contingency) -> float:
    """Hubert and Arabie (1985), in integers until the last step."""
    both, in_rows, in_columns = _pairs(table.counts), _pairs(table.row_totals), _pairs(table.column_totals)
    if both == in_rows == in_columns:
        return 1.0
    pairs = _pairs(table.counts.sum(keepdims=True))
    return 2 * (both * pairs - in_rows * in_columns) / ((in_rows + in_columns) * pairs - 2 * in_rows * in_columns)


def _pairs(sizes: Longs) -> int:
    return int((sizes * (sizes - 1) // 2).sum())


def _noise_apart(labels: Ints) -> Longs:
    apart = labels.astype(np.int64)
    noise = np.flatnonzero(labels < 0)
    apart[noise] = apart.max() + 1 + np.arange(len(noise))
    return apart
