"""What the methods with graded memberships share: their start, and one fused pass over blocks of points.

A pass works out a block's memberships and adds them into each cluster's moments while the block is in the cache, so
nothing of size n × k exists until the last.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from algorithms.arrays import Floats, Ints, Singles, aligned
from algorithms.compute.arithmetic import add_multiple
from algorithms.compute.kernel import inlined, kernel
from algorithms.compute.lanes import Vector, lane, lane_sum, load, multiply_add, select, spread, store
from algorithms.compute.threads import map_chunks
from algorithms.geometry.centers import cluster_means
from algorithms.geometry.metrics import PACKET, as_packets
from algorithms.geometry.nearest_center import make_tiles, nearest_centers
from algorithms.partitional import kmeans
from algorithms.problem import Problem
from algorithms.specs.partitional import StartedParams

BLOCK = 16  # packets
FIRST_ORDER, DIAGONAL, FULL = range(3)
_LANES = np.arange(PACKET)


class Data(NamedTuple):
    packets: Floats
    rows: int


class Moments(NamedTuple):
    """Weighted sums about each cluster's current centre."""

    weights: Floats
    first: Floats
    second: Floats  # (cluster, feature, feature): the lower triangle; or (cluster, feature, 1) for the diagonal


class Block(NamedTuple):
    shares: Floats  # (cluster, packet, lane)
    offsets: Floats  # (feature, packet, lane)
    weighted: Floats  # (packet, lane)


class Output(NamedTuple):
    labels: Ints
    memberships: Singles


NO_OUTPUT = Output(np.empty(0, np.int32), np.empty((0, 0), np.float32))


def start(problem: Problem, params: StartedParams) -> tuple[Data, Floats, Ints]:
    """The points, and the first centres and labels: those of k-means, unless a start was given."""
    points = problem.space.points
    data = Data(as_packets(points), len(points))
    if isinstance(params.init, str):
        partition = kmeans.fit(problem, params.model_copy(update={"max_iterations": 100}))
        return data, partition.centers, partition.labels
    given: Any = kmeans.given_start(problem, params)
    if given.ndim == 2:
        return data, given, nearest_centers(make_tiles(points), given)
    return data, cluster_means(points, given, params.k), given


def new_output(data: Data, k: int) -> Output:
    return Output(np.empty(data.rows, np.int32), np.empty((data.rows, k), np.float32))


def run_pass(work: Callable[..., float], data: Data, k: int, order: int, *arguments: Any) -> tuple[float, Moments]:
    """Calls `work(first, stop, data, moments, *arguments, block)` on chunks of packets, and adds up what they find."""
    features = data.packets.shape[1]
    width = (0, 1, features)[order]

    def new_moments() -> Moments:
        return Moments(np.zeros(k), np.zeros((k, features)), np.zeros((k, features, width)))

    def work_on(first: int, stop: int, block: Block) -> tuple[float, Moments]:
        moments = new_moments()
        return work(first, stop, data, moments, *arguments, block), moments

    def new_block() -> Block:
        return Block(aligned((k, BLOCK, PACKET)), aligned((features, BLOCK, PACKET)), aligned((BLOCK, PACKET)))

    blocks = max(len(data.packets) // (16 * BLOCK) + 1, (1 << 11) // (k * features * max(1, width)))
    (objective, total), *rest = map_chunks(work_on, len(data.packets), blocks * BLOCK, scratch=new_block)
    for part, moments in rest:
        objective += part
        _add_to(total, moments)
    return objective, total


@inlined
def real_lanes(data: Data, packet: int) -> Vector:
    """1 for a point, and 0 for the padding after the last."""
    return select(load(_LANES, 0, PACKET) < data.rows - packet * PACKET, spread(1.0, PACKET), 0.0)


@kernel
def add_moments(data: Data, first: int, count: int, centers: Floats, moments: Moments, block: Block) -> None:
    shares, offsets, weighted = block
    features, width = moments.second.shape[1:]
    for cluster in range(len(centers)):
        total = spread(0.0, PACKET)
        for packet in range(count):
            total += load(shares, (cluster, packet, 0), PACKET)
        moments.weights[cluster] += lane(lane_sum(total), 0)
        for feature in range(features):
            total, center = spread(0.0, PACKET), centers[cluster, feature]
            for packet in range(count):
                offset = load(data.packets, (first + packet, feature, 0), PACKET) - center
                pull = offset * load(shares, (cluster, packet, 0), PACKET)
                store(offsets, (feature, packet, 0), offset)
                store(weighted, (packet, 0), pull)
                total += pull
            moments.first[cluster, feature] += lane(lane_sum(total), 0)
            for column in range(min(width, feature + 1)):
                other, total = column if width > 1 else feature, spread(0.0, PACKET)
                for packet in range(count):
                    total = multiply_add(
                        load(weighted, (packet, 0), PACKET), load(offsets, (other, packet, 0), PACKET), total
                    )
                moments.second[cluster, feature, column] += lane(lane_sum(total), 0)


@kernel
def write_output(data: Data, first: int, count: int, shares: Floats, output: Output) -> None:
    for row in range(first * PACKET, min(data.rows, (first + count) * PACKET)):
        own, best = shares[:, row // PACKET - first, row % PACKET], 0
        for cluster in range(len(own)):
            output.memberships[row, cluster] = own[cluster]
            if own[cluster] > own[best]:
                best = cluster
        output.labels[row] = best


@kernel
def move_centers(centers: Floats, moments: Moments) -> None:
    for cluster in range(len(centers)):
        if moments.weights[cluster] > 1e-200:
            add_multiple(centers[cluster], 1 / moments.weights[cluster], moments.first[cluster])


@kernel
def _add_to(total: Moments, part: Moments) -> None:
    add_multiple(total.weights, 1.0, part.weights)
    for cluster in range(len(total.weights)):
        add_multiple(total.first[cluster], 1.0, part.first[cluster])
        for feature in range(total.first.shape[1]):
            add_multiple(total.second[cluster, feature], 1.0, part.second[cluster, feature])
