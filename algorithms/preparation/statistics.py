"""Fits scalings and projections. Rows are sorted first, so that their order cannot change a rounding, and so a tie."""

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.neighbors.distinct import distinct_rows
from kume.algorithms.preparation.fitted import Projection
from kume.algorithms.specs.errors import InvalidInput, counted


def location_and_scale(column: Floats, method: str) -> tuple[float, float]:
    """A constant column becomes exact zeros."""
    ordered = np.sort(column)
    low, high = ordered[0], ordered[-1]
    if low == high:
        return low, 1.0
    if method == "minmax":
        return low, high - low
    if method == "robust":
        lower, median, upper = np.quantile(ordered, [0.25, 0.5, 0.75])
        return median, upper - lower if upper > lower else float(ordered.std())
    return float(ordered.mean()), float(ordered.std())


def add_noise(values: Floats, noisy: np.ndarray, snr_db: float, seed: int) -> Floats:
    """Adds Gaussian noise to the chosen columns, with each one's variance over 10^(snr_db / 10)."""
    random = np.random.default_rng([seed, 1])  # a stream of its own: algorithms draw from the bare seed
    deviations = (values - values[0]).std(axis=0) * noisy / 10 ** (snr_db / 20)
    noise: Floats = random.standard_normal(values.shape) * deviations
    return values + noise


def principal_axes(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean; the singular values of the centred data, largest first; and the axes, one a column."""
    mean, centered = _centered(values)
    _, singular, axes = np.linalg.svd(np.linalg.qr(centered, mode="r"), full_matrices=False)
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return mean, singular, axes.T * signs


def principal_components(values: Floats, wanted: list[int]) -> Projection:
    mean, singular, axes = principal_axes(values)
    if max(wanted) > len(singular):
        available = counted(len(singular), "principal component")
        raise InvalidInput(f"the data has only {available}, not {max(wanted)}", "preprocess.components")
    # What lies along an axis beyond the data's rank is rounding, and must not be clustered.
    axes = axes * (singular > 1e-13 * singular[0])
    return Projection(origin=mean.tolist(), axes=axes[:, np.array(wanted) - 1].tolist())


def whitening(values: Floats) -> Projection:
    """The map after which Euclidean distances are Mahalanobis distances."""
    mean, centered = _centered(values)
    spans = np.ptp(centered, axis=0)
    if len(values) > values.shape[1] and spans.all():
        _, singular, axes = principal_axes(centered / spans)
        if singular[-1] > 1e-7 * singular[0]:
            whitened = axes / spans[:, None] / singular * np.sqrt(len(values) - 1)
            return Projection(origin=mean.tolist(), axes=whitened.tolist())
    raise InvalidInput(
        "mahalanobis needs a covariance matrix with an inverse, and here a feature is constant or follows from the "
        "others, or there are too few rows; leave that feature out, or set preprocess.components",
        "metric",
    )


def _centered(values: Floats) -> tuple[Floats, Floats]:
    ordered = values[np.argsort(distinct_rows(values).of_row)]
    mean = ordered[0] + (ordered - ordered[0]).mean(axis=0)
    return mean, ordered - mean
