"""Genie's order of merges where sizes are total weights, and so may all differ. O(n log n)."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, Longs
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.run import current_run
from kume.algorithms.hierarchical.genie.size_tree import SizeTree, new_size_tree, recount, with_room
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.neighbors.sites import Sites
from kume.algorithms.neighbors.union_find import find, singletons, unite
from kume.algorithms.preparation.statistics import as_counts

_SLICE = 1 << 14
_SHORTEST, _SMALLEST = range(2)


class _Forest(NamedTuple):
    ends: Ints  # of the edges, shortest first
    is_taken: Flags
    taken: Ints  # the edge of each merge
    parents: Ints
    sizes: Floats  # at each root, and infinite elsewhere
    size_bits: Longs  # the same memory
    size_tree: SizeTree
    cursors: Longs  # where to look for the shortest edge, and for the smallest cluster


class _Smallest(NamedTuple):
    """The edges at the clusters below a limit, by size and then by length. The limit is twice the least size, so any
    merger reaches it, and the order of the rest stays true."""

    edges: Ints
    clusters: Ints
    limit: float


def _counts(weights: Floats) -> Floats:
    """Whole where they nearly are, so that rounding does not decide between clusters of one size."""
    counts = as_counts(weights)
    return np.where(np.isclose(counts, np.rint(counts), rtol=1e-14, atol=0), np.rint(counts), counts)


def order_merges(sites: Sites, ends: Ints, threshold: float, weights: Floats) -> Ints:
    """The edge that each merge takes."""
    sizes = cluster_weights(sites.of_point, len(sites.first_points), _counts(weights))
    merges, total_size = len(ends), float(sizes.sum())
    record = np.zeros(merges, np.bool_), np.empty(merges, np.int32)
    size_tree, cursors = new_size_tree(), np.zeros(2, np.int64)
    forest = _Forest(ends, *record, singletons(len(sizes)), sizes, sizes.view(np.int64), size_tree, cursors)
    for start in range(0, len(sizes), _SLICE):
        forest = _ready_for_slice(forest)
        _count_sites(start, min(len(sizes), start + _SLICE), forest)
    smallest, made = _Smallest(singletons(0), singletons(0), 0.0), 0
    while made < merges:
        forest, stop = _ready_for_slice(forest), min(merges, made + _SLICE)
        if (made := _merge(made, stop, forest, smallest, threshold, total_size)) < stop:
            smallest, cursors[_SMALLEST] = _list_smallest(forest, merges - made), 0
    return forest.taken


def _ready_for_slice(forest: _Forest) -> _Forest:
    current_run().stop_if_asked()
    return forest._replace(size_tree=with_room(forest.size_tree, min(_SLICE, len(forest.sizes))))


def _list_smallest(forest: _Forest, edges_left: int) -> _Smallest:
    edges, clusters = np.empty((2, 2 * edges_left), np.int32)
    count, limit = _find_smallest(forest, edges, clusters)
    order = np.argsort(forest.sizes[clusters[:count]], kind="stable")
    return _Smallest(edges[order], clusters[order], limit)


@kernel
def _count_sites(start: int, stop: int, forest: _Forest) -> None:
    for site in range(start, stop):
        _recount(forest, site, 1)


@kernel
def _find_smallest(forest: _Forest, edges: Ints, clusters: Ints) -> tuple[int, float]:
    """Lists them by length alone, and gives their number and the limit."""
    limit, count = np.inf, 0
    for size in forest.sizes:
        limit = min(limit, 2 * size)
    for edge in range(len(forest.ends)):
        if not forest.is_taken[edge]:
            for side in range(2):
                edges[count], clusters[count] = edge, find(forest.parents, forest.ends[edge, side])
                count += forest.sizes[clusters[count]] < limit
    return count, limit


@kernel
def _merge(start: int, stop: int, forest: _Forest, smallest: _Smallest, threshold: float, total_size: float) -> int:
    """Gives the merges made so far, and stops early if it needs a new list of the smallest clusters."""
    cursors = forest.cursors
    for merge in range(start, stop):
        if forest.size_tree.differences[0] > threshold * ((len(forest.ends) - merge) * total_size):
            if not _skip_merged(forest, smallest):
                return merge
            edge = smallest.edges[cursors[_SMALLEST]]
        else:
            while forest.is_taken[cursors[_SHORTEST]]:
                cursors[_SHORTEST] += 1
            edge = cursors[_SHORTEST]
        forest.is_taken[edge], forest.taken[merge] = True, edge
        _join(forest, find(forest.parents, forest.ends[edge, 0]), find(forest.parents, forest.ends[edge, 1]))
    return stop


@inlined
def _skip_merged(forest: _Forest, smallest: _Smallest) -> bool:
    """Moves the cursor to a cluster that is still below the limit, and says whether there is one."""
    while forest.cursors[_SMALLEST] < len(smallest.clusters):
        if forest.sizes[smallest.clusters[forest.cursors[_SMALLEST]]] < smallest.limit:
            return True
        forest.cursors[_SMALLEST] += 1
    return False


@inlined
def _join(forest: _Forest, one: int, other: int) -> None:
    _recount(forest, one, -1)
    _recount(forest, other, -1)
    unite(forest.parents, one, other)
    stays, goes = min(one, other), max(one, other)
    forest.sizes[stays], forest.sizes[goes] = forest.sizes[one] + forest.sizes[other], np.inf
    _recount(forest, stays, 1)


@inlined
def _recount(forest: _Forest, cluster: int, change: int) -> None:
    recount(forest.size_tree, forest.sizes[cluster], forest.size_bits[cluster], change)
