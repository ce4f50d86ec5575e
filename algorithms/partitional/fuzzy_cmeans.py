"""Fuzzy c-means (Dunn 1973; Bezdek 1981): minimises J = Σ uᵐ d². A point on a centre belongs wholly to it."""

import math

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import lane, lane_sum, load, multiply_add, select, smaller, spread, store
from kume.algorithms.models import Centers
from kume.algorithms.neighbors.metrics import PACKET
from kume.algorithms.partitional import soft
from kume.algorithms.partitional.kmeans import resolved_start
from kume.algorithms.partitional.soft import (
    BLOCK,
    Block,
    Moments,
    Output,
    add_moments,
    fill_block,
    real_lanes,
    write_output,
)
from kume.algorithms.specs.partitional import FuzzyParams


def build(data: Points, params: FuzzyParams) -> Clustering:
    with progress.step(0, 0.2):
        centers, _ = soft.start(data, params)
    arguments = (
        data.space.points,
        params.k,
        soft.FIRST_ORDER,
        soft.padded_weights(data),
        centers,
        float(params.fuzziness),
    )
    previous = math.inf
    with progress.step(0.2, 1):
        for iterations in progress.iterations(params.max_iterations, typical=30):  # noqa: B007
            objective, moments = soft.run_pass(_update_memberships, *arguments, soft.NO_OUTPUT)
            soft.move_centers(centers, moments)
            if converged := previous - objective <= params.tolerance * objective:
                break
            previous = objective
    output = soft.new_output(data.space.points, params.k)
    with progress.step(1, 1):
        objective, _ = soft.run_pass(_update_memberships, *arguments, output)
    details = {"objective": objective, "iterations": iterations, "converged": converged}
    return Clustering(
        output.labels,
        Centers(),
        resolved_start(params),
        details,
        cluster_arrays={"centers": centers},
        memberships=output.memberships,
    )


@kernel
def _update_memberships(
    start: int,
    stop: int,
    points: Floats,
    moments: Moments,
    weights: Floats,
    centers: Floats,
    power: float,
    output: Output,
    block: Block,
) -> float:
    """Memberships go to the output, if there is one; otherwise their powers go into the moments. Gives J."""
    memberships, objective, final = block.memberships, spread(0.0, PACKET), len(output.labels) > 0
    for first in range(start, stop, BLOCK):
        count = fill_block(block, points, first, stop)
        for column in range(0, count, PACKET):
            least, total = spread(np.inf, PACKET), spread(0.0, PACKET)
            for cluster in range(len(centers)):
                squares = spread(0.0, PACKET)
                for feature in range(centers.shape[1]):
                    gap = load(block.points, (feature, column), PACKET) - centers[cluster, feature]
                    squares = multiply_add(gap, gap, squares)
                store(memberships, (cluster, column), squares)
                least = smaller(squares, least)
            for cluster in range(len(centers)):
                squares = load(memberships, (cluster, column), PACKET)
                ratio = select(
                    squares == least, 1.0, least / squares
                )  # against the nearest, so that no power overflows
                ratio = ratio if power == 2 else ratio ** (1 / (power - 1))
                store(memberships, (cluster, column), ratio)
                total += ratio
            scale = real_lanes(column, count) / total
            terms = least * (scale if power == 2 else scale ** (power - 1))
            objective += terms * load(weights, first + column, PACKET) if len(weights) else terms
            for cluster in range(len(centers)):
                membership = load(memberships, (cluster, column), PACKET) * scale
                if not final:
                    membership = membership * membership if power == 2 else membership**power
                store(memberships, (cluster, column), membership)
        if final:
            write_output(memberships, first, count, output)
        else:
            add_moments(block, count, weights[first:], centers, moments)
    return float(lane(lane_sum(objective), 0))
