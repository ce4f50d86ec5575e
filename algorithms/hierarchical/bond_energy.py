"""The bond energy algorithm (McCormick, Schweitzer and White 1972). The bond of two rows is their dot product. Rows are
placed one at a time: the row and the gap that add most to the sum of adjacent bonds. Copies stay together."""

from typing import NamedTuple

import numpy as np

from algorithms.arrays import Flags, Floats, Ints
from algorithms.compute import progress
from algorithms.compute.arithmetic import place_of_least, total
from algorithms.compute.kernel import kernel
from algorithms.compute.linear_algebra import product
from algorithms.geometry.decimals import on_integers
from algorithms.geometry.distinct import distinct_rows
from algorithms.geometry.metrics import PACKET
from algorithms.hierarchical.closest_pair import run_merges
from algorithms.problem import Clustering, Problem
from algorithms.specs.algorithm import WithK
from algorithms.specs.errors import InvalidInput


class Arrangement(NamedTuple):
    places: Ints  # of each row's distinct row
    bonds: Floats  # between each distinct row in order and the next
    column_order: Ints


class _Gaps(NamedTuple):
    """The gap after each placed row; the last one stands for the start, and for the end. Bonds with it are 0."""

    following: Ints
    losses: Floats  # minus the best gain, or less if that row has been placed since
    best_rows: Ints
    placed: Flags


def build(problem: Problem, _: WithK) -> Arrangement:
    space = on_integers(problem.space)
    points = space.points
    if points.min() < 0:
        row = problem.rows[points.min(axis=1).argmin()]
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
        model={"bond_sum": total(arrangement.bonds)},
        arrays={"column_order": arrangement.column_order},
        point_indices={"order": np.argsort(arrangement.places, kind="stable")},
    )


def _arrange(rows: Floats) -> tuple[Ints, Floats]:
    count = len(rows)
    padded = np.pad(rows, ((0, 1), (0, 0)))
    bonds = product(padded, padded.T)
    losses = np.full(count + PACKET - count % PACKET, np.inf)
    gaps = _Gaps(np.full(count + 1, count, np.int32), losses, np.zeros(count + 1, np.int32), np.zeros(count, np.bool_))
    losses[count] = 0
    run_merges(count, _place, bonds, gaps)
    order = np.empty(count, np.int32)
    _walk(gaps.following, order)
    return order, bonds[order[:-1], order[1:]]


@kernel
def _place(start: int, stop: int, bonds: Floats, gaps: _Gaps) -> int:
    for _ in range(start, stop):
        gap = place_of_least(gaps.losses)
        while gaps.placed[gaps.best_rows[gap]]:
            _review(bonds, gaps, gap)
            gap = place_of_least(gaps.losses)
        row = gaps.best_rows[gap]
        gaps.placed[row], gaps.following[row], gaps.following[gap] = True, gaps.following[gap], row
        _review(bonds, gaps, gap)
        _review(bonds, gaps, row)
    return stop


@kernel
def _review(bonds: Floats, gaps: _Gaps, gap: int) -> None:
    left, right, greatest = bonds[gap], bonds[gaps.following[gap]], -np.inf
    for row in range(len(gaps.placed)):
        gain = left[row] + right[row]
        if (gain > greatest) & (not gaps.placed[row]):
            gaps.best_rows[gap], greatest = row, gain
    gaps.losses[gap] = left[gaps.following[gap]] - greatest


@kernel
def _walk(following: Ints, order: Ints) -> None:
    row = len(order)
    for place in range(len(order)):
        order[place] = row = following[row]
