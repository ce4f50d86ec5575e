"""Exact signs of the two determinants of planar geometry (after Shewchuk 1997).

Each is first computed in floating point. Only when that lies within its error bound of zero is it computed again, as
an **expansion**: a sum of doubles that do not overlap, smallest first, whose sign is that of the last.
"""

from typing import NamedTuple

import numpy as np

from algorithms.arrays import Floats
from algorithms.compute.arithmetic import two_product, two_sum
from algorithms.compute.kernel import inlined, kernel

_TURN_ERROR = 4 * 2.0**-53
_CIRCLE_ERROR = 11 * 2.0**-53
_LONGEST = 2200  # doubles span fewer bits than this, and an expansion's parts share none
# Rows of the scratch: 0 to 5 hold coordinate differences. A row's first cell is its number of parts.
_CROSS, _LIFT, _TOTAL = 6, 7, 8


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
    """Whether d lies strictly inside the circle through a, b and c, which run anticlockwise."""
    points = plane.points
    ax, ay = points[a, 0] - points[d, 0], points[a, 1] - points[d, 1]
    bx, by = points[b, 0] - points[d, 0], points[b, 1] - points[d, 1]
    cx, cy = points[c, 0] - points[d, 0], points[c, 1] - points[d, 1]
    a_lift, b_lift, c_lift = ax * ax + ay * ay, bx * bx + by * by, cx * cx + cy * cy
    inside = a_lift * (bx * cy - cx * by) + b_lift * (cx * ay - ax * cy) + c_lift * (ax * by - bx * ay)
    # This bounds the sum of the terms' sizes, since |bx cy| + |cx by| is at most (b_lift + c_lift) / 2.
    size = a_lift * b_lift + c_lift * (a_lift + b_lift)
    if abs(inside) < _CIRCLE_ERROR * size and size >= plane.exact_below:
        inside = _exact_circle(points, a, b, c, d, plane.scratch)
    return bool(inside > 0)


@kernel
def _exact_turn(points: Floats, a: int, b: int, c: int, scratch: Floats) -> float:
    _take_differences(points, a, c, scratch, 0)
    _take_differences(points, b, c, scratch, 2)
    _cross(scratch, 0, 2)
    return _leading(scratch[_CROSS])


@kernel
def _exact_circle(points: Floats, a: int, b: int, c: int, d: int, scratch: Floats) -> float:
    _take_differences(points, a, d, scratch, 0)
    _take_differences(points, b, d, scratch, 2)
    _take_differences(points, c, d, scratch, 4)
    scratch[_TOTAL, 0] = 0
    for row in range(0, 6, 2):
        _cross(scratch, (row + 2) % 6, (row + 4) % 6)
        scratch[_LIFT, 0] = 0
        _add_product(scratch[_LIFT], scratch[row], scratch[row], 1.0)
        _add_product(scratch[_LIFT], scratch[row + 1], scratch[row + 1], 1.0)
        _add_product(scratch[_TOTAL], scratch[_LIFT], scratch[_CROSS], 1.0)
    return _leading(scratch[_TOTAL])


@inlined
def _take_differences(points: Floats, point: int, origin: int, scratch: Floats, row: int) -> None:
    for axis in range(2):
        expansion = scratch[row + axis]
        expansion[0], expansion[1] = 1, points[point, axis]
        _add(expansion, -points[origin, axis])


@inlined
def _cross(scratch: Floats, one: int, other: int) -> None:
    scratch[_CROSS, 0] = 0
    _add_product(scratch[_CROSS], scratch[one], scratch[other + 1], 1.0)
    _add_product(scratch[_CROSS], scratch[one + 1], scratch[other], -1.0)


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
