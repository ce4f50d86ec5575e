"""A typical row of each cluster, and rows on its boundary. Labels run from 0, and negative ones are left out."""

from functools import cache

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import bits, load, multiply_add, select, spread, store
from kume.algorithms.evaluation.copies import samples, unweighted
from kume.algorithms.neighbors.centers import cluster_means, squared_errors
from kume.algorithms.neighbors.metrics import PACKET, Space, as_packets, lengths_from

_CANDIDATES = 256


def landmarks(space: Space, labels: Ints, count: int, weights: Floats | None) -> tuple[list[int], list[list[int]]]:
    if not space.metric.has_means:
        found = [_by_distances(space, np.flatnonzero(labels == label), weights) for label in range(count)]
        return [typical for typical, _ in found], [boundary for _, boundary in found]
    # The row nearest the mean; and the farthest in each of several directions, all of them corners of the hull.
    points, means = space.points, cluster_means(space.points, labels, count, weights)
    typical, corners = np.zeros(count, np.int64), np.zeros((count, PACKET), np.int64)
    best_so_far = np.full(count, np.inf), np.full((count, PACKET), -np.inf)
    _scan(
        points,
        labels,
        means,
        squared_errors(points, labels, means),
        _directions(points.shape[1]),
        *best_so_far,
        typical,
        corners,
    )
    return typical.tolist(), [sorted(set(rows)) for rows in corners.tolist()]


@cache
def _directions(features: int) -> Floats:
    if features == 2:
        angles = (np.arange(PACKET) + 0.3) * 2 * np.pi / PACKET  # off the axes, along which a grid's rows would tie
        return np.array([np.cos(angles), np.sin(angles)])
    half = np.random.default_rng(0).normal(size=(features, PACKET // 2))
    return np.hstack([half, -half])


def _by_distances(space: Space, members: Longs, weights: Floats | None) -> tuple[int, list[int]]:
    """Among some members spread through the cluster: the medoid, and those farthest from the rest."""
    if weights is None:
        sample = unweighted(members[:: len(members) // _CANDIDATES + 1])
    else:
        (sample,) = samples(members, weights, 0, _CANDIDATES)
    members = sample.rows
    among = space.subset(members)
    packets, distances = as_packets(among.points), np.empty((len(members), len(members) + PACKET))
    for row in range(len(members)):
        lengths_from(among, packets, row, 0, len(members), distances[row])
    ranked = members[np.argsort((distances[:, : len(members)] * sample.stands_for).sum(axis=1), kind="stable")]
    return int(ranked[0]), sorted(ranked[-max(1, min(PACKET // 2, len(members) // 4)) :].tolist())


@kernel
def _scan(
    points: Floats,
    labels: Ints,
    means: Floats,
    errors: Floats,
    directions: Floats,
    least: Floats,
    reaches: Floats,
    typical: Longs,
    corners: Longs,
) -> None:
    for row in range(len(labels)):
        label = labels[row]
        if label < 0:
            continue
        if errors[row] < least[label]:
            least[label], typical[label] = errors[row], row
        along = spread(0.0, PACKET)
        for feature in range(points.shape[1]):
            along = multiply_add(
                load(directions, (feature, 0), PACKET), points[row, feature] - means[label, feature], along
            )
        farther = along > load(reaches, (label, 0), PACKET)
        if bits(farther):
            store(reaches, (label, 0), select(farther, along, load(reaches, (label, 0), PACKET)))
            store(corners, (label, 0), select(farther, row, load(corners, (label, 0), PACKET)))
