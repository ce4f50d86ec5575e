"""Agglomeration in which a cluster is a few points, and clusters are as close as their closest. Linear memory.

With one representative at the mean this is centroid linkage, with one at the midpoint of its parts' it is median
linkage, and with several it is CURE.
"""

import math
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Floats, Ints
from algorithms.compute.arithmetic import first_place
from algorithms.compute.kernel import inlined, kernel
from algorithms.compute.lanes import lane, lane_min, load, select, smaller, spread
from algorithms.geometry.metrics import PACKET, Space, as_packets, squared_distances
from algorithms.hierarchical.closest_pair import (
    Merging,
    front,
    note_nearest,
    record_merge,
    run_merges,
    start_from_neighbors,
)
from algorithms.hierarchical.hierarchy import Hierarchy, hierarchy_of

_END = -1


class _Clusters(NamedTuple):
    points: Floats
    means: Floats
    next_member: Ints  # each cluster's members are a linked list, from its own number
    last_member: Ints
    packets: Floats  # the representatives: a cluster's take the places of its first members
    owners: Ints
    own: Floats  # scratch for one cluster's representatives
    members: Ints  # scratch
    gaps: Floats  # scratch


def by_representatives(space: Space, most: int, shrink: float, midpoints: bool = False) -> Hierarchy:
    count, features = space.points.shape
    points, most = space.points - space.points[0], min(most, count)
    merging, packets = start_from_neighbors(Space(points)), as_packets(points)
    owners = np.minimum(np.arange(len(merging.keys), dtype=np.int32), count - 1)
    packets[-1, :, (count - 1) % PACKET + 1 :] = np.inf
    links = np.full(count, _END, np.int32), np.arange(count, dtype=np.int32)
    scratch = np.empty((most, features)), np.empty(count, np.int32), np.empty(count)
    clusters = _Clusters(points, points.copy(), links[0], links[1], packets, owners, *scratch)
    run_merges(count - 1, _merge, merging, clusters, float(shrink), midpoints, space.metric.unit)
    return hierarchy_of(merging.ends, merging.heights)


@kernel
def _merge(
    start: int, stop: int, merging: Merging, clusters: _Clusters, shrink: float, midpoints: bool, unit: float
) -> int:
    for merge in range(start, stop):
        while True:
            cluster, is_true = front(merging)
            if is_true:
                break
            _look(merging, clusters, cluster, merge)
        stays, goes = record_merge(merging, cluster, merge)
        merging.heights[merge] = math.sqrt(merging.heights[merge]) * unit
        merging.sizes[stays] += merging.sizes[goes]
        share = 0.5 if midpoints else merging.sizes[goes] / merging.sizes[stays]
        for feature in range(clusters.points.shape[1]):
            clusters.means[stays, feature] += share * (clusters.means[goes, feature] - clusters.means[stays, feature])
        _clear_places(clusters, goes)
        clusters.next_member[clusters.last_member[stays]] = goes
        clusters.last_member[stays] = clusters.last_member[goes]
        _represent(clusters, stays, merging.sizes[stays], shrink)
        _look(merging, clusters, stays, merge + 1)
    return stop


@inlined
def _clear_places(clusters: _Clusters, member: int) -> None:
    for _ in range(len(clusters.own)):
        if member != _END:
            clusters.packets[member // PACKET, 0, member % PACKET] = np.inf
            member = clusters.next_member[member]


@inlined
def _represent(clusters: _Clusters, cluster: int, size: int, shrink: float) -> None:
    """Chooses members farthest first, starting from the mean, and moves each towards it."""
    points, members, gaps, mean = clusters.points, clusters.members, clusters.gaps, clusters.means[cluster]
    choosing = size > len(clusters.own) and shrink < 1
    member = cluster
    for index in range(size if choosing else min(size, len(clusters.own))):
        members[index], member = member, clusters.next_member[member]
    chosen = 0
    for turn in range(min(size, len(clusters.own))):
        if choosing:
            previous, farthest = mean if turn == 0 else points[members[chosen]], -1.0
            for index in range(size):
                gap = 0.0
                for feature in range(len(mean)):
                    gap += (points[np.uint32(members[index]), feature] - previous[feature]) ** 2
                gaps[index] = gap if turn < 2 else min(gaps[index], gap)
                if gaps[index] > farthest:
                    chosen, farthest = index, gaps[index]
        else:
            chosen = turn
        place = members[turn]
        clusters.owners[place] = cluster
        for feature in range(len(mean)):
            value = points[members[chosen], feature]
            clusters.packets[place // PACKET, feature, place % PACKET] = mean[feature] + (1 - shrink) * (
                value - mean[feature]
            )


@kernel
def _look(merging: Merging, clusters: _Clusters, cluster: int, merges: int) -> None:
    own, count, member = clusters.own, 0, cluster
    while member != _END and count < len(own):
        for feature in range(own.shape[1]):
            own[count, feature] = clusters.packets[member // PACKET, feature, member % PACKET]
        member, count = clusters.next_member[member], count + 1
    least, places = spread(np.inf, PACKET), spread(0, PACKET)
    for packet in range(len(clusters.packets)):
        keys = squared_distances(clusters.packets[packet], own, 0)
        for index in range(1, count):
            keys = smaller(squared_distances(clusters.packets[packet], own, index), keys)
        nearer = (keys < least) & (load(clusters.owners, packet * PACKET, PACKET) != cluster)
        least, places = select(nearer, keys, least), select(nearer, packet * PACKET, places)
    note_nearest(merging, cluster, clusters.owners[first_place(least, places)], lane(lane_min(least), 0), merges)
