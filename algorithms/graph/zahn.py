"""Zahn's (1971) rule: an edge is inconsistent if it is much longer than the edges near each of its ends."""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints
from kume.algorithms.compute.arithmetic import SLACK
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.geometry.edges import Adjacency, adjacency

_UNSEEN, _QUEUED, _DONE = range(3)


class _Walk(NamedTuple):
    queue: Ints
    states: np.ndarray


def zahn_kept(count: int, ends: Ints, lengths: Floats, factor: float, deviations: float, depth: int) -> Flags:
    graph = adjacency(count, ends, lengths)
    kept = np.empty(len(ends), np.bool_)

    def scratch() -> _Walk:
        return _Walk(np.empty(count, np.int32), np.full(count, _UNSEEN, np.int8))

    degree = ends.size / count
    edges_a_walk = min(len(ends), degree**depth)
    size = int(np.clip((1 << 25) / (edges_a_walk + 1), 1, 1 << 12))
    map_chunks(_judge, len(ends), size, graph, ends, lengths, factor, deviations, depth, kept, scratch=scratch)
    return kept


@kernel
def _judge(
    start: int,
    stop: int,
    graph: Adjacency,
    ends: Ints,
    lengths: Floats,
    factor: float,
    deviations: float,
    depth: int,
    kept: Flags,
    walk: _Walk,
) -> None:
    """Cuts an edge that stands out on each side that has any edges."""
    for edge in range(start, stop):
        length, stands_out = lengths[edge], False
        for side in range(2):
            count, total, squares = _side(graph, ends[edge, side], ends[edge, 1 - side], depth, length, walk)
            if count:
                excess = total / count
                mean, deviation = length + excess, math.sqrt(max(0.0, squares / count - excess * excess))
                stands_out = length > SLACK * max(factor * mean, mean + deviations * deviation)
                if not stands_out:
                    break
        kept[edge] = not stands_out


@inlined
def _side(graph: Adjacency, near: int, far: int, depth: int, length: float, walk: _Walk) -> tuple[int, float, float]:
    """Over the edges within `depth` steps of `near` that avoid `far`: the count, and the sum and the sum of squares
    of their excess over `length`. In a graph with cycles, each edge still counts once."""
    queue, states = walk
    queue[0], states[far] = near, _DONE
    head, tail = 0, 1
    count, total, squares = 0, 0.0, 0.0
    for step in range(1, depth + 1):
        level_end = tail
        while head < level_end:
            point = queue[head]
            head += 1
            states[point] = _DONE
            for slot in range(np.uint32(graph.offsets[point]), np.uint32(graph.offsets[point + 1])):
                other = np.uint32(graph.others[slot])
                if states[other] != _DONE:
                    excess = graph.lengths[slot] - length
                    count, total, squares = count + 1, total + excess, squares + excess * excess
                    if step < depth and states[other] == _UNSEEN:
                        queue[tail], states[other] = other, _QUEUED
                        tail += 1
    for index in range(tail):
        states[queue[index]] = _UNSEEN
    states[far] = _UNSEEN
    return count, total, squares
