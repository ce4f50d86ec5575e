"""The flat of least dimension that holds a set of points, found by Gram-Schmidt on the farthest remaining point."""

import math

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.compute.kernel import kernel


def hull_coordinates(points: Floats) -> Floats:
    """The points in an orthonormal basis of their affine hull, about one of them. Its width is their rank."""
    count, features = points.shape
    most = min(features, count - 1)
    coordinates = np.empty((count, most))
    rank = _orthogonalise(points, np.empty_like(points), np.empty(features), coordinates)
    return np.ascontiguousarray(coordinates[:, :rank])


@kernel
def _orthogonalise(points: Floats, rests: Floats, axis: Floats, coordinates: Floats) -> int:
    count, features = points.shape
    farthest, greatest, magnitude = 0, 0.0, 0.0
    for row in range(count):
        square = 0.0
        for feature in range(features):
            rests[row, feature] = points[row, feature] - points[0, feature]
            square += rests[row, feature] * rests[row, feature]
            magnitude = max(magnitude, abs(points[row, feature]))
        if square > greatest:
            farthest, greatest = row, square
    # A thickness below this is the rounding of the coordinates, or of this projection.
    tolerance = features * (4e-16 * magnitude + 1e-14 * math.sqrt(greatest))
    for rank in range(coordinates.shape[1]):
        if rank and math.sqrt(greatest) <= tolerance:
            return rank
        for feature in range(features):
            axis[feature] = rests[farthest, feature] / math.sqrt(greatest)
        greatest = 0.0
        for row in range(count):
            along = square = 0.0
            for feature in range(features):
                along += rests[row, feature] * axis[feature]
            for feature in range(features):
                rests[row, feature] -= along * axis[feature]
                square += rests[row, feature] * rests[row, feature]
            coordinates[row, rank] = along
            if square > greatest:
                farthest, greatest = row, square
    return int(coordinates.shape[1])
