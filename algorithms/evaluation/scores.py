"""Gathers a result's scores."""

import numpy as np

from algorithms.arrays import Ints
from algorithms.evaluation.agreement import adjusted_rand, contingency
from algorithms.evaluation.dispersion import dispersion_scores
from algorithms.evaluation.labels import Numbering
from algorithms.evaluation.silhouette import silhouette
from algorithms.geometry.metrics import HAVERSINE, Space
from algorithms.specs.result import Scores

SAMPLE_SIZE = 5000


def score(space: Space, numbering: Numbering, truth: Ints | None, seed: int) -> Scores:
    """`truth` has a class for each point, or −1 where that is unknown."""
    labels, scores = numbering.labels, Scores()
    judged = np.flatnonzero(labels >= 0)
    if len(judged) > SAMPLE_SIZE:
        judged = np.random.default_rng(seed).choice(judged, SAMPLE_SIZE, replace=False)
        scores.silhouette_sample_size = SAMPLE_SIZE
    scores.silhouette = silhouette(space, labels, judged)
    if space.metric.kind <= HAVERSINE:  # means make sense only where the metric is Euclidean underneath
        scores.davies_bouldin, scores.calinski_harabasz = dispersion_scores(space.points, labels, numbering.sizes)
    if truth is not None and (known := truth >= 0).any():
        scores.adjusted_rand = adjusted_rand(contingency(labels[known], truth[known]))
    return scores
