"""Exact signs of the two determinants of planar geometry (after Shewchuk 1997).

Each is first computed in floating point. Only when that lies within its error bound of zero is it computed again, as
an **expansion**: a sum of doubles that do not overlap, smallest first, whose sign is that of the last.
"""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.compute.arithmetic import two_product, two_sum
from kume.algorithms.compute.kernel import inlined, kernel

_TURN_ERROR = 4 * 2.0**-53
_CIRCLE_ERROR = 11 * 2.0**-53
_UNDERFLOW = 1e-290  # below this, relative error bounds fail
_LONGEST = 2200  # doubles span fewer bits than this, and an expansion's parts share none
# Rows of the scratch: 0 to 3 hold coordinate differences. A row's first cell is its number of parts.
_SINE, _COSINE, _OTHER_SINE, _OTHER_COSINE, _TOTAL = range(4, 9)


class Plane(NamedTuple):
    points: Floats
    exact_below: float  # on integers, sums of products this small have no rounding; 0 for other data
    scratch: Floats


def new_scratch() -> Floats:
    return np.empty((_TOTAL + 1, _LONGEST))


@inlined
def turns_left(plane: Plane, a: int, b: int, c: int) -> bool:
    """Whether c lies strictly to the left of the line from a to b."""
    points = plane.points
    left = (points[a, 0] - points[c, 0]) * (points[b, 1] - points[c, 1])
    right = (points[a, 1] - points[c, 1]) * (points[b, 0] - points[c, 0])
    turn, size = left - right, abs(left) + abs(right)
    if abs(turn) < _TURN_ERROR * size and size >= plane.exact_below:
        turn = _exact_turn(points, a, b, c, plane.scratch)
    return bool(turn > 0)


@inlined
def in_circle(plane: Plane, a: int, b: int, c: int, d: int) -> bool:
    """Whether d lies strictly inside the circle through a, b and c, which run anticlockwise.

    It compares the angles at which c and d see ab. That equals the usual determinant, and rounds far less when c and d
    are close to the ends of a long ab, as they are between two strands of a curve.
    """
    c_sine, c_cosine = _angle(plane.points, a, b, c)
    d_sine, d_cosine = _angle(plane.points, a, b, d)
    inside = d_sine * c_cosine - d_cosine * c_sine
    size = (abs(c_sine) + abs(c_cosine)) * (abs(d_sine) + abs(d_cosine))
    if abs(inside) < _CIRCLE_ERROR * size + _UNDERFLOW and size >= plane.exact_below:
        inside = _exact_circle(plane.points, a, b, c, d, plane.scratch)
    return bool(inside > 0)


@inlined
def _angle(points: Floats, a: int, b: int, apex: int) -> tuple[float, float]:
    """Its sine and cosine, times the lengths of its arms. Each is wrong by at most 4 × 2⁻⁵³ of that product."""
    ax, ay = points[a, 0] - points[apex, 0], points[a, 1] - points[apex, 1]
    bx, by = points[b, 0] - points[apex, 0], points[b, 1] - points[apex, 1]
    return ax * by - ay * bx, ax * bx + ay * by


@kernel
def _exact_turn(points: Floats, a: int, b: int, c: int, scratch: Floats) -> float:
    _exact_sine(points, a, b, c, scratch, _SINE)
    return _leading(scratch[_SINE])


@kernel
def _exact_circle(points: Floats, a: int, b: int, c: int, d: int, scratch: Floats) -> float:
    for apex, sine, cosine in ((c, _SINE, _COSINE), (d, _OTHER_SINE, _OTHER_COSINE)):
        _exact_sine(points, a, b, apex, scratch, sine)
        _two_products(scratch[cosine], scratch[0], scratch[2], 1.0, scratch[1], scratch[3])
    _two_products(scratch[_TOTAL], scratch[_OTHER_SINE], scratch[_COSINE], -1.0, scratch[_OTHER_COSINE], scratch[_SINE])
    return _leading(scratch[_TOTAL])


@kernel
def _exact_sine(points: Floats, a: int, b: int, apex: int, scratch: Floats, row: int) -> None:
    """Leaves the arms in the first four rows."""
    _take_differences(points, a, apex, scratch, 0)
    _take_differences(points, b, apex, scratch, 2)
    _two_products(scratch[row], scratch[0], scratch[3], -1.0, scratch[1], scratch[2])


@inlined
def _take_differences(points: Floats, point: int, origin: int, scratch: Floats, row: int) -> None:
    for axis in range(2):
        expansion = scratch[row + axis]
        expansion[0], expansion[1] = 1, points[point, axis]
        _add(expansion, -points[origin, axis])


@inlined
def _two_products(total: Floats, a: Floats, b: Floats, sign: float, c: Floats, d: Floats) -> None:
    """a b ± c d"""
    total[0] = 0
    _add_product(total, a, b, 1.0)
    _add_product(total, c, d, sign)


@inlined
def _leading(expansion: Floats) -> float:
    return float(expansion[int(expansion[0])])  # with no parts, this is the count itself: zero


@kernel
def _add_product(total: Floats, one: Floats, other: Floats, sign: float) -> None:
    for i in range(1, int(one[0]) + 1):
        for j in range(1, int(other[0]) + 1):
            product, lost = two_product(sign * one[i], other[j])
            if lost:
                _add(total, lost)
            _add(total, product)


@inlined
def _add(expansion: Floats, value: float) -> None:
    parts = 0
    for index in range(1, int(expansion[0]) + 1):
        value, lost = two_sum(value, expansion[index])
        expansion[parts + 1] = lost
        parts += lost != 0
    expansion[parts + 1] = value
    expansion[0] = parts + (value != 0)
