"""Grows a tree of one-feature splits, best first, to lower the squared error of some targets.

With the features as the targets, that is monothetic clustering; with one-hot labels, a Gini classification tree.
"""

import heapq
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, aligned
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import lane, lane_sum, load, spread, store
from kume.algorithms.compute.threads import map_chunks


class Split(NamedTuple):
    """Rows of `leaf` whose feature is above the threshold move to a new leaf: split i makes leaf i + 1."""

    leaf: int
    feature: int
    threshold: float
    gain: float


class _Targets(NamedTuple):
    values: Floats
    weights: Floats  # empty if every row weighs 1
    mean: Floats  # of the leaf in hand: one row, and the mean difference from it, so an offset costs no precision


def grow_splits(
    features: Floats,
    targets: Floats,
    leaves: int,
    choose: Callable[[Ints], int] | None = None,
    least_gain: float = -1,
    weights: Floats | None = None,
) -> list[Split]:
    """`choose` may pick the feature for a leaf's rows. A gain is the fall in the weighted squared error."""
    columns = np.ascontiguousarray(features.T)
    orders = np.empty(columns.shape, np.int32)  # each leaf is one span, sorted by each feature

    def sort(start: int, stop: int) -> None:
        orders[start:stop] = np.argsort(columns[start:stop], axis=1)

    map_chunks(sort, len(columns), max(1, (1 << 15) // len(features)), quietly=True)
    gains, sizes = np.empty(len(columns)), np.empty(len(columns), np.int32)
    goes_left = np.empty(len(features), np.bool_)
    weighted = _Targets(targets, np.empty(0) if weights is None else weights, np.empty((2, targets.shape[1])))
    waiting: list[tuple[float, int, int, int, int, int]] = []

    def scratch() -> tuple[Floats, Floats]:
        return aligned(targets.shape[1:]), np.empty_like(weighted.weights)

    def partition(start: int, stop: int) -> None:
        spare = partial(np.empty, stop - start, np.int32)
        together = max(1, (1 << 22) // (stop - start))
        map_chunks(_partition, len(orders), together, orders, goes_left, start, stop, scratch=spare, quietly=True)

    def consider(leaf: int, start: int, stop: int) -> None:
        weight = _find_mean(weighted, orders[0, start:stop])
        arguments = columns, orders, weighted, weight, start, stop, gains, sizes
        together = max(1, (1 << 16) // ((stop - start) * targets.shape[1]))
        map_chunks(_best_cuts, len(columns), together, *arguments, scratch=scratch, quietly=True)
        feature = choose(orders[0, start:stop]) if choose else int((gains >= gains.max() * (1 - 1e-9)).argmax())
        if sizes[feature] and gains[feature] > least_gain:
            heapq.heappush(waiting, (-gains[feature], leaf, feature, start, start + int(sizes[feature]), stop))

    splits: list[Split] = []
    consider(0, 0, len(features))
    while waiting and len(splits) + 1 < leaves:
        loss, leaf, feature, start, middle, stop = heapq.heappop(waiting)
        below, above = columns[feature, orders[feature, middle - 1 : middle + 1]].tolist()
        splits.append(Split(leaf, feature, _plain_middle(below, above), -float(loss)))
        if len(splits) + 1 < leaves:
            goes_left[orders[feature, start:middle]], goes_left[orders[feature, middle:stop]] = True, False
            partition(start, stop)
            consider(leaf, start, middle)
            consider(len(splits), middle, stop)
        progress.report((len(splits) + 1) / leaves)
    return splits


def leaves_of(features: Floats, splits: Floats) -> Ints:
    """Each row's leaf, under splits given as an array."""
    # After a split, a row meets the next split of the leaf that it is then in.
    following, upcoming = np.empty((len(splits), 2), np.int32), [-1] * (len(splits) + 1)
    for index, leaf in reversed(list(enumerate(splits[:, 0].astype(int).tolist()))):
        following[index], upcoming[leaf] = (upcoming[leaf], upcoming[index + 1]), index
    leaves = np.empty(len(features), np.int32)
    map_chunks(_descend, len(features), 1 << 16, features, splits, following, leaves, quietly=True)
    return leaves


def _plain_middle(below: float, above: float) -> float:
    """The middle of a gap, in as few digits as keep it there."""
    middle = (below + above) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((each for each in rounded if abs(each - middle) <= (above - below) / 100 and each < above), below)


@kernel
def _descend(start: int, stop: int, features: Floats, splits: Floats, following: Ints, leaves: Ints) -> None:
    for row in range(start, stop):
        leaf, split = 0, 0 if len(splits) else -1
        while split >= 0:
            moves = features[row, int(splits[split, 1])] > splits[split, 2]
            leaf, split = split + 1 if moves else leaf, following[split, int(moves)]
        leaves[row] = leaf


@kernel
def _best_cuts(
    first: int,
    last: int,
    columns: Floats,
    orders: Ints,
    targets: _Targets,
    total_weight: float,
    start: int,
    stop: int,
    gains: Floats,
    sizes: Ints,
    scratch: tuple[Floats, Floats],
) -> None:
    """For each feature, the best gain and the rows on its left; no rows if the feature is constant."""
    left, right_weights = scratch
    count, is_weighted = stop - start, len(targets.weights) > 0
    for feature in range(first, last):
        left[:], left_weight = 0.0, 0.0
        order, gains[feature], sizes[feature] = orders[feature, start:stop], 0.0, 0
        if is_weighted:
            _sum_from_right(targets.weights, order, right_weights)
        for size in range(1, count):
            row = np.uint32(order[size - 1])
            weight = _weight(targets, row)
            left_weight += weight
            right_weight = right_weights[size] if is_weighted else count - size
            squares = _move_left(left, targets.values[row], weight, targets.mean)
            gain = squares * total_weight / (left_weight * right_weight)
            is_best = gain > gains[feature] * (1 + 1e-9) or not sizes[feature]
            if is_best and columns[feature, row] < columns[feature, order[size]]:
                gains[feature], sizes[feature] = gain, size


@inlined
def _weight(targets: _Targets, row: int | np.uint32) -> float:
    return targets.weights[row] if len(targets.weights) else 1.0


@inlined
def _sum_from_right(weights: Floats, order: Ints, sums: Floats) -> None:
    """Subtracting the left side from the total would lose light rows beside heavy ones."""
    running = 0.0
    for place in range(len(order) - 1, -1, -1):
        running += weights[order[place]]
        sums[place] = running


@kernel
def _find_mean(targets: _Targets, rows: Ints) -> float:
    """Measures from the heaviest row, and gives the total weight."""
    values, _, mean = targets
    heaviest, total_weight = rows[0], 0.0
    for row in rows:
        total_weight += _weight(targets, row)
        if _weight(targets, row) > _weight(targets, heaviest):
            heaviest = row
    for target in range(values.shape[1]):
        mean[0, target], mean[1, target] = values[heaviest, target], 0.0
    for row in rows:
        weight = _weight(targets, row)
        for target in range(values.shape[1]):
            mean[1, target] += (values[row, target] - mean[0, target]) * weight / total_weight
    return total_weight


@inlined
def _move_left(left: Floats, row: Floats, weight: float, mean: Floats) -> float:
    """Adds a row's difference from the mean to the left side's sum, and gives that sum's squared length."""
    eights, squares = len(left) // 8 * 8, 0.0
    if eights:
        lanes = spread(0.0, 8)
        for first in range(0, eights, 8):
            offsets = load(row, first, 8) - load(mean, (0, first), 8) - load(mean, (1, first), 8)
            sums = load(left, first, 8) + offsets * weight
            store(left, first, sums)
            lanes += sums * sums
        squares = lane(lane_sum(lanes), 0)
    for target in range(np.uint64(eights), np.uint64(len(left))):
        left[target] += (row[target] - mean[0, target] - mean[1, target]) * weight
        squares += left[target] * left[target]
    return squares


@kernel
def _partition(first: int, last: int, orders: Ints, goes_left: Flags, start: int, stop: int, spare: Ints) -> None:
    for order in orders[first:last]:
        left, right = start, 0
        for index in range(start, stop):
            row = order[index]
            order[left], spare[right] = row, row
            left, right = left + goes_left[row], right + (not goes_left[row])
        for index in range(right):
            order[left + index] = spare[index]
