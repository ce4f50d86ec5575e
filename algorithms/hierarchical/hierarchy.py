"""A tree of merges, and its cuts."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering
from kume.algorithms.compute.arithmetic import SLACK
from kume.algorithms.compute.gather import looked_up
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.geometry.edges import Edges
from kume.algorithms.models import NearestRows
from kume.algorithms.neighbors.sites import Sites
from kume.algorithms.neighbors.union_find import components, find, singletons
from kume.algorithms.specs.algorithm import TreeCut


class Hierarchy(NamedTuple):
    ends: Ints  # for each merge in order, any point of each of its two clusters
    linkage: Floats  # the same merges in SciPy's layout


def hierarchy_of(ends: Ints, heights: Floats) -> Hierarchy:
    count = len(ends) + 1
    linkage = np.empty((count - 1, 4))
    _link(ends, heights, singletons(count), singletons(count), linkage)
    return Hierarchy(ends, linkage)


def hierarchy_over(first_points: Ints, of_point: Ints, ends: Ints, heights: Floats) -> Hierarchy:
    """From merges between sites."""
    if len(first_points) < len(of_point):
        return hierarchy_of_groups(of_point, ends, heights)
    return hierarchy_of(looked_up(first_points, ends), heights)


def hierarchy_of_groups(labels: Ints, merges: Ints, heights: Floats) -> Hierarchy:
    """From merges between labels, all of which are in use. A label's points merge first, at no height."""
    points = singletons(len(labels))
    firsts = np.empty(len(merges) + 1, np.int32)
    firsts[labels[::-1]] = points[::-1]
    later = points[firsts[labels] != points]
    within = np.column_stack([firsts[labels[later]], later])
    return hierarchy_of(np.vstack([within, firsts[merges]]), np.pad(heights, (len(within), 0)))


def shortest_first(sites: Sites, edges: Edges) -> Edges:
    """Equal edges go by their ends' coordinates, so the order of the rows changes nothing."""
    order = np.argsort(edges.keys)
    keys = edges.keys[order]
    if (keys[1:] == keys[:-1]).any():
        ranks = np.sort(looked_up(sites.tree.order, edges.ends), axis=1).astype(np.int64)
        order = np.argsort(ranks[:, 0] << 32 | ranks[:, 1])
        order = order[np.argsort(edges.keys[order], kind="stable")]
    return Edges(edges.ends.take(order, axis=0), keys)


def cut(hierarchy: Hierarchy, params: TreeCut) -> Clustering:
    """By the order of the merges, which is right even where heights tie or fall."""
    count = len(hierarchy.ends) + 1
    if params.threshold is None:
        made = np.arange(count - 1) < count - (params.k or 1)
    else:
        made = np.logical_and.accumulate(hierarchy.linkage[:, 2] <= params.threshold * SLACK)
    return Clustering(components(count, hierarchy.ends, made), NearestRows(), linkage=hierarchy.linkage)


@kernel
def _link(ends: Ints, heights: Floats, parents: Ints, nodes: Ints, linkage: Floats) -> None:
    count = len(parents)
    for merge in range(len(ends)):
        one, other = find(parents, ends[merge, 0]), find(parents, ends[merge, 1])
        low, high = min(nodes[one], nodes[other]), max(nodes[one], nodes[other])
        size = (1 if low < count else int(linkage[low - count, 3])) + (
            1 if high < count else int(linkage[high - count, 3])
        )
        linkage[merge, 0], linkage[merge, 1], linkage[merge, 2], linkage[merge, 3] = low, high, heights[merge], size
        if nodes[one] < nodes[other]:  # the older cluster is usually the smaller
            one, other = other, one
        parents[other], nodes[one] = one, count + merge
