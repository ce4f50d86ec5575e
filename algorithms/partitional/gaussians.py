"""Weighted Gaussians, and their densities by way of Cholesky's factor."""

import math
from typing import NamedTuple

from kume.algorithms.arrays import Floats
from kume.algorithms.compute.arithmetic import add_multiple
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import (
    Vector,
    load,
    multiply_add,
    spread,
    store,
)
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.nearest_center import PADDING, TILE
from kume.algorithms.partitional.soft import Block

_WIDE, _PADDING = 2 * TILE, 2 * PADDING  # eight registers of doubles, padded alike on every processor


class Mixture(NamedTuple):
    """Matrices are lower triangles, or single columns where they are diagonal."""

    weights: Floats
    centers: Floats
    covariances: Floats
    whiteners: Floats  # the inverses of their Cholesky factors
    log_scales: Floats


def factorise(mixture: Mixture) -> None:
    """Works out the whiteners and the scales from the weights and the covariances."""
    k, features, width = mixture.covariances.shape
    map_chunks(_factorise_some, k, (1 << 20) // (features * width**2) + 1, mixture, quietly=True)


@inlined
def fill_log_densities(block: Block, count: int, mixture: Mixture) -> None:
    """Writes each point's log density under each weighted component in the place of its membership."""
    for column in range(0, (count + _PADDING - 1) // _PADDING * _PADDING, _WIDE):
        for cluster in range(len(block.memberships)):
            store(block.memberships, (cluster, column), _log_densities(block, column, mixture, cluster))


@inlined
def _log_densities(block: Block, column: int, mixture: Mixture, cluster: int) -> Vector:
    whitener, offsets, squares = mixture.whiteners[cluster], block.offsets, spread(0.0, _WIDE)
    is_full = whitener.shape[1] > 1
    for feature in range(len(whitener)):
        offset = load(block.points, (feature, column), _WIDE) - mixture.centers[cluster, feature]
        whitened = offset * whitener[feature, feature if is_full else 0]
        if is_full:
            store(offsets, (0, feature * _WIDE), offset)  # used flat, to stay in the nearest cache
            for other in range(feature):
                whitened = multiply_add(load(offsets, (0, other * _WIDE), _WIDE), whitener[feature, other], whitened)
        squares = multiply_add(whitened, whitened, squares)
    return mixture.log_scales[cluster] - squares * 0.5


@kernel
def _factorise_some(first: int, stop: int, mixture: Mixture) -> None:
    features, width = mixture.covariances.shape[1:]
    for cluster in range(first, stop):
        covariance, whitener = mixture.covariances[cluster], mixture.whiteners[cluster]
        log_scale = math.log(mixture.weights[cluster]) - 0.5 * features * math.log(2 * math.pi)
        for row in range(features):
            if width > 1:
                log_scale += math.log(_factorise_row(covariance, whitener, row))
            else:
                whitener[row, 0] = 1 / math.sqrt(max(covariance[row, 0], 1e-300))
                log_scale += math.log(whitener[row, 0])
        mixture.log_scales[cluster] = log_scale


@inlined
def _factorise_row(covariance: Floats, whitener: Floats, row: int) -> float:
    """Finds a column of Cholesky's factor, kept transposed above the whitener's diagonal, and then a row of its
    inverse. Both are sums of earlier rows, which vectorise. Gives the diagonal entry."""
    factor, inverse = whitener[row, row:], whitener[row, :row]
    for later in range(len(factor)):
        factor[later] = covariance[row + later, row]
    inverse[:] = 0.0
    for earlier in range(row):
        add_multiple(factor, -whitener[earlier, row], whitener[earlier, row:])
        add_multiple(inverse[: earlier + 1], -whitener[earlier, row], whitener[earlier])
    reciprocal = 1 / math.sqrt(max(factor[0], 1e-15 * covariance[row, row], 1e-300))
    for column in range(whitener.shape[1]):
        whitener[row, column] *= reciprocal
    factor[0] = reciprocal
    return reciprocal
