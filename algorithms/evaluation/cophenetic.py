"""How faithfully a tree's heights keep the distances (Sokal and Rohlf 1962)."""

import math
from typing import Any

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import PACKET, Space, as_packets, lengths_from

_SAMPLE_SIZE = 3000


def cophenetic_figures(space: Space, linkage: Floats, seed: int) -> dict[str, Any]:
    count = len(linkage) + 1
    size = min(count, _SAMPLE_SIZE)
    figures = {"cophenetic_correlation": None, "cophenetic_sample_size": size if size < count else None}
    if count < 3 or not linkage[:, 2].any():
        return figures
    # In the dendrogram's order, two leaves join at the latest of the merges between them.
    leaves, merges = np.empty(count, np.int32), np.empty(count, np.int32)
    _lay_out(linkage, np.zeros(2 * count - 1, np.int32), leaves, merges)
    chosen = np.sort(np.random.default_rng(seed).choice(count, size, replace=False))
    merges, space = np.maximum.reduceat(merges[: chosen[-1]], chosen[:-1]), space.subset(leaves[chosen])
    heights = linkage[:, 2] / np.abs(linkage[:, 2]).max()
    arguments = space, as_packets(space.points), merges, heights
    sums = map_chunks(_sum_pairs, size - 1, 128, *arguments, scratch=lambda: np.empty(size + PACKET))
    x, y, xx, yy, xy = np.sum(sums, axis=0) / (size * (size - 1) / 2)
    if xx - x * x > 1e-12 * xx and yy - y * y > 1e-12 * yy:
        return figures | {"cophenetic_correlation": float((xy - x * y) / math.sqrt(xx - x * x) / math.sqrt(yy - y * y))}
    return figures


@kernel
def _lay_out(linkage: Floats, starts: Ints, leaves: Ints, merges: Ints) -> None:
    count = len(leaves)
    for merge in range(count - 2, -1, -1):
        left, right = int(linkage[merge, 0]), int(linkage[merge, 1])
        starts[left] = starts[count + merge]
        starts[right] = starts[left] + (1 if left < count else int(linkage[left - count, 3]))
        merges[starts[right] - 1] = merge
    for leaf in range(count):
        leaves[starts[leaf]] = leaf


@kernel
def _sum_pairs(
    start: int, stop: int, space: Space, packets: Floats, merges: Ints, heights: Floats, distances: Floats
) -> tuple[float, float, float, float, float]:
    x = y = xx = yy = xy = 0.0
    for one in range(start, stop):
        lengths_from(space, packets, one, one, len(space.points), distances)
        latest = 0
        for other in range(one + 1, len(space.points)):
            latest = max(latest, merges[other - 1])
            distance, height = distances[other], heights[latest]
            x, y, xx, yy, xy = x + distance, y + height, xx + distance**2, yy + height**2, xy + distance * height
    return x, y, xx, yy, xy
