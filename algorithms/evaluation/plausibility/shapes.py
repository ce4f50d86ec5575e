"""Evidence from treating each cluster as a Gaussian, on the leading principal components."""

import math

import numpy as np

from kume.algorithms.arrays import Floats, Ints

NAMES = (
    "likelihood_gain",
    "spherical_gain",
    "misfit",
    "least_kurtosis",
    "mean_kurtosis",
    "elongation",
    "least_gap",
    "mean_gap",
)
_COMPONENTS = 8
_MOST_COLUMNS = 64


class Shapes:
    def __init__(self, points: Floats, log_reach: float, rank: int) -> None:
        """`log_reach` is the mean log distance to the neighbour of this rank."""
        centered = points - points[0]
        centered -= centered.mean(axis=0)
        if centered.shape[1] > _MOST_COLUMNS:  # a random projection keeps the distances, and is far quicker
            centered = centered @ np.random.default_rng(0).normal(0, 1 / 8, (centered.shape[1], _MOST_COLUMNS))
        variances, axes = np.linalg.eigh(centered.T @ centered / len(points))
        kept = np.flatnonzero(variances >= 1e-9 * variances[-1])[-_COMPONENTS:]
        unit = math.sqrt(max(variances[-1], 1e-300))
        self._points, self._variances = centered @ axes[:, kept] / unit, np.maximum(variances[kept] / unit**2, 1e-9)
        self._squares = self._points[:, :, None] * self._points[:, None, :]
        self.evenness = float(
            self._variances.sum() ** 2 / np.square(self._variances).sum() / min(points.shape[1], _COMPONENTS)
        )
        # The most log-likelihood that any model could gain over one Gaussian (Kozachenko and Leonenko 1987).
        width = len(kept)
        ball = width / 2 * math.log(math.pi) - math.lgamma(width / 2 + 1)
        entropy = width * (log_reach - math.log(unit)) + ball + math.log(len(points) / (rank - 0.5))
        is_whole = width == points.shape[1]
        self._possible_gain = np.log(2 * math.pi * math.e * self._variances).sum() / 2 - entropy if is_whole else None

    def evidence(self, labels: Ints, sizes: np.ndarray) -> list[float]:
        order = np.argsort(labels, kind="stable")[len(labels) - sizes.sum() :]
        starts, shares, width = np.cumsum(sizes) - sizes, sizes / sizes.sum(), len(self._variances)
        points, own = self._points[order], labels[order]
        means = np.add.reduceat(points, starts) / sizes[:, None]
        scatters = (
            np.add.reduceat(self._squares[order], starts) - sizes[:, None, None] * means[:, :, None] * means[:, None, :]
        )
        pooled = scatters.sum(axis=0) / sizes.sum() + np.diag(1e-5 * self._variances)
        covariances = (scatters + width * pooled) / (sizes + width)[:, None, None]
        spreads, axes = np.linalg.eigh(covariances)
        spreads = np.maximum(spreads, 1e-15)

        mixing, price = shares @ np.log(shares), (len(sizes) - 1) * math.log(len(labels)) / (2 * len(labels))
        gain = mixing + (np.log(self._variances).sum() - shares @ np.log(spreads).sum(axis=1)) / 2
        round_gain = mixing + width * (math.log(self._variances.mean()) - shares @ np.log(spreads.mean(axis=1))) / 2
        misfit = 0 if self._possible_gain is None else self._possible_gain - gain

        along = np.square(np.einsum("ij,ij->i", points - means[own], axes[own, :, -1]))
        kurtosis = sizes * np.add.reduceat(along**2, starts) / np.maximum(np.add.reduceat(along, starts) ** 2, 1e-60)
        kurtosis = np.log(np.clip(np.where(sizes < 12, 2.5, kurtosis), 1, 10))

        between = means[:, None] - means[None]
        lengths = np.square(between).sum(axis=2)
        reaches = np.sqrt(np.maximum((between @ covariances * between).sum(axis=2), 1e-300))
        gaps = np.log(np.clip(lengths / (reaches + reaches.T) + 1e3 * np.eye(len(sizes)), 0.1, 20)).min(axis=1)
        substantial = shares * len(sizes) > 0.1
        return [
            math.asinh(gain - price * (1 + width + width * (width + 1) / 4)),
            math.asinh(round_gain - price * (2 + width)),
            math.asinh(3 * misfit / width),
            kurtosis[substantial].min(),
            shares @ kurtosis,
            shares @ np.log(np.minimum(spreads[:, -1] / spreads.mean(axis=1), 8)),
            gaps[substantial].min(),
            shares @ gaps,
        ]
