"""k-means: Lloyd's iteration from a given start, or from the best of several random ones. O(n k d) an iteration."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.random import Generator

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.models import Centers
from kume.algorithms.neighbors.nearest_center import make_tiles
from kume.algorithms.partitional.lloyd import Lloyd, Partition
from kume.algorithms.partitional.seeding import coreset, kmeans_plus_plus, random_partition
from kume.algorithms.partitional.weights import weights_of
from kume.algorithms.specs.partitional import StartedParams

Improvement = Callable[[Lloyd, list[Partition], Generator], Partition]


def build(data: Points, params: StartedParams) -> Clustering:
    partition = fit(data, params)
    return clustering_of(partition, resolved=resolved_start(params))


def fit(data: Points, params: StartedParams, improve: Improvement | None = None) -> Partition:
    """`improve` may search on from the restarts' partitions, for a better one."""
    points, weights, random = data.space.points, weights_of(data), data.random()

    def lloyd_on(points: Floats, weights: Floats) -> Lloyd:
        return Lloyd(make_tiles(points), weights, params.k, params.max_iterations)

    def search(lloyd: Lloyd) -> Partition:
        if improve is None:
            return best_of(_restarts(lloyd, data, params, random))
        with progress.step(0, 0.1):
            population = list(_restarts(lloyd, data, params, random))
        with progress.step(0.1, 1):
            return improve(lloyd, population, random)

    sample_size = max(10_000, 40 * params.k)
    if len(points) <= 2 * sample_size or not isinstance(params.init, str):
        return search(lloyd_on(points, weights))
    with progress.step(0, 0.3):
        best = search(lloyd_on(*coreset(points, weights, sample_size, random)))
    with progress.step(0.3, 1):
        return lloyd_on(points, weights).run(best.centers)


def best_of(partitions: Iterable[Partition]) -> Partition:
    # The margin keeps rounding from choosing between partitions that are equally good.
    return reduce(lambda best, other: other if other.error < best.error * (1 - 1e-9) else best, partitions)


def given_start(data: Points, params: StartedParams) -> Floats | Ints:
    if isinstance(params.init[0], list):
        return data.prepare(np.array(params.init, np.float64))
    return np.array(params.init, np.int32)[data.rows]


def resolved_start(params: StartedParams) -> dict[str, Any]:
    return {} if isinstance(params.init, str) else {"restarts": 1}


def clustering_of(partition: Partition, resolved: dict[str, Any]) -> Clustering:
    details = {
        "squared_error": partition.error,
        "iterations": partition.iterations,
        "converged": partition.converged,
    }
    values = {"squared_error": partition.squared_errors}
    return Clustering(
        partition.labels,
        Centers(),
        resolved,
        details,
        cluster_values=values,
        cluster_arrays={"centers": partition.centers},
    )


def _restarts(lloyd: Lloyd, data: Points, params: StartedParams, random: Generator) -> Iterable[Partition]:
    starts: Iterable[Floats | Ints]
    if params.init == "kmeans++":
        with progress.step(0, 0.3):
            starts = kmeans_plus_plus(lloyd.points, lloyd.weights, params.k, params.restarts, random)
    elif params.init == "random_partition":
        starts = (random_partition(len(lloyd.points), params.k, random) for _ in range(params.restarts))
    else:
        yield lloyd.run(given_start(data, params))
        return
    with progress.step(0.3, 1):
        for start in progress.steps(starts, params.restarts):
            yield lloyd.run(start)
