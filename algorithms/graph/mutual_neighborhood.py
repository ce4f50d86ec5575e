"""Clustering by mutual neighbourhood value (Gowda and Krishna 1978): the sum of two points' ranks among each other's
neighbours. Tied neighbours share a rank, so everything tied with the last neighbour counts."""

from typing import NamedTuple

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import bits, lane, load, lowest_bit
from kume.algorithms.geometry.edges import Edges, add_edge, collect_edges, joined
from kume.algorithms.graph.proximity import clustering_of
from kume.algorithms.neighbors.metrics import PACKET, fill_packet, keys_to_point
from kume.algorithms.neighbors.nearest import Neighbors, nearest_neighbors
from kume.algorithms.neighbors.ranges import Ranges, leaves_within, new_ranges
from kume.algorithms.neighbors.search import chunk_size
from kume.algorithms.neighbors.sites import Sites, find_sites
from kume.algorithms.neighbors.tree import Tree
from kume.algorithms.specs.graph import MutualNeighborhoodParams


class MutualPairs(NamedTuple):
    sites: Sites
    ends: Ints
    values: Floats


def build(data: Points, params: MutualNeighborhoodParams) -> MutualPairs:
    with progress.step(0, 0.2):
        sites = find_sites(data.space)
    tree = sites.tree
    k = min(params.neighbors, len(tree.points) - 1)
    with progress.step(0.2, 0.7):
        listed = nearest_neighbors(tree, k, [k + 1])  # the extra key shows whether a tie runs past the list
    with progress.step(0.7, 1):
        parts = collect_edges(
            _pairs, len(tree.points), chunk_size(tree), k + 4, tree, listed, k, scratch=lambda: new_ranges(tree)
        )
    del listed  # the largest array, gone before joining doubles the pairs
    return MutualPairs(sites, *joined(parts))


def cut(pairs: MutualPairs, params: MutualNeighborhoodParams) -> Clustering:
    threshold = 2.0 * params.neighbors if params.threshold is None else params.threshold
    return clustering_of(pairs.sites, pairs.ends, pairs.values <= threshold, threshold, values=pairs.values)


@inlined
def _rank(listed: Neighbors, k: int, point: int, key: float) -> int:
    closer = 0
    for place in range(k):
        closer += listed.keys[point, place] < key
    return 1 + closer


@kernel
def _pairs(start: int, stop: int, pairs: Edges, tree: Tree, listed: Neighbors, k: int, ranges: Ranges) -> int:
    """Each mutual pair once, from its earlier point, with its value as the edge's key."""
    reaches, found = ranges.reaches, 0
    if not k:
        return 0
    for first in range(start, stop, PACKET):
        reaches[:] = -1.0
        for point in range(first, min(first + PACKET, stop)):
            last_key = listed.keys[point, k - 1]
            if listed.at_ranks[0, point] == last_key:
                reaches[point - first] = last_key
                continue
            for place in range(k):
                found = _add_if_mutual(
                    pairs, found, listed, k, point, listed.positions[point, place], listed.keys[point, place]
                )

        # Where a tie runs past the list, search for all that lie as near.
        reach = load(reaches, 0, PACKET)
        if not bits(reach >= 0.0):
            continue
        fill_packet(ranges.packet, tree.points, first, stop)
        for leaf in ranges.leaves[: leaves_within(tree, ranges)]:
            for other in range(max(first, tree.starts[leaf]), tree.stops[leaf]):
                keys = keys_to_point(tree.metric, ranges.packet, tree.points, other)
                near = bits(keys <= reach)
                while near:
                    position = lowest_bit(near)
                    near &= near - 1
                    found = _add_if_mutual(pairs, found, listed, k, first + position, other, lane(keys, position))
    return found


@inlined
def _add_if_mutual(pairs: Edges, found: int, listed: Neighbors, k: int, point: int, other: int, key: float) -> int:
    if point < other and key <= listed.keys[other, k - 1]:
        return add_edge(pairs, found, point, other, _rank(listed, k, point, key) + _rank(listed, k, other, key))
    return found
