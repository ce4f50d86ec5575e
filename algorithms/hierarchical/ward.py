"""Ward's (1963) method from centroids alone, in linear memory.

Two clusters that are each other's nearest will merge whatever else happens first, since a merger is never nearer to a
third cluster than both its parts were. So each round lists every cluster's neighbours, and merges all the pairs that
those lists can prove to be mutually nearest.
"""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import squared_distance
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.run import current_run
from kume.algorithms.geometry.edges import Edges
from kume.algorithms.hierarchical.hierarchy import Hierarchy, hierarchy_over
from kume.algorithms.neighbors.centers import cluster_weights, measured_from
from kume.algorithms.neighbors.metrics import Space, lengths
from kume.algorithms.neighbors.nearest import Neighbors, nearest_neighbors
from kume.algorithms.neighbors.search import WARD, weigh_tree
from kume.algorithms.neighbors.sites import find_sites
from kume.algorithms.neighbors.tree import Tree, build_tree
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.preparation.statistics import as_counts

_LISTED = 4
_UNMERGED = -1
_SLICE = 1 << 19


class _Clusters(NamedTuple):
    centers: Floats
    sizes: Floats
    names: Ints  # one site of each
    floors: Floats  # the key of its last merge, below which rounding must not put its next


def ward(space: Space, weights: Floats | None = None) -> Hierarchy:
    with progress.step(0, 0.1):
        tree, first_points, of_point = find_sites(space)
    count, metric = len(first_points), tree.metric
    _move_to_origin(tree)
    # The search needs sizes of at least 1. Scaling them all scales every key alike.
    sizes = cluster_weights(of_point, count, None if weights is None else as_counts(weights))
    key_unit = 1.0 if weights is None else min(1.0, weights.min())
    clusters = _Clusters(tree.points, sizes, singletons(count), np.zeros(count))
    del sizes
    merges, made = Edges(np.empty((count - 1, 2), np.int32), np.empty(count - 1)), 0
    while made < count - 1:
        with progress.step(0.1 + 0.9 * made / count, 0.4 + 0.6 * made / count):
            made, left = _merge_round(tree, clusters, merges, made)
        clusters = _Clusters._make(each.take(left, axis=0) for each in clusters)
        del tree
        with progress.step(0, 0):
            tree = build_tree(Space(clusters.centers))
        clusters = _Clusters._make([tree.points, *(each[tree.order] for each in clusters[1:])])
    order = np.argsort(merges.keys, kind="stable")
    heights = lengths(metric, merges.keys[order] * key_unit, in_place=True)
    return hierarchy_over(first_points, of_point, merges.ends.take(order, axis=0), heights)


def _move_to_origin(tree: Tree) -> None:
    origin = tree.points[0].copy()
    for corners in (tree.points, tree.lows, tree.highs):
        measured_from(origin, corners, in_place=True)


def _merge_round(tree: Tree, clusters: _Clusters, merges: Edges, made: int) -> tuple[int, Longs]:
    """Gives the merges made so far, and the clusters left. Their centres move, which spoils the tree."""
    listed = nearest_neighbors(tree, _LISTED, weighting=weigh_tree(tree, WARD, clusters.sizes))
    merged_into = np.full(len(tree.points), _UNMERGED, np.int32)
    order = np.argsort(listed.keys[:, 0])
    for start in range(0, len(order), _SLICE):
        current_run().stop_if_asked()
        made = _merge_mutual(order[start : start + _SLICE], listed, clusters, merged_into, merges, made)
    del listed, order
    return made, np.flatnonzero((merged_into == _UNMERGED) | (merged_into == singletons(len(merged_into))))


@kernel
def _merge_mutual(
    order: Longs, listed: Neighbors, clusters: _Clusters, merged_into: Ints, merges: Edges, made: int
) -> int:
    """Goes from the closest pairs outwards, so that one merge can clear the way for the next."""
    centers, sizes, floors = clusters.centers, clusters.sizes, clusters.floors
    for one in order:
        if merged_into[one] != _UNMERGED:
            continue
        other, key = _nearest(listed, clusters, merged_into, one)
        if other == _UNMERGED or _nearest(listed, clusters, merged_into, other)[1] < key:
            continue
        merged_into[one] = merged_into[other] = one
        sizes[one] += sizes[other]
        for feature in range(centers.shape[1]):
            centers[one, feature] += (centers[other, feature] - centers[one, feature]) * (sizes[other] / sizes[one])
        floors[one] = max(key, floors[one], floors[other])
        merges.ends[made, 0], merges.ends[made, 1] = clusters.names[one], clusters.names[other]
        merges.keys[made] = floors[one]
        made += 1
    return made


@kernel
def _nearest(listed: Neighbors, clusters: _Clusters, merged_into: Ints, cluster: int) -> tuple[int, float]:
    """The nearest cluster, if the list proves it and it has not merged in this round; and a lower bound of its key."""
    least = math.inf
    for place in range(listed.keys.shape[1]):
        other, key = listed.positions[cluster, place], listed.keys[cluster, place]
        if merged_into[other] == _UNMERGED:
            return (other, key) if key <= least else (_UNMERGED, least)
        merger = merged_into[other]
        squares = squared_distance(clusters.centers[cluster], clusters.centers[merger])
        size, other_size = clusters.sizes[cluster], clusters.sizes[merger]
        least = min(least, squares * (2 * size * other_size / (size + other_size)))
    return _UNMERGED, min(least, key)
