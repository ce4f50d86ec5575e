"""The bond energy algorithm (McCormick, Schweitzer and White 1972). The bond of two rows is their dot product. Rows are
placed one at a time: the row and the gap that add most to the sum of adjacent bonds. Copies stay together."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import first_place, place_of_least, total
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import lane, lane_min, load, select, spread
from kume.algorithms.compute.linear_algebra import product
from kume.algorithms.hierarchical.closest_pair import run_merges
from kume.algorithms.models import NearestRows
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.distinct import distinct_rows
from kume.algorithms.neighbors.metrics import PACKET
from kume.algorithms.specs.algorithm import WithK
from kume.algorithms.specs.errors import InvalidInput


class Arrangement(NamedTuple):
    places: Ints  # of each row's distinct row
    bonds: Floats  # between each distinct row in order and the next
    column_order: Ints


class _Gaps(NamedTuple):
    """The gap after each placed row; the last one stands for the start, and for the end. Bonds with it are 0."""

    following: Ints
    losses: Floats  # minus the best gain, or less if that row has been placed since
    best_rows: Ints
    is_free: Floats  # 1 or 0, padded to whole packets


def build(data: Points, _: WithK) -> Arrangement:
    space = on_integers(data.space)
    points = space.points
    if points.min() < 0:
        row = data.rows[points.min(axis=1).argmin()]
        raise InvalidInput(
            f"bond_energy takes no negative value, and row {row} has one; set preprocess.scale to minmax"
        )
    distinct = distinct_rows(points)
    firsts = np.sort(distinct.first_rows)
    with progress.step(0, 0.9):
        order, bonds = _arrange(points[firsts])
    places = np.argsort(order).astype(np.int32)[np.searchsorted(firsts, distinct.first_rows)][distinct.of_row]
    with progress.step(0.9, 1):
        return Arrangement(places, bonds * space.metric.unit**2, _arrange(points.T)[0])


def cut(arrangement: Arrangement, params: WithK) -> Clustering:
    breaks = np.sort(np.argsort(arrangement.bonds, kind="stable")[: params.k - 1])
    return Clustering(
        np.searchsorted(breaks, arrangement.places).astype(np.int32),
        NearestRows(),
        details={"bond_sum": total(arrangement.bonds)},
        arrays={"column_order": arrangement.column_order},
        point_indices={"order": np.argsort(arrangement.places, kind="stable")},
    )


def _arrange(rows: Floats) -> tuple[Ints, Floats]:
    count = len(rows)
    padded = np.pad(rows, ((0, PACKET - count % PACKET), (0, 0)))
    bonds = product(padded, padded.T)
    losses = np.full(len(padded), np.inf)
    gaps = _Gaps(
        np.full(count + 1, count, np.int32),
        losses,
        np.zeros(count + 1, np.int32),
        np.pad(np.ones(count), (0, len(padded) - count)),
    )
    losses[count] = 0
    run_merges(count, 4 * count, _place, bonds, gaps)
    order = np.empty(count, np.int32)
    _walk(gaps.following, order)
    return order, bonds[order[:-1], order[1:]]


@kernel
def _place(start: int, stop: int, bonds: Floats, gaps: _Gaps) -> int:
    for _ in range(start, stop):
        gap = place_of_least(gaps.losses)
        while not gaps.is_free[gaps.best_rows[gap]]:
            _review(bonds, gaps, gap)
            gap = place_of_least(gaps.losses)
        row = gaps.best_rows[gap]
        gaps.is_free[row], gaps.following[row], gaps.following[gap] = 0.0, gaps.following[gap], row
        _review(bonds, gaps, gap)
        _review(bonds, gaps, row)
    return stop


@kernel
def _review(bonds: Floats, gaps: _Gaps, gap: int) -> None:
    left, right = bonds[gap], bonds[gaps.following[gap]]
    least, starts = spread(np.inf, PACKET), spread(0, PACKET)
    for first in range(0, len(left), PACKET):
        losses = 0.0 - load(left, first, PACKET) - load(right, first, PACKET)
        is_better = (losses < least) & (load(gaps.is_free, first, PACKET) > 0.0)
        least, starts = select(is_better, losses, least), select(is_better, first, starts)
    gaps.best_rows[gap] = first_place(least, starts)
    gaps.losses[gap] = left[gaps.following[gap]] + lane(lane_min(least), 0)


@kernel
def _walk(following: Ints, order: Ints) -> None:
    row = len(order)
    for place in range(len(order)):
        order[place] = row = following[row]
