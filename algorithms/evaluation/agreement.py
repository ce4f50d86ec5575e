"""How well two labellings of the same rows agree. Each noise row counts as a cluster of its own, as does each copy
that its weight stands for."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, Longs, copy_weight


class Partition(NamedTuple):
    """Counted in copies of rows."""

    sizes: Floats  # of its clusters
    singles: float  # how many more clusters there are, of one copy each

    @property
    def clusters(self) -> float:
        return len(self.sizes) + self.singles

    @property
    def copies(self) -> float:
        return float(self.sizes.sum()) + self.singles


class Contingency(NamedTuple):
    """The cells that are not empty, and the margins, as total weights. Noise rows and columns come after the others."""

    rows: Longs
    columns: Longs
    counts: Floats
    row_totals: Floats
    column_totals: Floats
    first_noise_row: int
    first_noise_column: int
    copy_weight: float

    def partitions(self) -> tuple[Partition, Partition, Partition]:
        """Into cells, into rows, and into columns."""

        def partition(totals: Floats, is_noise: Flags) -> Partition:
            copies = totals / self.copy_weight
            return Partition(copies[~is_noise & (copies > 0)], float(copies[is_noise].sum()))

        return (
            partition(self.counts, (self.rows >= self.first_noise_row) | (self.columns >= self.first_noise_column)),
            partition(self.row_totals, np.arange(len(self.row_totals)) >= self.first_noise_row),
            partition(self.column_totals, np.arange(len(self.column_totals)) >= self.first_noise_column),
        )


def contingency(one: Ints, other: Ints, weights: Floats | None = None) -> Contingency:
    (rows, first_noise_row), (columns, first_noise_column) = _noise_apart(one), _noise_apart(other)
    row_totals, column_totals = _totals(rows, weights), _totals(columns, weights)
    cells = rows * len(column_totals) + columns
    if len(row_totals) * len(column_totals) <= 4 * len(cells):
        dense = _totals(cells, weights)
        filled = np.flatnonzero(dense)
        counts = dense[filled]
    elif weights is None:
        filled, repeats = np.unique(cells, return_counts=True)
        counts = repeats.astype(np.float64)
    else:
        filled, places = np.unique(cells, return_inverse=True)
        counts = _totals(places, weights)
    rows, columns = np.divmod(filled, len(column_totals))
    first_noise = first_noise_row, first_noise_column
    return Contingency(rows, columns, counts, row_totals, column_totals, *first_noise, copy_weight(weights))


def are_the_same(cells: Partition, rows: Partition, columns: Partition) -> bool:
    """Whether neither labelling divides a cluster of the other."""
    return cells.clusters == rows.clusters == columns.clusters


def adjusted_rand(table: Contingency) -> float:
    """Hubert and Arabie (1985), in fractions until the last step."""
    if are_the_same(*(partitions := table.partitions())):
        return 1.0
    both, in_rows, in_columns = map(_share_together, partitions)
    by_chance = in_rows * (1 - in_columns) + in_columns * (1 - in_rows)  # the share of pairs on which they would differ
    return float(2 * (both - in_rows * in_columns) / by_chance) if by_chance > 0 else 1.0


def _share_together(partition: Partition) -> Fraction:
    """The share of all pairs of copies that lie in one cluster."""
    sizes, copies = partition.sizes, partition.copies
    return Fraction((sizes * (sizes - 1)).sum()) / Fraction(copies * (copies - 1))


def _totals(groups: Longs, weights: Floats | None) -> Floats:
    return np.bincount(groups, weights).astype(np.float64, copy=False)


def _noise_apart(labels: Ints) -> tuple[Longs, int]:
    """A new label for each noise row, and the first of those."""
    apart = labels.astype(np.int64)
    noise, first = np.flatnonzero(labels < 0), max(int(labels.max()) + 1, 0)
    apart[noise] = first + np.arange(len(noise))
    return apart, first
