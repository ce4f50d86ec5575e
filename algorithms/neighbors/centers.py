"""Clusters' means, and the spread around them. Labels run from 0, and points with a negative label are left out."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.arithmetic import squared_distance
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks

_UNWEIGHTED = np.empty(0)  # stands for None in a kernel, which then compiles once for both cases


def cluster_sizes(labels: Ints, clusters: int) -> Longs:
    sizes = np.zeros(clusters, np.int64)
    _count(labels, sizes)
    return sizes


def cluster_totals(values: Floats, labels: Ints, clusters: int) -> Floats:
    totals = np.zeros(clusters)
    _add_up(values, labels, totals)
    return totals


def cluster_weights(labels: Ints, clusters: int, weights: Floats | None) -> Floats:
    """Each cluster's total weight. Without weights, each point weighs 1."""
    if weights is None:
        return cluster_sizes(labels, clusters).astype(np.float64)
    return cluster_totals(weights, labels, clusters)


def cluster_means(points: Floats, labels: Ints, clusters: int, weights: Floats | None = None) -> Floats:
    means, anchors = np.zeros((clusters, points.shape[1])), np.full(clusters, -1, np.int32)
    sizes = cluster_weights(labels, clusters, weights)
    _average(points, labels, _UNWEIGHTED if weights is None else weights, anchors, sizes, means)
    return means


def measured_from(origin: Floats, points: Floats, in_place: bool = False) -> Floats:
    """Without a large offset, means lose no precision."""
    offsets = points if in_place else np.empty_like(points)
    _subtract(points, origin, offsets)
    return offsets


def squared_errors(points: Floats, labels: Ints, centers: Floats) -> Floats:
    """Each point's squared distance to its own cluster's centre."""
    errors = np.zeros(len(points))
    map_chunks(_squared_errors, len(points), (1 << 18) // points.shape[1] + 1, points, labels, centers, errors)
    return errors


@kernel
def _count(labels: Ints, sizes: Longs) -> None:
    for label in labels:
        if label >= 0:
            sizes[label] += 1


@kernel
def _add_up(values: Floats, labels: Ints, totals: Floats) -> None:
    for row in range(len(labels)):
        if labels[row] >= 0:
            totals[labels[row]] += values[row]


@kernel
def _average(points: Floats, labels: Ints, weights: Floats, anchors: Ints, sizes: Floats, means: Floats) -> None:
    """Sums differences from a member of the cluster, so that a large offset costs no precision."""
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0:
            if anchors[label] < 0:
                anchors[label] = row
            anchor = np.uint32(anchors[label])
            if len(weights):
                weight = weights[row]
                for feature in range(points.shape[1]):
                    means[label, feature] += weight * (points[row, feature] - points[anchor, feature])
            else:
                for feature in range(points.shape[1]):
                    means[label, feature] += points[row, feature] - points[anchor, feature]
    for label in range(len(means)):
        if sizes[label]:
            for feature in range(points.shape[1]):
                means[label, feature] = points[anchors[label], feature] + means[label, feature] / sizes[label]


@kernel
def _squared_errors(start: int, stop: int, points: Floats, labels: Ints, centers: Floats, errors: Floats) -> None:
    for row in range(np.uint64(start), np.uint64(stop)):
        if labels[row] >= 0:
            errors[row] = squared_distance(points[row], centers[labels[row]])


@kernel
def _subtract(points: Floats, origin: Floats, offsets: Floats) -> None:
    for row in range(len(points)):
        for feature in range(len(origin)):
            offsets[row, feature] = points[row, feature] - origin[feature]
