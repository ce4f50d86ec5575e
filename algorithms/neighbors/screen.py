"""Bounds on Euclidean keys, in single precision, for many features: a sixth of the instructions of an exact key.

A point p scores |p|²/2 − q·p against a query q. Both are measured from the first point of p's leaf, so that a tight
cluster far from the rest loses no precision.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Singles, aligned
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import (
    Vector,
    bits,
    double,
    larger,
    load,
    multiply_add,
    single,
    smaller,
    spread,
    store,
)
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import PACKET
from kume.algorithms.neighbors.tree import ROOT, Tree

GROUP = 8  # points scored together: enough sums to keep the multipliers busy
_UNDERFLOW = 1e-33


class Screen(NamedTuple):
    groups: Singles  # (group, feature, point)
    half_norms: Singles  # |p|²/2, lowered by its rounding error, so that scores are lower bounds
    scale: float  # brings every difference under 1
    error: float  # of a key, as a share of |p|² + |q|²
    # The rest is one thread's own.
    negated: Singles  # the queries
    scores: Singles  # of the latest group
    ceilings: Floats  # each query's least upper bounds, ascending
    shortlist: Ints  # positions
    floors: Floats  # their lower bounds
    listed: Ints  # one cell: the length of the shortlist


def is_worthwhile(tree: Tree) -> bool:
    count, features = tree.points.shape
    return bool(features > 5 and count * count * features > 1e8)


def screens_of(tree: Tree, count: int) -> Callable[[], Screen | None]:
    """Makes each thread's screen, for searches that keep `count` keys."""
    if not tree.metric.has_means or len(tree.starts) == 2 or not is_worthwhile(tree):
        return lambda: None
    total, features = tree.points.shape
    groups = np.zeros((-(-total // GROUP), features, GROUP), np.float32)
    half_norms = np.full(len(groups) * GROUP, np.inf, np.float32)
    scale = math.ldexp(1, -max(-500, math.frexp((tree.highs[ROOT] - tree.lows[ROOT]).max())[1]))
    # Rounding the coordinates, the two norms and the running score costs under (3 d + 8) 2⁻²⁴ together.
    shared = groups, half_norms, scale, (4 * features + 16) / 2**24
    map_chunks(_fill_leaves, len(tree.starts) // 2, 16, tree, *shared, quietly=True)
    room = min(total, 128 * count + 128, 4096)
    return lambda: Screen(
        *shared,
        aligned((features, PACKET), np.float32),
        aligned((GROUP, PACKET), np.float32),
        aligned((count, PACKET)),
        np.empty(room, np.int32),
        aligned((room, PACKET)),
        np.zeros(1, np.int32),
    )


@kernel
def _fill_leaves(
    first: int, stop: int, tree: Tree, groups: Singles, half_norms: Singles, scale: float, error: float
) -> None:
    for leaf in range(len(tree.starts) // 2 + first, len(tree.starts) // 2 + stop):
        origin = tree.points[tree.starts[leaf]]
        for position in range(tree.starts[leaf], tree.stops[leaf]):
            norm = 0.0
            for feature in range(len(origin)):
                offset = (tree.points[position, feature] - origin[feature]) * scale
                groups[position // GROUP, feature, position % GROUP] = offset
                norm += offset * offset
            half_norms[position] = 0.5 * (1 - error) * norm


@inlined
def center_queries(screen: Screen, packet: Floats, points: Floats, origin: int) -> Vector:
    """Measures the queries from a leaf's first point. Gives their squared norms, lowered by their rounding error."""
    norms = spread(np.float32(0), PACKET)
    for feature in range(len(packet)):
        negated = single((points[origin, feature] - load(packet, (feature, 0), PACKET)) * screen.scale)
        store(screen.negated, (feature, 0), negated)
        norms = multiply_add(negated, negated, norms)
    return double(norms) * (1 - screen.error)


@inlined
def next_group_within(screen: Screen, first: int, stop: int, norms: Vector, reach: Vector) -> tuple[int, int]:
    """The first group with points that may be within some query's reach, and those points as bits; 0 for none."""
    limit, members = single((reach * screen.scale * screen.scale - norms) * 0.5 + _UNDERFLOW), 0
    for group in range(first, stop):
        points, halves = screen.groups[np.uint32(group)], screen.half_norms[group * GROUP :]
        a, b, c, d = _widen(halves[0]), _widen(halves[1]), _widen(halves[2]), _widen(halves[3])
        e, f, g, h = _widen(halves[4]), _widen(halves[5]), _widen(halves[6]), _widen(halves[7])
        for feature in range(len(points)):
            queries = load(screen.negated, (feature, 0), PACKET)
            a, b = multiply_add(queries, points[feature, 0], a), multiply_add(queries, points[feature, 1], b)
            c, d = multiply_add(queries, points[feature, 2], c), multiply_add(queries, points[feature, 3], d)
            e, f = multiply_add(queries, points[feature, 4], e), multiply_add(queries, points[feature, 5], f)
            g, h = multiply_add(queries, points[feature, 6], g), multiply_add(queries, points[feature, 7], h)
        if bits(smaller(smaller(smaller(a, b), smaller(c, d)), smaller(smaller(e, f), smaller(g, h))) <= limit):
            scores = a, b, c, d, e, f, g, h
            for point in range(GROUP):
                store(screen.scores, (point, 0), scores[point])
                members |= (bits(scores[point] <= limit) != 0) << point
            return group, members
    return stop, 0


@inlined
def _widen(value: float) -> Vector:
    return spread(value, PACKET)


@inlined
def key_bounds(screen: Screen, position: int, norms: Vector) -> tuple[Vector, Vector]:
    """For a point of the latest group."""
    floors = double(load(screen.scores, (position % GROUP, 0), PACKET)) * 2.0 + norms - 2 * _UNDERFLOW
    ceilings = floors + (norms + 2.0 * screen.half_norms[position]) * (2.5 * screen.error) + 4 * _UNDERFLOW
    area = 1 / (screen.scale * screen.scale)
    return larger(floors, 0.0) * area, ceilings * area
