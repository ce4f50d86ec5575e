"""The relative neighbourhood and Gabriel graphs, exactly, in any dimension.

An edge exists unless some third point, a **witness**, lies in the region between its ends. Each point first tests
the tree against a small pool of likely witnesses: its nearest neighbours, and the latest points that the pool did not
rule out. A witness rules out whole boxes that lie behind it. The few candidates left are checked against every point.
"""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import Vector, bits, lane, larger, load, lowest_bit, root, select, spread, store
from kume.algorithms.geometry.edges import Edges, add_edge, collect_edges, joined
from kume.algorithms.neighbors.metrics import (
    CHEBYSHEV,
    HAMMING,
    MATRIX,
    PACKET,
    add_gap,
    as_packets,
    keys_to_box,
    keys_to_point,
    new_packet,
    put_in_packet,
)
from kume.algorithms.neighbors.nearest import Neighbors
from kume.algorithms.neighbors.search import chunk_size, packets_a_call
from kume.algorithms.neighbors.tree import ROOT, STACK_SIZE, Tree, is_leaf, push_children

LISTED = 10  # neighbours to start a pool with
_ROUNDING = 1e-12  # a box is ruled out only by more than any key in it could be off
_ALL_LANES = (1 << PACKET) - 1


class _Pool(NamedTuple):
    """One point's likely witnesses."""

    positions: Ints
    keys: Floats  # to the point
    packet: Floats  # the first of them, for ruling out boxes
    point: Floats  # the point itself, as a packet
    stack: Ints


class _Unchecked(NamedTuple):
    """Candidate edges that await their check."""

    edges: Edges
    ones: Floats
    others: Floats
    middles: Floats
    stack: Ints


def empty_region_graph(tree: Tree, neighbors: Neighbors, gabriel: bool, only: Ints | None = None) -> Edges:
    """With `only`, just the edges at those positions, and twice if at both ends."""
    count, features = tree.points.shape
    pool_size = PACKET if features <= 3 else 3 * PACKET

    def scratch() -> tuple[_Pool, _Unchecked]:
        packets = [new_packet(tree.points) for _ in range(5)]
        stacks = np.empty((2, STACK_SIZE), np.int32)
        waiting = Edges(np.zeros((PACKET, 2), np.int32), np.zeros(PACKET))
        pool = _Pool(np.empty(pool_size, np.int32), np.empty(pool_size), packets[0], packets[1], stacks[0])
        return pool, _Unchecked(waiting, packets[2], packets[3], packets[4], stacks[1])

    expected = min(count, 2 ** min(features + 1, 11) if gabriel else 4 * features)
    # Each of a source's edges takes a search, and Ctrl-C cannot stop a chunk midway.
    size = chunk_size(tree) if features <= 3 else min(4 * PACKET, 32 * packets_a_call(tree) // expected + 1)
    sources = np.arange(count - 1, dtype=np.int32) if only is None else only
    arguments = tree, as_packets(tree.points), neighbors, gabriel, sources, only is None
    return joined(collect_edges(_find_edges, len(sources), size, expected, *arguments, scratch=scratch))


@inlined
def _witnessed(gabriel: bool, squares: bool, to_one: Vector, to_other: Vector, between: Vector) -> Vector:
    """The lanes in which a point, at these keys from an edge's ends, lies in its region.

    Ties keep a relative-neighbourhood edge, and remove a Gabriel edge. A Gabriel witness must lie in the lune too,
    so that rounding cannot make a witness of a near copy.
    """
    in_lune = bits((to_one < between) & (to_other < between))
    if not gabriel:
        return in_lune
    if squares:
        return in_lune & bits(to_one + to_other <= between)
    # A matrix holds rounded roots, so a tie can only be told within their rounding.
    return in_lune & bits(to_one * to_one + to_other * to_other <= between * between * (1 + 1e-12))


@kernel
def _find_edges(
    start: int,
    stop: int,
    edges: Edges,
    tree: Tree,
    packets: Floats,
    neighbors: Neighbors,
    gabriel: bool,
    sources: Ints,
    to_later: bool,
    scratch: tuple[_Pool, _Unchecked],
) -> int:
    pool, unchecked = scratch
    metric, points, stack = tree.metric, tree.points, pool.stack
    listed = neighbors.positions.shape[1]
    found = waiting = 0
    for point in sources[start:stop]:
        lowest = point + 1 if to_later else 0
        _start_pool(pool, tree, neighbors, point)
        pooled = listed
        stack[0], height = ROOT, 1
        while height:
            height -= 1
            node = stack[height]
            holds_point = tree.starts[node] <= point < tree.stops[node]
            if tree.stops[node] <= lowest or (not holds_point and _is_hidden(tree, node, pool, gabriel)):
                continue
            if not is_leaf(tree, node):
                height = push_children(tree, node, pool.point, stack, height)
                continue
            for first in range(max(tree.starts[node], lowest - lowest % PACKET), tree.stops[node], PACKET):
                packet = packets[first // PACKET]
                keys = keys_to_point(metric, packet, points, point)
                alive = (1 << min(PACKET, len(points) - first)) - (1 << max(0, lowest - first))
                if first <= point < first + PACKET:
                    alive &= ~(1 << point - first)
                for slot in range(min(pooled, len(pool.keys))):
                    to_witness = keys_to_point(metric, packet, points, pool.positions[slot])
                    alive &= ~_witnessed(gabriel, metric.kind != MATRIX, pool.keys[slot], to_witness, keys)
                    if not alive:
                        break
                while alive:
                    other, key = first + lowest_bit(alive), lane(keys, lowest_bit(alive))
                    alive &= alive - 1
                    if key <= neighbors.keys[point, listed - 1]:  # then every possible witness was in the pool
                        found = add_edge(edges, found, point, other, key)
                        continue
                    _join_pool(pool, tree, listed + (pooled - listed) % (len(pool.keys) - listed), other, key)
                    pooled += 1
                    waiting = add_edge(unchecked.edges, waiting, point, other, key)
                    if waiting == PACKET:
                        found, waiting = _check_candidates(tree, unchecked, waiting, gabriel, edges, found), 0
    return _check_candidates(tree, unchecked, waiting, gabriel, edges, found) if waiting else found


@inlined
def _join_pool(pool: _Pool, tree: Tree, slot: int, position: int, key: float) -> None:
    pool.positions[slot], pool.keys[slot] = position, key
    if slot < PACKET and not is_leaf(tree, ROOT):
        put_in_packet(pool.packet, slot, tree.points, position)


@inlined
def _start_pool(pool: _Pool, tree: Tree, neighbors: Neighbors, point: int) -> None:
    put_in_packet(pool.point, 0, tree.points, point)
    for slot in range(PACKET):
        place = min(slot, neighbors.positions.shape[1] - 1)
        _join_pool(pool, tree, slot, neighbors.positions[point, place], neighbors.keys[point, place])


@kernel
def _is_hidden(tree: Tree, node: int, pool: _Pool, gabriel: bool) -> bool:
    """Whether one witness rules out every point in a box. Its advantage over the pool's own point adds up feature by
    feature, and in each is least at the box's side that faces the point: so one corner decides."""
    metric = tree.metric
    if metric.kind == HAMMING:
        return False
    to_witness = to_point = nearest = farthest = widest_not_nearer = spread(0.0, PACKET)
    for feature in range(tree.points.shape[1]):
        low, high, own = tree.lows[node, feature], tree.highs[node, feature], pool.point[feature, 0]
        witnesses = load(pool.packet, (feature, 0), PACKET)
        corner = select(witnesses > own, low, spread(high, PACKET))
        witness_gap, point_gap = larger(corner - witnesses, witnesses - corner), larger(corner - own, own - corner)
        to_witness, to_point = add_gap(metric, to_witness, witness_gap), add_gap(metric, to_point, point_gap)
        nearest = add_gap(metric, nearest, spread(max(low - own, own - high, 0.0), PACKET))
        farthest = add_gap(metric, farthest, spread(max(own - low, high - own), PACKET))
        if metric.kind == CHEBYSHEV:  # no sum here: the witness must be nearer, or near enough, in every feature
            widest = larger(high - witnesses, witnesses - low)
            widest_not_nearer = larger(
                widest_not_nearer, select(witness_gap + widest * _ROUNDING < point_gap, 0.0, widest)
            )
    witness_keys = load(pool.keys, 0, PACKET)
    if metric.kind == CHEBYSHEV:
        return bool(bits(larger(widest_not_nearer, witness_keys) < nearest))
    if gabriel:
        to_witness += witness_keys
    return bool(bits((to_witness + farthest * _ROUNDING < to_point) & (witness_keys < nearest)))


@kernel
def _check_candidates(tree: Tree, unchecked: _Unchecked, count: int, gabriel: bool, edges: Edges, found: int) -> int:
    """Searches the whole tree for witnesses against a packet of candidates, and adds those that have none."""
    metric, points, stack, ends = tree.metric, tree.points, unchecked.stack, unchecked.edges.ends
    for position in range(PACKET):
        put_in_packet(unchecked.ones, position, points, ends[min(position, count - 1), 0])
        put_in_packet(unchecked.others, position, points, ends[min(position, count - 1), 1])
    between, alive = load(unchecked.edges.keys, 0, PACKET), _ALL_LANES >> (PACKET - count)
    # Every witness lies in a ball: on a Gabriel edge if there are coordinates, and otherwise around one end.
    on_edge = gabriel and metric.kind != MATRIX
    centers, reach = (unchecked.middles, _balls_on(unchecked, between)) if on_edge else (unchecked.ones, between)
    stack[0], height = ROOT, 1
    while height and alive:
        height -= 1
        node = stack[height]
        if node != ROOT:
            near = alive & bits(keys_to_box(metric, centers, tree.lows, tree.highs, node) < reach)
            if near and not on_edge:
                near &= bits(keys_to_box(metric, unchecked.others, tree.lows, tree.highs, node) < between)
            if not near:
                continue
        if not is_leaf(tree, node):
            height = push_children(tree, node, unchecked.others, stack, height)
            continue
        for witness in range(np.uint64(tree.starts[node]), np.uint64(tree.stops[node])):
            if alive & bits(keys_to_point(metric, centers, points, witness) < reach):
                to_one = keys_to_point(metric, unchecked.ones, points, witness)
                to_other = keys_to_point(metric, unchecked.others, points, witness)
                alive &= ~_witnessed(gabriel, metric.kind != MATRIX, to_one, to_other, between)
    for position in range(count):
        if alive >> position & 1:
            found = add_edge(edges, found, ends[position, 0], ends[position, 1], unchecked.edges.keys[position])
    return found


@inlined
def _balls_on(unchecked: _Unchecked, between: Vector) -> Vector:
    """Finds the edges' middles, and gives squared radii that allow for their rounding."""
    radii = root(between) * (0.5 + _ROUNDING)
    for feature in range(len(unchecked.middles)):
        middles = (load(unchecked.ones, (feature, 0), PACKET) + load(unchecked.others, (feature, 0), PACKET)) * 0.5
        store(unchecked.middles, (feature, 0), middles)
        radii += larger(middles, 0.0 - middles) * 2.0**-52
    return radii * radii
