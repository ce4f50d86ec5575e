"""What the medoid methods share: each point's two nearest medoids, and the cost of every swap for a packet of
candidates in one pass (Schubert and Rousseeuw 2021)."""

from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import larger, load, select, smaller, spread, store
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.models import NearestRows
from kume.algorithms.neighbors.metrics import (
    PACKET,
    Space,
    as_packets,
    keys_to_points,
    lengths_from,
    packet_lengths,
    put_in_packet,
)
from kume.algorithms.partitional.weights import weighted_total

IMPROVEMENT = 1 - 1e-10  # a cost must fall below this share to count as lower, whatever the rounding


class NearestMedoid(NearestRows):
    kind = "medoids"
    arrays = NearestRows.arrays | {"medoids": "int32 clusters"}
    references = "medoids"


class Assignment(NamedTuple):
    rows: Ints  # the medoids
    labels: Ints
    cost: float

    def clustering(self, data: Points, resolved: dict[str, Any], **details: Any) -> Clustering:
        rows = data.rows[self.rows]
        return Clustering(
            self.labels,
            NearestMedoid(),
            resolved,
            {"total_distance": self.cost, **details},
            cluster_values={"medoid": rows},
            cluster_arrays={"medoids": rows},
        )


class NearestTwo(NamedTuple):
    """What the cost of a swap depends on, for each point."""

    nearest: Ints  # which medoid
    to_nearest: Floats
    to_second: Floats
    weights: Floats


def chunk_packets(space: Space, k: int, most: int) -> int:
    """Packets of points to measure against k medoids in a chunk: few enough that an interrupt is soon seen."""
    return max(1, min(most, (1 << 23) // (k * space.points.shape[1])))


class Medoids:
    def __init__(self, space: Space, weights: Floats, rows: np.ndarray) -> None:
        self.space, self.rows = space, np.array(rows, np.int32)
        self._packets = as_packets(space.points)
        padded = len(self._packets) * PACKET
        self._distances = distances = np.empty((len(rows), padded))
        # Memory is slow when first written. A chunk of points writes to every row, and would wait for all of it.
        map_chunks(lambda first, stop: distances[first:stop].fill(0), len(rows), (1 << 22) // padded + 1, quietly=True)
        self.nearest_two = NearestTwo(np.zeros(padded, np.int32), np.empty(padded), np.empty(padded), weights)
        self.replace(0, self.rows)

    def replace(self, first_slot: int, rows: Any) -> None:
        self.rows[first_slot : first_slot + len(rows)] = rows
        count, found = len(self.space.points), self.nearest_two
        arguments = self.space, self._packets, self.rows, first_slot, first_slot + len(rows), self._distances, found
        chunk = PACKET * chunk_packets(self.space, len(rows), 1 << 11)
        map_chunks(_find_nearest_two, count, chunk, *arguments, quietly=True)
        self.cost = weighted_total(found.to_nearest[:count], found.weights)

    def assignment(self) -> Assignment:
        return Assignment(self.rows, self.nearest_two.nearest[: len(self.space.points)], self.cost)


@kernel
def fill_distances(space: Space, candidates: Ints, packet: Floats, distances: Floats) -> None:
    """Every point's distances to a packet of candidates; the last one fills any lanes left over."""
    for position in range(PACKET):
        put_in_packet(packet, position, space.points, candidates[min(position, len(candidates) - 1)])
    keys_to_points(space.metric, packet, space.points, 0, len(distances), distances)
    for row in range(len(distances)):
        keys = load(distances, (row, 0), PACKET)
        store(distances, (row, 0), packet_lengths(space.metric, keys, distances[row]))


@kernel
def swap_costs(distances: Floats, nearest_two: NearestTwo, costs: Floats) -> None:
    """`costs[m]` gets the total distance with each candidate in medoid m's place; the last row, with it added."""
    nearest, to_nearest, to_second, weights = nearest_two
    costs[:] = 0.0
    with_candidate = spread(0.0, PACKET)
    for row in range(len(distances)):
        to_candidate, medoid = load(distances, (row, 0), PACKET), nearest[row]
        distance = smaller(to_candidate, to_nearest[row])
        removal = smaller(larger(to_candidate, to_nearest[row]), to_second[row]) - to_nearest[row]
        if len(weights):
            distance, removal = distance * weights[row], removal * weights[row]
        with_candidate += distance
        store(costs, (medoid, 0), load(costs, (medoid, 0), PACKET) + removal)
    for medoid in range(len(costs)):
        store(costs, (medoid, 0), load(costs, (medoid, 0), PACKET) + with_candidate)


@kernel
def _find_nearest_two(
    start: int,
    stop: int,
    space: Space,
    packets: Floats,
    rows: Ints,
    first_new: int,
    last_new: int,
    distances: Floats,
    found: NearestTwo,
) -> None:
    for slot in range(first_new, last_new):
        lengths_from(space, packets, rows[slot], start, stop, distances[slot])
    for first in range(start, stop, PACKET):
        best = second = spread(np.inf, PACKET)
        slots = spread(np.int32(0), PACKET)
        for slot in range(len(rows)):
            to_medoid = load(distances, (slot, first), PACKET)
            best, second, slots = (
                smaller(to_medoid, best),
                smaller(larger(to_medoid, best), second),
                select(to_medoid < best, slot, slots),
            )
        store(found.nearest, first, slots)
        store(found.to_nearest, first, best)
        store(found.to_second, first, second)
