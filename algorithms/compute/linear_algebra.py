"""BLAS and LAPACK, called outside kernels, with the textbook's flop count added for each call."""

import numpy as np
from scipy.linalg import lapack

from kume.algorithms.arrays import Floats
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.meter import add_flops


def product(left: Floats, right: Floats) -> Floats:
    result: Floats = left @ right
    add_flops(2 * result.size * left.shape[-1])
    return result


def positive_definite_inverse(matrix: Floats) -> Floats | None:
    """None if rounding shows the matrix not to be positive definite. The matrix is overwritten."""
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    add_flops(len(matrix) ** 3 // 3)
    if failed:
        return None
    triangle, _ = lapack.dpotri(factor, overwrite_c=True)
    add_flops(2 * len(matrix) ** 3 // 3)
    inverse: Floats = np.ascontiguousarray(triangle.T)
    _mirror_lower(inverse)
    return inverse


@kernel
def _mirror_lower(matrix: Floats) -> None:
    for first in range(0, len(matrix), 32):  # in blocks, so that writing down a column stays in the cache
        for column in range(min(first + 32, len(matrix))):
            for row in range(max(first, column), min(first + 32, len(matrix))):
                matrix[column, row] = matrix[row, column]
