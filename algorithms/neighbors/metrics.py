"""Distances, from a **packet** at a time: sixteen points, laid out so that each has one lane of a vector register.

Searches compare **keys**: the cheapest numbers that sort as the distances do, such as squared Euclidean distances.
A key comes from coordinate differences, with no fused or reordered arithmetic, so a pair has the same key from
either end, on any machine, and exactly the right one on integers. `length` turns a key into the user's units.
"""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, aligned
from kume.algorithms.compute.gather import rows_of, submatrix
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import Vector, larger, load, magnitude, root, select, spread, store
from kume.algorithms.compute.threads import map_chunks

PACKET = 16
BATCH = 32  # rows whose keys are worked out together
ABSENT = -1.0
EARTH_RADIUS_METRES = 6_371_008.8

EUCLIDEAN, COSINE, HAVERSINE, MANHATTAN, CHEBYSHEV, MINKOWSKI, HAMMING, JACCARD, MATRIX = range(9)


class Metric(NamedTuple):
    kind: int = EUCLIDEAN
    power: float = 2.0  # Minkowski's
    unit: float = 1.0  # the length, in the user's units, of a distance of 1 between the stored points

    @property
    def has_means(self) -> bool:
        """Whether the stored points lie in a Euclidean space."""
        return bool(is_squared_euclidean.py_func(self))  # type: ignore[attr-defined]


PLAIN_EUCLIDEAN = Metric()


class Space(NamedTuple):
    """Points and the way to compare them. Under MATRIX, a point's coordinates are its distances to all points."""

    points: Floats
    metric: Metric = Metric()

    def subset(self, rows: np.ndarray) -> Space:
        if self.metric.kind != MATRIX:
            return Space(rows_of(self.points, rows), self.metric)
        is_whole = np.array_equal(rows, np.arange(len(self.points)))
        return self if is_whole else Space(submatrix(self.points, rows), self.metric)


@inlined
def is_squared_euclidean(metric: Metric) -> bool:
    """Whether a key is the sum of the squared differences. Cosine and haversine work on unit vectors."""
    return (metric.kind == EUCLIDEAN) | (metric.kind == COSINE) | (metric.kind == HAVERSINE)


def new_packet(points: Floats) -> Floats:
    return aligned((points.shape[1], PACKET), fill=0)


def as_packets(points: Floats) -> Floats:
    """All the points, a packet at a time. The last point fills any lanes left over."""
    packets = aligned((-(-len(points) // PACKET), points.shape[1], PACKET))
    map_chunks(_fill_packets, len(packets), (1 << 13) // points.shape[1] + 1, points, packets)
    return packets


@kernel
def _fill_packets(first: int, stop: int, points: Floats, packets: Floats) -> None:
    for packet in range(first, stop):
        fill_packet(packets[packet], points, packet * PACKET, len(points))


@inlined
def put_in_packet(packet: Floats, position: int, points: Floats, row: int) -> None:
    for feature in range(points.shape[1]):
        packet[feature, position] = points[row, feature]


@inlined
def fill_packet(packet: Floats, points: Floats, first: int, stop: int) -> None:
    """Packs the rows from `first` on, repeating the last one before `stop` in any lanes left over."""
    for position in range(PACKET):
        put_in_packet(packet, position, points, min(first + position, stop - 1))


@inlined
def squared_distances(packet: Floats, points: Floats, row: int) -> Vector:
    gap = load(packet, (0, 0), PACKET) - points[row, 0]
    total = gap * gap
    for feature in range(1, points.shape[1]):
        gap = load(packet, (feature, 0), PACKET) - points[row, feature]
        total += gap * gap
    return total


@inlined
def keys_to_point(metric: Metric, packet: Floats, points: Floats, row: int) -> Vector:
    if is_squared_euclidean(metric):
        return squared_distances(packet, points, row)
    if metric.kind == MATRIX:
        return load(packet, (row, 0), PACKET)
    return _other_keys(metric, packet, points, points, row)


@inlined
def keys_to_box(metric: Metric, packet: Floats, lows: Floats, highs: Floats, box: int) -> Vector:
    """For each lane, a key that no point inside the box can beat."""
    if not is_squared_euclidean(metric):
        return _other_keys(metric, packet, lows, highs, box)
    total = spread(0.0, PACKET)
    for feature in range(lows.shape[1]):
        values = load(packet, (feature, 0), PACKET)
        gap = larger(larger(lows[box, feature] - values, values - highs[box, feature]), 0.0)
        total += gap * gap
    return total


@inlined
def add_gap(metric: Metric, total: Vector, gap: Vector) -> Vector:
    """Takes one feature's absolute difference into a key."""
    if is_squared_euclidean(metric):
        return total + gap * gap
    if metric.kind == MANHATTAN:
        return total + gap
    if metric.kind == CHEBYSHEV:
        return larger(total, gap)
    if metric.kind == MINKOWSKI:
        return total + _raised(gap, metric.power)
    return select(gap > 0.0, total + 1.0, total)


@inlined
def _raised(gap: Vector, power: float) -> Vector:
    """A whole power is multiplied out, which is twenty times as fast."""
    if power != int(power):
        return gap**power
    product = gap
    for _ in range(int(power) - 1):
        product *= gap
    return product


def new_batch() -> Floats:
    return aligned((BATCH, PACKET))


@kernel
def keys_to_points(metric: Metric, packet: Floats, points: Floats, start: int, stop: int, keys: Floats) -> None:
    """What `keys_to_point` gives for each of a run of rows, and up to three times as fast."""
    is_made_of_gaps = metric.kind != JACCARD and metric.kind != MATRIX
    fours = (stop - start) // 4 * 4 if is_made_of_gaps else 0
    for place in range(0, fours, 4):
        if is_squared_euclidean(metric):  # with the metric a constant, its loop has no branches
            _keys_to_four(PLAIN_EUCLIDEAN, packet, points[start + place :], keys[place:])
        else:
            _keys_to_four(metric, packet, points[start + place :], keys[place:])
    for place in range(fours, stop - start):
        store(keys, (place, 0), keys_to_point(metric, packet, points, start + place))


@inlined
def _keys_to_four(metric: Metric, packet: Floats, points: Floats, keys: Floats) -> None:
    a = b = c = d = spread(0.0, PACKET)
    for feature in range(points.shape[1]):
        values = load(packet, (feature, 0), PACKET)
        a = add_gap(metric, a, magnitude(values - points[0, feature]))
        b = add_gap(metric, b, magnitude(values - points[1, feature]))
        c = add_gap(metric, c, magnitude(values - points[2, feature]))
        d = add_gap(metric, d, magnitude(values - points[3, feature]))
    store(keys, (0, 0), a)
    store(keys, (1, 0), b)
    store(keys, (2, 0), c)
    store(keys, (3, 0), d)


@kernel
def _other_keys(metric: Metric, packet: Floats, lows: Floats, highs: Floats, box: int) -> Vector:
    """Keys to a box under the rarer metrics. A point is a box whose corners coincide."""
    if metric.kind == JACCARD:
        return _jaccard(packet, lows, box)
    total = spread(0.0, PACKET)
    for feature in range(lows.shape[1]):
        values = load(packet, (feature, 0), PACKET)
        gap = larger(larger(lows[box, feature] - values, values - highs[box, feature]), 0.0)
        total = add_gap(metric, total, gap)
    return total


@inlined
def _jaccard(packet: Floats, points: Floats, row: int) -> Vector:
    """A point is a set with one item for each feature that is not ABSENT: the feature and its value."""
    shared = sizes = spread(0.0, PACKET)
    for feature in range(points.shape[1]):
        values = load(packet, (feature, 0), PACKET)
        sizes = select(values != ABSENT, sizes + 1.0, sizes)
        if points[row, feature] != ABSENT:
            sizes += 1.0
            shared = select(values == points[row, feature], shared + 1.0, shared)
    return (sizes - shared - shared) / larger(sizes - shared, 1.0)


def key_of(metric: Metric, distance: float) -> float:
    """The inverse of `length`."""
    if metric.kind == HAVERSINE:
        return (2 * math.sin(min(math.pi / 2, distance / (2 * EARTH_RADIUS_METRES)))) ** 2
    power = {EUCLIDEAN: 2.0, MINKOWSKI: metric.power}.get(metric.kind, 1.0)
    return math.pow(min(distance / metric.unit, 1e300 ** (1 / power)), power)


@inlined
def length(metric: Metric, key: float) -> float:
    if metric.kind == EUCLIDEAN:
        return math.sqrt(key) * metric.unit
    if metric.kind == HAVERSINE:
        return 2.0 * EARTH_RADIUS_METRES * math.asin(min(1.0, 0.5 * math.sqrt(key)))
    if metric.kind == MINKOWSKI:
        return math.pow(key, 1.0 / metric.power) * metric.unit
    return key * metric.unit


@inlined
def packet_lengths(metric: Metric, keys: Vector, spare: Floats) -> Vector:
    if metric.kind == EUCLIDEAN:
        return root(keys) * metric.unit
    store(spare, 0, keys)
    _convert(0, PACKET, metric, spare, spare)
    return load(spare, 0, PACKET)


@kernel
def _convert(start: int, stop: int, metric: Metric, keys: Floats, converted: Floats) -> None:
    for index in range(start, stop):
        converted[index] = length(metric, keys[index])


def lengths(metric: Metric, keys: Floats, in_place: bool = False) -> Floats:
    converted = keys if in_place else np.empty(len(keys))
    map_chunks(_convert, len(keys), 1 << 17, metric, np.ascontiguousarray(keys), converted)
    return converted


@kernel
def lengths_from(space: Space, packets: Floats, row: int, start: int, stop: int, found: Floats) -> None:
    """One point's distances to the points from `start` to `stop`, rounded out to whole packets."""
    for first in range(start - start % PACKET, stop, PACKET):
        keys = keys_to_point(space.metric, packets[first // PACKET], space.points, row)
        store(found, first, packet_lengths(space.metric, keys, found[first : first + PACKET]))
