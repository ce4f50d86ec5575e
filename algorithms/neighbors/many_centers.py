"""Each point's nearest of many centres. In few dimensions, a box around nearby points rules out nearly all at once."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.compute.arithmetic import place_of_least
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import Vector, bits, lane, lane_min, load, lowest_bit, select, smaller, spread, store
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import (
    PACKET,
    Space,
    as_packets,
    fill_packet,
    keys_to_box,
    new_packet,
    squared_distances,
)
from kume.algorithms.neighbors.nearest_center import make_tiles, nearest_centers
from kume.algorithms.neighbors.tree import Tree, build_tree


def nearest_of_many(points: Floats, centers: Floats) -> Ints:
    """What `nearest_centers` gives."""
    if points.shape[1] > 5 or min(len(centers), len(points)) < 1500:
        return nearest_centers(make_tiles(points), centers)
    tree, packets = build_tree(Space(points), least_leaf=4 * PACKET), as_packets(centers)
    nearest = np.empty(len(points), np.int32)

    def scratch() -> tuple[Floats, Floats]:
        return new_packet(points), aligned((len(packets) * PACKET,))

    map_chunks(
        _assign_leaves, len(tree.starts) // 2, 32, tree, centers, packets, nearest, scratch=scratch, quietly=True
    )
    return nearest


@kernel
def _assign_leaves(
    start: int, stop: int, tree: Tree, centers: Floats, packets: Floats, nearest: Ints, scratch: tuple[Floats, Floats]
) -> None:
    packet, to_box = scratch
    for leaf in range(len(tree.starts) // 2 + start, len(tree.starts) // 2 + stop):
        for index in range(len(packets)):
            store(to_box, index * PACKET, keys_to_box(tree.metric, packets[index], tree.lows, tree.highs, leaf))
        to_box[len(centers) :] = np.inf
        closest = place_of_least(to_box)
        for first in range(tree.starts[leaf], tree.stops[leaf], PACKET):
            fill_packet(packet, tree.points, first, tree.stops[leaf])
            winners = _winners(packet, centers, to_box, _farthest(squared_distances(packet, centers, closest)))
            for position in range(first, min(first + PACKET, tree.stops[leaf])):
                nearest[tree.order[position]] = lane(winners, position - first)


@inlined
def _winners(packet: Floats, centers: Floats, to_box: Floats, reach: float) -> Vector:
    """Tries only the centres whose key to the box is within the largest of the points' best keys so far."""
    least, winners = spread(np.inf, PACKET), spread(0, PACKET)
    for first in range(0, len(to_box), PACKET):
        candidates = bits(load(to_box, first, PACKET) <= reach)
        if not candidates:
            continue
        while candidates:
            center = first + lowest_bit(candidates)
            candidates &= candidates - 1
            keys = squared_distances(packet, centers, center)
            least, winners = smaller(keys, least), select(keys < least, center, winners)
        reach = min(reach, _farthest(least))
    return winners


@inlined
def _farthest(keys: Vector) -> float:
    return float(-lane(lane_min(0.0 - keys), 0))
