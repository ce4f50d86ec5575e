"""k-means: Lloyd's iteration from a given start, or from the best of several random ones. O(n k d) an iteration."""

import math
from typing import Any

import numpy as np

from algorithms.arrays import Floats, Ints
from algorithms.compute import progress
from algorithms.geometry.distinct import require_distinct
from algorithms.geometry.nearest_center import Tiles, make_tiles
from algorithms.partitional.lloyd import UNWEIGHTED, Partition, lloyd
from algorithms.partitional.seeding import kmeans_plus_plus, random_partition, weighted_sample
from algorithms.problem import Clustering, Problem
from algorithms.specs.partitional import StartedParams


def build(problem: Problem, params: StartedParams) -> Clustering:
    partition = fit(problem, params)
    return clustering_of(partition, resolved=resolved_start(params))


def fit(problem: Problem, params: StartedParams) -> Partition:
    points = problem.space.points
    require_distinct(points, params.k)
    tiles = make_tiles(points)
    if not isinstance(params.init, str):
        return lloyd(tiles, given_start(problem, params), params.k, params.max_iterations)

    random, sample_size = problem.random(), max(10_000, 40 * params.k)
    if len(points) <= 2 * sample_size:
        return _best_of_restarts(tiles, UNWEIGHTED, params, random)
    with progress.step(0, 0.3):
        sample, weights = weighted_sample(points, sample_size, random)
        start = _best_of_restarts(make_tiles(sample), weights, params, random).centers
    with progress.step(0.3, 1):
        return lloyd(tiles, start, params.k, params.max_iterations)


def given_start(problem: Problem, params: StartedParams) -> Floats | Ints:
    if isinstance(params.init[0], list):
        return problem.prepare(np.array(params.init, np.float64))
    return np.array(params.init, np.int32)[problem.rows]


def resolved_start(params: StartedParams) -> dict[str, Any]:
    return {} if isinstance(params.init, str) else {"restarts": 1}


def clustering_of(partition: Partition, resolved: dict[str, Any]) -> Clustering:
    model = {
        "squared_error": math.fsum(partition.squared_errors),
        "iterations": partition.iterations,
        "converged": partition.converged,
    }
    values = {"squared_error": partition.squared_errors}
    return Clustering(partition.labels, resolved, model, cluster_values=values, centers=partition.centers)


def _best_of_restarts(tiles: Tiles, weights: Floats, params: StartedParams, random: np.random.Generator) -> Partition:
    k, restarts = params.k, params.restarts
    with progress.step(0, 0.3):
        seeds = kmeans_plus_plus(tiles.points, weights, k, restarts, random) if params.init == "kmeans++" else None
    best, least = None, math.inf
    for restart in range(restarts):
        start = random_partition(len(tiles.points), k, random) if seeds is None else seeds[restart]
        with progress.step(0.3 + 0.7 * restart / restarts, 0.3 + 0.7 * (restart + 1) / restarts):
            partition = lloyd(tiles, start, k, params.max_iterations, weights)
        # The margin keeps rounding from choosing between partitions that are equally good.
        if (error := math.fsum(partition.squared_errors)) < least * (1 - 1e-9):
            best, least = partition, error
    assert best is not None
    return best
