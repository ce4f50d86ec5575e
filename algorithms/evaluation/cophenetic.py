"""How faithfully a tree's heights keep the distances (Sokal and Rohlf 1962)."""

import math
from typing import Any

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.evaluation.copies import samples, weights_of
from kume.algorithms.neighbors.metrics import PACKET, Space, as_packets, lengths_from

_SAMPLE_SIZE = 3000


def cophenetic_figures(space: Space, linkage: Floats, weights: Floats | None, seed: int) -> dict[str, Any]:
    count = len(linkage) + 1
    size = min(count, _SAMPLE_SIZE)
    figures = {"cophenetic_correlation": None, "cophenetic_sample_size": size if size < count else None}
    if not linkage[:, 2].any():
        return figures
    # In the dendrogram's order, two leaves join at the latest of the merges between them.
    leaves, merges = np.empty(count, np.int32), np.empty(count, np.int32)
    _lay_out(linkage, np.ones(2 * count - 1, np.int32), np.zeros(2 * count - 1, np.int32), leaves, merges)
    (sample,) = samples(np.arange(count), weights_of(leaves, weights), seed, size)
    chosen, copies, stands_for = sample.take(np.argsort(sample.rows))
    merges, space = np.maximum.reduceat(merges[: chosen[-1]], chosen[:-1]), space.subset(leaves[chosen])
    heights = linkage[:, 2] / np.abs(linkage[:, 2]).max()
    arguments = space, as_packets(space.points), stands_for, merges, heights
    sums = map_chunks(_sum_pairs, size - 1, 128, *arguments, scratch=lambda: np.empty(size + PACKET))
    # Pairs of one row's copies are at distance 0 and height 0, so they add to the number of pairs alone.
    pairs = stands_for[1:] @ np.cumsum(stands_for[:-1]) + stands_for @ (copies - 1) / 2
    x, y, xx, yy, xy = np.sum(sums, axis=0) / pairs
    if xx - x * x > 1e-12 * xx and yy - y * y > 1e-12 * yy:
        return figures | {"cophenetic_correlation": float((xy - x * y) / math.sqrt(xx - x * x) / math.sqrt(yy - y * y))}
    return figures


@kernel
def _lay_out(linkage: Floats, sizes: Ints, starts: Ints, leaves: Ints, merges: Ints) -> None:
    """Counts each node's leaves itself, so that the linkage's own sizes may be weights."""
    count = len(leaves)
    for merge in range(count - 1):
        sizes[count + merge] = sizes[int(linkage[merge, 0])] + sizes[int(linkage[merge, 1])]
    for merge in range(count - 2, -1, -1):
        left, right = int(linkage[merge, 0]), int(linkage[merge, 1])
        starts[left] = starts[count + merge]
        starts[right] = starts[left] + sizes[left]
        merges[starts[right] - 1] = merge
    for leaf in range(count):
        leaves[starts[leaf]] = leaf


@kernel
def _sum_pairs(
    start: int,
    stop: int,
    space: Space,
    packets: Floats,
    weights: Floats,
    merges: Ints,
    heights: Floats,
    distances: Floats,
) -> tuple[float, float, float, float, float]:
    x = y = xx = yy = xy = 0.0
    for one in range(start, stop):
        lengths_from(space, packets, one, one, len(space.points), distances)
        latest = 0
        for other in range(one + 1, len(space.points)):
            latest = max(latest, merges[other - 1])
            distance, height = distances[other], heights[latest]
            pairs = weights[one] * weights[other]
            all_distances, all_heights = pairs * distance, pairs * height
            x, y = x + all_distances, y + all_heights
            xx, yy, xy = xx + all_distances * distance, yy + all_heights * height, xy + all_distances * height
    return x, y, xx, yy, xy
