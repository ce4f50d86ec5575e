"""Random starts for methods that move centres, and the sample that they are tried on."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.compute.arithmetic import first_reaching
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import lane, load, smaller, spread
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.centers import cluster_means, squared_errors
from kume.algorithms.neighbors.metrics import (
    PACKET,
    PLAIN_EUCLIDEAN,
    keys_to_points,
    new_packet,
    put_in_packet,
)


def weighted_sample(points: Floats, size: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A lightweight coreset (Bachem, Lucic and Krause 2018): far points are drawn more often and weigh less, so a
    small remote cluster is not missed."""
    together = np.zeros(len(points), np.int32)
    remoteness = squared_errors(points, together, cluster_means(points, together, 1))
    rows, weights = np.empty(size, np.int32), np.empty(size)
    _draw(remoteness, random.random(size), rows, weights)
    return points.take(rows, axis=0), weights


def random_partition(count: int, k: int, random: np.random.Generator) -> Ints:
    labels = random.integers(k, size=count, dtype=np.int32)
    labels[random.choice(count, k, replace=False)] = np.arange(k)  # no cluster starts empty
    return labels


def kmeans_plus_plus(points: Floats, weights: Floats, k: int, starts: int, random: np.random.Generator) -> Floats:
    """Sets of k centres, by greedy k-means++ (Arthur and Vassilvitskii 2007): each next centre is the best of a
    packet of points drawn in proportion to their squared distance from the centres so far."""
    chosen = np.empty((starts, k), np.int32)
    count = len(points)

    def scratch() -> tuple[Floats, Floats, Floats, Floats, Ints]:
        return (
            new_packet(points),
            np.empty(count),
            np.empty(count),
            aligned((count, PACKET)),
            np.empty(PACKET, np.int32),
        )

    draws = random.random((starts, k, PACKET))
    together = max(1, (1 << 16) // (points.size * k))
    weights = weights if len(weights) else np.ones(count)
    map_chunks(_seed, starts, together, points, weights, draws, chosen, scratch=scratch)
    return points[chosen]


@kernel
def _draw(remoteness: Floats, draws: Floats, rows: Ints, weights: Floats) -> None:
    """One draw from each of equal slices of the total chance."""
    total = 0.0
    for value in remoteness:
        total += value
    floor = total / len(remoteness) if total > 0 else 1.0
    stride = (total + floor * len(remoteness)) / len(rows)
    row, reached = 0, remoteness[0] + floor
    for draw in range(len(rows)):
        target = (draw + draws[draw]) * stride
        while reached < target and row + 1 < len(remoteness):
            row += 1
            reached += remoteness[row] + floor
        rows[draw], weights[draw] = row, stride / (remoteness[row] + floor)


@kernel
def _seed(
    first: int,
    stop: int,
    points: Floats,
    weights: Floats,
    draws: Floats,
    chosen: Ints,
    scratch: tuple[Floats, Floats, Floats, Floats, Ints],
) -> None:
    packet, nearest, cumulative, keys, candidates = scratch
    count = len(points)
    for start in range(first, stop):
        nearest[:] = np.inf
        for center in range(chosen.shape[1]):
            total = 0.0
            for row in range(count):
                total += weights[row] * nearest[row] if center else weights[row]
                cumulative[row] = total
            for position in range(PACKET):
                draw = draws[start, center, position if center else 0]
                candidates[position] = first_reaching(cumulative, draw * total)
                put_in_packet(packet, position, points, candidates[position])

            errors = spread(0.0, PACKET)
            keys_to_points(PLAIN_EUCLIDEAN, packet, points, 0, count, keys)
            for row in range(count):
                errors += smaller(load(keys, (row, 0), PACKET), nearest[row]) * weights[row]
            best = 0
            for position in range(PACKET):
                # The margin keeps rounding from choosing between candidates that are equally good.
                if lane(errors, position) < lane(errors, best) * (1 - 1e-7):
                    best = position
            chosen[start, center] = candidates[best]
            for row in range(count):
                nearest[row] = min(nearest[row], keys[row, best])
