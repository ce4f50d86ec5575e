"""CLARANS (Ng and Han 1994). Random swaps are costed in batches, and the first that helps is taken."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.metrics import PACKET, Space, new_packet
from kume.algorithms.partitional.medoids import IMPROVEMENT, Medoids, NearestTwo, fill_distances, swap_costs
from kume.algorithms.partitional.weights import are_equal, capped, sample_by_weight, weights_of
from kume.algorithms.specs.partitional import ClaransParams


def build(data: Points, params: ClaransParams) -> Clustering:
    space, random, k = on_integers(data.space), data.random(), params.k
    count, weights = len(space.points), weights_of(data)
    max_failures = params.max_failures or max(250, k * (count - k) // 80)
    # Uncapped, a few heavy rows could take every draw, even when they are medoids already.
    cumulative = None if are_equal(weights) else np.cumsum(capped(weights, 10 * k))

    def draw_rows(size: int) -> Ints:
        if cumulative is None:
            return random.integers(count, size=size, dtype=np.int32)
        return np.asarray(np.searchsorted(cumulative, random.random(size) * cumulative[-1]), np.int32)

    def scratch() -> tuple[Floats, Floats, Floats]:
        return new_packet(space.points), aligned((count, PACKET)), aligned((k + 1, PACKET))

    def try_swaps(medoids: Medoids, size: int) -> bool:
        """Makes the first of this many random swaps that helps, if any does."""
        rows, slots = draw_rows(size), random.integers(k, size=size, dtype=np.int32)
        costs, chunk = np.empty(size), PACKET * max(1, (1 << 14) // count)
        arguments = space, medoids.nearest_two, rows, slots, costs
        map_chunks(_cost_swaps, size, chunk, *arguments, scratch=scratch, quietly=True)
        helpful = np.flatnonzero(costs < medoids.cost * IMPROVEMENT)
        if len(helpful):
            medoids.replace(int(slots[helpful[0]]), rows[helpful[:1]])
        return len(helpful) > 0

    best, swaps = None, 0
    for _ in progress.steps(range(params.restarts), params.restarts):
        start = random.permutation(sample_by_weight(data, k, k, random)[0])[:k]
        medoids, failures = Medoids(space, weights, start), 0
        while failures < max_failures:
            # While swaps often help, a long batch would be wasted.
            size = min(max_failures - failures, 2 * PACKET + failures, 64 * PACKET)
            if try_swaps(medoids, size):
                failures, swaps = 0, swaps + 1
            else:
                failures += size
            progress.report(failures / max_failures)
        if best is None or medoids.cost < best.cost * IMPROVEMENT:
            best = medoids
    assert best is not None
    return best.assignment().clustering(data, {"max_failures": max_failures}, iterations=swaps, converged=True)


@kernel
def _cost_swaps(
    start: int,
    stop: int,
    space: Space,
    nearest_two: NearestTwo,
    rows: Ints,
    slots: Ints,
    costs: Floats,
    scratch: tuple[Floats, Floats, Floats],
) -> None:
    packet, distances, all_costs = scratch
    for first in range(start, stop, PACKET):
        fill_distances(space, rows[first : first + PACKET], packet, distances)
        swap_costs(distances, nearest_two, all_costs)
        for swap in range(first, min(first + PACKET, stop)):
            costs[swap] = all_costs[slots[swap], swap - first]
