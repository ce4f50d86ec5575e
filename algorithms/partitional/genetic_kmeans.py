"""Genetic k-means (Krishna and Murty 1999), with the crossover and mutation of Gribel and Vidal (2019)."""

from functools import partial

import numpy as np
from numpy.random import Generator

from kume.algorithms.arrays import Flags, Floats
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import first_reaching
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.neighbors.centers import squared_errors
from kume.algorithms.partitional import kmeans
from kume.algorithms.partitional.lloyd import Lloyd, Partition
from kume.algorithms.partitional.weights import weighted
from kume.algorithms.specs.partitional import GeneticParams

_SAME = 1e-7  # partitions whose errors are this close count as one


def build(data: Points, params: GeneticParams) -> Clustering:
    clustering = kmeans.clustering_of(kmeans.fit(data, params, partial(_evolve, params)), kmeans.resolved_start(params))
    clustering.details["generations"] = params.generations
    return clustering


def _evolve(params: GeneticParams, lloyd: Lloyd, population: list[Partition], random: Generator) -> Partition:
    def parent() -> Partition:
        return kmeans.best_of(population[index] for index in random.integers(len(population), size=2))

    for _ in progress.steps(range(params.generations), params.generations):
        one, other = parent(), parent()
        child = one.centers.copy()
        _cross(child, other.centers, random.random(params.k) < 0.5, np.zeros(params.k, np.bool_))
        far = _draw_far_point(squared_errors(lloyd.points, one.labels, one.centers), lloyd.weights, random.random())
        child[random.integers(params.k)] = lloyd.points[far]
        refined = lloyd.run(child)
        errors = np.array([member.error for member in population])
        worst = int((errors >= errors.max() * (1 - _SAME)).argmax())
        if refined.error < errors[worst] and np.abs(errors - refined.error).min() > _SAME * refined.error:
            population[worst] = refined
    return kmeans.best_of(population)


@kernel
def _cross(child: Floats, other: Floats, takes: Flags, matched: Flags) -> None:
    """Matches each centre with the other parent's nearest free one, and takes some of those instead."""
    for center in range(len(child)):
        partner, least = 0, np.inf
        for candidate in range(len(other)):
            if not matched[candidate]:
                squares = 0.0
                for feature in range(child.shape[1]):
                    squares += (child[center, feature] - other[candidate, feature]) ** 2
                if squares < least:
                    partner, least = candidate, squares
        matched[partner] = True
        if takes[center]:
            for feature in range(child.shape[1]):
                child[center, feature] = other[partner, feature]


@kernel
def _draw_far_point(errors: Floats, weights: Floats, draw: float) -> int:
    total = 0.0
    for row in range(len(errors)):
        total += weighted(errors[row], weights, row)
        errors[row] = total
    return first_reaching(errors, draw * total)
