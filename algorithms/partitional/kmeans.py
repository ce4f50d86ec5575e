"""k-means: Lloyd's iteration from a given start, or from the best of several random ones. O(n k d) an iteration."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.random import Generator

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.models import Centers
from kume.algorithms.neighbors.nearest_center import Tiles, make_tiles
from kume.algorithms.partitional.lloyd import UNWEIGHTED, Partition, lloyd
from kume.algorithms.partitional.seeding import kmeans_plus_plus, random_partition, weighted_sample
from kume.algorithms.specs.partitional import StartedParams

Improvement = Callable[[Tiles, Floats, list[Partition], Generator], Partition]


def build(data: Points, params: StartedParams) -> Clustering:
    partition = fit(data, params)
    return clustering_of(partition, resolved=resolved_start(params))


def fit(data: Points, params: StartedParams, improve: Improvement | None = None) -> Partition:
    """`improve` may search on from the restarts' partitions, for a better one."""
    points, random = data.space.points, data.random()
    tiles, sample_size = make_tiles(points), max(10_000, 40 * params.k)
    given = None if isinstance(params.init, str) else given_start(data, params)
    sampled = given is None and len(points) > 2 * sample_size
    sample, weights = weighted_sample(points, sample_size, random) if sampled else (points, UNWEIGHTED)
    trial_tiles = make_tiles(sample) if sampled else tiles
    with progress.step(0, 0.3 if sampled else 1):
        with progress.step(0, 0.1 if improve else 1):
            starts = _random_starts(sample, weights, params, random) if given is None else [given]
            trials = _refined(trial_tiles, weights, starts, params)
            found = list(trials) if improve else [best_of(trials)]
        with progress.step(0.1, 1):
            best = improve(trial_tiles, weights, found, random) if improve else found[0]
    with progress.step(0.3, 1):
        return lloyd(tiles, best.centers, params.k, params.max_iterations) if sampled else best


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


def _random_starts(
    points: Floats, weights: Floats, params: StartedParams, random: Generator
) -> Iterable[Floats | Ints]:
    if params.init == "random_partition":
        return (random_partition(len(points), params.k, random) for _ in range(params.restarts))
    with progress.step(0, 0.3):
        return list(kmeans_plus_plus(points, weights, params.k, params.restarts, random))


def _refined(
    tiles: Tiles, weights: Floats, starts: Iterable[Floats | Ints], params: StartedParams
) -> Iterator[Partition]:
    count = params.restarts if isinstance(params.init, str) else 1
    for index, start in enumerate(starts):
        with progress.step(0.3 + 0.7 * index / count, 0.3 + 0.7 * (index + 1) / count):
            partition = lloyd(tiles, start, params.k, params.max_iterations, weights)
        yield partition
