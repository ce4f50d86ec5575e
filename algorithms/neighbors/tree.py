"""A balanced k-d tree (Bentley 1975), with the points stored in leaf order.

Node 1 is the root, and node i has children 2i and 2i + 1. Brute force is the tree of one leaf. Leaves grow with the
dimension, so where boxes stop pruning, a search becomes a blocked scan with little overhead.
"""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute import progress
from kume.algorithms.compute.gather import looked_up, rows_of
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import JACCARD, MATRIX, PACKET, Metric, Space

ROOT = 1
STACK_SIZE = 64
_SUBTREE_POINTS = 1 << 15  # below this size, one thread finishes a subtree while it is in its cache
_AXIS_SAMPLE = 32


class Tree(NamedTuple):
    points: Floats
    metric: Metric
    order: Ints  # for each position in `points`, its index in the space; ties go to the lower one
    starts: Ints  # a node holds the positions from its start up to its stop
    stops: Ints
    axes: Ints
    lows: Floats  # corners of each node's bounding box
    highs: Floats


def leaf_size(space: Space) -> int:
    features = space.points.shape[1]
    return PACKET if features <= 5 else 4 * PACKET if features <= 12 else 8 * PACKET


def build_tree(space: Space, least_leaf: int = PACKET, rows: Ints | None = None) -> Tree:
    """With `rows`, it is the tree of that subset, and only one copy of the subset is held at a time."""
    whole, space = space, space if rows is None else space.subset(rows)
    count, features = space.points.shape
    depth = max(1, count // max(least_leaf, leaf_size(space))).bit_length() - 1
    if space.metric.kind in (JACCARD, MATRIX):
        depth = 0  # boxes bound neither
    starts, stops = np.zeros((2, 2 << depth), np.int32)
    _lay_out(count, starts, stops)
    order = np.arange(count, dtype=np.int32)
    axes = np.zeros_like(starts)
    lows, highs = np.zeros((2, len(starts), features))
    tree = Tree(space.points, space.metric, order, starts, stops, axes, lows, highs)
    if depth == 0:
        return tree

    values = np.empty(count)
    top = min(depth, (count // _SUBTREE_POINTS).bit_length())
    for level in range(top + 1):
        with progress.step(level / depth, (level + 1) / depth if level < top else 1):
            map_chunks(_split_subtrees, 1 << level, 1, tree, level, 1 if level < top else depth - top, values)
    tree = tree._replace(points=whole.points)  # lets go of the subset before its ordered copy is made
    del space, values
    tree = tree._replace(points=rows_of(whole.points, order if rows is None else looked_up(rows, order)))
    map_chunks(_bound_leaves, 1 << depth, 1 << 12, tree)
    _bound_branches(tree)
    return tree


@inlined
def is_leaf(tree: Tree, node: int) -> bool:
    return 2 * node >= len(tree.starts)


@inlined
def push_children(tree: Tree, node: int, packet: Floats, stack: Ints, height: int) -> int:
    """Stacks a node's children so that the one nearer the packet's first point comes off first."""
    axis = tree.axes[node]
    nearer = 2 * node + (packet[axis, 0] >= tree.lows[2 * node + 1, axis])
    stack[height] = nearer ^ 1
    stack[height + 1] = nearer
    return height + 2


@kernel
def _lay_out(count: int, starts: Ints, stops: Ints) -> None:
    """Halves each node at a multiple of the packet size, so that a packet of neighbours never straddles leaves."""
    stops[ROOT] = count
    for node in range(ROOT, len(starts) // 2):
        packets = (stops[node] - starts[node] + PACKET - 1) // PACKET
        middle = starts[node] + packets // 2 * PACKET
        starts[2 * node], stops[2 * node] = starts[node], middle
        starts[2 * node + 1], stops[2 * node + 1] = middle, stops[node]


@kernel
def _split_subtrees(first: int, stop: int, tree: Tree, level: int, levels: int, values: Floats) -> None:
    for below in range(levels):
        for node in range(((1 << level) + first) << below, ((1 << level) + stop) << below):
            axis = _widest_axis(tree, node)
            tree.axes[node] = axis
            for position in range(tree.starts[node], tree.stops[node]):
                values[position] = tree.points[tree.order[position], axis]
            select_smallest(values, tree.order, tree.starts[node], tree.stops[node], tree.stops[2 * node])


@inlined
def _widest_axis(tree: Tree, node: int) -> int:
    """Judged on a sample of the node's points: any axis is correct, and a wide one is fast."""
    start, stop = tree.starts[node], tree.stops[node]
    stride = max(3, (stop - start) // _AXIS_SAMPLE)
    widest, widest_span = 0, -1.0
    for axis in range(tree.points.shape[1]):
        low = high = tree.points[tree.order[stop - 1], axis]
        for position in range(start, stop, stride):
            low = min(low, tree.points[tree.order[position], axis])
            high = max(high, tree.points[tree.order[position], axis])
        span = high - low
        if span > widest_span:
            widest, widest_span = axis, span
    return widest


@inlined
def select_smallest(values: Floats, order: Ints, start: int, stop: int, middle: int) -> None:
    """Quickselect: moves the smallest values in front of `middle`."""
    draw = start + 1
    while start < middle < stop:
        draw = (draw * 48271 + 11) & 0x7FFFFFFF  # scattered pivots keep sorted input from being a worst case
        size = stop - start
        one = values[start + (draw * size >> 31)]
        two, three = values[start + size // 2], values[start + ((draw & 0x7FFF) * size >> 15)]
        pivot = max(min(one, two), min(max(one, two), three))
        split = _partition(values, order, start, stop, pivot, False)
        if split == start:
            start = _partition(values, order, start, stop, pivot, True)
        elif split <= middle:
            start = split
        else:
            stop = split


@inlined
def _partition(values: Floats, order: Ints, start: int, stop: int, pivot: float, or_equal: bool) -> int:
    """Lomuto's scheme, swapping every time: a branch here would be mispredicted half the time."""
    split = np.uint64(start)
    for position in range(np.uint64(start), np.uint64(stop)):
        value, index = values[position], order[position]
        values[position], order[position] = values[split], order[split]
        values[split], order[split] = value, index
        split += np.uint64(value <= pivot if or_equal else value < pivot)
    return np.int64(split)  # type: ignore[return-value]


@kernel
def _bound_leaves(first: int, stop: int, tree: Tree) -> None:
    leaves = len(tree.starts) // 2
    for node in range(leaves + first, leaves + stop):
        for axis in range(tree.points.shape[1]):
            low, high = np.inf, -np.inf
            for position in range(tree.starts[node], tree.stops[node]):
                low, high = min(low, tree.points[position, axis]), max(high, tree.points[position, axis])
            tree.lows[node, axis], tree.highs[node, axis] = low, high


@kernel
def _bound_branches(tree: Tree) -> None:
    for node in range(len(tree.starts) // 2 - 1, 0, -1):
        for axis in range(tree.points.shape[1]):
            tree.lows[node, axis] = min(tree.lows[2 * node, axis], tree.lows[2 * node + 1, axis])
            tree.highs[node, axis] = max(tree.highs[2 * node, axis], tree.highs[2 * node + 1, axis])
