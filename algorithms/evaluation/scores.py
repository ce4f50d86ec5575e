"""Gathers a result's scores."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.evaluation.agreement import adjusted_rand, contingency
from kume.algorithms.evaluation.copies import samples, weights_of
from kume.algorithms.evaluation.density_validity import density_validity
from kume.algorithms.evaluation.dispersion import dispersion_scores
from kume.algorithms.evaluation.information import mutual_information_scores
from kume.algorithms.evaluation.labels import Numbering, largest
from kume.algorithms.evaluation.silhouette import silhouette
from kume.algorithms.neighbors.metrics import HAVERSINE, MATRIX, Space
from kume.algorithms.specs.result import NOISE, Confusion, Scores

_SILHOUETTE_ROWS = 5000
_DBCV_ROWS = 1000


class Truth(NamedTuple):
    codes: Ints  # a class for each point, or a negative number where it is unknown
    classes: list[str]


def internal_scores(space: Space, numbering: Numbering, weights: Floats | None, seed: int) -> Scores:
    labels, scores = numbering.labels, Scores()
    clustered = np.flatnonzero(labels >= 0)
    for_silhouette, for_dbcv = samples(clustered, weights, seed, _SILHOUETTE_ROWS, _DBCV_ROWS)
    scores.silhouette_sample_size = _SILHOUETTE_ROWS if len(clustered) > _SILHOUETTE_ROWS else None
    scores.dbcv_sample_size = _DBCV_ROWS if len(clustered) > _DBCV_ROWS else None
    scores.silhouette = silhouette(space, labels, for_silhouette)
    dimensions = 2 if space.metric.kind in (HAVERSINE, MATRIX) else space.points.shape[1]
    scores.dbcv = density_validity(space, labels, for_dbcv, dimensions)
    if space.metric.has_means:
        scores.davies_bouldin, scores.calinski_harabasz = dispersion_scores(
            space.points, labels, numbering.sizes, weights
        )
    return scores


def add_truth_scores(scores: Scores, numbering: Numbering, weights: Floats | None, truth: Truth) -> Confusion | None:
    known = truth.codes >= 0
    if not known.any():
        return None
    table = contingency(numbering.labels[known], truth.codes[known], weights_of(known, weights))
    scores.adjusted_rand = adjusted_rand(table)
    scores.normalized_mutual_info, scores.adjusted_mutual_info = mutual_information_scores(table)
    majorities = np.maximum.reduceat(table.counts, np.flatnonzero(np.diff(table.rows, prepend=-1)))
    scores.purity = float(majorities.sum() / table.counts.sum())

    is_noise = table.rows >= table.first_noise_row
    clusters, classes = largest(numbering.sizes), largest(table.column_totals)
    columns = np.append(clusters, len(numbering.sizes)) if is_noise.any() else clusters
    cells = np.where(is_noise, len(numbering.sizes), table.rows)
    shown = np.isin(cells, columns) & np.isin(table.columns, classes)
    counts = np.zeros((len(classes), len(columns)))
    np.add.at(
        counts,
        (np.searchsorted(classes, table.columns[shown]), np.searchsorted(columns, cells[shown])),
        table.counts[shown],
    )
    labels = [*numbering.shown[clusters].tolist(), NOISE][: len(columns)]
    return Confusion(classes=[truth.classes[index] for index in classes], clusters=labels, counts=counts.tolist())
