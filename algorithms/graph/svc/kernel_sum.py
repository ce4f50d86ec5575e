"""A weighted sum of Gaussians, evaluated on a tree that skips the terms too small to change it."""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import exponential, lane, lane_sum, larger, load, multiply_add, spread, store
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import PACKET, Space, as_packets, keys_to_box, new_packet, squared_distances
from kume.algorithms.neighbors.tree import ROOT, STACK_SIZE, Tree, build_tree, is_leaf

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
    offsets: Floats
    slopes: Floats
    moments: Floats  # empty in high dimension
    spent: Longs  # packets of terms so far


def kernel_sum(points: Floats, weights: Floats, q: float) -> KernelSum:
    terms = np.flatnonzero(weights)
    tree = build_tree(Space(points[terms]), least_leaf=2 * PACKET)
    return KernelSum(
        tree, as_packets(tree.points), np.pad(weights[terms][tree.order], (0, PACKET)), q, _NEGLIGIBLE_EXPONENT
    )


def new_work(f: KernelSum) -> Work:
    points, packets = f.tree.points, np.empty(len(f.packets), np.uint32)
    side = points.shape[1] if points.shape[1] <= 4 else 0
    sums = new_packet(points), new_packet(points), np.empty((side, side, PACKET))
    return Work(np.empty(STACK_SIZE, np.int32), packets, *sums, np.zeros(1, np.int64))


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
    """A lower bound of f at the centre of box 0, and an upper bound of f throughout it."""
    squared_radius = 0.0
    for axis in range(lows.shape[1]):
        squared_radius += 0.25 * (highs[0, axis] - lows[0, axis]) ** 2
    count = _packets_near(f, lows, highs, 0, work)
    if f.q * squared_radius < 0.15:
        at_center, bound = _series_bound(f, lows, highs, squared_radius, count, work)
        return at_center, bound + math.exp(-f.reach)
    # In a large box, it is tighter to take each term where it is greatest.
    total = spread(0.0, PACKET)
    for packet in work.packets[:count]:
        keys = keys_to_box(f.tree.metric, f.packets[packet], lows, highs, 0)
        total = multiply_add(exponential(keys * -f.q), load(f.weights, packet * PACKET, PACKET), total)
    return 0.0, lane(lane_sum(total), 0) + math.exp(-f.reach)


@inlined
def _series_bound(
    f: KernelSum, lows: Floats, highs: Floats, squared_radius: float, count: int, work: Work
) -> tuple[float, float]:
    """At c + δ, a term is its value at c times e^(−q|δ|²) e^t, where t = 2q δ·(xᵢ − c). With T the largest |t| in the
    box, e^t ≤ 1 + t + t²/2 + (e^T − 1 − T − T²/2). Where f is flat, the terms in t cancel each other, and those in t²
    cancel e^(−q|δ|²), so in few dimensions both are summed before their size is taken."""
    offsets, slopes, moments, features = work.offsets, work.slopes, work.moments, lows.shape[1]
    slopes[:], moments[:] = 0.0, 0.0
    at_center = second_order = remainder = spread(0.0, PACKET)
    for packet in work.packets[:count]:
        keys = reach = spread(0.0, PACKET)
        for axis in range(features):
            offset = load(f.packets, (packet, axis, 0), PACKET) - 0.5 * (lows[0, axis] + highs[0, axis])
            store(offsets, (axis, 0), offset)
            keys += offset * offset
            reach += larger(offset, 0.0 - offset) * (f.q * (highs[0, axis] - lows[0, axis]))
        weights = load(f.weights, packet * PACKET, PACKET)
        terms = exponential(keys * -f.q) * weights
        at_center += terms
        second_order += terms * reach * reach * 0.5
        remainder += exponential(reach - keys * f.q) * weights - terms * (reach + 1.0)
        for axis in range(features):
            pull = terms * load(offsets, (axis, 0), PACKET)
            store(slopes, (axis, 0), load(slopes, (axis, 0), PACKET) + pull)
            if not len(moments):
                continue
            for other in range(axis + 1):
                moment = multiply_add(pull, load(offsets, (other, 0), PACKET), load(moments, (axis, other, 0), PACKET))
                store(moments, (axis, other, 0), moment)

    value = lane(lane_sum(at_center), 0)
    bound, eigenvalue = value + lane(lane_sum(remainder), 0), 0.0
    for axis in range(features):
        bound += f.q * (highs[0, axis] - lows[0, axis]) * abs(lane(lane_sum(load(slopes, (axis, 0), PACKET)), 0))
        row_sum = 0.0
        for other in range(len(moments)):
            row_sum += abs(lane(lane_sum(load(moments, (max(axis, other), min(axis, other), 0), PACKET)), 0))
        eigenvalue = max(eigenvalue, row_sum)  # at least the largest, by Gershgorin's theorem
    if len(moments):
        curvature = f.q * (2 * f.q * eigenvalue - value * (1 - 0.5 * f.q * squared_radius))
        bound += min(0.0, max(0.0, curvature) * squared_radius - lane(lane_sum(second_order), 0))
    return value, bound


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
