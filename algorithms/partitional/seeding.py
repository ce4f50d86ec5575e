"""Random starts for methods that move centres, and the sample that they are tried on."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.compute.arithmetic import first_reaching, total
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import lane, load, smaller, spread
from kume.algorithms.compute.run import current_run
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.centers import cluster_means, squared_errors
from kume.algorithms.neighbors.metrics import (
    PACKET,
    PLAIN_EUCLIDEAN,
    keys_to_points,
    new_packet,
    put_in_packet,
)
from kume.algorithms.partitional.weights import capped, weighted, weighted_total

# In products of a coordinate with a candidate's.
_LEAST_WORK = 1 << 20  # that is worth a thread
_MOST_WORK = 1 << 29  # between two looks for an interrupt


class _Scratch(NamedTuple):
    candidates: Ints
    packet: Floats  # the candidates' coordinates
    to_candidates: Floats  # each point's squared distance to each
    to_nearest: Floats  # and to the nearest centre so far
    cumulative: Floats  # the running total of the points' chances


def coreset(points: Floats, weights: Floats, size: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A lightweight coreset (Bachem, Lucic and Krause 2018), and its weights. Points far from the mean are drawn more
    often and weigh less, so a small remote cluster is not missed."""
    # Uncapped, a few heavy points could take every draw, and leave nothing to place the other centres on.
    chances = capped(weights, size // 4) if len(weights) else weights
    one_cluster = np.zeros(len(points), np.int32)
    mean = cluster_means(points, one_cluster, 1, chances if len(weights) else None)
    errors = squared_errors(points, one_cluster, mean)
    rows, stands_for = np.empty(size, np.int32), np.empty(size)
    mass = total(chances) if len(weights) else float(len(points))
    _draw(errors, weighted_total(errors, chances), chances, mass, random.random(size), rows, stands_for)
    if len(weights):
        stands_for *= weights[rows] / chances[rows]
    return points.take(rows, axis=0), stands_for


def random_partition(count: int, k: int, random: np.random.Generator) -> Ints:
    labels = random.integers(k, size=count, dtype=np.int32)
    labels[random.choice(count, k, replace=False)] = np.arange(k)  # no cluster starts empty
    return labels


def kmeans_plus_plus(points: Floats, weights: Floats, k: int, starts: int, random: np.random.Generator) -> Floats:
    """Sets of k centres, by greedy k-means++ (Arthur and Vassilvitskii 2007): each next centre is the best of a
    packet of points drawn in proportion to their squared distance from the centres so far."""
    count, chosen = len(points), np.empty((starts, k), np.int32)
    draws = random.random((starts, k, PACKET))
    weights = weights if len(weights) else np.ones(count)
    work = points.size * PACKET  # to choose one centre
    at_once = max(1, _MOST_WORK // work)

    def new_scratch() -> _Scratch:
        candidates = np.empty(PACKET, np.int32)
        return _Scratch(candidates, new_packet(points), aligned((count, PACKET)), np.empty(count), np.empty(count))

    def seed(first: int, stop: int, scratch: _Scratch) -> None:
        for start in range(first, stop):
            for center in range(0, k, at_once):
                current_run().stop_if_asked()
                _choose(center, min(k, center + at_once), points, weights, draws[start], chosen[start], scratch)

    map_chunks(seed, starts, max(1, _LEAST_WORK // (work * k)), scratch=new_scratch)
    return points[chosen]


@kernel
def _draw(
    errors: Floats, error: float, weights: Floats, mass: float, draws: Floats, rows: Ints, stands_for: Floats
) -> None:
    """Draws one point from each of equal slices of the total chance. A point's chance is its weight times the sum of
    its own error and the mean error. `error` and `mass` are the totals of the errors and of the weights."""
    mean_error = error / mass if error > 0 else 1.0
    stride = (error + mean_error * mass) / len(rows)
    row, reached = 0, weighted(errors[0] + mean_error, weights, 0)
    for draw in range(len(rows)):
        target = (draw + draws[draw]) * stride
        while reached < target and row + 1 < len(errors):
            row += 1
            reached += weighted(errors[row] + mean_error, weights, row)
        rows[draw], stands_for[draw] = row, stride / (errors[row] + mean_error)


@kernel
def _choose(
    first: int, stop: int, points: Floats, weights: Floats, draws: Floats, chosen: Ints, scratch: _Scratch
) -> None:
    """Chooses these centres of one start. The scratch carries on from the earlier ones."""
    candidates, packet, to_candidates, to_nearest, cumulative = scratch
    for center in range(first, stop):
        is_first = center == 0  # which is a single draw, by weight alone
        chance = 0.0
        for row in range(len(points)):
            chance += weights[row] if is_first else weights[row] * to_nearest[row]
            cumulative[row] = chance
        for position in range(PACKET):
            candidates[position] = first_reaching(cumulative, draws[center, position] * chance)
            put_in_packet(packet, position, points, candidates[position])
        keys_to_points(PLAIN_EUCLIDEAN, packet, points, 0, len(points), to_candidates)

        best = 0 if is_first else _best_candidate(to_candidates, to_nearest, weights)
        chosen[center] = candidates[best]
        for row in range(len(points)):
            to_nearest[row] = to_candidates[row, best] if is_first else min(to_nearest[row], to_candidates[row, best])


@inlined
def _best_candidate(to_candidates: Floats, to_nearest: Floats, weights: Floats) -> int:
    """The one that leaves the least squared error."""
    errors, best = spread(0.0, PACKET), 0
    for row in range(len(to_nearest)):
        errors += smaller(load(to_candidates, (row, 0), PACKET), to_nearest[row]) * weights[row]
    for position in range(PACKET):
        # The margin keeps rounding from choosing between candidates that are equally good.
        if lane(errors, position) < lane(errors, best) * (1 - 1e-7):
            best = position
    return best
