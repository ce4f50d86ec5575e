"""Turns decimal data into integers, so that distances which are equal on paper are equal in floating point."""

import math

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.neighbors.metrics import CHEBYSHEV, EUCLIDEAN, MANHATTAN, MINKOWSKI, Space

_ULPS = 4
# Past this share of the last digit, the tolerance would pass values that are not decimals at all.
_WIDEST_TOLERANCE = 0.01


def on_integers(space: Space) -> Space:
    """The same space in units of its last decimal place, if it has one."""
    if space.metric.kind not in (EUCLIDEAN, MANHATTAN, CHEBYSHEV, MINKOWSKI):
        return space
    largest = np.zeros(space.points.shape[1])
    _largest_magnitudes(space.points, largest)
    if largest.max() == 0:
        return space
    tolerances = _ULPS * np.spacing(largest)
    places = -math.floor(math.log10(largest.max()))
    while tolerances.max() * 10.0 ** max(places, 0) <= _WIDEST_TOLERANCE:
        if _are_integers(space.points, 10.0**places, tolerances):
            integers = np.empty_like(space.points)
            _round_scaled(space.points, 10.0**places, integers)
            return Space(integers, space.metric._replace(unit=space.metric.unit / 10.0**places))
        places += 1
    return space


@kernel
def _largest_magnitudes(points: Floats, largest: Floats) -> None:
    for row in range(len(points)):
        for feature in range(points.shape[1]):
            if abs(points[row, feature]) > largest[feature]:
                largest[feature] = abs(points[row, feature])


@kernel
def _are_integers(points: Floats, factor: float, tolerances: Floats) -> bool:
    for row in range(len(points)):
        for feature in range(points.shape[1]):
            scaled = points[row, feature] * factor
            if abs(scaled - np.rint(scaled)) > tolerances[feature] * factor:
                return False
    return True


@kernel
def _round_scaled(points: Floats, factor: float, integers: Floats) -> None:
    for row in range(len(points)):
        for feature in range(points.shape[1]):
            integers[row, feature] = np.rint(points[row, feature] * factor)
