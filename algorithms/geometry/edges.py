"""Graphs over the positions in a tree."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.threads import map_chunks


class Edges(NamedTuple):
    ends: Ints
    keys: Floats


def collect_edges(
    find: Callable[..., int], total: int, size: int, expected: int, *arguments: Any, scratch: Callable[[], Any]
) -> list[Edges]:
    """Gathers what `find(start, stop, edges, *arguments, scratch)` adds for each chunk of points, to be joined.

    It gives the number that it found, and is run again if that is more than the `expected` for each point.
    """

    def find_in_chunk(start: int, stop: int, own: Any) -> Edges:
        count = (stop - start) * expected
        while True:
            room = Edges(np.empty((count, 2), np.int32), np.empty(count))
            count = find(start, stop, room, *arguments, own)
            if count <= len(room.keys):
                return Edges(room.ends[:count].copy(), room.keys[:count].copy())

    return [Edges(np.empty((0, 2), np.int32), np.empty(0)), *map_chunks(find_in_chunk, total, size, scratch=scratch)]


def joined(parts: Sequence[Edges]) -> Edges:
    return Edges(np.concatenate([part.ends for part in parts]), np.concatenate([part.keys for part in parts]))


@inlined
def add_edge(edges: Edges, count: int, one: int, other: int, key: float) -> int:
    if count < len(edges.keys):
        edges.ends[count, 0], edges.ends[count, 1], edges.keys[count] = one, other, key
    return count + 1


class Adjacency(NamedTuple):
    """Point i's edges fill the slots from `offsets[i]` up to `offsets[i + 1]`."""

    offsets: Ints
    others: Ints
    lengths: Floats


def adjacency(count: int, ends: Ints, lengths: Floats) -> Adjacency:
    graph = Adjacency(np.zeros(count + 1, np.int32), np.empty(ends.size, np.int32), np.empty(ends.size))
    _fill(graph, ends, lengths)
    return graph


@kernel
def _fill(graph: Adjacency, ends: Ints, lengths: Floats) -> None:
    offsets = graph.offsets
    for edge in range(len(ends)):
        offsets[ends[edge, 0]] += 1
        offsets[ends[edge, 1]] += 1
    for point in range(1, len(offsets)):
        offsets[point] += offsets[point - 1]
    for edge in range(len(ends)):
        for side in range(2):
            point = ends[edge, side]
            offsets[point] -= 1
            graph.others[offsets[point]], graph.lengths[offsets[point]] = ends[edge, 1 - side], lengths[edge]
