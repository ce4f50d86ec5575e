"""Describes each cluster in the user's own terms."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.evaluation.copies import weights_of
from kume.algorithms.evaluation.dates import Calendar
from kume.algorithms.evaluation.labels import Numbering, largest
from kume.algorithms.evaluation.landmarks import landmarks
from kume.algorithms.evaluation.rules import cluster_rules
from kume.algorithms.neighbors.centers import cluster_means
from kume.algorithms.neighbors.metrics import MATRIX
from kume.algorithms.preparation.prepare import Prepared
from kume.algorithms.preparation.steps import unit_vectors
from kume.algorithms.specs.result import Cluster


def describe(
    prepared: Prepared, numbering: Numbering, values: dict[str, np.ndarray]
) -> tuple[list[Cluster], float | None]:
    """The largest clusters, and their rules' agreement. `values` holds the algorithm's own figures, by its labels."""
    described, space = largest(numbering.sizes), prepared.space
    count = len(described)
    places = np.full(len(numbering.sizes) + 1, -1, np.int32)  # noise, as index −1, reads the extra one
    places[described] = np.arange(count)
    labels = numbering.labels if count == len(numbering.sizes) else places[numbering.labels]
    centers = _centers(prepared, labels, count)
    typical, boundaries = landmarks(space, labels, count, prepared.weights) if prepared.is_whole() else ([], [])
    has_rules = count > 1 and space.metric.kind != MATRIX
    rules, agreement = cluster_rules(prepared, labels, count) if has_rules else ([], None)
    clusters = [
        Cluster(
            label=int(numbering.shown[label]),
            size=float(numbering.sizes[label]),
            center=centers[place],
            typical_row=int(prepared.rows[typical[place]]) if typical else None,
            boundary_rows=prepared.rows[boundaries[place]].tolist() if boundaries else [],
            rule=rules[place] if rules else None,
            **{name: column[numbering.former[label]].item() for name, column in values.items()},
        )
        for place, label in enumerate(described.tolist())
    ]
    return sorted(clusters, key=lambda cluster: cluster.label), agreement


def _centers(prepared: Prepared, labels: Ints, count: int) -> list[list[float | str | None] | None]:
    preparation, original, weights = prepared.preparation, prepared.original, prepared.weights
    if prepared.space.metric.kind == MATRIX:
        return [None] * count
    means = (
        _spherical_means(original, labels, count, weights)
        if preparation.metric == "haversine"
        else cluster_means(original, labels, count, weights)
    )
    centers = means.astype(object)
    for index, name in enumerate(preparation.names):
        if name in preparation.dates:
            centers[:, index] = list(map(Calendar(original[:, index]).nearest, means[:, index].tolist()))
        elif levels := preparation.levels.get(name):
            known = (labels >= 0) & (original[:, index] < len(levels))
            cells = labels[known].astype(np.int64) * len(levels) + original[known, index].astype(np.int64)
            votes = np.bincount(cells, weights_of(known, weights), minlength=count * len(levels)).reshape(
                count, len(levels)
            )
            centers[:, index] = [levels[row.argmax()] if row.any() else None for row in votes]
    return list(centers.tolist())


def _spherical_means(degrees: Floats, labels: Ints, count: int, weights: Floats | None) -> Floats:
    """Longitudes come out between 0 and 360 if the data's do."""
    x, y, z = cluster_means(unit_vectors(degrees), labels, count, weights).T
    longitudes = np.degrees(np.arctan2(y, x))
    if degrees[:, 1].max() > 180:
        longitudes %= 360
    return np.column_stack([np.degrees(np.arctan2(z, np.hypot(x, y))), longitudes])
