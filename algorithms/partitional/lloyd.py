"""Lloyd's (1982) iteration: move each centre to its cluster's mean, then each point to its nearest centre."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import total, two_sum
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import bits, load, lowest_bit
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.centers import squared_errors
from kume.algorithms.neighbors.nearest_center import (
    PADDING,
    Centers,
    Tiles,
    assign,
    chunk_rows,
    make_centers,
    padded,
    refresh,
)
from kume.algorithms.partitional.weights import weighted

_UNASSIGNED = -1
# Work is measured in products of a coordinate with a centre's.
_SMALL_PASS = 1 << 18  # below this, calling a kernel costs about as much as the pass that it makes
_LONG_CHUNK = 1 << 31  # above this, a chunk would keep an interrupt waiting
_MOST_AT_ONCE = 1000  # iterations in one call of a kernel


class Partition(NamedTuple):
    labels: Ints
    centers: Floats
    squared_errors: Floats  # one a cluster
    error: float
    iterations: int
    converged: bool


class _State(NamedTuple):
    """The labels, and each chunk's running sums over its members of each cluster. Only points that change cluster
    change the sums."""

    labels: Ints
    nearest: Ints  # each point's nearest centre, which is its next label
    weights: Floats
    chunk: int  # rows in each
    sizes: Ints  # (chunk, cluster)
    sums: Floats  # (chunk, cluster, feature), and the weight last
    roundings: Floats  # what the sums lost: without it, one huge value passing through would ruin a mean for good


class Lloyd:
    """The working memory for one set of points, which serves any number of starts."""

    def __init__(self, tiles: Tiles, weights: Floats, k: int, max_iterations: int) -> None:
        count, features = tiles.points.shape
        self.points, self.weights = tiles.points, weights
        self._tiles, self._max_iterations = tiles, max_iterations
        self._centers = make_centers(np.empty((k, features)))
        chunk = max(chunk_rows(self._centers), padded(32 * k), padded(count // 64))
        chunks = -(-count // chunk)
        labels, nearest = np.full((2, padded(count)), _UNASSIGNED, np.int32)
        sums, roundings = np.empty((2, chunks, k, features + 1))
        self._state = _State(labels, nearest, weights, chunk, np.empty((chunks, k), np.int32), sums, roundings)
        self._is_small = chunks == 1 and count * k * features <= _SMALL_PASS

    def run(self, start: Floats | Ints) -> Partition:
        """Starts from k centres, or from one label a point."""
        tiles, centers, state, count = self._tiles, self._centers, self._state, len(self.points)
        self._start_from(start)
        iterations, moved = 0, count
        if self._is_small:
            iterations, moved = _iterate(tiles, centers, state, min(self._max_iterations, _MOST_AT_ONCE))
        if moved:
            for _ in progress.iterations(self._max_iterations - iterations, typical=15):
                self._update_centers()
                iterations, moved = iterations + 1, self._update_labels()
                if not moved:
                    break
        if moved:
            _move_centers(tiles, centers, state, False)

        errors = np.zeros(len(centers.exact))
        error = _add_errors(
            squared_errors(self.points, state.labels, centers.exact), state.labels, state.weights, errors
        )
        return Partition(state.labels[:count].copy(), centers.exact.copy(), errors, error, iterations, not moved)

    def _start_from(self, start: Floats | Ints) -> None:
        tiles, centers, state = self._tiles, self._centers, self._state
        state.labels.fill(_UNASSIGNED)
        for array in (state.sizes, state.sums, state.roundings):
            array.fill(0)
        if start.ndim == 2:
            centers.exact[:] = start
            refresh(tiles, centers)
            self._update_labels()
        else:
            centers.exact[:] = tiles.origin
            state.nearest[: len(start)] = start
            map_chunks(_move_points, len(start), state.chunk, self.points, state)
            _move_centers(tiles, centers, state, False)

    def _update_centers(self) -> None:
        if not _move_centers(self._tiles, self._centers, self._state, True):
            _refill_empty_clusters(self.points, self._centers.exact, self._state)
            _move_centers(self._tiles, self._centers, self._state, False)

    def _update_labels(self) -> int:
        """Gives the number of points that changed cluster."""
        tiles, centers, state, count = self._tiles, self._centers, self._state, len(self.points)
        if state.chunk * centers.exact.size <= _LONG_CHUNK:
            return sum(map_chunks(_reassign, count, state.chunk, tiles, centers, state))
        map_chunks(assign, count, chunk_rows(centers), tiles, centers, state.nearest)
        return sum(map_chunks(_move_points, count, state.chunk, self.points, state))


def _refill_empty_clusters(points: Floats, centers: Floats, state: _State) -> None:
    """Gives each empty cluster the point farthest from its own centre, of those whose clusters can spare one."""
    sizes = state.sizes.sum(axis=0)
    errors = squared_errors(points, state.labels, centers)
    for empty in np.flatnonzero(sizes == 0):
        errors[sizes[state.labels[: len(points)]] < 2] = 0
        farthest = int(errors.argmax())
        if errors[farthest] > 0:
            sizes[state.labels[farthest]] -= 1
            state.nearest[farthest] = empty
            first = farthest - farthest % PADDING
            _move_points(first, min(first + PADDING, len(points)), points, state)


@kernel
def _iterate(tiles: Tiles, centers: Centers, state: _State, most: int) -> tuple[int, int]:
    """The loop of `Lloyd.run` for points that fit one chunk, up to the first empty cluster. Gives the iterations done,
    and the points that moved in the last."""
    iterations, moved = 0, len(tiles.points)
    while moved and iterations < most and _move_centers(tiles, centers, state, True):
        iterations, moved = iterations + 1, _reassign(0, len(tiles.points), tiles, centers, state)
    return iterations, moved


@kernel
def _reassign(start: int, stop: int, tiles: Tiles, centers: Centers, state: _State) -> int:
    assign(start, stop, tiles, centers, state.nearest)
    return _move_points(start, stop, tiles.points, state)


@kernel
def _move_points(start: int, stop: int, points: Floats, state: _State) -> int:
    chunk, moved, is_weighted = start // state.chunk, 0, len(state.weights) > 0
    sizes, sums, roundings = state.sizes[chunk], state.sums[chunk], state.roundings[chunk]
    for first in range(start, stop, PADDING):
        movers = bits(load(state.labels, first, PADDING) != load(state.nearest, first, PADDING))
        movers &= (1 << min(PADDING, stop - first)) - 1
        while movers:
            row = np.uint64(first + lowest_bit(movers))
            movers &= movers - 1
            old, new = state.labels[row], state.nearest[row]
            weight = state.weights[row] if is_weighted else 1.0
            if old != _UNASSIGNED:
                sizes[old] -= 1
                _add_point(sums[old], roundings[old], points[row], -weight, is_weighted)
            sizes[new] += 1
            _add_point(sums[new], roundings[new], points[row], weight, is_weighted)
            state.labels[row] = new
            moved += 1
    return moved


@inlined
def _add_point(sums: Floats, roundings: Floats, point: Floats, weight: float, is_weighted: bool) -> None:
    for feature in range(len(point)):
        sums[feature], lost = two_sum(sums[feature], weight * point[feature])
        roundings[feature] += lost
    last = len(point)
    if is_weighted:
        sums[last], lost = two_sum(sums[last], weight)
        roundings[last] += lost
    else:
        sums[last] += weight  # a count is exact


@kernel
def _move_centers(tiles: Tiles, centers: Centers, state: _State, only_if_full: bool) -> bool:
    """Puts each centre at its cluster's mean. With `only_if_full`, gives False and moves none if one is empty."""
    chunks, k = state.sizes.shape
    features = centers.exact.shape[1]
    for cluster in range(k):
        if only_if_full and _is_empty(state, cluster):
            return False
    for cluster in range(k):
        if _is_empty(state, cluster):
            continue
        mean, weight = centers.exact[cluster], 0.0
        for feature in range(features):
            mean[feature] = 0.0
        for chunk in range(chunks):
            part = state.sums[chunk, cluster, features]
            weight += part + state.roundings[chunk, cluster, features] if len(state.weights) else part
            for feature in range(features):
                mean[feature] += state.sums[chunk, cluster, feature] + state.roundings[chunk, cluster, feature]
        for feature in range(features):
            mean[feature] /= weight
    refresh(tiles, centers)
    return True


@inlined
def _is_empty(state: _State, cluster: int) -> bool:
    size = 0
    for chunk in range(len(state.sizes)):
        size += state.sizes[chunk, cluster]
    return size == 0


@kernel
def _add_errors(errors: Floats, labels: Ints, weights: Floats, totals: Floats) -> float:
    """Adds each point's error to its cluster's total, and gives the sum of all."""
    for row in range(len(errors)):
        totals[labels[row]] += weighted(errors[row], weights, row)
    return total(totals)
