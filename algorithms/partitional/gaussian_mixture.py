"""A mixture of Gaussians, fitted by expectation-maximisation (Dempster, Laird and Rubin 1977)."""

import math
from typing import Any

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import (
    Vector,
    exponential,
    lane,
    lane_sum,
    larger,
    load,
    select,
    spread,
    store,
)
from kume.algorithms.models import Centers
from kume.algorithms.neighbors.metrics import PACKET
from kume.algorithms.partitional import soft
from kume.algorithms.partitional.gaussians import Mixture, factorise, fill_log_densities
from kume.algorithms.partitional.kmeans import resolved_start
from kume.algorithms.partitional.soft import (
    BLOCK,
    Block,
    Moments,
    Output,
    add_moments,
    fill_block,
    move_centers,
    real_lanes,
    write_output,
)
from kume.algorithms.partitional.weights import UNWEIGHTED, total_weight
from kume.algorithms.specs.partitional import MixtureParams

_RIDGE = 1e-6  # of each feature's variance, added to the diagonal: relative, so that the unit does not matter
_LEAST_WEIGHT = 1e-14  # of a component, as a share of the lightest point's


def build(data: Points, params: MixtureParams) -> Clustering:
    with progress.step(0, 0.2):
        centers, labels = soft.start(data, params)
    points, (k, features) = data.space.points, centers.shape
    order = soft.FULL if params.covariance in ("full", "tied") else soft.DIAGONAL
    weights, count = soft.padded_weights(data), total_weight(data)
    with progress.step(0.2, 0.2):
        padded_labels = np.pad(labels, (0, PACKET), constant_values=-1)
        _, moments = soft.run_pass(_take_labels, points, k, order, weights, centers, padded_labels)
    ridge = np.empty(features)
    _ridge(centers, moments, ridge)
    least_weight = _LEAST_WEIGHT * (1 if data.weights is None else float(data.weights.min()))
    mixture = Mixture(np.empty(k), centers, np.zeros_like(moments.second), np.zeros_like(moments.second), np.empty(k))

    def maximise(moments: Moments) -> None:
        _estimate(mixture, moments, ridge, least_weight, params.covariance == "tied", params.covariance == "spherical")
        factorise(mixture)

    maximise(moments)
    previous = -math.inf
    with progress.step(0.2, 1):
        for iterations in progress.iterations(params.max_iterations, typical=30):  # noqa: B007
            likelihood, moments = soft.run_pass(_expect, points, k, order, weights, mixture, soft.NO_OUTPUT)
            maximise(moments)
            if converged := abs(likelihood - previous) < params.tolerance * count:
                break
            previous = likelihood
    with progress.step(1, 1):
        likelihood, output = _assign(points, weights, mixture)

    bic = _free_parameters(params, features) * math.log(count) - 2 * likelihood
    lower = mixture.covariances
    covariances = (
        np.where(np.tri(features, dtype=bool), lower, lower.transpose(0, 2, 1))
        if order == soft.FULL
        else lower[:, :, 0]
    )
    return Clustering(
        output.labels,
        FullMixture() if order == soft.FULL else DiagonalMixture(),
        resolved_start(params),
        {"log_likelihood": likelihood, "bic": bic, "iterations": iterations, "converged": converged},
        cluster_values={"weight": mixture.weights},
        cluster_arrays={"centers": centers, "weights": mixture.weights, "covariances": covariances},
        memberships=output.memberships,
    )


class FullMixture(Centers):
    """A new row goes to its likeliest component."""

    kind = "full_mixture"
    arrays = frozendict(
        weights="float64 clusters",
        centers="float64 clusters features",
        covariances="float64 clusters features features",
    )

    def best_cluster(self, points: Floats, *arrays: Any) -> Ints:
        weights, centers, covariances = arrays
        covariances = covariances.reshape(*centers.shape, -1)
        mixture = Mixture(weights, centers, covariances, np.zeros_like(covariances), np.empty_like(weights))
        factorise(mixture)
        return _assign(points, UNWEIGHTED, mixture)[1].labels


class DiagonalMixture(FullMixture):
    kind = "diagonal_mixture"
    arrays = FullMixture.arrays | {"covariances": "float64 clusters features"}


def _free_parameters(params: MixtureParams, features: int) -> int:
    k, triangle = params.k, features * (features + 1) // 2
    of_covariances = {"full": k * triangle, "tied": triangle, "diagonal": k * features, "spherical": k}
    return k * features + k - 1 + of_covariances[params.covariance]


def _assign(points: Floats, weights: Floats, mixture: Mixture) -> tuple[float, Output]:
    output = soft.new_output(points, len(mixture.weights))
    return soft.run_pass(_expect, points, len(mixture.weights), soft.FIRST_ORDER, weights, mixture, output)[0], output


@kernel
def _take_labels(
    start: int,
    stop: int,
    points: Floats,
    moments: Moments,
    weights: Floats,
    centers: Floats,
    labels: Ints,
    block: Block,
) -> float:
    for first in range(start, stop, BLOCK):
        count = fill_block(block, points, first, stop)
        for cluster in range(len(centers)):
            for column in range(0, count, PACKET):
                belongs = load(labels, first + column, PACKET) == cluster
                store(block.memberships, (cluster, column), select(belongs, spread(1.0, PACKET), 0.0))
        add_moments(block, count, weights[first:], centers, moments)
    return 0.0


@kernel
def _expect(
    start: int,
    stop: int,
    points: Floats,
    moments: Moments,
    weights: Floats,
    mixture: Mixture,
    output: Output,
    block: Block,
) -> float:
    """Responsibilities go to the output, if there is one, or else into the moments. Gives the log-likelihood."""
    likelihood = 0.0
    for first in range(start, stop, BLOCK):
        count = fill_block(block, points, first, stop)
        fill_log_densities(block, count, mixture)
        for column in range(0, count, PACKET):
            likelihood += _normalise(block.memberships, column, real_lanes(column, count), weights[first + column :])
        if len(output.labels):
            write_output(block.memberships, first, count, output)
        else:
            add_moments(block, count, weights[first:], mixture.centers, moments)
    return likelihood


@inlined
def _normalise(memberships: Floats, column: int, real: Vector, weights: Floats) -> float:
    """Turns a packet's log densities into responsibilities, and gives its log-likelihood. `weights` begin at the
    packet's first point."""
    greatest, total, product = spread(-np.inf, PACKET), spread(0.0, PACKET), 1.0
    for cluster in range(len(memberships)):
        greatest = larger(load(memberships, (cluster, column), PACKET), greatest)
    for cluster in range(len(memberships)):
        relative = load(memberships, (cluster, column), PACKET) - greatest
        density = select(relative > -80.0, exponential(relative), 0.0)  # no slow subnormals later
        store(memberships, (cluster, column), density)
        total += density
    scale, total = real / total, select(real > 0.0, total, 1.0)
    for cluster in range(len(memberships)):
        store(memberships, (cluster, column), load(memberships, (cluster, column), PACKET) * scale)
    if len(weights):
        likelihood = 0.0
        for position in range(PACKET):
            likelihood += weights[position] * (lane(greatest, position) + math.log(lane(total, position)))
        return likelihood
    for position in range(PACKET):  # each total is from 1 to k, so one logarithm serves them all
        product *= lane(total, position)
    return float(lane(lane_sum(greatest * real), 0) + math.log(product))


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
def _estimate(
    mixture: Mixture, moments: Moments, ridge: Floats, least_weight: float, tied: bool, spherical: bool
) -> None:
    covariances, count = mixture.covariances, 0.0
    k, features, width = covariances.shape
    for weight in moments.weights:
        count += weight
    for cluster in range(k):
        weight, first = max(moments.weights[cluster], least_weight), moments.first[cluster]
        mixture.weights[cluster] = weight / count
        for feature in range(features):
            for column in range(min(width, feature + 1)):
                other = column if width > 1 else feature
                scatter = moments.second[cluster, feature, column] - first[feature] * first[other] / weight
                covariances[cluster, feature, column] = scatter / weight + (ridge[feature] if other == feature else 0.0)
    if tied:
        _pool_components(mixture)
    if spherical:
        _pool_features(covariances)
    move_centers(mixture.centers, moments)


@inlined
def _pool_components(mixture: Mixture) -> None:
    k, features, _ = mixture.covariances.shape
    for feature in range(features):
        for column in range(feature + 1):
            pooled = 0.0
            for cluster in range(k):
                pooled += mixture.weights[cluster] * mixture.covariances[cluster, feature, column]
            mixture.covariances[:, feature, column] = pooled


@inlined
def _pool_features(variances: Floats) -> None:
    k, features, _ = variances.shape
    for cluster in range(k):
        pooled = 0.0
        for feature in range(features):
            pooled += variances[cluster, feature, 0] / features
        variances[cluster, :, 0] = pooled
