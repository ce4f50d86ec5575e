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
    arguments = data.space.points, params.k, soft.FIRST_ORDER, centers, float(params.fuzziness)
    iterations, converged, previous = 0, False, math.inf
    while not converged and iterations < params.max_iterations:
        with progress.step(1 - 24 / (iterations + 30), 1 - 24 / (iterations + 31)):
            objective, moments = soft.run_pass(_grade, *arguments, soft.NO_OUTPUT)
        soft.move_centers(centers, moments)
        iterations, converged, previous = (
            iterations + 1,
            previous - objective <= params.tolerance * objective,
            objective,
        )
    output = soft.new_output(data.space.points, params.k)
    with progress.step(1, 1):
        objective, _ = soft.run_pass(_grade, *arguments, output)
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
def _grade(
    start: int, stop: int, points: Floats, moments: Moments, centers: Floats, power: float, output: Output, block: Block
) -> float:
    """Memberships go to the output, if there is one; otherwise their powers go into the moments. Gives J."""
    shares, objective, final = block.shares, spread(0.0, PACKET), len(output.labels) > 0
    for first in range(start, stop, BLOCK):
        count = fill_block(block, points, first, stop)
        for column in range(0, count, PACKET):
            least, total = spread(np.inf, PACKET), spread(0.0, PACKET)
            for cluster in range(len(centers)):
                keys = spread(0.0, PACKET)
                for feature in range(centers.shape[1]):
                    gap = load(block.points, (feature, column), PACKET) - centers[cluster, feature]
                    keys = multiply_add(gap, gap, keys)
                store(shares, (cluster, column), keys)
                least = smaller(keys, least)
            for cluster in range(len(centers)):
                keys = load(shares, (cluster, column), PACKET)
                ratio = select(keys == least, 1.0, least / keys)  # against the nearest, so that no power overflows
                ratio = ratio if power == 2 else ratio ** (1 / (power - 1))
                store(shares, (cluster, column), ratio)
                total += ratio
            scale = real_lanes(column, count) / total
            objective += least * (scale if power == 2 else scale ** (power - 1))
            for cluster in range(len(centers)):
                share = load(shares, (cluster, column), PACKET) * scale
                store(shares, (cluster, column), share if final else share * share if power == 2 else share**power)
        if final:
            write_output(shares, first, count, output)
        else:
            add_moments(block, count, centers, moments)
    return float(lane(lane_sum(objective), 0))
