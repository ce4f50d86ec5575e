"""Partitioning around medoids (Kaufman and Rousseeuw 1990): BUILD, then FasterPAM's eager swaps (Schubert and Rousseeuw
2021), the best of each batch of candidates. It ends when no single swap helps."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.distinct import draw_sample
from kume.algorithms.neighbors.metrics import PACKET, Space, new_packet
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.partitional.medoids import IMPROVEMENT, Medoids, fill_distances, swap_costs
from kume.algorithms.specs.partitional import PamParams

_BUILD_ROWS = 1000  # BUILD costs k passes, so a larger input starts from the medoids of a sample
_BATCH = 16  # packets


def build(data: Points, params: PamParams) -> Clustering:
    space, size = on_integers(data.space), max(_BUILD_ROWS, 4 * params.k)
    start = None
    if len(space.points) > 2 * size:
        sample = draw_sample(space, size, params.k, data.random())
        with progress.step(0, 0.05):
            start = sample[pam(space.subset(sample), params.k, params.max_iterations)[0].rows]
    with progress.step(0.05, 1):
        medoids, passes, converged = pam(space, params.k, params.max_iterations, start)
    return medoids.assignment().clustering(data, {}, iterations=passes, converged=converged)


def pam(space: Space, k: int, most_passes: int, start: Ints | None = None) -> tuple[Medoids, int, bool]:
    """The medoids, the passes begun, and whether a whole pass found no swap."""
    count, packets = len(space.points), -(-len(space.points) // PACKET)
    matrix = aligned((packets, count, PACKET))
    together = max(1, (1 << 14) // count)
    with progress.step(0, 0.5):
        map_chunks(
            _fill_matrix, packets, together, space, singletons(count), matrix, scratch=lambda: new_packet(space.points)
        )

    def costs_for(first: int, stop: int, standing: tuple[Ints, Floats, Floats]) -> Floats:
        costs = aligned((stop - first, k + 1, PACKET))
        map_chunks(_price, stop - first, 4 * together, matrix[first:stop], standing, costs, quietly=True)
        return costs.transpose(0, 2, 1).reshape(-1, k + 1)[: count - first * PACKET]

    if start is None:
        start, to_nearest = np.empty(k, np.int32), np.full(count, 1e300)
        for slot in range(k):
            start[slot] = row = _first_least(
                costs_for(0, packets, (np.zeros(count, np.int32), to_nearest, to_nearest))[:, k]
            )
            np.minimum(to_nearest, matrix[row // PACKET, :, row % PACKET], out=to_nearest)

    medoids, batches = Medoids(space, start), -(-packets // _BATCH)
    tried = fruitless = 0
    while fruitless < batches and tried < most_passes * batches:
        first = tried % batches * _BATCH
        costs = costs_for(first, min(packets, first + _BATCH), medoids.standing())[:, :k]
        candidate, slot = divmod(_first_least(costs.ravel()), k)
        tried, fruitless = tried + 1, fruitless + 1
        if costs[candidate, slot] < medoids.cost * IMPROVEMENT:
            medoids.replace(slot, [first * PACKET + candidate])
            fruitless = 0
        progress.report(1 - batches / (2 * batches + tried))
    return medoids, -(-tried // batches), fruitless == batches


def _first_least(costs: Floats) -> int:
    return int((costs <= costs.min() / IMPROVEMENT).argmax())


@kernel
def _fill_matrix(first: int, stop: int, space: Space, rows: Ints, matrix: Floats, packet: Floats) -> None:
    for index in range(first, stop):
        fill_distances(space, rows[index * PACKET : (index + 1) * PACKET], packet, matrix[index])


@kernel
def _price(first: int, stop: int, matrix: Floats, standing: tuple[Ints, Floats, Floats], costs: Floats) -> None:
    for index in range(first, stop):
        swap_costs(matrix[index], standing, costs[index])
