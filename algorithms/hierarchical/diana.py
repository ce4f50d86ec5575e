"""DIANA (Kaufman and Rousseeuw 1990). A cluster's split depends on nothing outside it, so each round splits them all,
and the splits are then put in order of diameter. Distances are recomputed, not stored."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, Longs
from kume.algorithms.clustering import Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import first_reaching
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.hierarchical.hierarchy import Hierarchy, cut, hierarchy_of
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.metrics import PACKET, Space, as_packets, lengths_from
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.specs.algorithm import TreeCut

__all__ = ["build", "cut"]

_TIE = 1e-12


class _Level(NamedTuple):
    """The points of the clusters still to split, each cluster's together."""

    space: Space
    packets: Floats
    bounds: Longs
    to_rest: Floats  # each point's summed distance to its cluster's remainder
    to_splinter: Floats
    farthest: Floats
    leaves: Flags  # whether it joins the splinter


def build(data: Points, _: TreeCut) -> Hierarchy:
    space = on_integers(data.space)
    count = len(space.points)
    members, groups = singletons(count), np.zeros(count, np.int64)
    ends: list[Ints] = [np.empty((0, 2), np.int32)]
    diameters: list[Floats] = [np.empty(0)]
    while (keep := np.bincount(groups)[groups] > 1).any():
        members, groups = members[keep], groups[keep]
        bounds = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
        sizes = np.diff(bounds)
        with progress.step(1 - 0.5 ** (len(ends) - 1), 1 - 0.5 ** len(ends)):
            level = _split_all(space.subset(members), bounds)
        diameters.append(np.maximum.reduceat(level.farthest, bounds[:-1]))
        halves = 2 * np.repeat(np.arange(len(sizes)), sizes) + level.leaves
        order = np.argsort(halves, kind="stable")
        members, groups = members[order], halves[order]
        ends.append(np.column_stack([members[bounds[:-1]], members[bounds[1:] - 1]]))
    heights = np.concatenate(diameters)[::-1]  # deepest first, so that a part merges before the whole that it ties with
    order = np.argsort(heights, kind="stable")
    return hierarchy_of(np.concatenate(ends)[::-1][order], heights[order])


def _split_all(space: Space, bounds: Longs) -> _Level:
    count, packets = len(space.points), as_packets(space.points)
    level = _Level(space, packets, bounds, np.empty(count), np.zeros(count), np.empty(count), np.zeros(count, np.bool_))
    largest = int(np.diff(bounds).max())

    def scratch() -> Floats:
        return np.empty(len(packets) * PACKET)

    map_chunks(_survey, count, max(16, (1 << 19) // largest), level, scratch=scratch)
    map_chunks(_grow_splinters, len(bounds) - 1, max(1, (1 << 18) // largest**2), level, scratch=scratch, quietly=True)
    return level


@kernel
def _survey(first: int, last: int, level: _Level, distances: Floats) -> None:
    for point in range(first, last):
        cluster = first_reaching(level.bounds, point + 1) - 1
        start, stop = level.bounds[cluster], level.bounds[cluster + 1]
        lengths_from(level.space, level.packets, point, start, stop, distances)
        total = farthest = 0.0
        for distance in distances[start:stop]:
            total, farthest = total + distance, distance if distance > farthest else farthest
        level.to_rest[point], level.farthest[point] = total, farthest


@kernel
def _grow_splinters(first: int, last: int, level: _Level, distances: Floats) -> None:
    """Keeps moving the point that is, on average, most nearer to the splinter than to the remainder."""
    for cluster in range(first, last):
        start, stop = level.bounds[cluster], level.bounds[cluster + 1]
        to_rest, to_splinter, leaves = (
            level.to_rest[start:stop],
            level.to_splinter[start:stop],
            level.leaves[start:stop],
        )
        if level.farthest[start] == 0 and to_rest[-1] == 0:  # copies: halving them keeps the tree shallow
            leaves[len(leaves) // 2 :] = True
            continue
        margin = _TIE * level.farthest[start]
        for moved in range(len(leaves) - 1):
            per_rest, per_splinter = 1 / (len(leaves) - moved - 1), 1 / max(1, moved)
            mover, greatest = -1, 0.0 if moved else -1.0
            for point in range(len(leaves)):
                excess = to_rest[point] * per_rest - to_splinter[point] * per_splinter
                if excess > greatest + margin:
                    mover, greatest = point, excess
            if mover < 0:
                break
            leaves[mover], to_rest[mover] = True, -np.inf
            lengths_from(level.space, level.packets, start + mover, start, stop, distances)
            from_mover = distances[start:stop]
            for point in range(len(leaves)):
                to_rest[point] -= from_mover[point]
                to_splinter[point] += from_mover[point]
