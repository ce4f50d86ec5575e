"""Each point's nearest centre: screened in single precision, and redone in double wherever the screen could be wrong.

The screen scores a centre c for a point x as |c|²/2 − x·c, on centred data. Ties go to the lowest centre.
"""

import math
from typing import NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features

from kume.algorithms.arrays import Floats, Ints, Singles, aligned
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import Vector, bits, lane, larger, load, multiply_add, select, smaller, spread, store
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import PACKET, fill_packet, squared_distances

# Four centres at a time then keep eight vector registers busy. Rows are padded alike on every processor, so that
# all count the same flops.
TILE = 32 if get_host_cpu_features().get("avx512f") else 16
PADDING = 32
_GROUP = 4


class Tiles(NamedTuple):
    """Points made ready for many searches."""

    points: Floats
    origin: Floats
    scale: float
    screened: Singles  # (tile, feature, lane): centred, and scaled to at most 1
    norms: Singles  # their squared lengths


class Centers(NamedTuple):
    """Centres made ready for one search."""

    exact: Floats
    packets: Floats
    negated: Singles
    half_norms: Singles


def padded(count: int) -> int:
    return -(-count // PADDING) * PADDING


def make_tiles(points: Floats) -> Tiles:
    count, features = points.shape
    sample = np.sort(points[:: count // 128 + 1], axis=0)
    origin = sample[len(sample) // 2].copy()
    size = padded((1 << 18) // features + 1)
    reach = max(map_chunks(_largest_offset, count, size, points, origin))
    screened = aligned((padded(count) // TILE, features, TILE), np.float32)
    tiles = Tiles(points, origin, math.ldexp(1, -math.frexp(reach)[1]), screened, np.empty(padded(count), np.float32))
    map_chunks(_fill_tiles, padded(count), size, tiles)
    return tiles


def make_centers(exact: Floats) -> Centers:
    """Room for the centres' other forms, which `refresh` fills."""
    count, features = exact.shape
    rounded = -(-count // _GROUP) * _GROUP
    packets = aligned((-(-count // PACKET), features, PACKET))
    return Centers(exact, packets, np.zeros((rounded, features), np.float32), np.full(rounded, np.inf, np.float32))


def chunk_rows(centers: Centers) -> int:
    return padded(max(256, (1 << 23) // (centers.exact.size + 4 * len(centers.exact))))


def nearest_centers(tiles: Tiles, exact: Floats) -> Ints:
    centers = make_centers(exact)
    refresh(tiles, centers)
    nearest = np.empty(len(tiles.norms), np.int32)
    map_chunks(assign, len(tiles.points), chunk_rows(centers), tiles, centers, nearest)
    return nearest[: len(tiles.points)]


@kernel
def refresh(tiles: Tiles, centers: Centers) -> None:
    count, features = centers.exact.shape
    for center in range(count):
        norm = 0.0
        for feature in range(features):
            value = (centers.exact[center, feature] - tiles.origin[feature]) * tiles.scale
            centers.negated[center, feature] = -value
            norm += value * value
        centers.half_norms[center] = 0.5 * norm
    for packet in range(len(centers.packets)):
        fill_packet(centers.packets[packet], centers.exact, packet * PACKET, count)


@kernel
def assign(start: int, stop: int, tiles: Tiles, centers: Centers, nearest: Ints) -> None:
    """`start` is a multiple of PADDING, and `nearest` is padded."""
    features = tiles.points.shape[1]
    # A score is off by at most (d + 4) 2⁻²⁴ (|x||c| + |c|²/2), and no centre that matters lies farther out than |x|
    # plus the distance to the best. So two scores err by less than this share of |x|² + best score.
    error = np.float32(16 * (features + 4) / 2**24)
    for first in range(start, (stop + PADDING - 1) // PADDING * PADDING, TILE):
        best, second, winner = _screen(tiles.screened[first // TILE], centers)
        store(nearest, first, winner)
        margin = (load(tiles.norms, first, TILE) + best) * error + np.float32(1e-35)
        sure = bits(second - best > margin)
        if sure != (1 << TILE) - 1:
            for offset in range(min(TILE, stop - first)):
                if not sure >> offset & 1:
                    nearest[first + offset] = _nearest_exactly(tiles.points, first + offset, centers)


@inlined
def _screen(tile: Singles, centers: Centers) -> tuple[Vector, Vector, Vector]:
    """The best and second-best scores of each point in a tile, and the centre that has the best."""
    negated, half_norms = centers.negated, centers.half_norms
    best = second = spread(np.float32(np.inf), TILE)
    winner = spread(np.int32(0), TILE)
    for group in range(len(half_norms) // _GROUP):
        a = np.uint32(group * _GROUP)
        b, c, d = a + np.uint32(1), a + np.uint32(2), a + np.uint32(3)
        score_a, score_b = spread(half_norms[a], TILE), spread(half_norms[b], TILE)
        score_c, score_d = spread(half_norms[c], TILE), spread(half_norms[d], TILE)
        for feature in range(len(tile)):
            values = load(tile, (feature, 0), TILE)
            score_a = multiply_add(values, negated[a, feature], score_a)
            score_b = multiply_add(values, negated[b, feature], score_b)
            score_c = multiply_add(values, negated[c, feature], score_c)
            score_d = multiply_add(values, negated[d, feature], score_d)
        best, second, winner = _rank(score_a, a, best, second, winner)
        best, second, winner = _rank(score_b, b, best, second, winner)
        best, second, winner = _rank(score_c, c, best, second, winner)
        best, second, winner = _rank(score_d, d, best, second, winner)
    return best, second, winner


@inlined
def _rank(score: Vector, center: Vector, best: Vector, second: Vector, winner: Vector) -> tuple[Vector, Vector, Vector]:
    return smaller(score, best), smaller(larger(score, best), second), select(score < best, center, winner)


@kernel
def _nearest_exactly(points: Floats, row: int, centers: Centers) -> int:
    winner, least = 0, np.inf
    for packet in range(len(centers.packets)):
        keys = squared_distances(centers.packets[packet], points, row)
        if bits(keys < least):
            for position in range(PACKET):
                if lane(keys, position) < least:
                    winner, least = packet * PACKET + position, lane(keys, position)
    return winner


@kernel
def _largest_offset(start: int, stop: int, points: Floats, origin: Floats) -> float:
    reach = 0.0
    for row in range(np.uint64(start), np.uint64(stop)):
        for feature in range(points.shape[1]):
            gap = abs(points[row, feature] - origin[feature])
            if gap > reach:
                reach = gap
    return reach


@kernel
def _fill_tiles(start: int, stop: int, tiles: Tiles) -> None:
    last = len(tiles.points) - 1
    for tile in range(start // TILE, stop // TILE):
        norms = spread(np.float32(0), TILE)
        for feature in range(tiles.points.shape[1]):
            for offset in range(TILE):
                value = tiles.points[np.uint64(min(tile * TILE + offset, last)), feature]
                tiles.screened[tile, feature, offset] = (value - tiles.origin[feature]) * tiles.scale
            values = load(tiles.screened, (tile, feature, 0), TILE)
            norms += values * values
        store(tiles.norms, tile * TILE, norms)
