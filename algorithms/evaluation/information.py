"""Mutual information between two labellings, normalised by their mean entropy, and adjusted for chance (Vinh, Epps and
Bailey 2010)."""

import math

import numpy as np

from kume.algorithms.arrays import Floats, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.evaluation.agreement import Contingency


def mutual_information_scores(table: Contingency) -> tuple[float, float]:
    rows, columns = table.row_totals[table.row_totals > 0], table.column_totals[table.column_totals > 0]
    if len(table.counts) == len(rows) == len(columns):  # the same partition
        return 1.0, 1.0
    if len(rows) == 1 or len(columns) == 1:
        return 0.0, 0.0
    mean_entropy = (_entropy(rows) + _entropy(columns)) / 2
    shared = max(0.0, 2 * mean_entropy - _entropy(table.counts))
    sizes, other_sizes = (np.unique(each.astype(np.int64), return_counts=True) for each in (rows, columns))
    expected = _expected(*sizes, *other_sizes, int(rows.sum()))
    return shared / mean_entropy, (shared - expected) / (mean_entropy - expected)


def _entropy(counts: Floats) -> float:
    shares = counts / counts.sum()
    return float(-(shares * np.log(shares)).sum())


@kernel
def _expected(sizes: Longs, repeats: Longs, other_sizes: Longs, other_repeats: Longs, count: int) -> float:
    """The overlap of two random clusters is hypergeometric. Its chances are followed outwards from the likeliest,
    until they are too small to matter."""
    expected = 0.0
    for one in range(len(sizes)):
        for other in range(len(other_sizes)):
            a, b = sizes[one], other_sizes[other]
            mass = information = 0.0
            for direction in (1, -1):
                overlap, chance = (a + 1) * (b + 1) // (count + 2), 1.0
                counted = direction < 0
                while chance > 1e-18:
                    if not counted:
                        mass += chance
                        information += chance * overlap * math.log(count * max(1, overlap) / (a * b))
                    if direction > 0:
                        chance *= (a - overlap) * (b - overlap) / ((overlap + 1) * (count - a - b + overlap + 1))
                    else:
                        chance *= overlap * (count - a - b + overlap) / ((a - overlap + 1) * (b - overlap + 1))
                    overlap, counted = overlap + direction, False
            expected += repeats[one] * other_repeats[other] * information / (mass * count)
    return expected
