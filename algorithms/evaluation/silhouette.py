"""Rousseeuw's (1987) silhouette, in linear memory."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import load, select, smaller, spread, store
from kume.algorithms.compute.threads import map_chunks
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


def silhouette(space: Space, labels: Ints, judged: np.ndarray) -> float | None:
    """The mean width among the judged points, none of them noise. Undefined for one cluster, or only singletons."""
    order = judged[np.argsort(labels[judged], kind="stable")]
    _, clusters, sizes = np.unique(labels[order], return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(order):
        return None
    space = space.subset(order)
    clusters = np.pad(clusters, (0, PACKET), mode="edge")
    within, nearest = np.empty((2, len(clusters)))

    def scratch() -> tuple[Floats, Floats]:
        return new_packet(space.points), new_batch()

    map_chunks(_mean_distances, len(order), 16 * PACKET, space, clusters, sizes, within, nearest, scratch=scratch)
    within, nearest = within[: len(order)], nearest[: len(order)]
    larger = np.maximum(within, nearest)
    defined = (sizes[clusters[: len(order)]] > 1) & (larger > 0)
    return float(((nearest - within)[defined] / larger[defined]).sum() / len(order))


@kernel
def _mean_distances(
    start: int,
    stop: int,
    space: Space,
    clusters: Longs,
    sizes: Longs,
    within: Floats,
    nearest: Floats,
    scratch: tuple[Floats, Floats],
) -> None:
    """Each point's mean distance to the rest of its cluster, and to the nearest other. Points are sorted by cluster."""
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
                total += packet_lengths(space.metric, load(batch, (place, 0), PACKET), batch[place])
            to_own = select(own == cluster, total * (1 / max(1, sizes[cluster] - 1)), to_own)
            to_nearest = select(own == cluster, to_nearest, smaller(total * (1 / sizes[cluster]), to_nearest))
        store(within, first, to_own)
        store(nearest, first, to_nearest)
