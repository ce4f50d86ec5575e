"""Checks a matrix of distances or similarities, and turns it into distances."""

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Kind

_BLOCK = 64  # rows, whose columns stay in the cache
_ROUNDING = 1e-9  # of the largest cell: what a matrix computed in floating point may be off by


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
    tolerance = _ROUNDING * max(-least, largest)
    if kind == "distances" and least < -tolerance:
        refuse(matrix < -tolerance, "a distance cannot be negative")
    distances = matrix.copy() if kind == "distances" else largest - matrix
    on_diagonal = np.diagonal(distances).copy()
    if max(map_chunks(_take_lesser, len(distances), _BLOCK, distances, quietly=True)) > tolerance:
        refuse(np.abs(matrix - matrix.T) > tolerance, f"a matrix of {kind} must be symmetric")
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
    squares = np.square(distances / (distances.max() or 1))
    gram = squares[:1] + squares[:, :1] - squares
    gram[np.diag_indices(len(gram))] += 1e-6 * np.sqrt(len(gram))  # room for distances rounded to six digits
    try:
        np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        raise InvalidInput(
            f"{algorithm} needs Euclidean distances, and no points lie at these distances from each other; "
            "relative_neighborhood and mst take any matrix",
            "data",
        ) from None
