"""DIANA (Kaufman and Rousseeuw 1990). A cluster's split depends on nothing outside it, so each round splits them all,
and the splits are then put in order of diameter. Distances are recomputed, not stored.
Copies of a row move together."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, Longs
from kume.algorithms.clustering import Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import first_reaching
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.run import current_run
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.hierarchical.hierarchy import Hierarchy, cut, hierarchy_over
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.distinct import distinct_points
from kume.algorithms.neighbors.metrics import MATRIX, PACKET, Space, as_packets, lengths_from
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.preparation.statistics import as_counts
from kume.algorithms.specs.algorithm import TreeCut
from kume.algorithms.specs.errors import InvalidInput

__all__ = ["build", "cut"]

_TIE = 1e-12
_WIDEST_WEIGHTS = 1e12  # beyond this, taking a heavy row out of a sum leaves only rounding
_CELLS_A_CALL = 1 << 27  # that a kernel may read before Ctrl-C gets its turn


class _Level(NamedTuple):
    """The points of the clusters still to split, each cluster's together."""

    space: Space
    packets: Floats
    weights: Floats  # at least 1
    bounds: Longs
    to_rest: Floats  # each point's summed distance to its cluster's remainder
    to_splinter: Floats
    farthest: Floats
    leaves: Flags  # whether it joins the splinter


def build(data: Points, _: TreeCut) -> Hierarchy:
    space = on_integers(data.space)
    distinct = distinct_points(space)
    first_rows = np.sort(distinct.first_rows)  # ties go to the earlier row
    count, of_row = len(first_rows), np.searchsorted(first_rows, distinct.first_rows).astype(np.int32)[distinct.of_row]
    weights = cluster_weights(of_row, count, None if data.weights is None else as_counts(data.weights))
    if weights.sum() > _WIDEST_WEIGHTS * weights.min():
        raise InvalidInput(
            f"diana cannot weigh a row that is less than {1 / _WIDEST_WEIGHTS:g} of the total; give it weight 0",
            "weights",
        )
    members, groups = singletons(count), np.zeros(count, np.int64)
    ends: list[Ints] = [np.empty((0, 2), np.int32)]
    diameters: list[Floats] = [np.empty(0)]
    while (keep := np.bincount(groups)[groups] > 1).any():
        members, groups = members[keep], groups[keep]
        bounds = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
        sizes = np.diff(bounds)
        with progress.step(1 - 0.5 ** (len(ends) - 1), 1 - 0.5 ** len(ends)):
            level = _split_all(space.subset(first_rows[members]), weights[members], bounds)
        diameters.append(np.maximum.reduceat(level.farthest, bounds[:-1]))
        halves = 2 * np.repeat(np.arange(len(sizes)), sizes) + level.leaves
        order = np.argsort(halves, kind="stable")
        members, groups = members[order], halves[order]
        ends.append(np.column_stack([members[bounds[:-1]], members[bounds[1:] - 1]]))
    heights = np.concatenate(diameters)[::-1]  # deepest first, so that a part merges before the whole that it ties with
    order = np.argsort(heights, kind="stable")
    return hierarchy_over(first_rows, of_row, np.concatenate(ends)[::-1][order], heights[order])


def _split_all(space: Space, weights: Floats, bounds: Longs) -> _Level:
    count, packets = len(space.points), as_packets(space.points)
    level = _Level(
        space, packets, weights, bounds, np.empty(count), np.zeros(count), np.empty(count), np.zeros(count, np.bool_)
    )
    largest = int(np.diff(bounds).max())

    def scratch() -> Floats:
        return np.empty(len(packets) * PACKET)

    cells = largest * (8 + (0 if space.metric.kind == MATRIX else space.points.shape[1]))  # that one move reads

    def grow_splinters(cluster: int, last: int, distances: Floats) -> None:
        while cluster < last:
            current_run().stop_if_asked()
            cluster = _grow_splinters(cluster, last, level, _CELLS_A_CALL // cells + 1, distances)

    map_chunks(_survey, count, max(16, (1 << 19) // largest), level, scratch=scratch)
    map_chunks(grow_splinters, len(bounds) - 1, max(1, (1 << 18) // largest**2), scratch=scratch, quietly=True)
    return level


@kernel
def _survey(first: int, last: int, level: _Level, distances: Floats) -> None:
    for point in range(first, last):
        cluster = first_reaching(level.bounds, point + 1) - 1
        start, stop = level.bounds[cluster], level.bounds[cluster + 1]
        lengths_from(level.space, level.packets, point, start, stop, distances)
        total = farthest = 0.0
        for other in range(np.uint64(start), np.uint64(stop)):
            distance = distances[other]
            total, farthest = total + distance * level.weights[other], distance if distance > farthest else farthest
        level.to_rest[point], level.farthest[point] = total, farthest


@kernel
def _grow_splinters(first: int, last: int, level: _Level, most_moves: int, distances: Floats) -> int:
    """Gives the first cluster whose splinter is unfinished. Another call goes on from there."""
    for cluster in range(first, last):
        start, stop = level.bounds[cluster], level.bounds[cluster + 1]
        if level.farthest[start] == 0 and level.to_rest[stop - 1] == 0:  # all alike: halving keeps the tree shallow
            level.leaves[(start + stop) // 2 : stop] = True
        elif not _grow_splinter(level, start, stop, most_moves, distances):
            return cluster
    return last


@inlined
def _grow_splinter(level: _Level, start: int, stop: int, most_moves: int, distances: Floats) -> bool:
    """Keeps moving the point that is, on average, most nearer to the splinter than to the remainder. Says whether
    that has ended."""
    to_rest, to_splinter = level.to_rest[start:stop], level.to_splinter[start:stop]
    leaves, weights = level.leaves[start:stop], level.weights[start:stop]
    staying, rest, splinter = 0, 0.0, 0.0
    for point in range(len(leaves)):
        if leaves[point]:
            splinter += weights[point]
        else:
            staying, rest = staying + 1, rest + weights[point]
    margin = _TIE * level.farthest[start]
    for _ in range(most_moves):
        if staying == 1:
            return True
        per_rest, per_splinter = 1 / (rest - 1), 1 / max(1.0, splinter)
        mover, greatest = -1, 0.0 if splinter else -1.0
        for point in range(len(leaves)):
            excess = to_rest[point] * per_rest - to_splinter[point] * per_splinter
            if excess > greatest + margin:
                mover, greatest = point, excess
        if mover < 0:
            return True
        leaves[mover], to_rest[mover], weight = True, -np.inf, weights[mover]
        staying, rest, splinter = staying - 1, rest - weight, splinter + weight
        lengths_from(level.space, level.packets, start + mover, start, stop, distances)
        from_mover = distances[start:stop]
        for point in range(len(leaves)):
            to_rest[point] -= from_mover[point] * weight
            to_splinter[point] += from_mover[point] * weight
    return False
