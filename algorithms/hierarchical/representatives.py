"""Agglomeration in which a cluster is a few points, and clusters are as close as their closest. Linear memory.

With one representative at the mean this is centroid linkage, with one at the midpoint of its parts' it is median
linkage, and with several it is CURE.
"""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.compute.arithmetic import first_place, squared_distance
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import lane, lane_min, load, select, smaller, spread, store
from kume.algorithms.hierarchical.closest_pair import (
    Merging,
    front,
    note_nearest,
    record_merge,
    run_merges,
    start_from_neighbors,
)
from kume.algorithms.hierarchical.hierarchy import Hierarchy, hierarchy_of
from kume.algorithms.neighbors.centers import measured_from
from kume.algorithms.neighbors.metrics import (
    PACKET,
    PLAIN_EUCLIDEAN,
    Space,
    as_packets,
    keys_to_points,
    squared_distances,
)
from kume.algorithms.neighbors.union_find import singletons

_END = -1


class _Clusters(NamedTuple):
    points: Floats
    means: Floats
    weights: Floats  # of each cluster
    next_member: Ints  # each cluster's members are a linked list, from its own number
    last_member: Ints
    packets: Floats  # the representatives: a cluster's take the places of its first members
    places: Ints  # of each member
    owners: Ints  # of each place
    keys: Floats  # scratch for each place
    own: Floats  # scratch for one cluster's representatives
    own_keys: Floats  # scratch
    members: Ints  # scratch
    gaps: Floats  # scratch


def by_representatives(
    space: Space, weights: Floats | None, most: int, shrink: float, midpoints: bool = False
) -> Hierarchy:
    merging = start_from_neighbors(Space(space.points))
    _merge_all(merging, space, weights, most, shrink, midpoints)
    return hierarchy_of(merging.ends, merging.heights)


def _merge_all(
    merging: Merging, space: Space, weights: Floats | None, most: int, shrink: float, midpoints: bool
) -> None:
    count, features = space.points.shape
    points = measured_from(space.points[0], space.points)
    packets, most = as_packets(points), min(most, count)
    owners = np.minimum(singletons(len(merging.keys)), count - 1)
    packets[-1, :, (count - 1) % PACKET + 1 :] = np.inf
    links = np.full(count, _END, np.int32), singletons(count)
    scratch = (
        aligned(owners.shape),
        np.empty((most, features)),
        aligned((most, PACKET)),
        np.empty(count, np.int32),
        np.empty(count),
    )
    means = points if shrink == 1 else points.copy()  # fully shrunk, a cluster never looks at its members again
    weights = np.ones(count) if weights is None else weights.copy()
    clusters = _Clusters(points, means, weights, links[0], links[1], packets, singletons(count), owners, *scratch)

    def merge_some(start: int, stop: int) -> int:
        nonlocal clusters
        clusters = clusters._replace(packets=clusters.packets[: _compact_places(clusters)])
        return _merge(start, stop, merging, clusters, float(shrink), midpoints, space.metric.unit)

    run_merges(count - 1, points.size * most, merge_some)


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
        clusters.weights[stays] += clusters.weights[goes]
        share = 0.5 if midpoints else clusters.weights[goes] / clusters.weights[stays]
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
            place = clusters.places[member]
            clusters.packets[place // PACKET, 0, place % PACKET] = np.inf
            member = clusters.next_member[member]


@kernel
def _compact_places(clusters: _Clusters) -> int:
    """Moves the places still in use to the front, in order, and gives the number of packets that they fill."""
    packets, used = clusters.packets, 0
    for member in range(len(clusters.places)):
        place = clusters.places[member]
        if place == _END or packets[place // PACKET, 0, place % PACKET] == np.inf:
            clusters.places[member] = _END
            continue
        if used < place:
            for feature in range(packets.shape[1]):
                packets[used // PACKET, feature, used % PACKET] = packets[place // PACKET, feature, place % PACKET]
        clusters.places[member], clusters.owners[used] = used, clusters.owners[place]
        used += 1
    for place in range(used, used + -used % PACKET):
        packets[place // PACKET, 0, place % PACKET] = np.inf
    return (used + PACKET - 1) // PACKET


@inlined
def _represent(clusters: _Clusters, cluster: int, size: int, shrink: float) -> None:
    """Chooses members farthest first, starting from the mean, and moves each towards it."""
    points, members, gaps, mean = clusters.points, clusters.members, clusters.gaps, clusters.means[cluster]
    count = min(size, len(clusters.own))
    choosing = size > count and shrink < 1
    candidates, member = size if choosing else count, cluster
    for index in range(candidates):
        members[index], member = member, clusters.next_member[member]
    chosen = 0
    for turn in range(count):
        if choosing:
            previous, farthest = mean if turn == 0 else points[members[chosen]], -1.0
            for index in range(size):
                gap = squared_distance(points[np.uint32(members[index])], previous)
                gaps[index] = gap if turn < 2 else min(gaps[index], gap)
                if gaps[index] > farthest:
                    chosen, farthest = index, gaps[index]
        else:
            chosen = turn
        place = clusters.places[members[turn]]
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
        place = clusters.places[member]
        for feature in range(own.shape[1]):
            own[count, feature] = clusters.packets[place // PACKET, feature, place % PACKET]
        member, count = clusters.next_member[member], count + 1
    least, places = spread(np.inf, PACKET), spread(0, PACKET)
    for packet in range(len(clusters.packets)):
        keys = squared_distances(clusters.packets[packet], own, 0)
        if count > 1:
            keys_to_points(PLAIN_EUCLIDEAN, clusters.packets[packet], own, 1, count, clusters.own_keys)
            for index in range(count - 1):
                keys = smaller(load(clusters.own_keys, (index, 0), PACKET), keys)
        keys = select(load(clusters.owners, packet * PACKET, PACKET) != cluster, keys, np.inf)
        store(clusters.keys, packet * PACKET, keys)
        least, places = smaller(keys, least), select(keys < least, packet * PACKET, places)
    nearest, runner_up = clusters.owners[first_place(least, places)], spread(np.inf, PACKET)
    for first in range(0, len(clusters.packets) * PACKET, PACKET):
        is_other = load(clusters.owners, first, PACKET) != nearest
        runner_up = smaller(select(is_other, load(clusters.keys, first, PACKET), np.inf), runner_up)
    note_nearest(merging, cluster, nearest, lane(lane_min(least), 0), merges)
    merging.runners_up[cluster] = min(lane(lane_min(runner_up), 0), 1e300)  # merged clusters are infinite
