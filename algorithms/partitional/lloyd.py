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

UNWEIGHTED = np.empty(0)
_NOWHERE = -1


class Partition(NamedTuple):
    labels: Ints
    centers: Floats
    squared_errors: Floats  # one a cluster
    error: float
    iterations: int
    converged: bool


class _Ledger(NamedTuple):
    """Each chunk's running sums over its members of each cluster, so that only points that move cost anything."""

    labels: Ints
    nearest: Ints
    weights: Floats
    chunk: int
    sizes: Ints  # (chunk, cluster)
    sums: Floats  # (chunk, cluster, feature), and the weight last
    roundings: Floats  # what the sums lost: without it, one huge value passing through would ruin a mean for good


def lloyd(tiles: Tiles, start: Floats | Ints, k: int, max_iterations: int, weights: Floats = UNWEIGHTED) -> Partition:
    """Starts from k centres, or from one label a point."""
    count, features = tiles.points.shape
    centers = make_centers(np.array(start, np.float64) if start.ndim == 2 else np.tile(tiles.origin, (k, 1)))
    chunk = max(chunk_rows(centers), padded(32 * k), padded(count // 64))
    chunks = -(-count // chunk)
    labels, nearest = np.full((2, padded(count)), _NOWHERE, np.int32)
    sums, roundings = np.zeros((2, chunks, k, features + 1))
    ledger = _Ledger(labels, nearest, weights, chunk, np.zeros((chunks, k), np.int32), sums, roundings)

    if start.ndim == 2:
        refresh(tiles, centers)
        map_chunks(_reassign, count, chunk, tiles, centers, ledger)
    else:
        nearest[:count] = start
        map_chunks(_move_points, count, chunk, tiles.points, ledger)
        _move_centers(tiles, centers, ledger, False)

    iterations, moved = 0, count
    while moved and iterations < max_iterations:
        if not _move_centers(tiles, centers, ledger, True):
            _refill_empty_clusters(tiles.points, centers.exact, ledger)
            _move_centers(tiles, centers, ledger, False)
        with progress.step(iterations / (iterations + 15), (iterations + 1) / (iterations + 16)):
            moved = sum(map_chunks(_reassign, count, chunk, tiles, centers, ledger))
        iterations += 1
    if moved:
        _move_centers(tiles, centers, ledger, False)

    errors = np.zeros(k)
    _add_errors(squared_errors(tiles.points, labels, centers.exact), ledger, errors)
    return Partition(labels[:count], centers.exact, errors, total(errors), iterations, not moved)


def _refill_empty_clusters(points: Floats, centers: Floats, ledger: _Ledger) -> None:
    """Gives each the point farthest from its own centre, of those whose clusters can spare one."""
    sizes = ledger.sizes.sum(axis=0)
    errors = squared_errors(points, ledger.labels, centers)
    for empty in np.flatnonzero(sizes == 0):
        errors[sizes[ledger.labels[: len(points)]] < 2] = 0
        farthest = int(errors.argmax())
        if errors[farthest] > 0:
            sizes[ledger.labels[farthest]] -= 1
            ledger.nearest[farthest] = empty
            first = farthest - farthest % PADDING
            _move_points(first, min(first + PADDING, len(points)), points, ledger)


@kernel
def _reassign(start: int, stop: int, tiles: Tiles, centers: Centers, ledger: _Ledger) -> int:
    assign(start, stop, tiles, centers, ledger.nearest)
    return _move_points(start, stop, tiles.points, ledger)


@kernel
def _move_points(start: int, stop: int, points: Floats, ledger: _Ledger) -> int:
    chunk, moved = start // ledger.chunk, 0
    sizes, sums, roundings = ledger.sizes[chunk], ledger.sums[chunk], ledger.roundings[chunk]
    for first in range(start, stop, PADDING):
        movers = bits(load(ledger.labels, first, PADDING) != load(ledger.nearest, first, PADDING))
        movers &= (1 << min(PADDING, stop - first)) - 1
        while movers:
            row = np.uint64(first + lowest_bit(movers))
            movers &= movers - 1
            old, new = ledger.labels[row], ledger.nearest[row]
            weight = ledger.weights[row] if len(ledger.weights) else 1.0
            if old != _NOWHERE:
                sizes[old] -= 1
                _add_point(sums[old], roundings[old], points[row], -weight)
            sizes[new] += 1
            _add_point(sums[new], roundings[new], points[row], weight)
            ledger.labels[row] = new
            moved += 1
    return moved


@inlined
def _add_point(sums: Floats, roundings: Floats, point: Floats, weight: float) -> None:
    for feature in range(len(point)):
        sums[feature], lost = two_sum(sums[feature], weight * point[feature])
        roundings[feature] += lost
    sums[len(point)] += weight


@kernel
def _move_centers(tiles: Tiles, centers: Centers, ledger: _Ledger, only_if_full: bool) -> bool:
    """Puts each centre at its cluster's mean. With `only_if_full`, an empty cluster makes it decline."""
    chunks, k = ledger.sizes.shape
    features = centers.exact.shape[1]
    for cluster in range(k):
        if only_if_full and _is_empty(ledger, cluster):
            return False
    for cluster in range(k):
        if _is_empty(ledger, cluster):
            continue
        mean, weight = centers.exact[cluster], 0.0
        for feature in range(features):
            mean[feature] = 0.0
        for chunk in range(chunks):
            weight += ledger.sums[chunk, cluster, features]
            for feature in range(features):
                mean[feature] += ledger.sums[chunk, cluster, feature] + ledger.roundings[chunk, cluster, feature]
        for feature in range(features):
            mean[feature] /= weight
    refresh(tiles, centers)
    return True


@inlined
def _is_empty(ledger: _Ledger, cluster: int) -> bool:
    size = 0
    for chunk in range(len(ledger.sizes)):
        size += ledger.sizes[chunk, cluster]
    return size == 0


@kernel
def _add_errors(errors: Floats, ledger: _Ledger, totals: Floats) -> None:
    for row in range(len(errors)):
        totals[ledger.labels[row]] += ledger.weights[row] * errors[row] if len(ledger.weights) else errors[row]
