"""The sphere's weights: minimise βᵀKβ subject to Σβ = 1 and 0 ≤ β ≤ cap.

At the optimum f = Kβ equals one level at the free points, lies below it at the capped and above it at the rest. Each
round solves for a working set, the free points and the worst violators, by sequential minimal optimisation with
second-order selection (Fan, Chen and Lin 2005) and, where that crawls, Newton steps. Then f is brought up to
date everywhere.
"""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Longs, aligned
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import dot, first_place, total
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import (
    exponential,
    lane,
    lane_min,
    larger,
    load,
    select,
    smaller,
    spread,
    store,
)
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.graph.svc.kernel_sum import add_values, kernel_sum
from kume.algorithms.graph.svc.newton import newton_descent
from kume.algorithms.neighbors.metrics import PACKET, as_packets, squared_distances

_TOLERANCE = 2e-8  # of the level; well inside the contour's own
_LARGEST_SET = 4096
_STEPS_A_POINT = 2  # before Newton steps take over
_MOST_ROUNDS = 2000


class Sphere(NamedTuple):
    weights: Floats
    level: float
    objective: float
    iterations: int
    converged: bool


def smallest_sphere(points: Floats, caps: Floats, q: float) -> Sphere:
    weights, values = _first_weights(points, caps, q), np.zeros(len(points))
    add_values(kernel_sum(points, weights, q), points, values)
    iterations, converged = 0, False
    for _ in range(_MOST_ROUNDS):
        lowest, highest = values[weights < caps].min(), values[weights > 0].max()
        if converged := bool(highest - lowest <= _TOLERANCE * highest):
            break
        progress.report(math.log((highest - lowest) / highest) / math.log(_TOLERANCE))
        chosen = _working_set(weights, caps, values)
        goal = max(0.5 * _TOLERANCE * highest, 0.01 * (highest - lowest))
        improved, steps = _solve(points[chosen], weights[chosen], caps[chosen], values[chosen], q, goal)
        add_values(kernel_sum(points[chosen], improved - weights[chosen], q), points, values)
        weights[chosen] = improved
        iterations += steps
    free = values[(weights > 0) & (weights < caps)]
    level = total(free) / len(free) if len(free) else (values[weights > 0].max() + values[weights == 0].min()) / 2
    return Sphere(weights, float(level), dot(weights, values), iterations, converged)


def _first_weights(points: Floats, caps: Floats, q: float) -> Floats:
    """Caps the points where the data is thinnest, as the optimum mostly does."""
    stride = len(points) // 4000 + 1
    density = np.zeros(len(points))
    add_values(kernel_sum(points[::stride], caps[::stride], q), points, density)
    weights = np.zeros(len(points))
    _fill_in_order(np.argsort(density, kind="stable"), caps, weights)
    return weights


def _working_set(weights: Floats, caps: Floats, values: Floats) -> Longs:
    free = np.flatnonzero((weights > 0) & (weights < caps))
    violators = max(256, min(len(free), _LARGEST_SET // 5))
    if len(weights) <= 2 * violators:
        return np.arange(len(weights))
    if len(free) > _LARGEST_SET - 2 * violators:
        by_value, half = free[np.argsort(values[free], kind="stable")], _LARGEST_SET // 2 - violators
        free = np.concatenate([by_value[:half], by_value[-half:]])
    empty, capped = np.flatnonzero(weights == 0), np.flatnonzero(weights == caps)
    level = np.median(values[free]) if len(free) else values[capped].max()
    too_low = _spread_out(empty, level - values[empty], violators)
    too_high = _spread_out(capped, values[capped] - level, violators)
    return np.sort(np.concatenate([free, too_low, too_high]))


def _spread_out(members: Longs, violations: Floats, count: int) -> Longs:
    """The worst violator in each of `count` runs of the tree's order. The worst overall would share a few spots."""
    if len(members) <= count:
        return members
    worst = np.sort(np.argsort(-violations, kind="stable")[: max(count, np.count_nonzero(violations > 0))])
    length = -(-len(worst) // count)
    runs = np.pad(worst, (0, -len(worst) % length), mode="edge").reshape(-1, length)
    chosen: Longs = members[runs[np.arange(len(runs)), violations[runs].argmax(axis=1)]]
    return chosen


def _solve(points: Floats, weights: Floats, caps: Floats, values: Floats, q: float, goal: float) -> tuple[Floats, int]:
    count, packets = len(points), as_packets(points)
    padding = (0, len(packets) * PACKET - count)
    matrix = aligned((count, len(packets) * PACKET))
    map_chunks(_fill_matrix, count, 256, points, packets, q, matrix, quietly=True)
    weights, caps, values = (np.pad(each, padding) for each in (weights, caps, values))
    steps = _optimise(matrix, weights, caps, values, goal, _STEPS_A_POINT * count)
    if steps == _STEPS_A_POINT * count:
        newton_descent(matrix, weights, caps, values)
    return weights[:count], steps


@kernel
def _fill_in_order(order: Longs, caps: Floats, weights: Floats) -> None:
    left = 1.0
    for point in order:
        weights[point] = caps[point] if caps[point] <= left + 1e-12 else left
        left -= weights[point]
        if left <= 1e-12:
            return


@kernel
def _fill_matrix(start: int, stop: int, points: Floats, packets: Floats, q: float, matrix: Floats) -> None:
    for row in range(start, stop):
        for packet in range(len(packets)):
            exponents = larger(squared_distances(packets[packet], points, row) * -q, -100.0)  # no slow subnormals
            store(matrix, (row, packet * PACKET), exponential(exponents))


@kernel
def _optimise(matrix: Floats, weights: Floats, caps: Floats, values: Floats, goal: float, most_steps: int) -> int:
    """Moves weight between the pair of points that lowers the objective most, until no pair differs by the goal."""
    taker = giver = 0
    amount = 0.0
    for step in range(most_steps):
        taker, gap = _update_and_choose_taker(matrix, weights, caps, values, taker, giver, amount)
        if gap <= goal:
            return step
        giver = _choose_giver(matrix, weights, values, taker)
        room = caps[taker] - weights[taker]
        amount = min((values[giver] - values[taker]) / max(2 - 2 * matrix[taker, giver], 1e-15), room, weights[giver])
        # Rounding must not leave a point a hair from its bound, where it would pass for free.
        weights[taker] = caps[taker] if amount >= room - 1e-12 * caps[taker] else weights[taker] + amount
        weights[giver] = 0.0 if amount >= weights[giver] * (1 - 1e-12) else weights[giver] - amount
    return most_steps


@inlined
def _update_and_choose_taker(
    matrix: Floats, weights: Floats, caps: Floats, values: Floats, taker: int, giver: int, amount: float
) -> tuple[int, float]:
    """The lowest point that can take weight, and how far it lies below the highest that can give."""
    lowest = negated_highest = spread(np.inf, PACKET)
    places = spread(0, PACKET)
    for first in range(0, len(values), PACKET):
        change = load(matrix, (taker, first), PACKET) - load(matrix, (giver, first), PACKET)
        updated, held = load(values, first, PACKET) + change * amount, load(weights, first, PACKET)
        store(values, first, updated)
        lower = (held < load(caps, first, PACKET)) & (updated < lowest)
        lowest, places = select(lower, updated, lowest), select(lower, first, places)
        negated_highest = smaller(select(held > 0.0, 0.0 - updated, np.inf), negated_highest)
    return first_place(lowest, places), -lane(lane_min(negated_highest), 0) - lane(lane_min(lowest), 0)


@inlined
def _choose_giver(matrix: Floats, weights: Floats, values: Floats, taker: int) -> int:
    best, places = spread(0.0, PACKET), spread(0, PACKET)
    for first in range(0, len(values), PACKET):
        excess = larger(load(values, first, PACKET) - values[taker], 0.0)
        change = excess * excess / smaller(load(matrix, (taker, first), PACKET) - 1.0, -1e-15)
        better = (load(weights, first, PACKET) > 0.0) & (change < best)
        best, places = select(better, change, best), select(better, first, places)
    return first_place(best, places)
