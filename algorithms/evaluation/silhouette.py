"""Rousseeuw's (1987) silhouette, in linear memory."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import load, multiply_add, select, smaller, spread, store
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.evaluation.copies import Sample, unweighted
from kume.algorithms.neighbors.metrics import (
    BATCH,
    PACKET,
    Space,
    fill_packet,
    keys_to_points,
    new_batch,
    new_packet,
    packet_lengths,
)


def silhouette(space: Space, labels: Ints, judged: Sample | Longs) -> float | None:
    """The mean width among the judged points, none of them noise. Undefined for one cluster, or only singletons."""
    judged = judged if isinstance(judged, Sample) else unweighted(judged)
    rows, copies, weights = judged.take(np.argsort(labels[judged.rows], kind="stable"))
    _, clusters, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    totals = np.bincount(clusters, weights)
    # A point's companions are its own copies, and the rest of its cluster. Of one that is alone in its cluster only
    # because the others were not drawn, nothing is known.
    companions = totals[clusters] - weights + (copies - 1)
    has_company = (sizes[clusters] > 1) | ((copies > 1) & (weights == copies))
    if len(sizes) < 2 or not has_company.any():
        return None
    space = space.subset(rows)
    padded = np.pad(clusters, (0, PACKET), mode="edge")
    to_own, to_nearest = np.empty((2, len(padded)))

    def scratch() -> tuple[Floats, Floats]:
        return new_packet(space.points), new_batch()

    arguments = space, weights, padded, sizes, totals, to_own, to_nearest
    map_chunks(_distances_to_clusters, len(rows), 16 * PACKET, *arguments, scratch=scratch)
    within, nearest = to_own[: len(rows)] / np.maximum(companions, 1), to_nearest[: len(rows)]
    larger = np.maximum(within, nearest)
    defined = has_company & (larger > 0)
    return float((weights[defined] * (nearest - within)[defined] / larger[defined]).sum() / weights.sum())


@kernel
def _distances_to_clusters(
    start: int,
    stop: int,
    space: Space,
    weights: Floats,
    clusters: Longs,
    sizes: Longs,
    totals: Floats,
    within: Floats,
    nearest: Floats,
    scratch: tuple[Floats, Floats],
) -> None:
    """Each point's total distance to its own cluster, and mean distance to the nearest other. Sorted by cluster."""
    packet, batch = scratch
    for first in range(start, stop, PACKET):
        fill_packet(packet, space.points, first, stop)
        own = load(clusters, first, PACKET)
        to_own, to_nearest, end = spread(0.0, PACKET), spread(np.inf, PACKET), 0
        for cluster in range(len(sizes)):
            total = spread(0.0, PACKET)
            begin, end = end, end + sizes[cluster]
            for row in range(begin, end):
                place = row % BATCH
                if place == 0:
                    keys_to_points(space.metric, packet, space.points, row, min(len(space.points), row + BATCH), batch)
                lengths = packet_lengths(space.metric, load(batch, (place, 0), PACKET), batch[place])
                total = multiply_add(lengths, weights[row], total)
            to_own = select(own == cluster, total, to_own)
            to_nearest = select(own == cluster, to_nearest, smaller(total * (1 / totals[cluster]), to_nearest))
        store(within, first, to_own)
        store(nearest, first, to_nearest)
