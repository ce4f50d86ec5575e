"""CLARA (Kaufman and Rousseeuw 1990): PAM on samples, each of which includes the best medoids so far."""

from algorithms.compute import progress
from algorithms.geometry.decimals import on_integers
from algorithms.geometry.distinct import draw_sample
from algorithms.partitional.medoids import IMPROVEMENT, Medoids
from algorithms.partitional.pam import pam
from algorithms.problem import Clustering, Problem
from algorithms.specs.partitional import ClaraParams

_MOST_PASSES = 1000


def build(problem: Problem, params: ClaraParams) -> Clustering:
    space, random = on_integers(problem.space), problem.random()
    size = params.sample_size or 40 + 2 * params.k
    samples = params.samples if size < len(space.points) else 1
    best = None
    for index in range(samples):
        sample = draw_sample(space, size, params.k, random, best.rows if best else None)
        with progress.step(index / samples, (index + 1) / samples):
            medoids = Medoids(space, sample[pam(space.subset(sample), params.k, _MOST_PASSES)[0].rows])
        if best is None or medoids.cost < best.cost * IMPROVEMENT:
            best = medoids
    assert best is not None
    return best.clustering(problem, {"sample_size": size})
