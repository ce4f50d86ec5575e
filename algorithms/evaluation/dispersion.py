"""Scores that compare the spread within clusters with the distances between their means."""

import math

import numpy as np

from kume.algorithms.arrays import Floats, Ints, copy_weight
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import larger, load, root, select, spread, store
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.centers import cluster_means, cluster_totals, squared_errors
from kume.algorithms.neighbors.metrics import (
    BATCH,
    PACKET,
    PLAIN_EUCLIDEAN,
    fill_packet,
    keys_to_points,
    new_batch,
    new_packet,
)

_MOST_CLUSTERS = 20_000  # Davies-Bouldin compares every pair


def dispersion_scores(
    points: Floats, labels: Ints, sizes: Floats, weights: Floats | None
) -> tuple[float | None, float | None]:
    """Davies and Bouldin's (1979) index, and Caliński and Harabasz's (1974). Noise is left out."""
    clusters, copies = len(sizes), float(sizes.sum()) / copy_weight(weights)
    if not 1 < clusters < copies:
        return None, None
    means = cluster_means(points, labels, clusters, weights)
    errors = squared_errors(points, labels, means)
    distances = np.sqrt(errors)
    if weights is not None:
        errors, distances = errors * weights, distances * weights
    offsets = means - means[0]
    between = float(sizes @ np.square(offsets - sizes @ offsets / sizes.sum()).sum(axis=1))
    within = float(errors.sum())
    calinski_harabasz = between / within * (copies - clusters) / (clusters - 1) if within else math.inf

    davies_bouldin = math.inf
    if clusters <= _MOST_CLUSTERS:
        radii = np.pad(cluster_totals(distances, labels, clusters) / sizes, (0, PACKET))
        worst = np.empty_like(radii)
        map_chunks(
            _worst_overlaps,
            clusters,
            16 * PACKET,
            means,
            radii,
            worst,
            scratch=lambda: (new_packet(means), new_batch()),
        )
        davies_bouldin = float(worst[:clusters].mean())
    return _finite(davies_bouldin), _finite(calinski_harabasz)


def _finite(score: float) -> float | None:
    return score if math.isfinite(score) else None


@kernel
def _worst_overlaps(
    start: int, stop: int, means: Floats, radii: Floats, worst: Floats, scratch: tuple[Floats, Floats]
) -> None:
    (packet, batch), count = scratch, len(means)
    for first in range(start, stop, PACKET):
        fill_packet(packet, means, first, stop)
        own, largest = load(radii, first, PACKET), spread(0.0, PACKET)
        for other in range(count):
            if other % BATCH == 0:
                keys_to_points(PLAIN_EUCLIDEAN, packet, means, other, min(count, other + BATCH), batch)
            apart = root(load(batch, (other % BATCH, 0), PACKET))
            largest = larger(largest, select(apart > 0.0, (own + radii[other]) / apart, 0.0))
        store(worst, first, largest)
