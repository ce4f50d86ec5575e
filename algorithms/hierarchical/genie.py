"""Genie (Gagolewski, Bartoszuk and Cena 2016): single linkage, except that while the Gini index of the cluster sizes
is above a threshold, only an edge at a smallest cluster may be taken. A merge's height is the longest edge so far."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Ints, Longs
from kume.algorithms.clustering import Points
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.geometry.edges import Edges
from kume.algorithms.hierarchical.agglomerative import single_links
from kume.algorithms.hierarchical.hierarchy import Hierarchy, cut, hierarchy_over
from kume.algorithms.neighbors.centers import cluster_sizes
from kume.algorithms.neighbors.metrics import lengths
from kume.algorithms.neighbors.sites import Sites
from kume.algorithms.neighbors.union_find import find, singletons, unite
from kume.algorithms.specs.hierarchical import GenieParams

__all__ = ["build", "cut", "genie"]


class _Census(NamedTuple):
    """The cluster sizes that occur, ascending, and how often. There are at most √(2n) of them."""

    sizes: Longs
    counts: Longs


def build(data: Points, params: GenieParams) -> Hierarchy:
    return genie(*single_links(data.space), params.gini_threshold)


def genie(sites: Sites, links: Edges, gini_threshold: float) -> Hierarchy:
    count = len(sites.first_points)
    sizes, taken = cluster_sizes(sites.of_point, count), np.empty(count - 1, np.int32)
    room = int((2 * len(sites.of_point)) ** 0.5) + 3
    census = _Census(np.zeros(room, np.int64), np.zeros(room, np.int64))
    following = np.arange(1, count + 1, dtype=np.int32)
    _order_merges(links.ends, sizes, float(gini_threshold), census, singletons(count), following, taken)
    heights = lengths(sites.tree.metric, np.maximum.accumulate(links.keys[taken]))
    return hierarchy_over(sites.first_points, sites.of_point, links.ends.take(taken, axis=0), heights)


@kernel
def _order_merges(
    ends: Ints, sizes: Longs, threshold: float, census: _Census, parents: Ints, following: Ints, taken: Ints
) -> None:
    """The unused edges are a linked list: `following[i]` comes after edge i − 1, and holds an edge's number plus 1."""
    kinds = differences = total = 0
    for size in sizes:
        kinds, gaps = _count(census, kinds, size, 1)
        differences, total = differences + gaps, total + size
    before, smallest = 0, 0  # no edge up to `before` touches a cluster of the smallest size
    for merge in range(len(ends)):
        previous = 0
        if differences > threshold * ((len(ends) - merge) * total):
            if census.sizes[0] != smallest:
                before, smallest = 0, census.sizes[0]
            while (
                min(
                    sizes[find(parents, ends[following[before] - 1, 0])],
                    sizes[find(parents, ends[following[before] - 1, 1])],
                )
                != smallest
            ):
                before = following[before]
            previous = before
        edge = following[previous]
        following[previous], taken[merge] = following[edge], edge - 1
        if edge == before:
            before = 0
        one, other = find(parents, ends[edge - 1, 0]), find(parents, ends[edge - 1, 1])
        merged = sizes[one] + sizes[other]
        for size, change in ((sizes[one], -1), (sizes[other], -1), (merged, 1)):
            kinds, gaps = _count(census, kinds, size, change)
            differences += change * gaps
        unite(parents, one, other)
        sizes[min(one, other)] = merged


@inlined
def _count(census: _Census, kinds: int, size: int, change: int) -> tuple[int, int]:
    """Adds or removes one cluster. Gives the number of kinds, and the sum of its differences from all the others."""
    sizes, counts = census
    gaps = place = 0
    for kind in range(kinds):
        gaps += counts[kind] * abs(sizes[kind] - size)
        place += sizes[kind] < size
    if place == kinds or sizes[place] != size:
        for kind in range(kinds, place, -1):
            sizes[kind], counts[kind] = sizes[kind - 1], counts[kind - 1]
        sizes[place], counts[place], kinds = size, 0, kinds + 1
    counts[place] += change
    if not counts[place]:
        kinds -= 1
        for kind in range(place, kinds):
            sizes[kind], counts[kind] = sizes[kind + 1], counts[kind + 1]
    return kinds, gaps
