"""Agglomeration on a matrix, by the Lance-Williams (1967) update. O(n²) time and memory.

Writing down a column of a large matrix misses the cache at every cell, so only rows are ever touched: a row is computed
when it is first needed, and catches up on the merges that it has missed whenever it is needed again.
"""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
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
from kume.algorithms.neighbors.metrics import Space, as_packets, lengths, lengths_from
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


def lance_williams(space: Space, params: AgglomerativeParams) -> Hierarchy:
    kinds = {"complete": _COMPLETE, "average": _AVERAGE, "centroid": _CENTROID, "ward": _WARD}
    fixed = {"median": (0.5, -0.25, 0.0), "flexible": (params.alpha, params.beta, params.gamma)}
    coefficients = map(float, fixed.get(params.linkage, ()))
    rule = _Rule(kinds.get(params.linkage, _FIXED), params.linkage in ON_SQUARES, *coefficients)
    count, is_reducible = len(space.points), params.linkage in _REDUCIBLE
    merging = start_merging(count) if is_reducible else start_from_neighbors(space)
    if count > 1 and not is_reducible:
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
    )
    if is_reducible:
        run_merges(count - 1, _merge_along_chain, merging, rows, rule, np.zeros(count + 1, np.int32), np.zeros(count))
        order = np.argsort(merging.heights, kind="stable")
        return hierarchy_of(merging.ends[order], merging.heights[order])
    if run_merges(count - 1, _merge_closest, merging, rows, rule) < count - 1:
        raise InvalidInput("with these coefficients the distances grow without limit; lower alpha or beta", "params")
    return hierarchy_of(merging.ends, merging.heights)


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
    _set_terms(rows.terms[merge], rule, merging.sizes[stays], merging.sizes[goes], merging.heights[merge])
    row, other, terms = rows.cells[rows.slots[stays]], rows.cells[rows.slots[goes]], rows.terms[merge]
    for column in range(len(merging.sizes)):
        row[column] = _updated(rule, terms, row[column], other[column], merging.sizes[column])
    row[stays] = row[goes] = np.inf
    merging.sizes[stays] += merging.sizes[goes]
    rows.spare[0] += 1
    rows.spare[rows.spare[0]], rows.current_to[stays] = rows.slots[goes], merge + 1
    if rule.on_squares:
        merging.heights[merge] = math.sqrt(max(0.0, merging.heights[merge]))


@inlined
def _set_terms(terms: Floats, rule: _Rule, size: int, other_size: int, between: float) -> None:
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
def _updated(rule: _Rule, terms: Floats, to_one: float, to_other: float, size: int) -> float:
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
    count = len(merging.sizes)
    if rows.slots[cluster] == _NO_ROW:
        rows.slots[cluster] = rows.spare[rows.spare[0]]
        rows.spare[0] -= 1
        fresh = rows.cells[rows.slots[cluster]]
        lengths_from(rows.space, rows.packets, cluster, 0, count, fresh)
        for column in range(count if rule.on_squares else 0):
            fresh[column] *= fresh[column]
        fresh[count:], fresh[cluster] = np.inf, np.inf
    row, size = rows.cells[rows.slots[cluster]], merging.sizes[cluster]
    for merge in range(np.uint32(rows.current_to[cluster]), np.uint32(merges)):
        stays, goes = np.uint32(merging.ends[merge, 0]), np.uint32(merging.ends[merge, 1])
        row[stays], row[goes] = _updated(rule, rows.terms[merge], row[stays], row[goes], size), np.inf
    rows.current_to[cluster] = merges
