"""Partitioning around medoids (Kaufman and Rousseeuw 1990): BUILD, then FasterPAM's eager swaps (Schubert and Rousseeuw
2021), the best of each batch of candidates. It ends when no single swap helps."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.metrics import PACKET, Space, new_packet
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.partitional.medoids import IMPROVEMENT, Medoids, NearestTwo, fill_distances, swap_costs
from kume.algorithms.partitional.weights import sample_by_weight, weights_of
from kume.algorithms.specs.partitional import PamParams

_BUILD_ROWS = 1000  # BUILD costs k passes, so a larger input starts from the medoids of a sample
_BATCH = 16  # packets


def build(data: Points, params: PamParams) -> Clustering:
    space, size = on_integers(data.space), max(_BUILD_ROWS, 4 * params.k)
    start = None
    if len(space.points) > 2 * size:
        sample, stands_for = sample_by_weight(data, size, params.k, data.random())
        with progress.step(0, 0.05):
            start = sample[pam(space.subset(sample), stands_for, params.k, params.max_iterations)[0].rows]
    with progress.step(0.05, 1):
        medoids, passes, converged = pam(space, weights_of(data), params.k, params.max_iterations, start)
    return medoids.assignment().clustering(data, {}, iterations=passes, converged=converged)


def pam(
    space: Space, weights: Floats, k: int, most_passes: int, start: Ints | None = None
) -> tuple[Medoids, int, bool]:
    """The medoids, the passes begun, and whether a whole pass found no swap."""
    count, packets = len(space.points), -(-len(space.points) // PACKET)
    matrix = aligned((packets, count, PACKET))
    chunk = max(1, (1 << 14) // count)
    with progress.step(0, 0.5):
        map_chunks(
            _fill_matrix, packets, chunk, space, singletons(count), matrix, scratch=lambda: new_packet(space.points)
        )

    def costs_for(first: int, stop: int, nearest_two: NearestTwo) -> Floats:
        costs = aligned((stop - first, k + 1, PACKET))
        map_chunks(_cost_swaps, stop - first, 4 * chunk, matrix[first:stop], nearest_two, costs, quietly=True)
        return costs.transpose(0, 2, 1).reshape(-1, k + 1)[: count - first * PACKET]

    if start is None:
        start, to_nearest = np.empty(k, np.int32), np.full(count, 1e300)
        so_far = NearestTwo(np.zeros(count, np.int32), to_nearest, to_nearest, weights)
        for slot in range(k):  # BUILD: add the medoid that lowers the cost most
            start[slot] = row = _first_least(costs_for(0, packets, so_far)[:, k])
            np.minimum(to_nearest, matrix[row // PACKET, :, row % PACKET], out=to_nearest)

    medoids, batches = Medoids(space, weights, start), -(-packets // _BATCH)
    since_swap = 0
    with progress.step(0.5, 1):
        for tried in progress.iterations(most_passes * batches, typical=2 * batches):
            first = (tried - 1) % batches * _BATCH
            costs = costs_for(first, min(packets, first + _BATCH), medoids.nearest_two)[:, :k]
            candidate, slot = divmod(_first_least(costs.ravel()), k)
            since_swap += 1
            if costs[candidate, slot] < medoids.cost * IMPROVEMENT:
                medoids.replace(slot, [first * PACKET + candidate])
                since_swap = 0
            if since_swap == batches:
                break
    return medoids, -(-tried // batches), since_swap == batches


def _first_least(costs: Floats) -> int:
    return int((costs <= costs.min() / IMPROVEMENT).argmax())


@kernel
def _fill_matrix(first: int, stop: int, space: Space, rows: Ints, matrix: Floats, packet: Floats) -> None:
    for index in range(first, stop):
        fill_distances(space, rows[index * PACKET : (index + 1) * PACKET], packet, matrix[index])


@kernel
def _cost_swaps(first: int, stop: int, matrix: Floats, nearest_two: NearestTwo, costs: Floats) -> None:
    for index in range(first, stop):
        swap_costs(matrix[index], nearest_two, costs[index])
