"""Checks a matrix of distances or similarities, and turns it into distances."""

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.preparation.rounding import rounding_of
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Kind

_BLOCK = 64  # rows, whose columns stay in the cache
_ROUNDING = 1e-9  # of the largest cell: what a matrix computed in double precision may be off by


def as_distances(matrix: Floats, kind: Kind) -> Floats:
    """Similarities become their distance from the largest."""

    def refuse(wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            row, column = divmod(int(wrong.argmax()), wrong.shape[1])
            mirrored = f", but cell ({column}, {row}) is {matrix[column, row]:.12g}" if "symmetric" in cause else ""
            raise InvalidInput(f"cell ({row}, {column}) is {matrix[row, column]:.12g}{mirrored}: {cause}", "data")

    if matrix.shape[0] != matrix.shape[1]:
        raise InvalidInput(f"a matrix of {kind} must be square, and this is {len(matrix)} × {matrix.shape[1]}", "data")
    least, largest = float(matrix.min()), float(matrix.max())
    if not -1e100 <= least <= largest <= 1e100:
        refuse(np.isnan(matrix), f"a matrix of {kind} can have no missing value")
        refuse(np.abs(matrix) > 1e100, "it is beyond ±1e100; use a larger unit")
    rounding = rounding_of(matrix)
    tolerance = max(_ROUNDING * rounding.largest, rounding.noise)
    if kind == "distances" and least < -tolerance:
        refuse(matrix < -tolerance, "a distance cannot be negative")
    distances = matrix.copy() if kind == "distances" else largest - matrix
    on_diagonal = np.diagonal(distances).copy()
    if max(map_chunks(_take_lesser, len(distances), _BLOCK, distances, quietly=True)) > tolerance:
        # Mirror cells may round to either side of a last digit. A zero cannot, so the other checks allow no such step.
        uneven = np.abs(matrix - matrix.T) > tolerance
        one, other = matrix[uneven], matrix.T[uneven]
        uneven[uneven] = np.abs(one - other) > tolerance + rounding.last_digit(np.maximum(np.abs(one), np.abs(other)))
        refuse(uneven, f"a matrix of {kind} must be symmetric")
    if on_diagonal.max() > tolerance:
        expected = "0; if these are similarities, say so in kind" if kind == "distances" else "the largest similarity"
        refuse(np.diag(on_diagonal > tolerance), f"the diagonal must hold {expected}")
    np.fill_diagonal(distances, 0)
    return distances


@kernel
def _take_lesser(start: int, stop: int, distances: Floats) -> float:
    """Makes these rows, and their mirror image, symmetric and not negative. Gives the widest difference."""
    widest = 0.0
    for column in range(stop):
        for row in range(max(start, column), stop):
            one, other = distances[row, column], distances[column, row]
            widest = max(widest, abs(one - other))
            distances[row, column] = distances[column, row] = max(min(one, other), 0.0)
    return widest


def require_euclidean(distances: Floats, algorithm: str) -> None:
    """Distances come from points in some Euclidean space just when their Gram matrix is positive semidefinite."""
    rounding, largest = rounding_of(distances), distances.max() or 1
    error = max(1e-6, (rounding.noise + rounding.last_digit(distances.max(axis=0)).max()) / largest)
    # Independent errors in the squares move an eigenvalue by about √n times their size. Adding as much to every
    # square lifts all the eigenvalues by that amount.
    squares = np.square(distances / largest) + 1.5 * error * np.sqrt(len(distances))
    np.fill_diagonal(squares, 0)
    gram = squares[:1, 1:] + squares[1:, :1] - squares[1:, 1:]
    try:
        np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        raise InvalidInput(
            f"{algorithm} needs Euclidean distances, and no points lie at these distances from each other; "
            "relative_neighborhood and mst take any matrix",
            "data",
        ) from None
