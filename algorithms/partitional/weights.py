"""Row weights in the form that kernels take, and ways to draw rows by them."""

import numpy as np
from numpy.random import Generator

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Points
from kume.algorithms.compute.arithmetic import dot, total
from kume.algorithms.compute.kernel import inlined
from kume.algorithms.neighbors.distinct import distinct_rows, draw_sample
from kume.algorithms.priority import Priorities

UNWEIGHTED = np.empty(0)  # stands for None in a kernel, which then compiles once for both cases


def weights_of(data: Points) -> Floats:
    return UNWEIGHTED if data.weights is None else data.weights


def total_weight(data: Points) -> float:
    return len(data.rows) if data.weights is None else total(data.weights)


@inlined
def weighted(value: float, weights: Floats, row: int) -> float:
    return weights[row] * value if len(weights) else value


def weighted_total(values: Floats, weights: Floats) -> float:
    return dot(values, weights) if len(weights) else total(values)


def are_equal(weights: Floats) -> bool:
    """Then rows are drawn just as they are without weights."""
    return not len(weights) or bool(weights.min() == weights.max())


def capped(weights: Floats, rows: int) -> Floats:
    """Lowers the largest weights until none is more than 1 / `rows` of the new total, or all are equal."""
    rows = min(rows, len(weights))
    if weights.max() * rows <= weights.sum():
        return weights
    ascending = np.sort(weights)
    # For each of the heaviest: the cap that results if it keeps its weight, and all above it are lowered.
    caps = np.cumsum(ascending)[-rows:] / np.arange(1, rows + 1)
    return weights.clip(max=float(caps[ascending[-rows:] <= caps][-1]))


def sample_by_weight(
    data: Points, size: int, k: int, random: Generator, including: Ints | None = None
) -> tuple[Ints, Floats]:
    """Sorted rows, of which at least k are distinct, and weights with which they stand for all the rows."""
    weights, points = weights_of(data), data.space.points
    if are_equal(weights) or size >= len(points):
        rows = draw_sample(data.space, size, k, random, including)
        return rows, weights[rows] if len(weights) else UNWEIGHTED
    drawn, of_drawn = Priorities(weights, size, random, including).first(size)
    stands_for = weights.copy()
    stands_for[drawn] = of_drawn
    if len(distinct_rows(points[drawn]).first_rows) < k:
        drawn = np.concatenate([drawn, random.permutation(distinct_rows(points).first_rows)[:k]])
    rows = np.unique(drawn).astype(np.int32)
    return rows, stands_for[rows]


class Copies:
    """Numbers the copies that weighted rows stand for, so that a draw of copies becomes a draw of rows by weight.

    The lightest row is one copy, unless that would make more than `most`. Whatever the weights, each copy is an equal
    slice of their total, and gives the row at a random place in its slice.
    """

    def __init__(self, data: Points, most: int, random: Generator) -> None:
        weights, self.count = weights_of(data), len(data.rows)
        self._ends: Floats | None = None
        if not are_equal(weights):
            ends = np.cumsum(weights)
            self.count = max(self.count, min(round(ends[-1] / weights.min()), most))
            self._ends = ends[:-1] * (self.count / ends[-1])
            self._random = random.spawn(1)[0]  # leaves the caller's draws as they would be for repeated rows

    def rows(self, copies: np.ndarray) -> Ints:
        if self._ends is None:
            return copies
        return np.asarray(np.searchsorted(self._ends, copies + self._random.random(len(copies)), "right"), np.int32)
