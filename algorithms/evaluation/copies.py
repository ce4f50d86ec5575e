"""Weighted rows as copies of rows: how many there are, and samples that stand for them all."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Longs, copy_weight
from kume.algorithms.priority import Priorities


class Sample(NamedTuple):
    rows: Longs
    copies: Floats  # each row's own
    stands_for: Floats  # its copies, and its part of those that were not drawn; without weights, 1 each

    def take(self, places: np.ndarray) -> Sample:
        return Sample(*(each[places] for each in self))


def weights_of(rows: np.ndarray, weights: Floats | None) -> Floats | None:
    return None if weights is None else weights[rows]


def unweighted(rows: Longs) -> Sample:
    ones = np.ones(len(rows))
    return Sample(rows, ones, ones)


def samples(rows: Longs, weights: Floats | None, seed: int, *sizes: int) -> list[Sample]:
    """A sample of each size, or all the rows if there are no more. `weights` are those of the whole data."""
    if len(rows) > min(sizes):
        return shuffled_samples(rows, weights, seed, *sizes)
    copies = np.ones(len(rows)) if weights is None else weights[rows] / copy_weight(weights)
    return [Sample(rows, copies, copies)] * len(sizes)


def shuffled_samples(rows: Longs, weights: Floats | None, seed: int, *sizes: int) -> list[Sample]:
    """Each in the order drawn, so that its first rows are a sample too."""
    random, most = np.random.default_rng(seed), min(len(rows), max(sizes))
    if weights is None:
        drawn = random.choice(rows, most, replace=False)
        return [unweighted(drawn[:size]) for size in sizes]
    copies = weights[rows] / copy_weight(weights)
    draw = Priorities(copies, most, random)
    return [Sample(rows[chosen], copies[chosen], stands_for) for chosen, stands_for in map(draw.first, sizes)]
