"""CLARANS (Ng and Han 1994). Random swaps are priced in batches, and the first that helps is taken."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.distinct import draw_sample
from kume.algorithms.neighbors.metrics import PACKET, Space, new_packet
from kume.algorithms.partitional.medoids import IMPROVEMENT, Medoids, fill_distances, swap_costs
from kume.algorithms.specs.partitional import ClaransParams


def build(data: Points, params: ClaransParams) -> Clustering:
    space, random, k = on_integers(data.space), data.random(), params.k
    count = len(space.points)
    patience = params.max_failures or max(250, k * (count - k) // 80)

    def scratch() -> tuple[Floats, Floats, Floats]:
        return new_packet(space.points), aligned((count, PACKET)), aligned((k + 1, PACKET))

    best, swaps = None, 0
    for restart in range(params.restarts):
        medoids, failures = Medoids(space, random.permutation(draw_sample(space, k, k, random))[:k]), 0
        while failures < patience:
            # While swaps often help, a long batch would be wasted.
            size = min(patience - failures, 2 * PACKET + failures, 64 * PACKET)
            rows, slots = (random.integers(limit, size=size, dtype=np.int32) for limit in (count, k))
            costs, chunk = np.empty(size), PACKET * max(1, (1 << 14) // count)
            map_chunks(
                _price, size, chunk, space, medoids.standing(), rows, slots, costs, scratch=scratch, quietly=True
            )
            failures += size
            if len(helpful := np.flatnonzero(costs < medoids.cost * IMPROVEMENT)):
                medoids.replace(int(slots[helpful[0]]), rows[helpful[:1]])
                failures, swaps = 0, swaps + 1
            progress.report((restart + failures / patience) / params.restarts)
        if best is None or medoids.cost < best.cost * IMPROVEMENT:
            best = medoids
    assert best is not None
    return best.assignment().clustering(data, {"max_failures": patience}, iterations=swaps, converged=True)


@kernel
def _price(
    start: int,
    stop: int,
    space: Space,
    standing: tuple[Ints, Floats, Floats],
    rows: Ints,
    slots: Ints,
    costs: Floats,
    scratch: tuple[Floats, Floats, Floats],
) -> None:
    packet, distances, all_costs = scratch
    for first in range(start, stop, PACKET):
        fill_distances(space, rows[first : first + PACKET], packet, distances)
        swap_costs(distances, standing, all_costs)
        for swap in range(first, min(first + PACKET, stop)):
            costs[swap] = all_costs[slots[swap], swap - first]
