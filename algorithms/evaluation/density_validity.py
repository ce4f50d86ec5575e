"""Density-based clustering validation, DBCV (Moulavi and others 2014): how much sparser the gap to the nearest other
cluster is than the sparsest link within. Unlike the silhouette, it does not favour round clusters."""

from typing import NamedTuple

import numpy as np

from algorithms.arrays import Floats, Ints, Longs
from algorithms.compute.kernel import kernel
from algorithms.compute.threads import map_chunks
from algorithms.geometry.metrics import PACKET, Space, as_packets, lengths_from


class _Clusters(NamedTuple):
    """Points sorted by cluster."""

    space: Space
    packets: Floats
    bounds: Longs
    cores: Floats  # infinite, in the end, where a point is a leaf of its cluster's tree


def density_validity(space: Space, labels: Ints, judged: np.ndarray, dimensions: int) -> float | None:
    order = judged[np.argsort(labels[judged], kind="stable")]
    bounds = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
    sizes = np.diff(bounds)
    if not 1 < len(sizes) < len(order):
        return None
    space, count = space.subset(order), len(order)
    clusters = _Clusters(space, as_packets(space.points), bounds, np.empty(count))
    sparseness, separation = np.empty((2, len(sizes)))
    together = max(1, (1 << 18) * len(sizes) // count**2)

    def scratch() -> tuple[Floats, Floats, Ints, Ints]:
        return np.empty(count + PACKET), np.empty(count), np.empty(count, np.int32), np.empty(count, np.int32)

    map_chunks(_sparseness, len(sizes), together, clusters, dimensions, sparseness, scratch=scratch)
    map_chunks(_separation, len(sizes), together, clusters, separation, scratch=lambda: np.empty(count + PACKET))
    larger = np.maximum(sparseness, separation)
    defined = (sizes > 1) & (larger > 0)
    return float((sizes[defined] * (separation - sparseness)[defined] / larger[defined]).sum() / count)


@kernel
def _sparseness(
    first: int,
    last: int,
    clusters: _Clusters,
    dimensions: int,
    sparseness: Floats,
    scratch: tuple[Floats, Floats, Ints, Ints],
) -> None:
    """The longest inner edge of each cluster's tree of mutual reachability. The index depends on which of many equal
    edges the tree takes, so it is grown as the authors grow it: by Prim's method, from the first point."""
    space, packets, bounds, cores = clusters
    distances, reach, parents, degrees = scratch
    for cluster in range(first, last):
        start, stop = bounds[cluster], bounds[cluster + 1]
        for point in range(start, stop):
            lengths_from(space, packets, point, start, stop, distances)
            cores[point] = _core_distance(distances[start:stop], dimensions)
            reach[point], degrees[point] = np.inf, 0
        point = start
        for _ in range(stop - start - 1):
            lengths_from(space, packets, point, start, stop, distances)
            following, least = point, np.inf
            for other in range(start + 1, stop):
                if not degrees[other]:
                    through = max(distances[other], cores[point], cores[other])
                    if through < reach[other]:
                        reach[other], parents[other] = through, point
                    if reach[other] < least:
                        following, least = other, reach[other]
            point = following
            degrees[point] += 1
            degrees[parents[point]] += 1
        longest = longest_inner = 0.0
        for point in range(start + 1, stop):
            longest = max(longest, reach[point])
            if degrees[point] > 1 and degrees[parents[point]] > 1:
                longest_inner = max(longest_inner, reach[point])
        sparseness[cluster] = longest_inner or longest
        for point in range(start, stop if stop - start > 2 else start):
            cores[point] = cores[point] if degrees[point] > 1 else np.inf


@kernel
def _core_distance(distances: Floats, dimensions: int) -> float:
    """The power mean, of order −d, of the distances to the rest of the cluster. Copies add nothing."""
    nearest, total = np.inf, 0.0
    for distance in distances:
        nearest = distance if 0 < distance < nearest else nearest
    for distance in distances:
        total += (nearest / distance) ** dimensions if distance > 0 else 0.0
    return float(nearest * (total / (len(distances) - 1)) ** (-1 / dimensions)) if total else 0.0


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
