"""What the medoid methods share: each point's two nearest medoids, and the cost of every swap for a packet of
candidates in one pass (Schubert and Rousseeuw 2021)."""

from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute.arithmetic import total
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


class Medoids:
    def __init__(self, space: Space, rows: np.ndarray) -> None:
        self.space, self.rows = space, np.array(rows, np.int32)
        self._packets = as_packets(space.points)
        padded = len(self._packets) * PACKET
        self._distances = np.empty((len(rows), padded))
        self.nearest, self.to_nearest, self.to_second = np.zeros(padded, np.int32), np.empty(padded), np.empty(padded)
        self.replace(0, self.rows)

    def replace(self, first_slot: int, rows: Any) -> None:
        self.rows[first_slot : first_slot + len(rows)] = rows
        count, found = len(self.space.points), (self.nearest, self.to_nearest, self.to_second)
        arguments = self.space, self._packets, self.rows, first_slot, first_slot + len(rows), self._distances, *found
        map_chunks(_rank_medoids, count, 1 << 15, *arguments, quietly=True)
        self.cost = total(self.to_nearest[:count])

    def standing(self) -> tuple[Ints, Floats, Floats]:
        return self.nearest, self.to_nearest, self.to_second

    def assignment(self) -> Assignment:
        return Assignment(self.rows, self.nearest[: len(self.space.points)], self.cost)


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
def swap_costs(distances: Floats, standing: tuple[Ints, Floats, Floats], costs: Floats) -> None:
    """`costs[m]` gets the total distance with each candidate in medoid m's place; the last row, with it added."""
    nearest, to_nearest, to_second = standing
    costs[:] = 0.0
    with_candidate = spread(0.0, PACKET)
    for row in range(len(distances)):
        to_candidate, medoid = load(distances, (row, 0), PACKET), nearest[row]
        with_candidate += smaller(to_candidate, to_nearest[row])
        removal = smaller(larger(to_candidate, to_nearest[row]), to_second[row]) - to_nearest[row]
        store(costs, (medoid, 0), load(costs, (medoid, 0), PACKET) + removal)
    for medoid in range(len(costs)):
        store(costs, (medoid, 0), load(costs, (medoid, 0), PACKET) + with_candidate)


@kernel
def _rank_medoids(
    start: int,
    stop: int,
    space: Space,
    packets: Floats,
    rows: Ints,
    first_new: int,
    last_new: int,
    distances: Floats,
    nearest: Ints,
    to_nearest: Floats,
    to_second: Floats,
) -> None:
    for slot in range(first_new, last_new):
        lengths_from(space, packets, rows[slot], start, stop, distances[slot])
    for first in range(start, stop, PACKET):
        best = second = spread(np.inf, PACKET)
        slots = spread(np.int32(0), PACKET)
        for slot in range(len(rows)):
            some = load(distances, (slot, first), PACKET)
            best, second, slots = (
                smaller(some, best),
                smaller(larger(some, best), second),
                select(some < best, slot, slots),
            )
        store(nearest, first, slots)
        store(to_nearest, first, best)
        store(to_second, first, second)
