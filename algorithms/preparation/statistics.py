"""Learns scalings and projections. Rows are sorted first, so their order cannot change a rounding, and so a tie."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, copy_weight
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.distinct import distinct_rows
from kume.algorithms.preparation.steps import Projection
from kume.algorithms.specs.errors import InvalidInput, counted
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Column, one_by_one

_CELLS_A_CHUNK = 1 << 19


class Learner(NamedTuple):
    """Learns each step that the recipe asks for, from the values as the step before left them."""

    recipe: Recipe
    weights: Floats | None

    def add_noise(self, values: Floats, is_number: Flags) -> Floats:
        """Gaussian, with each number column's variance over 10^(snr_db / 10)."""
        if (snr_db := self.recipe.preprocess.snr_db) is None:
            return values
        random = np.random.default_rng([self.recipe.seed, 1])  # a stream of its own: algorithms draw from the bare seed
        spreads = deviations(values, self.weights) * is_number / 10 ** (snr_db / 20)
        noise: Floats = random.standard_normal(values.shape) * spreads
        return values + noise

    def scaling(self, values: Floats, is_number: Flags) -> tuple[list[float], list[float]] | tuple[None, None]:
        """Each column's shift, and its divisor."""
        method = "minmax" if self.recipe.metric == "gower" else self.recipe.preprocess.scale
        if method == "none":
            return None, None
        fits = _for_each_column(
            lambda place: _location_and_scale(values[:, place], self.weights, method) if is_number[place] else (0, 1),
            *values.shape,
        )
        return [float(shift) for shift, _ in fits], [float(divisor) or 1.0 for _, divisor in fits]

    def components(self, values: Floats) -> Projection | None:
        if not (wanted := self.recipe.preprocess.components):
            return None
        mean, centered = _centered(values, self.weights)
        singular, axes = _principal_axes(centered)
        if max(wanted) > len(singular):
            available = counted(len(singular), "principal component")
            raise InvalidInput(f"the data has only {available}, not {max(wanted)}", "preprocess.components")
        # What lies along an axis beyond the data's rank is rounding, and must not be clustered.
        axes = axes * (singular > 1e-13 * singular[0])
        return Projection(origin=mean.tolist(), axes=axes[:, np.array(wanted) - 1].tolist())

    def whitening(self, values: Floats) -> Projection | None:
        """The map after which Euclidean distances are Mahalanobis distances."""
        if self.recipe.metric != "mahalanobis":
            return None
        mean, centered = _centered(values, self.weights)
        spans = np.ptp(values - mean, axis=0)
        if len(values) > values.shape[1] and spans.all():
            singular, axes = _principal_axes(centered / spans)
            if singular[-1] > 1e-7 * singular[0]:
                count = len(values) if self.weights is None else as_counts(self.weights).sum()
                whitened = axes / spans[:, None] / singular * np.sqrt(count - 1)
                return Projection(origin=mean.tolist(), axes=whitened.tolist())
        raise InvalidInput(
            "mahalanobis needs a covariance matrix with an inverse, and here a feature is constant or follows from the "
            "others, or there are too few rows; leave that feature out, or set preprocess.components",
            "metric",
        )


def typical_values(columns: list[Column], names: list[str], weights: Floats | None) -> list[float]:
    """One for each dimension."""
    single = one_by_one(columns)
    return _for_each_column(
        lambda place: _typical_value(single[place], names[place], weights), len(single[0].values), len(single)
    )


def _for_each_column[Answer](work: Callable[[int], Answer], rows: int, columns: int) -> list[Answer]:
    """On every thread, since sorting a column leaves the interpreter free."""
    together = _CELLS_A_CHUNK // rows + 1
    chunks = map_chunks(lambda start, stop: list(map(work, range(start, stop))), columns, together, quietly=True)
    return [answer for chunk in chunks for answer in chunk]


def _typical_value(column: Column, name: str, weights: Floats | None) -> float:
    """The median, or a category's commonest code."""
    present = ~column.missing() if weights is None else ~column.missing() & (weights > 0)
    if not present.any():
        raise InvalidInput(f"column {name!r} has no values, so no median; leave it out of features", "features")
    values, weights = column.values[present], None if weights is None else weights[present]
    if column.levels is not None:
        return float(np.bincount(values, weights).argmax())
    return float(_quantiles(*_sorted(values, weights), [0.5])[0])


def deviations(values: Floats, weights: Floats | None) -> Floats:
    """Each column's standard deviation, which is exactly 0 for a constant."""
    return _mean_and_deviation(values - values[0], weights)[1]


def as_counts(weights: Floats) -> Floats:
    """For statistics that count rows. Whole weights stay as they are, and fractions grow until the least is 1."""
    return weights / copy_weight(weights)


def _location_and_scale(column: Floats, weights: Floats | None, method: str) -> tuple[float, float]:
    """A constant column becomes exact zeros."""
    ordered, weights = _sorted(column, weights)
    low, high = ordered[0], ordered[-1]
    if low == high:
        return low, 1.0
    if method == "minmax":
        return low, high - low
    mean, deviation = map(float, _mean_and_deviation(ordered, weights))
    if method == "robust":
        lower, median, upper = _quantiles(ordered, weights, [0.25, 0.5, 0.75])
        return median, upper - lower if upper > lower else deviation
    return mean, deviation


def _sorted(column: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
    if weights is None:
        return np.sort(column), None
    order = np.lexsort([weights, column])
    return column[order], weights[order]


def _mean_and_deviation(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    mean = np.average(values, axis=0, weights=weights)
    return mean, np.sqrt(np.average(np.square(values - mean), axis=0, weights=weights))


def _quantiles(ordered: Floats, weights: Floats | None, shares: list[float]) -> Floats:
    """Those of the values repeated by their weights, with numpy's linear rule between neighbours."""
    if weights is None:
        return np.quantile(ordered, shares)
    ends = np.cumsum(counts := as_counts(weights))
    places = np.column_stack([ends - counts, ends - 1]).ravel()  # of each value's first copy, and its last
    return np.asarray(np.interp(np.multiply(shares, ends[-1] - 1), places, np.repeat(ordered, 2)))


def _principal_axes(centered: Floats) -> tuple[Floats, Floats]:
    """The singular values, largest first, and the axes, one a column."""
    _, singular, axes = np.linalg.svd(np.linalg.qr(centered, mode="r"), full_matrices=False)
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return singular, axes.T * signs


def _centered(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The mean, and rows whose products with themselves add up to the scatter about it."""
    order = np.argsort(distinct_rows(values).of_row)
    ordered, weights = values[order], None if weights is None else as_counts(weights[order])
    mean = ordered[0] + np.average(ordered - ordered[0], axis=0, weights=weights)
    return mean, ordered - mean if weights is None else (ordered - mean) * np.sqrt(weights)[:, None]
