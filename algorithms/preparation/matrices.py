"""Checks a matrix of distances or similarities, and turns it into distances."""

import numpy as np

from algorithms.arrays import Floats
from algorithms.specs.errors import InvalidInput
from algorithms.specs.recipe import Kind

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
    refuse(np.isnan(matrix), f"a matrix of {kind} can have no missing value")
    refuse(np.abs(matrix) > 1e100, "it is beyond ±1e100; use a larger unit")
    tolerance = _ROUNDING * np.abs(matrix).max()
    refuse(np.abs(matrix - matrix.T) > tolerance, f"a matrix of {kind} must be symmetric")
    distances = matrix if kind == "distances" else matrix.max() - matrix
    refuse(distances < -tolerance, "a distance cannot be negative")
    expected = "0; if these are similarities, say so in kind" if kind == "distances" else "the largest similarity"
    refuse(np.diag(np.diagonal(distances) > tolerance), f"the diagonal must hold {expected}")
    distances = np.maximum(np.minimum(distances, distances.T), 0)
    np.fill_diagonal(distances, 0)
    return np.ascontiguousarray(distances)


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
