"""Density-based clustering validation, DBCV (Moulavi and others 2014): how much sparser the gap to the nearest other
cluster is than the sparsest link within. Unlike the silhouette, it does not favour round clusters."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.arithmetic import place_of_least
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import Vector, lane, lane_min, lane_sum, larger, load, select, smaller, spread, store
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.evaluation.copies import Sample
from kume.algorithms.neighbors.metrics import PACKET, Space, as_packets, lengths_from


class _Clusters(NamedTuple):
    """Points sorted by cluster."""

    space: Space
    packets: Floats
    bounds: Longs
    cores: Floats  # infinite, in the end, where a point is a leaf of its cluster's tree


class _Prim(NamedTuple):
    """One thread's working memory for growing a cluster's tree."""

    distances: Floats
    waiting_cores: Floats  # infinite for any point that is not waiting to join
    reach: Floats  # likewise: each waiting point's shortest link to the tree
    links: Floats  # the link by which it joined
    parents: Longs
    degrees: Longs


def density_validity(space: Space, labels: Ints, judged: Sample, dimensions: int) -> float | None:
    """Weights set each cluster's share of the mean. Densities count a row once, as copies would be infinitely dense."""
    order, _, weights = judged.take(np.argsort(labels[judged.rows], kind="stable"))
    bounds = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
    sizes = np.diff(bounds)
    if not 1 < len(sizes) < len(order):
        return None
    space, count = space.subset(order), len(order)
    clusters = _Clusters(space, as_packets(space.points), bounds, np.empty(count))
    sparseness, separation = np.empty((2, len(sizes)))
    together = max(1, (1 << 18) * len(sizes) // count**2)

    def scratch() -> _Prim:
        floats, ints = np.full((4, count + PACKET), np.inf), np.zeros((2, count + PACKET), np.int64)
        return _Prim(*floats, *ints)

    map_chunks(_sparseness, len(sizes), together, clusters, dimensions, sparseness, scratch=scratch)
    map_chunks(_separation, len(sizes), together, clusters, separation, scratch=lambda: np.empty(count + PACKET))
    scale = np.maximum(sparseness, separation)
    defined = (sizes > 1) & (scale > 0)
    totals = np.add.reduceat(weights, bounds[:-1])
    return float((totals[defined] * (separation - sparseness)[defined] / scale[defined]).sum() / totals.sum())


@kernel
def _sparseness(first: int, last: int, clusters: _Clusters, dimensions: int, sparseness: Floats, prim: _Prim) -> None:
    """The longest inner edge of each cluster's tree of mutual reachability."""
    space, packets, bounds, cores = clusters
    for cluster in range(first, last):
        start, stop = bounds[cluster], bounds[cluster + 1]
        for point in range(start, stop):
            lengths_from(space, packets, point, start, stop, prim.distances)
            prim.distances[stop : stop + PACKET] = 0  # lanes past the cluster are then skipped, as copies are
            cores[point] = prim.waiting_cores[point] = _core_distance(prim.distances, start, stop, dimensions)
        _grow_tree(clusters, start, stop, prim)
        longest = longest_inner = 0.0
        for point in range(start + 1, stop):
            longest = max(longest, prim.links[point])
            if prim.degrees[point] > 1 and prim.degrees[prim.parents[point]] > 1:
                longest_inner = max(longest_inner, prim.links[point])
        sparseness[cluster] = longest_inner or longest
        if stop - start > 2:  # a smaller tree has only leaves, and keeps them
            for point in range(start, stop):
                if prim.degrees[point] <= 1:
                    cores[point] = np.inf


@inlined
def _core_distance(distances: Floats, start: int, stop: int, dimensions: int) -> float:
    """The power mean, of order −d, of the distances to the rest of the cluster. Copies add nothing."""
    least, totals = spread(np.inf, PACKET), spread(0.0, PACKET)
    for first in range(start, stop, PACKET):
        some = load(distances, first, PACKET)
        least = select(some > 0.0, smaller(some, least), least)
    nearest = lane(lane_min(least), 0)
    for first in range(start, stop, PACKET):
        some = load(distances, first, PACKET)
        totals += _raised(select(some > 0.0, nearest / some, 0.0), dimensions)
    total = lane(lane_sum(totals), 0)
    return float(nearest * (total / (stop - start - 1)) ** (-1 / dimensions)) if total else 0.0


@inlined
def _raised(base: Vector, power: int) -> Vector:
    """By repeated squaring, since the power may be in the hundreds."""
    product = spread(1.0, PACKET)
    while power:
        product, base, power = product * base if power & 1 else product, base * base, power >> 1
    return product


@inlined
def _grow_tree(clusters: _Clusters, start: int, stop: int, prim: _Prim) -> None:
    """The index depends on which of many equal edges the tree takes, so it is grown as the authors grow it: by Prim's
    method, from the first point."""
    point = start
    prim.waiting_cores[point] = np.inf
    for _ in range(stop - start - 1):
        lengths_from(clusters.space, clusters.packets, point, start, stop, prim.distances)
        for first in range(start, stop, PACKET):
            cores = larger(load(prim.waiting_cores, first, PACKET), clusters.cores[point])
            through, reach = larger(load(prim.distances, first, PACKET), cores), load(prim.reach, first, PACKET)
            store(prim.reach, first, select(through < reach, through, reach))
            store(prim.parents, first, select(through < reach, point, load(prim.parents, first, PACKET)))
        point = start + place_of_least(prim.reach[start : stop + (start - stop) % PACKET])
        prim.links[point], prim.reach[point], prim.waiting_cores[point] = prim.reach[point], np.inf, np.inf
        prim.degrees[point] += 1
        prim.degrees[prim.parents[point]] += 1


@kernel
def _separation(first: int, last: int, clusters: _Clusters, separation: Floats, distances: Floats) -> None:
    space, packets, bounds, cores = clusters
    for cluster in range(first, last):
        least = np.inf
        for point in range(bounds[cluster], bounds[cluster + 1]):
            if cores[point] < least:
                lengths_from(space, packets, point, 0, len(cores), distances)
                distances[bounds[cluster] : bounds[cluster + 1]] = np.inf
                for other in range(len(cores)):
                    if distances[other] < least:
                        least = min(least, max(distances[other], cores[point], cores[other]))
        separation[cluster] = least
