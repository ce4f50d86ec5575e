"""Genie's order of merges where sizes are counts of rows. Few different sizes occur, so plain scans are about twice
as fast as the structures that weights need."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Ints, Longs
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.run import current_run
from kume.algorithms.neighbors.centers import cluster_sizes
from kume.algorithms.neighbors.sites import Sites
from kume.algorithms.neighbors.union_find import find, singletons, unite

_SLICE = 1 << 18


class _Census(NamedTuple):
    """The cluster sizes that occur, ascending, and how often. There are at most √(2n) of them."""

    sizes: Longs
    counts: Longs


class _Forest(NamedTuple):
    """The unused edges are a linked list: `following[i]` comes after edge i − 1, and holds an edge's number plus 1."""

    ends: Ints  # of the edges, shortest first
    following: Ints
    parents: Ints
    sizes: Longs  # at each root
    taken: Ints  # the edge of each merge


class _State(NamedTuple):
    kinds: int  # of size
    differences: int  # between the sizes of all pairs of clusters
    before: int = 0  # no edge up to this one touches a cluster of the smallest size
    smallest: int = 0


def order_merges(sites: Sites, ends: Ints, threshold: float) -> Ints:
    """The edge that each merge takes."""
    count, rows = len(sites.first_points), len(sites.of_point)
    room = int((2 * rows) ** 0.5) + 3
    census = _Census(np.zeros(room, np.int64), np.zeros(room, np.int64))
    following, sizes = np.arange(1, count + 1, dtype=np.int32), cluster_sizes(sites.of_point, count)
    forest = _Forest(ends, following, singletons(count), sizes, np.empty(count - 1, np.int32))
    state = _State(*_count_sites(census, sizes))
    for start in range(0, len(ends), _SLICE):
        current_run().stop_if_asked()
        state = _State(*_merge(start, min(len(ends), start + _SLICE), forest, census, threshold, rows, state))
    return forest.taken


@kernel
def _count_sites(census: _Census, sizes: Longs) -> tuple[int, int]:
    kinds = differences = 0
    for size in sizes:
        kinds, gaps = _count(census, kinds, size, 1)
        differences += gaps
    return kinds, differences


@kernel
def _merge(
    start: int, stop: int, forest: _Forest, census: _Census, threshold: float, rows: int, state: _State
) -> tuple[int, int, int, int]:
    ends, following, parents, sizes, taken = forest
    kinds, differences, before, smallest = state
    for merge in range(start, stop):
        previous = 0
        if differences > threshold * ((len(ends) - merge) * rows):
            if census.sizes[0] != smallest:
                before, smallest = 0, census.sizes[0]
            while _smaller_end(forest, following[before] - 1) != smallest:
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
    return kinds, differences, before, smallest


@inlined
def _smaller_end(forest: _Forest, edge: int) -> int:
    one, other = find(forest.parents, forest.ends[edge, 0]), find(forest.parents, forest.ends[edge, 1])
    return int(min(forest.sizes[one], forest.sizes[other]))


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
