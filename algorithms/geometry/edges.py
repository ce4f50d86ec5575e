"""Graphs over the positions in a tree."""

from typing import NamedTuple

import numpy as np

from algorithms.arrays import Floats, Ints
from algorithms.compute.kernel import kernel


class Edges(NamedTuple):
    ends: Ints
    keys: Floats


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
