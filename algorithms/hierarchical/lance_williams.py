"""Agglomeration on a matrix, by the Lance-Williams (1967) update. O(n²) time and memory.

Writing down a column of a large matrix misses the cache at every cell, so only rows are ever touched: a row is computed
when it is first needed, and catches up on the merges that it has missed whenever it is needed again.
"""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import place_of_least
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.hierarchical.closest_pair import (
    Merging,
    front,
    note_nearest,
    record_merge,
    run_merges,
    start_from_neighbors,
    start_merging,
)
from kume.algorithms.hierarchical.hierarchy import Hierarchy, hierarchy_of
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.neighbors.distinct import distinct_points
from kume.algorithms.neighbors.metrics import MATRIX, Space, as_packets, lengths, lengths_from
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.hierarchical import ON_SQUARES, AgglomerativeParams

_COMPLETE, _AVERAGE, _CENTROID, _WARD, _FIXED = range(5)
_NO_ROW = -1
_REDUCIBLE = ("complete", "average", "weighted", "ward")  # a merger is never nearer to anything than both its parts


class _Rule(NamedTuple):
    kind: int
    on_squares: bool
    alpha: float = 0.5
    beta: float = 0.0
    gamma: float = 0.0


class _Rows(NamedTuple):
    space: Space
    packets: Floats
    cells: Floats
    slots: Ints  # each cluster's row of cells
    spare: Ints  # a stack of unused rows, with its height first; reusing them keeps most memory untouched
    current_to: Ints  # the merges that each cluster's row reflects
    terms: Floats  # for each merge
    weights: Floats  # of each cluster
    factors: Floats  # by which merging each point's copies changes its distances; empty if it changes none


def lance_williams(space: Space, weights: Floats | None, params: AgglomerativeParams) -> Hierarchy:
    kinds = {"complete": _COMPLETE, "average": _AVERAGE, "centroid": _CENTROID, "ward": _WARD}
    fixed = {"median": (0.5, -0.25, 0.0), "flexible": (params.alpha, params.beta, params.gamma)}
    coefficients = map(float, fixed.get(params.linkage, ()))
    rule = _Rule(kinds.get(params.linkage, _FIXED), params.linkage in ON_SQUARES, *coefficients)
    count, is_reducible = len(space.points), params.linkage in _REDUCIBLE
    factors = _copy_factors(space, weights, rule)
    starts_from_neighbors = not is_reducible and not len(factors)
    merging = start_from_neighbors(space) if starts_from_neighbors else start_merging(count)
    if count > 1 and starts_from_neighbors:
        merging.keys[:count] = lengths(space.metric, merging.keys[:count]) ** (1 + rule.on_squares)
    spare = np.arange(count, -1, -1, dtype=np.int32)
    slots, current_to = np.full(count, _NO_ROW, np.int32), np.zeros(count, np.int32)
    rows = _Rows(
        space,
        as_packets(space.points),
        aligned((count, len(merging.keys))),
        slots,
        spare,
        current_to,
        np.empty((count, 4)),
        np.ones(count) if weights is None else weights.copy(),
        factors,
    )
    cells = 2 * space.points.size if space.metric.kind != MATRIX else 2 * count
    if is_reducible:
        run_merges(
            count - 1, cells, _merge_along_chain, merging, rows, rule, np.zeros(count + 1, np.int32), np.zeros(count)
        )
        order = np.argsort(merging.heights, kind="stable")
        return hierarchy_of(merging.ends[order], merging.heights[order])
    if not starts_from_neighbors:
        with progress.step(0, 0):
            run_merges(count, cells, _first_looks, merging, rows, rule)
    if run_merges(count - 1, cells, _merge_closest, merging, rows, rule) < count - 1:
        raise InvalidInput("with these coefficients the distances grow without limit; lower alpha or beta", "params")
    return hierarchy_of(merging.ends, merging.heights)


def _copy_factors(space: Space, weights: Floats | None, rule: _Rule) -> Floats:
    """Under most rules, merged copies lie where each of them did. Under Ward's, a squared distance grows by the
    harmonic mean of its ends' weights, and under a flexible one, a distance grows by a factor for each end."""
    if weights is None or (weights == 1).all():
        return np.empty(0)
    if rule.kind == _WARD:
        return weights
    return _flexible_factors(space, weights, rule) if rule.alpha != 0.5 else np.empty(0)


def _flexible_factors(space: Space, weights: Floats, rule: _Rule) -> Floats:
    """Copies join one at a time, and each takes a factor f to alpha (f + 1) + gamma |f − 1|: a geometric series."""
    if (weights % 1).any():
        raise InvalidInput(
            "flexible linkage depends on the number of merges, so unless alpha is 0.5 its weights must be whole "
            "numbers; round them, or use average linkage",
            "weights",
        )
    # Equal rows will join one at a time too, so the first of them takes all their further copies.
    first_rows, of_row = distinct_points(space)
    joining = np.zeros(len(weights))
    joining[first_rows] = cluster_weights(of_row, len(first_rows), weights - 1)
    first_term = 2 * rule.alpha - 1
    ratio = rule.alpha + rule.gamma * math.copysign(1, first_term)
    with np.errstate(over="ignore"):
        factors: Floats = 1 + first_term * (joining if ratio == 1 else (1 - ratio**joining) / (1 - ratio))
    if not ((factors > 0) & (factors < 1e50)).all():
        raise InvalidInput(
            "with these coefficients, a heavy row's distances vanish or grow without limit; bring alpha nearer to "
            "0.5, and gamma to 0",
            "params",
        )
    return factors


@kernel
def _first_looks(start: int, stop: int, merging: Merging, rows: _Rows, rule: _Rule) -> int:
    for cluster in range(start, stop):
        _look(merging, rows, rule, cluster, 0)
    return stop


@kernel
def _merge_closest(start: int, stop: int, merging: Merging, rows: _Rows, rule: _Rule) -> int:
    for merge in range(start, stop):
        while True:
            cluster, is_true = front(merging)
            if is_true:
                break
            _look(merging, rows, rule, cluster, merge)
        if not abs(merging.keys[cluster]) < 1e250:
            return merge
        _merge(merging, rows, rule, cluster, merge)
        _look(merging, rows, rule, merging.ends[merge, 0], merge + 1)
    return stop


@kernel
def _merge_along_chain(
    start: int, stop: int, merging: Merging, rows: _Rows, rule: _Rule, chain: Ints, floors: Floats
) -> int:
    """Follows nearest neighbours until two are each other's. The chain's length comes first; cluster 0 never goes."""
    for merge in range(start, stop):
        chain[0] = max(chain[0], 1)
        while True:
            cluster, previous = chain[chain[0]], chain[chain[0] - 1]
            _look(merging, rows, rule, cluster, merge)
            if chain[0] > 1 and rows.cells[rows.slots[cluster], previous] <= merging.keys[cluster] * (1 + 1e-14):
                break
            chain[0] += 1
            chain[chain[0]] = merging.nearest[cluster]
        merging.nearest[cluster] = previous
        chain[0] -= 2
        _merge(merging, rows, rule, cluster, merge)
        # Rounding must not put a merge below its parts', or sorting would put it first.
        merging.heights[merge] = max(merging.heights[merge], floors[cluster], floors[previous])
        floors[min(cluster, previous)] = merging.heights[merge]
    return stop


@kernel
def _merge(merging: Merging, rows: _Rows, rule: _Rule, cluster: int, merge: int) -> None:
    _catch_up(merging, rows, rule, cluster, merge)
    _catch_up(merging, rows, rule, merging.nearest[cluster], merge)
    stays, goes = record_merge(merging, cluster, merge)
    _set_terms(rows.terms[merge], rule, rows.weights[stays], rows.weights[goes], merging.heights[merge])
    row, other, terms = rows.cells[rows.slots[stays]], rows.cells[rows.slots[goes]], rows.terms[merge]
    for column in range(len(rows.weights)):
        row[column] = _updated(rule, terms, row[column], other[column], rows.weights[column])
    row[stays] = row[goes] = np.inf
    rows.weights[stays] += rows.weights[goes]
    rows.spare[0] += 1
    rows.spare[rows.spare[0]], rows.current_to[stays] = rows.slots[goes], merge + 1
    if rule.on_squares:
        merging.heights[merge] = math.sqrt(max(0.0, merging.heights[merge]))


@inlined
def _set_terms(terms: Floats, rule: _Rule, size: float, other_size: float, between: float) -> None:
    """The weights of the two old distances, what is added to them, and the two sizes' sum."""
    total = size + other_size
    if rule.kind == _FIXED:
        terms[0], terms[1], terms[2] = rule.alpha, rule.alpha, rule.beta * between
    elif rule.kind == _WARD:
        terms[0], terms[1], terms[2], terms[3] = size, other_size, between, total
    else:
        terms[0], terms[1] = size / total, other_size / total
        terms[2] = -terms[0] * terms[1] * between if rule.kind == _CENTROID else 0.0


@inlined
def _updated(rule: _Rule, terms: Floats, to_one: float, to_other: float, size: float) -> float:
    """A third cluster's distance to the merger of two. A cluster that is gone stays infinitely far."""
    if rule.kind == _COMPLETE:
        return max(to_one, to_other)
    if rule.kind == _WARD:
        return float(((terms[0] + size) * to_one + (terms[1] + size) * to_other - size * terms[2]) / (terms[3] + size))
    distance = terms[0] * to_one + terms[1] * to_other + terms[2]
    if rule.kind == _FIXED:
        distance += rule.gamma * abs(to_one - to_other)
    return float(distance if to_one < np.inf else np.inf)


@kernel
def _look(merging: Merging, rows: _Rows, rule: _Rule, cluster: int, merges: int) -> None:
    _catch_up(merging, rows, rule, cluster, merges)
    row = rows.cells[rows.slots[cluster]]
    nearest = place_of_least(row)
    note_nearest(merging, cluster, nearest, row[nearest], merges)


@kernel
def _catch_up(merging: Merging, rows: _Rows, rule: _Rule, cluster: int, merges: int) -> None:
    if rows.slots[cluster] == _NO_ROW:
        rows.slots[cluster] = rows.spare[rows.spare[0]]
        rows.spare[0] -= 1
        _fill_row(rows, rule, cluster, rows.cells[rows.slots[cluster]])
    row, size = rows.cells[rows.slots[cluster]], rows.weights[cluster]
    for merge in range(np.uint32(rows.current_to[cluster]), np.uint32(merges)):
        stays, goes = np.uint32(merging.ends[merge, 0]), np.uint32(merging.ends[merge, 1])
        row[stays], row[goes] = _updated(rule, rows.terms[merge], row[stays], row[goes], size), np.inf
    rows.current_to[cluster] = merges


@inlined
def _fill_row(rows: _Rows, rule: _Rule, point: int, row: Floats) -> None:
    """A point's distances before any merge."""
    count, factors = len(rows.weights), rows.factors
    lengths_from(rows.space, rows.packets, point, 0, count, row)
    if rule.on_squares:
        for column in range(count):
            row[column] *= row[column]
    for column in range(len(factors)):
        product = factors[point] * factors[column]
        row[column] *= 2 * product / (factors[point] + factors[column]) if rule.kind == _WARD else product
    row[count:], row[point] = np.inf, np.inf
