"""What the methods with soft memberships share: their start, and one fused pass over blocks of points.

A pass works out a block's memberships and adds them into each cluster's moments while the block is in the cache, so
nothing of size n × k exists until the last.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Singles, aligned
from kume.algorithms.clustering import Points
from kume.algorithms.compute.arithmetic import add_multiple
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import Vector, lane, lane_sum, load, multiply_add, select, spread, store
from kume.algorithms.compute.run import current_run
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.centers import cluster_means
from kume.algorithms.neighbors.metrics import PACKET
from kume.algorithms.neighbors.nearest_center import make_tiles, nearest_centers
from kume.algorithms.partitional import kmeans
from kume.algorithms.partitional.weights import UNWEIGHTED
from kume.algorithms.specs.partitional import StartedParams

BLOCK = 256  # points
_STRIDE = BLOCK + 8  # at a power of two, a column's cells would all compete for the same few cache lines
FIRST_ORDER, DIAGONAL, FULL = range(3)
_LANES = np.arange(PACKET)
_MOST_WORK = 1 << 30  # products between two looks for an interrupt
_COLUMNS = 4  # products summed together


class Moments(NamedTuple):
    """Weighted sums about each cluster's current centre."""

    weights: Floats
    first: Floats
    second: Floats  # (cluster, feature, feature): the lower triangle; or (cluster, feature, 1) for the diagonal


class Block(NamedTuple):
    """Working memory for a run of points. Each array has a column for each point."""

    points: Floats  # a row for each feature
    memberships: Floats  # a row for each cluster
    offsets: Floats  # a row for each feature, and spare ones to fill the last group of columns
    weighted: Floats  # one feature's offsets times the memberships


class Output(NamedTuple):
    labels: Ints
    memberships: Singles


NO_OUTPUT = Output(np.empty(0, np.int32), np.empty((0, 0), np.float32))


def start(data: Points, params: StartedParams) -> tuple[Floats, Ints]:
    """The first centres and labels: those of k-means, unless a start was given."""
    points = data.space.points
    if isinstance(params.init, str):
        partition = kmeans.fit(data, params.model_copy(update={"max_iterations": 100}))
        return partition.centers, partition.labels
    given: Any = kmeans.given_start(data, params)
    if given.ndim == 2:
        return given, nearest_centers(make_tiles(points), given)
    return cluster_means(points, given, params.k, data.weights), given


def padded_weights(data: Points) -> Floats:
    """With zeros after the last, so that kernels may read whole packets."""
    return UNWEIGHTED if data.weights is None else np.pad(data.weights, (0, PACKET))


def new_output(points: Floats, k: int) -> Output:
    return Output(np.empty(len(points), np.int32), np.empty((len(points), k), np.float32))


def run_pass(work: Callable[..., float], points: Floats, k: int, order: int, *arguments: Any) -> tuple[float, Moments]:
    """Calls `work(start, stop, points, moments, *arguments, block)` on chunks, and adds up what they find."""
    count, features = points.shape
    width = (0, 1, features)[order]
    # Whatever the order, `work` may multiply each point by a matrix for each cluster.
    at_once = BLOCK * max(1, _MOST_WORK // (BLOCK * k * (features + 8) ** 2))

    def work_on(start: int, stop: int, block: Block) -> tuple[float, Moments]:
        moments = Moments(np.zeros(k), np.zeros((k, features)), np.zeros((k, features, width)))
        objective = 0.0
        for first in range(start, stop, at_once):
            current_run().stop_if_asked()
            objective += work(first, min(stop, first + at_once), points, moments, *arguments, block)
        return objective, moments

    def new_block() -> Block:
        offsets = aligned((features + _COLUMNS, _STRIDE), fill=0 if order == FULL else None)
        return Block(aligned((features, _STRIDE)), aligned((k, _STRIDE)), offsets, aligned((BLOCK,)))

    cells = k * features * max(1, width)
    chunks = 16 if cells < 1 << 18 else 4  # each holds moments of its own
    blocks = max(count // (chunks * BLOCK) + 1, (1 << 11) // cells)
    (objective, total), *rest = map_chunks(work_on, count, blocks * BLOCK, scratch=new_block)
    for part, moments in rest:
        objective += part
        _add_to(total, moments)
    return objective, total


@inlined
def fill_block(block: Block, points: Floats, first: int, stop: int) -> int:
    """Gives the number of points. Columns beyond them hold points too, which must be given no membership."""
    count = min(BLOCK, stop - first)
    for column in range(0, BLOCK, 8):  # a cache line of each row at a time
        for feature in range(points.shape[1]):
            for place in range(column, column + 8):
                block.points[feature, np.uint64(place)] = points[np.uint64(first + min(place, count - 1)), feature]
    return count


@inlined
def real_lanes(column: int, count: int) -> Vector:
    """1 for a point, and 0 for the padding after the last."""
    return select(load(_LANES, 0, PACKET) < count - column, spread(1.0, PACKET), 0.0)


@kernel
def add_moments(block: Block, count: int, weights: Floats, centers: Floats, moments: Moments) -> None:
    """`weights` begin at the block's first point. The block's memberships are multiplied by them."""
    points, memberships, offsets, weighted = block
    features, width = moments.second.shape[1:]
    for cluster in range(len(centers)):
        total = spread(0.0, PACKET)
        for column in range(0, count, PACKET):
            membership = load(memberships, (cluster, column), PACKET)
            if len(weights):
                membership = membership * load(weights, column, PACKET)
                store(memberships, (cluster, column), membership)
            total += membership
        weight = lane(lane_sum(total), 0)
        moments.weights[cluster] += weight
        if weight == 0:
            continue
        for feature in range(features):
            total = squares = spread(0.0, PACKET)
            for column in range(0, count, PACKET):
                offset = load(points, (feature, column), PACKET) - centers[cluster, feature]
                weighted_offset = offset * load(memberships, (cluster, column), PACKET)
                total += weighted_offset
                if width:
                    squares = multiply_add(weighted_offset, offset, squares)
                if width > 1:
                    store(offsets, (feature, column), offset)
                    store(weighted, column, weighted_offset)
            moments.first[cluster, feature] += lane(lane_sum(total), 0)
            if width:
                moments.second[cluster, feature, min(feature, width - 1)] += lane(lane_sum(squares), 0)
            if width > 1:
                for other in range(0, feature, _COLUMNS):
                    _add_products(weighted, offsets[other:], count, moments.second[cluster, feature, other:feature])


@inlined
def _add_products(weighted: Floats, offsets: Floats, count: int, sums: Floats) -> None:
    a = b = c = d = spread(0.0, PACKET)
    for column in range(0, count, PACKET):
        weighted_offset = load(weighted, column, PACKET)
        a = multiply_add(weighted_offset, load(offsets, (0, column), PACKET), a)
        b = multiply_add(weighted_offset, load(offsets, (1, column), PACKET), b)
        c = multiply_add(weighted_offset, load(offsets, (2, column), PACKET), c)
        d = multiply_add(weighted_offset, load(offsets, (3, column), PACKET), d)
    totals = lane(lane_sum(a), 0), lane(lane_sum(b), 0), lane(lane_sum(c), 0), lane(lane_sum(d), 0)
    for other in range(min(_COLUMNS, len(sums))):
        sums[other] += totals[other]


@kernel
def write_output(memberships: Floats, first: int, count: int, output: Output) -> None:
    for column in range(count):
        own, best = memberships[:, column], 0
        for cluster in range(len(own)):
            output.memberships[first + column, cluster] = own[cluster]
            if own[cluster] > own[best]:
                best = cluster
        output.labels[first + column] = best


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
