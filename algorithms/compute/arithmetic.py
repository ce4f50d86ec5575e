"""Floating-point building blocks."""

import math

import numpy as np

from kume.algorithms.arrays import Floats, Longs
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import (
    Vector,
    bits,
    lane,
    lane_min,
    lane_sum,
    load,
    lowest_bit,
    select,
    smaller,
    spread,
)

# A distance within this factor of a threshold counts as equal to it, so that 0.1 + 0.2 is within 0.3.
SLACK = 1 + 1e-9


@inlined
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    rounded = a + b
    b_part = rounded - a
    return rounded, (a - (rounded - b_part)) + (b - b_part)


@kernel
def total(values: Floats) -> float:
    result = 0.0
    for value in values:
        result += value
    return result


@kernel
def mean_and_deviation(values: Floats) -> tuple[float, float]:
    """The deviation divides by the count. Both are 0 for no values."""
    if not len(values):
        return 0.0, 0.0
    mean, squares = total(values) / len(values), 0.0
    for value in values:
        squares += (value - mean) * (value - mean)
    return mean, math.sqrt(squares / len(values))


@inlined
def two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded product, and exactly what the rounding lost (Dekker)."""
    rounded, a_big, b_big = a * b, 134217729.0 * a, 134217729.0 * b
    a_high, b_high = a_big - (a_big - a), b_big - (b_big - b)
    a_low, b_low = a - a_high, b - b_high
    return rounded, a_low * b_low - (((rounded - a_high * b_high) - a_low * b_high) - a_high * b_low)


@kernel
def dot(one: Floats, other: Floats) -> float:
    result = 0.0
    for index in range(len(one)):
        result += one[index] * other[index]
    return result


@inlined
def squared_distance(one: Floats, other: Floats) -> float:
    """Summed eight features at a time, so its last bit may differ from that of a key."""
    eights, squares = len(one) // 8 * 8, 0.0
    if eights:
        lanes = spread(0.0, 8)
        for first in range(0, eights, 8):
            gaps = load(one, first, 8) - load(other, first, 8)
            lanes += gaps * gaps
        squares = lane(lane_sum(lanes), 0)
    for index in range(np.uint64(eights), np.uint64(len(one))):
        squares += (one[index] - other[index]) * (one[index] - other[index])
    return squares


@inlined
def add_multiple(totals: Floats, factor: float, values: Floats) -> None:
    for index in range(len(totals)):
        totals[index] += factor * values[index]


@kernel
def place_of_least(values: Floats) -> int:
    """The first place of the least value. The length is a multiple of 16."""
    least, places = load(values, 0, 16), spread(0, 16)
    for first in range(16, len(values), 16):
        some = load(values, first, 16)
        least, places = smaller(some, least), select(some < least, first, places)
    return first_place(least, places)


@inlined
def first_place(least: Vector, starts: Vector) -> int:
    """From each lane's least value, and the start of the packet that held it."""
    places = select(least == lane_min(least), starts, 1 << 60)
    start = lane_min(places)
    return int(lane(start, 0) + lowest_bit(bits(places == start)))


@inlined
def first_reaching(ascending: Floats | Longs, value: float) -> int:
    """The last place, if none does. numpy's `searchsorted` takes a second to compile."""
    low, high = 0, len(ascending) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low
