"""Describes each cluster in the user's own terms."""

import numpy as np

from algorithms.arrays import Floats, Ints
from algorithms.evaluation.labels import Numbering
from algorithms.geometry.centers import cluster_means
from algorithms.geometry.metrics import MATRIX
from algorithms.preparation.fitted import unit_vectors
from algorithms.preparation.prepare import Prepared
from algorithms.specs.result import Cluster

DESCRIBED = 100


def describe(prepared: Prepared, numbering: Numbering, values: dict[str, np.ndarray]) -> list[Cluster]:
    """The largest clusters. `values` holds the algorithm's own figures, by the labels that it gave."""
    described = np.sort(np.argsort(-numbering.sizes, kind="stable")[:DESCRIBED])
    places = np.full(len(numbering.sizes) + 1, -1, np.int32)  # the extra one is where noise looks
    places[described] = np.arange(len(described))
    centers = _centers(prepared, places[numbering.labels], len(described))
    return [
        Cluster(
            label=label,
            size=int(numbering.sizes[label]),
            center=center,
            **{name: column[numbering.former[label]].item() for name, column in values.items()},
        )
        for label, center in zip(described.tolist(), centers, strict=True)
    ]


def _centers(prepared: Prepared, labels: Ints, count: int) -> list[list[float | str | None] | None]:
    fitted, original = prepared.fitted, prepared.original
    if prepared.space.metric.kind == MATRIX:
        return [None] * count
    means = (
        _spherical_means(original, labels, count)
        if fitted.metric == "haversine"
        else cluster_means(original, labels, count)
    )
    centers = means.astype(object)
    for index, name in enumerate(fitted.features):
        if levels := fitted.levels.get(name):
            known = (labels >= 0) & ~np.isnan(original[:, index])
            cells = labels[known].astype(np.int64) * len(levels) + original[known, index].astype(np.int64)
            votes = np.bincount(cells, minlength=count * len(levels)).reshape(count, len(levels))
            centers[:, index] = [levels[row.argmax()] if row.any() else None for row in votes]
    return list(centers.tolist())


def _spherical_means(degrees: Floats, labels: Ints, count: int) -> Floats:
    """Longitudes come out between 0 and 360 if the data's do."""
    x, y, z = cluster_means(unit_vectors(degrees), labels, count).T
    longitudes = np.degrees(np.arctan2(y, x))
    if degrees[:, 1].max() > 180:
        longitudes %= 360
    return np.column_stack([np.degrees(np.arctan2(z, np.hypot(x, y))), longitudes])
