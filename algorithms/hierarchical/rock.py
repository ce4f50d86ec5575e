"""ROCK (Guha, Rastogi and Shim 1999). Two rows' links are their common neighbours; a row is not its own neighbour.
When links run out before k clusters are left, all but the k largest are noise."""

import math

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import SLACK
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import bit_count, bits
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.hierarchical.closest_pair import (
    Merging,
    front,
    note_nearest,
    record_merge,
    run_merges,
    start_merging,
)
from kume.algorithms.models import NearestRows
from kume.algorithms.neighbors.centers import cluster_sizes
from kume.algorithms.neighbors.metrics import PACKET, Space, as_packets, keys_to_point
from kume.algorithms.neighbors.union_find import components
from kume.algorithms.specs.hierarchical import RockParams
from kume.algorithms.specs.result import NOISE


def build(data: Points, params: RockParams) -> Clustering:
    space, count = data.space, len(data.space.points)
    neighbors, links = np.zeros((count, -(-count // 64)), np.int64), np.empty((count, count))
    with progress.step(0, 0.2):
        map_chunks(_mark_neighbors, count, 64, space, as_packets(space.points), (1 - params.theta) * SLACK, neighbors)
    with progress.step(0.2, 0.6):
        map_chunks(_count_links, count, min(64, (1 << 27) // neighbors.size + 1), neighbors, links)
    merging, expected = start_merging(count), np.empty(count + 1)
    _fill_powers(1 + 2 * (1 - params.theta) / (1 + params.theta), expected)
    with progress.step(0.6, 1):
        map_chunks(_first_looks, count, 256, merging, links, expected, quietly=True)
        made = run_merges(count - params.k, 16 * count, _merge, merging, links, expected)
    labels = components(count, merging.ends[:made], np.ones(made, np.bool_))
    largest = np.argsort(-cluster_sizes(labels, count - made), kind="stable")[: params.k]
    labels[~np.isin(labels, largest)] = NOISE
    ran_out = ["Links ran out, so the smaller clusters are noise: lower params.theta to link more rows."]
    return Clustering(
        labels, NearestRows(), details={"merges": made}, warnings=ran_out if made < count - params.k else []
    )


@kernel
def _mark_neighbors(start: int, stop: int, space: Space, packets: Floats, reach: float, neighbors: np.ndarray) -> None:
    count = len(space.points)
    for row in range(start, stop):
        for first in range(0, count, PACKET):
            near = bits(keys_to_point(space.metric, packets[first // PACKET], space.points, row) <= reach)
            neighbors[row, first // 64] |= (near & (1 << min(PACKET, count - first)) - 1) << first % 64
        neighbors[row, row // 64] &= ~(1 << row % 64)


@kernel
def _count_links(start: int, stop: int, neighbors: np.ndarray, links: Floats) -> None:
    for other in range(len(links)):
        for row in range(start, stop):
            common = 0
            for word in range(neighbors.shape[1]):
                common += bit_count(neighbors[row, word] & neighbors[other, word])
            links[row, other] = common if row != other else 0


@kernel
def _fill_powers(exponent: float, powers: Floats) -> None:
    for size in range(len(powers)):
        powers[size] = math.pow(size, exponent)


@kernel
def _first_looks(start: int, stop: int, merging: Merging, links: Floats, expected: Floats) -> None:
    for cluster in range(start, stop):
        _look(merging, links, expected, cluster, 0)


@kernel
def _merge(start: int, stop: int, merging: Merging, links: Floats, expected: Floats) -> int:
    sizes: Ints = merging.sizes
    for merge in range(start, stop):
        while True:
            cluster, is_true = front(merging)
            if is_true:
                break
            _look(merging, links, expected, cluster, merge)
        if merging.keys[cluster] == 0:
            return merge
        stays, goes = record_merge(merging, cluster, merge)
        sizes[stays], sizes[goes] = sizes[stays] + sizes[goes], 0
        for other in range(len(links)):
            if links[goes, other] and sizes[other] and other != stays:
                links[stays, other] = links[other, stays] = links[stays, other] + links[goes, other]
        _look(merging, links, expected, stays, merge + 1)
    return stop


@kernel
def _look(merging: Merging, links: Floats, expected: Floats, cluster: int, merges: int) -> None:
    """The key is minus the goodness: the links between two clusters, over those expected of their sizes."""
    sizes, best, greatest = merging.sizes, cluster, 0.0
    for other in range(len(links)):
        if links[cluster, other] and sizes[other]:
            size, other_size = sizes[cluster], sizes[other]
            goodness = links[cluster, other] / (expected[size + other_size] - (expected[size] + expected[other_size]))
            if goodness > greatest:
                best, greatest = other, goodness
    note_nearest(merging, cluster, best, -greatest, merges)
