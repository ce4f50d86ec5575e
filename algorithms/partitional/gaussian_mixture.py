"""A mixture of Gaussians, fitted by expectation-maximisation (Dempster, Laird and Rubin 1977)."""

import math
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Floats, Ints
from algorithms.compute import progress
from algorithms.compute.kernel import kernel
from algorithms.compute.lanes import exponential, lane, lane_sum, larger, load, multiply_add, select, spread, store
from algorithms.geometry.metrics import PACKET, as_packets
from algorithms.partitional import soft
from algorithms.partitional.kmeans import resolved_start
from algorithms.partitional.soft import (
    BLOCK,
    Block,
    Data,
    Moments,
    Output,
    add_moments,
    move_centers,
    real_lanes,
    write_output,
)
from algorithms.problem import Clustering, Problem
from algorithms.specs.partitional import MixtureParams

_RIDGE = 1e-6  # of each feature's variance, added to the diagonal: relative, so that the unit does not matter
_LEAST_WEIGHT = 1e-14


class Mixture(NamedTuple):
    """Matrices are lower triangles, or single columns where they are diagonal."""

    weights: Floats
    centers: Floats
    covariances: Floats
    whiteners: Floats  # the inverses of their Cholesky factors
    log_scales: Floats


def build(problem: Problem, params: MixtureParams) -> Clustering:
    with progress.step(0, 0.2):
        data, centers, labels = soft.start(problem, params)
    k, features = centers.shape
    order = soft.FULL if params.covariance in ("full", "tied") else soft.DIAGONAL
    with progress.step(0.2, 0.2):
        _, moments = soft.run_pass(
            _take_labels, data, k, order, centers, np.pad(labels, (0, PACKET), constant_values=-1)
        )
    ridge = np.empty(features)
    _ridge(centers, moments, ridge)
    mixture = Mixture(np.empty(k), centers, np.zeros_like(moments.second), np.zeros_like(moments.second), np.empty(k))
    shape = ridge, params.covariance == "tied", params.covariance == "spherical"
    _maximise(mixture, moments, *shape)

    iterations, converged, previous = 0, False, -math.inf
    while not converged and iterations < params.max_iterations:
        with progress.step(1 - 24 / (iterations + 30), 1 - 24 / (iterations + 31)):
            likelihood, moments = soft.run_pass(_expect, data, k, order, mixture, soft.NO_OUTPUT)
        _maximise(mixture, moments, *shape)
        iterations, converged, previous = (
            iterations + 1,
            abs(likelihood - previous) < params.tolerance * data.rows,
            likelihood,
        )
    with progress.step(1, 1):
        likelihood, output = _assign(data, mixture)

    triangle = features * (features + 1) // 2
    free = (
        k * features
        + k
        - 1
        + {"full": k * triangle, "tied": triangle, "diagonal": k * features, "spherical": k}[params.covariance]
    )
    bic = free * math.log(data.rows) - 2 * likelihood
    lower = mixture.covariances
    covariances = (
        np.where(np.tri(features, dtype=bool), lower, lower.transpose(0, 2, 1))
        if order == soft.FULL
        else lower[:, :, 0]
    )
    return Clustering(
        output.labels,
        resolved_start(params),
        {"log_likelihood": likelihood, "bic": bic, "iterations": iterations, "converged": converged},
        cluster_values={"weight": mixture.weights},
        cluster_arrays={"centers": centers, "weights": mixture.weights, "covariances": covariances},
        memberships=output.memberships,
    )


def likeliest_components(points: Floats, weights: Floats, centers: Floats, covariances: Floats) -> Ints:
    """From a result's arrays."""
    covariances = covariances.reshape(*centers.shape, -1)
    mixture = Mixture(weights, centers, covariances, np.zeros_like(covariances), np.empty_like(weights))
    _factorise(mixture)
    return _assign(Data(as_packets(points), len(points)), mixture)[1].labels


def _assign(data: Data, mixture: Mixture) -> tuple[float, Output]:
    output = soft.new_output(data, len(mixture.weights))
    return soft.run_pass(_expect, data, len(mixture.weights), soft.FIRST_ORDER, mixture, output)[0], output


@kernel
def _take_labels(
    start: int, stop: int, data: Data, moments: Moments, centers: Floats, labels: Ints, block: Block
) -> float:
    for first in range(start, stop, BLOCK):
        count = min(BLOCK, stop - first)
        for cluster in range(len(centers)):
            for packet in range(count):
                belongs = load(labels, (first + packet) * PACKET, PACKET) == cluster
                store(block.shares, (cluster, packet, 0), select(belongs, spread(1.0, PACKET), 0.0))
        add_moments(data, first, count, centers, moments, block)
    return 0.0


@kernel
def _expect(
    start: int, stop: int, data: Data, moments: Moments, mixture: Mixture, output: Output, block: Block
) -> float:
    """Responsibilities go to the output, if there is one, or else into the moments. Gives the log-likelihood."""
    shares, offsets, whiteners = block.shares, block.offsets, mixture.whiteners
    k, features, width = whiteners.shape
    likelihood = 0.0
    for first in range(start, stop, BLOCK):
        count = min(BLOCK, stop - first)
        for packet in range(count):
            greatest = spread(-np.inf, PACKET)
            for cluster in range(k):
                squares = spread(0.0, PACKET)
                for feature in range(features):
                    offset = (
                        load(data.packets, (first + packet, feature, 0), PACKET) - mixture.centers[cluster, feature]
                    )
                    store(offsets, (0, 0, feature * PACKET), offset)  # the block's scratch, used flat
                    white = offset * whiteners[cluster, feature, feature if width > 1 else 0]
                    for other in range(feature if width > 1 else 0):
                        white = multiply_add(
                            load(offsets, (0, 0, other * PACKET), PACKET), whiteners[cluster, feature, other], white
                        )
                    squares = multiply_add(white, white, squares)
                logs = mixture.log_scales[cluster] - squares * 0.5
                store(shares, (cluster, packet, 0), logs)
                greatest = larger(logs, greatest)
            total, real = spread(0.0, PACKET), real_lanes(data, first + packet)
            for cluster in range(k):
                relative = load(shares, (cluster, packet, 0), PACKET) - greatest
                density = select(relative > -80.0, exponential(relative), 0.0)  # no slow subnormals later
                store(shares, (cluster, packet, 0), density)
                total += density
            scale, product = real / total, 1.0
            for cluster in range(k):
                store(shares, (cluster, packet, 0), load(shares, (cluster, packet, 0), PACKET) * scale)
            total = select(real > 0.0, total, 1.0)
            for position in range(PACKET):  # each total is from 1 to k, so one logarithm serves them all
                product *= lane(total, position)
            likelihood += lane(lane_sum(greatest * real), 0) + math.log(product)
        if len(output.labels):
            write_output(data, first, count, shares, output)
        else:
            add_moments(data, first, count, mixture.centers, moments, block)
    return likelihood


@kernel
def _ridge(centers: Floats, moments: Moments, ridge: Floats) -> None:
    """Each feature's variance follows from the moments. A constant feature borrows the largest."""
    largest = 0.0
    for feature in range(len(ridge)):
        count = total = squares = 0.0
        for cluster in range(len(centers)):
            shift, weight, first = (
                centers[cluster, feature] - centers[0, feature],
                moments.weights[cluster],
                moments.first[cluster, feature],
            )
            second = moments.second[cluster, feature, min(feature, moments.second.shape[2] - 1)]
            count, total = count + weight, total + first + weight * shift
            squares += second + shift * (2 * first + weight * shift)
        variance = squares / count - (total / count) ** 2
        ridge[feature] = _RIDGE * variance if variance > (1e-15 * centers[0, feature]) ** 2 else 0.0
        largest = max(largest, ridge[feature])
    for feature in range(len(ridge)):
        ridge[feature] = ridge[feature] or largest or _RIDGE


@kernel
def _maximise(mixture: Mixture, moments: Moments, ridge: Floats, tied: bool, spherical: bool) -> None:
    covariances, count = mixture.covariances, 0.0
    k, features, width = covariances.shape
    for weight in moments.weights:
        count += weight
    for cluster in range(k):
        weight, first = max(moments.weights[cluster], _LEAST_WEIGHT), moments.first[cluster]
        mixture.weights[cluster] = weight / count
        for feature in range(features):
            for column in range(min(width, feature + 1)):
                other = column if width > 1 else feature
                scatter = moments.second[cluster, feature, column] - first[feature] * first[other] / weight
                covariances[cluster, feature, column] = scatter / weight + (ridge[feature] if other == feature else 0.0)
    for feature in range(features if tied else 0):
        for column in range(feature + 1):
            pooled = 0.0
            for cluster in range(k):
                pooled += mixture.weights[cluster] * covariances[cluster, feature, column]
            covariances[:, feature, column] = pooled
    for cluster in range(k if spherical else 0):
        pooled = 0.0
        for feature in range(features):
            pooled += covariances[cluster, feature, 0] / features
        covariances[cluster, :, 0] = pooled
    move_centers(mixture.centers, moments)
    _factorise(mixture)


@kernel
def _factorise(mixture: Mixture) -> None:
    """Works out the whiteners and the scales from the weights and the covariances."""
    k, features, width = mixture.covariances.shape
    for cluster in range(k):
        covariance, factor = mixture.covariances[cluster], mixture.whiteners[cluster]
        log_scale = math.log(mixture.weights[cluster]) - 0.5 * features * math.log(2 * math.pi)
        for row in range(features):
            diagonal = row if width > 1 else 0
            for column in range(diagonal + 1):  # Cholesky's factor, with the reciprocal on its diagonal
                rest = covariance[row, column]
                for earlier in range(column):
                    rest -= factor[row, earlier] * factor[column, earlier]
                if column < diagonal:
                    factor[row, column] = rest * factor[column, column]
                else:
                    factor[row, column] = 1 / math.sqrt(max(rest, 1e-15 * covariance[row, column], 1e-300))
            log_scale += math.log(factor[row, diagonal])
        mixture.log_scales[cluster] = log_scale
        for row in range(features if width > 1 else 0):  # inverted in place
            for column in range(row):
                total = 0.0
                for between in range(column, row):
                    total += factor[row, between] * factor[between, column]
                factor[row, column] = -total * factor[row, row]
