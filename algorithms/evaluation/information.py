"""Mutual information between two labellings, normalised by their mean entropy, and adjusted for chance (Vinh, Epps and
Bailey 2010)."""

import math

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.evaluation.agreement import Contingency, Partition, are_the_same

_LARGE_OVERLAP = 1e4  # from here, one term of a series is right to 1e-9
_NEGLIGIBLE_CHANCE = 1e-18
_PAIRS_A_CHUNK = 4096


def mutual_information_scores(table: Contingency) -> tuple[float, float]:
    cells, rows, columns = table.partitions()
    if are_the_same(cells, rows, columns):
        return 1.0, 1.0
    if rows.clusters == 1 or columns.clusters == 1:
        return 0.0, 0.0
    mean_entropy = (_entropy(rows) + _entropy(columns)) / 2
    shared = max(0.0, 2 * mean_entropy - _entropy(cells))
    expected = _expected_information(rows, columns)
    return shared / mean_entropy, (shared - expected) / (mean_entropy - expected)


def _entropy(partition: Partition) -> float:
    copies = partition.copies
    shares = partition.sizes / copies
    return float(-(shares * np.log(shares)).sum()) + partition.singles / copies * math.log(copies)


def _expected_information(one: Partition, other: Partition) -> float:
    """Between random partitions with these sizes."""
    copies = float(math.ceil(round(one.copies, 6)))  # a sum's rounding must not add a copy
    (sizes, repeats), others = _whole_sizes(one, copies), _whole_sizes(other, copies)
    together = _PAIRS_A_CHUNK // len(others[0]) + 1
    return sum(map_chunks(_sum_pairs, len(sizes), together, sizes, repeats, *others, copies, quietly=True)) / copies


def _whole_sizes(partition: Partition, copies: float) -> tuple[Floats, Floats]:
    """The sizes, and how many clusters have each. One of size 2.25 counts as 0.75 of size 2, and 0.25 of size 3."""
    fractions, floors = np.modf(partition.sizes)
    sizes = np.concatenate([floors, floors + 1, [1]])
    repeats = np.concatenate([1 - fractions, fractions, [partition.singles]])
    distinct, places = np.unique(np.minimum(sizes[repeats > 0], copies), return_inverse=True)
    return distinct, np.bincount(places, repeats[repeats > 0]).astype(np.float64)


@kernel
def _sum_pairs(
    start: int, stop: int, sizes: Floats, repeats: Floats, other_sizes: Floats, other_repeats: Floats, copies: float
) -> float:
    total = 0.0
    for one in range(start, stop):
        for other in range(len(other_sizes)):
            a, b = max(sizes[one], other_sizes[other]), min(sizes[one], other_sizes[other])
            total += repeats[one] * other_repeats[other] * _expected_term(a, b, copies)
    return total


@inlined
def _expected_term(a: float, b: float, copies: float) -> float:
    """The mean of x log(x / its mean), where x is the overlap of random clusters of sizes a ≥ b.

    The overlap is hypergeometric. Its chances are followed outwards from the likeliest, until too small to matter.
    """
    mean, outside = a * b / copies, copies - a
    if mean > _LARGE_OVERLAP:
        return outside / copies * (copies - b) / (copies - 1) / 2  # the variance, over twice the mean
    likeliest = max(b - outside, min(b, (a + 1) * (b + 1) // (copies + 2)))
    mass, information = 1.0, likeliest * math.log(max(1.0, likeliest) / mean)
    for direction in (1, -1):
        overlap, chance = likeliest, 1.0
        while chance > _NEGLIGIBLE_CHANCE:
            if direction > 0:
                chance *= (a - overlap) * (b - overlap) / ((overlap + 1) * (outside - b + overlap + 1))
            else:
                chance *= overlap * (outside - b + overlap) / ((a - overlap + 1) * (b - overlap + 1))
            overlap += direction
            mass += chance
            information += chance * overlap * math.log(max(1.0, overlap) / mean)
    return information / mass
