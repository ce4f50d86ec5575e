"""The Delaunay triangulation of the plane, by divide and conquer (Guibas and Stolfi 1985), along the cuts of a k-d
tree (Dwyer 1987). O(n log n) on any input.

An edge is two half-edges, numbered h and h ^ 1. Each knows its origin, and its neighbours around that origin.
"""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute import progress
from kume.algorithms.compute.gather import rows_of
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.geometry.predicates import Plane, in_circle, new_scratch, turns_left
from kume.algorithms.neighbors.distinct import distinct_rows
from kume.algorithms.neighbors.metrics import Space
from kume.algorithms.neighbors.tree import Tree, build_tree

_ORIGIN, _ANTICLOCKWISE, _CLOCKWISE = range(3)
_HULL, _FIRST_FREE, _LAST_FREE = range(3)
_UNUSED = 0xFFFFFFFF
_SUBTREE_POINTS = 1 << 14
_CHUNK = 1 << 18


class _Mesh(NamedTuple):
    halves: np.ndarray
    # For the part that starts at each even position: an anticlockwise hull edge, and its list of free edges.
    # A part owns three edges for each of its points, which is always more than it needs.
    parts: np.ndarray


def planar_delaunay(tree: Tree) -> Ints:
    """The edges between the tree's distinct points, whose `order` must be that of their coordinates."""
    cuts, positions = tree, np.arange(len(tree.points), dtype=np.int32)
    if _has_touching_halves(tree):
        ranks = np.column_stack([tree.order, distinct_rows(tree.points[:, ::-1].copy()).of_row])
        cuts = build_tree(Space(ranks.astype(np.float64)))
        positions = cuts.order
    leaves = len(cuts.starts) // 2
    map_chunks(_sort_leaves, leaves, 1 << 10, cuts, tree.order, positions)
    points = rows_of(tree.points, positions)
    largest = float(max(points.max(), -points.min()))
    if not 1e-30 < largest < 1e30:
        points = np.ldexp(points, -math.frexp(largest)[1])  # fourth powers must stay in range
    are_integers = all(np.array_equal(some, np.rint(some)) for some in (points[:64], points))  # 64 usually settle it
    exact_below = 2.0**52 if are_integers else 0.0

    def scratch() -> Plane:
        return Plane(points, exact_below, new_scratch())

    count, depth = len(points), leaves.bit_length() - 1
    mesh = _Mesh(np.empty((6 * count, 3), np.uint32), np.empty((count // 2, 3), np.uint32))
    top = min(depth, (count // _SUBTREE_POINTS).bit_length())
    with progress.step(0, 0.9):
        map_chunks(_triangulate_subtrees, 1 << top, 1, cuts, top, depth - top + 1, mesh, scratch=scratch)
    with progress.step(0.9, 1):
        for level in range(top - 1, -1, -1):
            map_chunks(_triangulate_subtrees, 1 << level, 1, cuts, level, 1, mesh, scratch=scratch)
    firsts = np.cumsum([0, *map_chunks(_count_edges, len(mesh.halves), _CHUNK, mesh.halves, quietly=True)])
    ends = np.empty((firsts[-1], 2), np.int32)
    map_chunks(_list_edges, len(mesh.halves), _CHUNK, mesh.halves, positions, firsts, ends, quietly=True)
    return ends


def _has_touching_halves(tree: Tree) -> bool:
    """Points that tie on a cut may fall on either side of it, and merging needs a line between the halves."""
    branches = np.arange(1, len(tree.starts) // 2)
    axes = tree.axes[branches]
    return bool((tree.highs[2 * branches, axes] == tree.lows[2 * branches + 1, axes]).any())


@kernel
def _sort_leaves(first: int, stop: int, cuts: Tree, ranks: Ints, positions: Ints) -> None:
    leaves = len(cuts.starts) // 2
    for leaf in range(leaves + first, leaves + stop):
        for index in range(cuts.starts[leaf] + 1, cuts.stops[leaf]):
            moving, place = positions[index], index
            while place > cuts.starts[leaf] and ranks[positions[place - 1]] > ranks[moving]:
                positions[place] = positions[place - 1]
                place -= 1
            positions[place] = moving


@kernel
def _triangulate_subtrees(
    first: int, stop: int, cuts: Tree, level: int, levels: int, mesh: _Mesh, plane: Plane
) -> None:
    for below in range(levels - 1, -1, -1):
        for node in range(((1 << level) + first) << below, ((1 << level) + stop) << below):
            start, end = cuts.starts[node], cuts.stops[node]
            if 2 * node < len(cuts.starts):
                _merge(mesh, plane, start // 2, cuts.stops[2 * node] // 2, cuts.axes[node])
                continue
            for pair in range(start, end - 1, 2):
                _start_part(mesh, plane, pair, 3 if pair + 3 == end else 2)
            width = 1
            while start // 2 + width < end // 2:
                for left in range(start // 2, end // 2 - width, 2 * width):
                    _merge(mesh, plane, left, left + width, 0)
                width *= 2


@inlined
def _start_part(mesh: _Mesh, plane: Plane, first: int, count: int) -> None:
    """Two or three points, in order."""
    halves, part = mesh.halves, mesh.parts[first // 2]
    for half in range(6 * first, 6 * (first + count), 2):
        halves[half, _ORIGIN], halves[half, _ANTICLOCKWISE] = _UNUSED, half + 2
    part[_FIRST_FREE], part[_LAST_FREE] = 6 * first, 6 * (first + count) - 2
    part[_HULL] = edge = _lone_edge(halves, part, first, first + 1)
    if count == 3:
        following = _lone_edge(halves, part, first + 1, first + 2)
        _attach(halves, following, _twin(edge))
        if turns_left(plane, first, first + 1, first + 2):
            _connect(halves, part, following, edge)
        elif turns_left(plane, first, first + 2, first + 1):
            part[_HULL] = _twin(_connect(halves, part, following, edge))


@kernel
def _merge(mesh: _Mesh, plane: Plane, left_part: int, right_part: int, axis: int) -> None:
    """Zips two triangulations together, from their lower common tangent upwards."""
    halves, part, other = mesh.halves, mesh.parts[left_part], mesh.parts[right_part]
    halves[part[_LAST_FREE], _ANTICLOCKWISE], part[_LAST_FREE] = other[_FIRST_FREE], other[_LAST_FREE]
    left = halves[_extreme(halves, plane.points, part[_HULL], axis, True), _CLOCKWISE]
    right = _extreme(halves, plane.points, other[_HULL], axis, False)
    while True:
        if turns_left(plane, halves[left, _ORIGIN], _target(halves, left), halves[right, _ORIGIN]):
            left = halves[_twin(left), _CLOCKWISE]
        elif turns_left(plane, _target(halves, right), halves[right, _ORIGIN], halves[left, _ORIGIN]):
            right = halves[_twin(right), _ANTICLOCKWISE]
        else:
            break
    base = _connect(halves, part, _twin(right), left)  # from right to left
    part[_HULL] = _twin(base)
    while True:
        a, b = _target(halves, base), halves[base, _ORIGIN]
        left, left_rises = _candidate(halves, part, plane, _twin(base), a, b, _ANTICLOCKWISE)
        right, right_rises = _candidate(halves, part, plane, base, a, b, _CLOCKWISE)
        if right_rises and (not left_rises or in_circle(plane, a, b, _target(halves, left), _target(halves, right))):
            base = _connect(halves, part, right, _twin(base))
        elif left_rises:
            base = _connect(halves, part, _twin(base), _twin(left))
        else:
            return


@inlined
def _candidate(
    halves: np.ndarray, part: np.ndarray, plane: Plane, base: int, a: int, b: int, turn: int
) -> tuple[int, bool]:
    """The next edge around one end of the base, once those that the base invalidates are gone; and whether it rises
    above the base."""
    edge = halves[base, turn]
    rises = turns_left(plane, a, b, _target(halves, edge))
    while rises and halves[edge, turn] != base:
        following = halves[edge, turn]
        if not in_circle(plane, a, b, _target(halves, edge), _target(halves, following)):
            break
        _remove(halves, part, edge)
        edge = following
        rises = turns_left(plane, a, b, _target(halves, edge))
    return edge, rises


@inlined
def _extreme(halves: np.ndarray, points: Floats, edge: int, axis: int, greatest: bool) -> int:
    """The anticlockwise hull edge out of the first or the last vertex along an axis."""
    while _precedes(points, halves[edge, _ORIGIN], _target(halves, edge), axis) == greatest:
        edge = halves[_twin(edge), _ANTICLOCKWISE]
    while _precedes(points, halves[edge, _ORIGIN], _target(halves, halves[edge, _CLOCKWISE]), axis) == greatest:
        edge = _twin(halves[edge, _CLOCKWISE])
    return edge


@inlined
def _precedes(points: Floats, one: int, other: int, axis: int) -> bool:
    if points[one, axis] != points[other, axis]:
        return bool(points[one, axis] < points[other, axis])
    return bool(points[one, 1 - axis] < points[other, 1 - axis])


@inlined
def _twin(half: int) -> int:
    return np.uint32(half ^ 1)  # type: ignore[return-value]


@inlined
def _target(halves: np.ndarray, half: int) -> int:
    return halves[_twin(half), _ORIGIN]  # type: ignore[no-any-return]


@inlined
def _lone_edge(halves: np.ndarray, part: np.ndarray, origin: int, target: int) -> int:
    edge: int = part[_FIRST_FREE]
    twin = _twin(edge)
    part[_FIRST_FREE] = halves[edge, _ANTICLOCKWISE]
    halves[edge, _ORIGIN], halves[edge, _ANTICLOCKWISE], halves[edge, _CLOCKWISE] = origin, edge, edge
    halves[twin, _ORIGIN], halves[twin, _ANTICLOCKWISE], halves[twin, _CLOCKWISE] = target, twin, twin
    return edge


@inlined
def _attach(halves: np.ndarray, half: int, after: int) -> None:
    following = halves[after, _ANTICLOCKWISE]
    halves[half, _CLOCKWISE], halves[half, _ANTICLOCKWISE] = after, following
    halves[after, _ANTICLOCKWISE] = halves[following, _CLOCKWISE] = half


@inlined
def _connect(halves: np.ndarray, part: np.ndarray, arriving: int, leaving: int) -> int:
    """A new edge from one edge's target to another's origin, across the face on their left."""
    edge = _lone_edge(halves, part, _target(halves, arriving), halves[leaving, _ORIGIN])
    _attach(halves, edge, halves[_twin(arriving), _CLOCKWISE])
    _attach(halves, _twin(edge), leaving)
    return edge


@inlined
def _remove(halves: np.ndarray, part: np.ndarray, edge: int) -> None:
    for half in (edge, _twin(edge)):
        before, after = halves[half, _CLOCKWISE], halves[half, _ANTICLOCKWISE]
        halves[before, _ANTICLOCKWISE], halves[after, _CLOCKWISE] = after, before
    even = edge & ~1
    halves[even, _ORIGIN], halves[even, _ANTICLOCKWISE], part[_FIRST_FREE] = _UNUSED, part[_FIRST_FREE], even


@kernel
def _count_edges(start: int, stop: int, halves: np.ndarray) -> int:
    count = 0
    for half in range(start // 2, stop // 2):
        count += halves[np.uint64(2 * half), _ORIGIN] != _UNUSED
    return count


@kernel
def _list_edges(start: int, stop: int, halves: np.ndarray, positions: Ints, firsts: Longs, ends: Ints) -> None:
    edge = firsts[start // _CHUNK]
    for half in range(start, stop, 2):
        if halves[half, _ORIGIN] != _UNUSED:
            ends[edge, 0], ends[edge, 1] = positions[halves[half, _ORIGIN]], positions[halves[half + 1, _ORIGIN]]
            edge += 1
