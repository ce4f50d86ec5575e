"""Joins the points whose segment stays inside the contour, at twenty samples.

The spanning tree's edges join nearly all that can be joined. Every remaining pair of groups is then searched in
full, as two trees of boxes: the samples of all the segments between two boxes lie in boxes too, and if f is too low
throughout one of those, every such segment fails at once. The result is that of testing all pairs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, Longs
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.geometry.edges import Edges, add_edge, collect_edges, joined
from kume.algorithms.geometry.spanning_tree import LISTED, spanning_tree
from kume.algorithms.graph.svc.kernel_sum import KernelSum, Work, bound_in_box, new_work, squared_gap, value_at
from kume.algorithms.neighbors.centers import cluster_sizes
from kume.algorithms.neighbors.metrics import Space
from kume.algorithms.neighbors.nearest import nearest_neighbors
from kume.algorithms.neighbors.tree import build_tree, select_smallest
from kume.algorithms.neighbors.union_find import components, number_sets, singletons, unite_kept

SAMPLES = 20
# Packets of kernel terms, times features, that the search between groups may spend: some ten seconds.
BUDGET = 2_500_000_000
_ALLOWANCE = 200_000  # of the budget, for one pair of boxes in one round
_ROUND_PAIRS = 2048
_JOINED, _UNDECIDED, _SKIPPED = range(3)
_SAMPLE, _AGE = 2, 3  # columns of the stack, after the two boxes
_STALE = 6  # splits after which a pair looks for a better sample


class _Boxes(NamedTuple):
    """A binary tree over each group, down to single points. A node's children follow it, the left one first."""

    lows: Floats
    highs: Floats
    sizes: Ints


class _Probe(NamedTuple):
    f: KernelSum
    rough: KernelSum  # with fewer terms, for bounds
    level: float
    lows: Floats
    highs: Floats
    work: Work
    stack: Longs


def connect_inside(points: Floats, f: KernelSum, level: float) -> tuple[Ints, bool]:
    """Labels, and whether every pair was accounted for within the budget."""
    count, features = points.shape

    def probe() -> _Probe:
        low, high = np.empty((2, 1, features))
        return _Probe(
            f, f._replace(reach=math.log(1e4 / level)), level, low, high, new_work(f), np.empty((256, 4), np.int64)
        )

    with progress.step(0, 0.05):
        tree = build_tree(Space(points))
        ends = tree.order[spanning_tree(tree, nearest_neighbors(tree, LISTED)).ends]
    inside = np.empty(len(ends), np.bool_)
    with progress.step(0.05, 0.3):
        map_chunks(_test_edges, len(ends), 128, points, ends, inside, scratch=probe)
    groups = components(count, ends, inside)

    sizes = cluster_sizes(groups, int(groups.max()) + 1)
    roots = 2 * (np.cumsum(sizes) - sizes)
    boxes = _Boxes(np.empty((2 * count, features)), np.empty((2 * count, features)), np.zeros(2 * count, np.int32))
    boxes.sizes[roots] = sizes
    _build_boxes(points, np.argsort(groups, kind="stable").astype(np.int32), np.empty(count), boxes)
    merged = singletons(len(sizes))
    with progress.step(0.3, 1):
        complete = _join_groups(boxes, roots, merged, BUDGET // features, probe)
    number_sets(merged)
    return merged[groups], complete


def _join_groups(boxes: _Boxes, roots: Longs, merged: Ints, budget: int, probe: Callable[[], _Probe]) -> bool:
    """Searches in rounds, each pair of boxes for a short while: the easy joins make most hard searches needless."""
    count = len(roots)
    with progress.step(0, 0.2):
        share = budget // 2 // count
        pairs = joined(
            collect_edges(_search_all_groups, count, 16, min(16 * count, 2048), boxes, roots, share, scratch=probe)
        )
    complete = _SKIPPED not in pairs.keys
    while True:
        groups = (np.searchsorted(roots, pairs.ends, side="right") - 1).astype(np.int32)
        unite_kept(merged, groups, pairs.keys == _JOINED)
        sets = merged.copy()
        number_sets(sets)
        waiting = pairs.ends[(pairs.keys == _UNDECIDED) & (sets[groups[:, 0]] != sets[groups[:, 1]])]
        if not len(waiting) or budget <= 0:
            return complete and not len(waiting)
        now, later = waiting[:_ROUND_PAIRS], waiting[_ROUND_PAIRS:]
        costs = np.empty(len(now), np.int64)
        with progress.step(0, 0):
            searched = collect_edges(_search_listed, len(now), 16, 64, boxes, now, costs, scratch=probe)
        pairs = joined([Edges(later, np.full(len(later), _UNDECIDED, np.float64)), *searched])
        budget -= int(costs.sum())


@inlined
def _sample_box(lows: Floats, highs: Floats, one: int, other: int, sample: int, probe: _Probe) -> None:
    share = (sample + 1) / (SAMPLES + 1)
    for axis in range(lows.shape[1]):
        probe.lows[0, axis] = lows[one, axis] + share * (lows[other, axis] - lows[one, axis])
        probe.highs[0, axis] = highs[one, axis] + share * (highs[other, axis] - highs[one, axis])


@kernel
def _stays_inside(points: Floats, one: int, other: int, first_sample: int, probe: _Probe) -> bool:
    for turn in range(SAMPLES):
        _sample_box(points, points, one, other, (first_sample + 9 * turn) % SAMPLES, probe)  # 9 scatters them
        if value_at(probe.f, probe.lows, 0, probe.work) < probe.level:
            return False
    return True


@kernel
def _test_edges(start: int, stop: int, points: Floats, ends: Ints, inside: Flags, probe: _Probe) -> None:
    for edge in range(start, stop):
        inside[edge] = _stays_inside(points, ends[edge, 0], ends[edge, 1], SAMPLES // 2, probe)


@inlined
def _deepest_sample(boxes: _Boxes, one: int, other: int, probe: _Probe) -> int:
    """The sample with the lowest f, between the centres of two boxes."""
    deepest, least = 0, np.inf
    for sample in range(SAMPLES):
        _sample_box(boxes.lows, boxes.highs, one, other, sample, probe)
        for axis in range(boxes.lows.shape[1]):
            probe.lows[0, axis] = 0.5 * (probe.lows[0, axis] + probe.highs[0, axis])
        value = value_at(probe.rough, probe.lows, 0, probe.work)
        if value < least:
            deepest, least = sample, value
        if value < 0.5 * probe.level:
            break  # deep enough
    return deepest


@kernel
def _build_boxes(points: Floats, order: Ints, values: Floats, boxes: _Boxes) -> None:
    start = 0
    for node in range(len(boxes.sizes)):
        stop = start + boxes.sizes[node]
        if stop == start:
            continue  # the spare node after each group's tree
        widest = 0
        for axis in range(points.shape[1]):
            low, high = np.inf, -np.inf
            for index in range(start, stop):
                low, high = min(low, points[order[index], axis]), max(high, points[order[index], axis])
            boxes.lows[node, axis], boxes.highs[node, axis] = low, high
            if high - low > boxes.highs[node, widest] - boxes.lows[node, widest]:
                widest = axis
        if stop - start == 1:
            start = stop
            continue
        for index in range(start, stop):
            values[index] = points[order[index], widest]
        half = (stop - start) // 2
        select_smallest(values, order, start, stop, start + half)
        boxes.sizes[node + 1], boxes.sizes[node + 2 * half] = half, stop - start - half


@kernel
def _search_all_groups(
    start: int, stop: int, pairs: Edges, boxes: _Boxes, roots: Longs, share: int, probe: _Probe
) -> int:
    found = 0
    for later in range(start, stop):
        limit = probe.work.spent[0] + share
        for earlier in range(later - 1, -1, -1):
            if probe.work.spent[0] > limit:
                found = add_edge(pairs, found, roots[later], roots[later], _SKIPPED)
                break
            found = _search(boxes, roots[earlier], roots[later], _ALLOWANCE // 20, pairs, found, probe)
    return found


@kernel
def _search_listed(start: int, stop: int, pairs: Edges, boxes: _Boxes, ends: Ints, costs: Longs, probe: _Probe) -> int:
    found = 0
    for pair in range(start, stop):
        before = probe.work.spent[0]
        found = _search(boxes, ends[pair, 0], ends[pair, 1], _ALLOWANCE, pairs, found, probe)
        costs[pair] = probe.work.spent[0] - before
    return found


@kernel
def _search(boxes: _Boxes, one: int, other: int, allowance: int, pairs: Edges, found: int, probe: _Probe) -> int:
    """Looks between two boxes for a segment that stays inside. Lists that, or else the pairs of smaller boxes that it
    had no time for, with the verdict as the key. A pair hands its best sample down to its parts."""
    lows, highs, stack = boxes.lows, boxes.highs, probe.stack
    stack[0, 0], stack[0, 1], stack[0, _SAMPLE], stack[0, _AGE], height = one, other, SAMPLES // 2, _STALE, 1
    limit = probe.work.spent[0] + allowance
    while height:
        if probe.work.spent[0] > limit:
            for index in range(height):
                found = add_edge(pairs, found, stack[index, 0], stack[index, 1], _UNDECIDED)
            break
        height -= 1
        one, other, sample, age = stack[height, 0], stack[height, 1], stack[height, _SAMPLE], stack[height, _AGE]
        if boxes.sizes[one] == boxes.sizes[other] == 1:
            if _stays_inside(lows, one, other, sample, probe):
                return add_edge(pairs, found, one, other, _JOINED)
            continue
        _sample_box(lows, highs, one, other, sample, probe)
        at_center, bound = bound_in_box(probe.rough, probe.lows, probe.highs, probe.work)
        if bound < probe.level:
            continue
        if at_center >= probe.level or age >= _STALE:
            sample, age = _deepest_sample(boxes, one, other, probe), 0
            _sample_box(lows, highs, one, other, sample, probe)
            if bound_in_box(probe.rough, probe.lows, probe.highs, probe.work)[1] < probe.level:
                continue
        # Halve the box that widens the sample's box more.
        side = 0 if _width(boxes, one) * (SAMPLES - sample) >= _width(boxes, other) * (sample + 1) else 1
        split, whole = stack[height, side], stack[height, 1 - side]
        near, far = _children(boxes, split)
        if squared_gap(lows, highs, far, lows, highs, whole) < squared_gap(lows, highs, near, lows, highs, whole):
            near, far = far, near
        for part in (far, near):
            stack[height, side], stack[height, 1 - side] = part, whole
            stack[height, _SAMPLE], stack[height, _AGE] = sample, age + 1
            height += 1
    return found


@inlined
def _children(boxes: _Boxes, node: int) -> tuple[int, int]:
    return node + 1, node + 2 * (boxes.sizes[node] // 2)


@inlined
def _width(boxes: _Boxes, node: int) -> float:
    """Negative for a single point, which cannot be split."""
    if boxes.sizes[node] == 1:
        return -1.0
    width = 0.0
    for axis in range(boxes.lows.shape[1]):
        width = max(width, boxes.highs[node, axis] - boxes.lows[node, axis])
    return width
