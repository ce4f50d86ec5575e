"""A weighted sum of Gaussians, evaluated on a tree that skips the terms too small to change it."""

import math
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Floats, Ints, Longs
from algorithms.compute.kernel import inlined, kernel
from algorithms.compute.lanes import exponential, lane, lane_sum, larger, load, multiply_add, smaller, spread, store
from algorithms.compute.threads import map_chunks
from algorithms.geometry.metrics import PACKET, Space, as_packets, new_packet, squared_distances
from algorithms.geometry.tree import ROOT, STACK_SIZE, Tree, build_tree, is_leaf

_NEGLIGIBLE_EXPONENT = 32.0  # e⁻³² is 1e-14, of weights that add up to 1
_OVERHEAD = 8  # of one evaluation, in packets


class KernelSum(NamedTuple):
    tree: Tree
    packets: Floats
    weights: Floats  # in the tree's order, padded with zeros
    q: float
    reach: float  # terms whose exponent is beyond this are left out


class Work(NamedTuple):
    """One thread's working memory."""

    stack: Ints
    packets: np.ndarray
    slopes: Floats
    spent: Longs  # packets of terms so far


def kernel_sum(points: Floats, weights: Floats, q: float) -> KernelSum:
    terms = np.flatnonzero(weights)
    tree = build_tree(Space(points[terms]), least_leaf=2 * PACKET)
    return KernelSum(
        tree, as_packets(tree.points), np.pad(weights[terms][tree.order], (0, PACKET)), q, _NEGLIGIBLE_EXPONENT
    )


def new_work(f: KernelSum) -> Work:
    packets = np.empty(len(f.packets), np.uint32)
    return Work(np.empty(STACK_SIZE, np.int32), packets, new_packet(f.tree.points), np.zeros(1, np.int64))


def add_values(f: KernelSum, points: Floats, totals: Floats) -> None:
    size = max(PACKET, (1 << 22) // f.packets.size)
    map_chunks(_add_values, len(points), size, f, points, totals, scratch=lambda: new_work(f), quietly=True)


@kernel
def value_at(f: KernelSum, points: Floats, row: int, work: Work) -> float:
    total = spread(0.0, PACKET)
    for index in range(_packets_near(f, points, points, row, work)):
        packet = work.packets[index]
        keys = squared_distances(f.packets[packet], points, row)
        total = multiply_add(exponential(keys * -f.q), load(f.weights, packet * PACKET, PACKET), total)
    return float(lane(lane_sum(total), 0))


@kernel
def bound_in_box(f: KernelSum, lows: Floats, highs: Floats, work: Work) -> tuple[float, float]:
    """f at the centre of box 0, and an upper bound of f throughout it.

    At c + δ a term is at most its value at c times e^t, where t = 2q δ·(xᵢ − c). With T the largest |t| in the box,
    e^t ≤ 1 + t + (e^T − 1 − T). The terms in t add up to the slope, which is small where f is flat.
    """
    slopes, features = work.slopes, lows.shape[1]
    slopes[:] = 0.0
    at_center = remainder = at_nearest = spread(0.0, PACKET)
    for index in range(_packets_near(f, lows, highs, 0, work)):
        packet = f.packets[work.packets[index]]
        keys = reach = nearest_keys = spread(0.0, PACKET)
        for axis in range(features):
            half = 0.5 * (highs[0, axis] - lows[0, axis])
            offset = load(packet, (axis, 0), PACKET) - (lows[0, axis] + half)
            size = larger(offset, 0.0 - offset)
            gap = larger(size - half, 0.0)
            keys, reach, nearest_keys = keys + size * size, reach + size * (2 * f.q * half), nearest_keys + gap * gap
        weights = load(f.weights, work.packets[index] * PACKET, PACKET)
        terms = exponential(keys * -f.q) * weights
        at_center += terms
        remainder += exponential(smaller(reach - keys * f.q, 100.0)) * weights - terms * (reach + 1.0)
        at_nearest += exponential(nearest_keys * -f.q) * weights
        for axis in range(features):
            offset = load(packet, (axis, 0), PACKET) - (lows[0, axis] + 0.5 * (highs[0, axis] - lows[0, axis]))
            store(slopes, (axis, 0), multiply_add(terms, offset, load(slopes, (axis, 0), PACKET)))
    bound = lane(lane_sum(at_center + remainder), 0)
    for axis in range(features):
        bound += f.q * (highs[0, axis] - lows[0, axis]) * abs(lane(lane_sum(load(slopes, (axis, 0), PACKET)), 0))
    # In a large box, it is tighter to take each term where it is greatest.
    return lane(lane_sum(at_center), 0), min(bound, lane(lane_sum(at_nearest), 0)) + math.exp(-f.reach)


@kernel
def _packets_near(f: KernelSum, lows: Floats, highs: Floats, box: int, work: Work) -> int:
    tree, stack, count = f.tree, work.stack, 0
    stack[0], height = ROOT, 1
    while height:
        height -= 1
        node = stack[height]
        if node != ROOT and f.q * squared_gap(tree.lows, tree.highs, node, lows, highs, box) > f.reach:
            continue
        if is_leaf(tree, node):
            for first in range(tree.starts[node], tree.stops[node], PACKET):
                work.packets[count] = first // PACKET
                count += 1
        else:
            stack[height], stack[height + 1] = 2 * node + 1, 2 * node
            height += 2
    work.spent[0] += count + _OVERHEAD
    return count


@inlined
def squared_gap(lows: Floats, highs: Floats, box: int, other_lows: Floats, other_highs: Floats, other: int) -> float:
    total = 0.0
    for axis in range(lows.shape[1]):
        gap = max(lows[box, axis] - other_highs[other, axis], other_lows[other, axis] - highs[box, axis], 0.0)
        total += gap * gap
    return total


@kernel
def _add_values(start: int, stop: int, f: KernelSum, points: Floats, totals: Floats, work: Work) -> None:
    for row in range(start, stop):
        totals[row] += value_at(f, points, row, work)
