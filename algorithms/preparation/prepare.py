"""Takes a table through a recipe's preprocessing and into its metric's space."""

import math
from dataclasses import dataclass, field

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.neighbors import metrics
from kume.algorithms.neighbors.metrics import Metric, Space
from kume.algorithms.preparation.cautions import feature_warnings
from kume.algorithms.preparation.fitted import Fitted
from kume.algorithms.preparation.matrices import as_distances
from kume.algorithms.preparation.statistics import add_noise, location_and_scale, principal_components, whitening
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import InvalidInput, counted, listing
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Column, Table

_MOST_LEVELS = 2000
_SMALLEST_SPAN = 1e-100  # squares must not vanish
_METRICS = {
    "euclidean": Metric(),
    "mahalanobis": Metric(),
    "cosine": Metric(metrics.COSINE, unit=0.5),  # 1 − cos θ is half the squared chord
    "haversine": Metric(metrics.HAVERSINE),
    "manhattan": Metric(metrics.MANHATTAN),
    "chebyshev": Metric(metrics.CHEBYSHEV),
    "hamming": Metric(metrics.HAMMING),
    "jaccard": Metric(metrics.JACCARD),
}


@dataclass
class Prepared:
    space: Space
    fitted: Fitted
    original: Floats  # the features of the rows kept, in their own units
    rows: Ints  # each point's row in the input
    total_rows: int
    warnings: list[str] = field(default_factory=list)

    def is_whole(self) -> bool:
        """False for new rows given by their distances to fitted ones, which say nothing of their own."""
        return self.space.metric.kind != metrics.MATRIX or self.original is self.space.points


def prepare(table: Table, recipe: Recipe) -> Prepared:
    features, as_items = recipe.features or [], CATALOG[recipe.algorithm].reads_items
    if as_items:
        table = {name: table[name].as_categories() for name in features}
    levels = {name: column.levels for name in features if (column := table[name]).levels is not None}
    fitted = Fitted(features=features, levels=levels, metric=recipe.metric, logged=recipe.preprocess.log)
    values = stacked([table[name] for name in features])
    total = len(values)
    if recipe.kind != "table":
        fitted.shifts = [float(values.max())] if recipe.kind == "similarities" else None
        space = Space(as_distances(values, recipe.kind), Metric(metrics.MATRIX))
        return Prepared(space, fitted, space.points, np.arange(total, dtype=np.int32), total)

    if recipe.preprocess.missing == "median":
        fitted.fills = [_typical(table[name], name) for name in features]
    values, rows, warnings = without_missing(values, fitted, _missing_policy(recipe))
    warnings += feature_warnings(values, fitted, recipe)
    return Prepared(_fit(values, rows, fitted, recipe), fitted, values, rows, total, warnings)


def prepare_again(table: Table, names: list[str], fitted: Fitted, recipe: Recipe) -> Prepared:
    """Other rows, as the fitted ones were prepared but with no noise added. `names` are their features' columns."""
    values = stacked(
        [
            _as_fitted(table[name], name, fitted.levels.get(feature))
            for name, feature in zip(names, fitted.features, strict=True)
        ]
    )
    total, policy = len(values), _missing_policy(recipe)
    values, rows, warnings = without_missing(values, fitted, policy)
    if recipe.kind != "table":  # each row holds its distances or similarities to the fitted rows
        distances = values.copy() if fitted.shifts is None else fitted.shifts[0] - values
        return Prepared(Space(distances, Metric(metrics.MATRIX)), fitted, values, rows, total, warnings)
    fitted.check_degrees(values, rows)
    return Prepared(
        Space(np.ascontiguousarray(fitted.apply(values, rows)), _metric(recipe)), fitted, values, rows, total, warnings
    )


def _as_fitted(column: Column, name: str, levels: list[str] | None) -> Column:
    """A value that the fitted rows never had matches none of theirs."""
    if levels is None:
        if column.levels is not None:
            raise InvalidInput(f"column {name!r} must hold numbers, as it did in the fitted job", "data")
        return column
    column, codes = column.as_categories(), {level: code for code, level in enumerate(levels)}
    recoded = np.array([*(codes.get(level, len(levels)) for level in column.levels or []), -1], np.int32)
    return Column(recoded[np.maximum(column.values, -1)], levels)


def _missing_policy(recipe: Recipe) -> str:
    policy = recipe.preprocess.missing
    return "keep" if policy == "drop" and CATALOG[recipe.algorithm].reads_items else policy


def stacked(columns: list[Column]) -> Floats:
    """One row of floats a row of the table, with NaN for what is missing."""
    values = np.empty((len(columns[0].values), len(columns)))
    block = max(64, (1 << 15) // len(columns))  # a block of rows stays in the cache while its columns arrive
    arrays = [each.values if each.levels is None else np.where(each.missing(), np.nan, each.values) for each in columns]
    for start in range(0, len(values), 16 * block):
        rows = slice(start, start + 16 * block)
        values[rows] = np.array([array[rows] for array in arrays]).T
    return values


def without_missing(values: Floats, fitted: Fitted, policy: str) -> tuple[Floats, Ints, list[str]]:
    """The rows that can be clustered, their row numbers, and a warning if anything was missing."""
    rows = np.arange(len(values), dtype=np.int32)
    gaps = np.isnan(values)
    if policy == "keep" or not gaps.any():
        return values, rows, []
    incomplete = gaps.any(axis=1)
    row, column = divmod(int(gaps.argmax()), gaps.shape[1])
    first = f"row {row}, column {fitted.features[column]!r}"
    affected = counted(int(incomplete.sum()), "row")
    if fitted.fills is not None:
        return np.where(gaps, fitted.fills, values), rows, [f"Filled missing values in {affected}, first at {first}."]
    if policy == "error":
        raise InvalidInput(f"{first} is missing; fill it, or set missing to drop or median", "preprocess.missing")
    if incomplete.all():
        worst = fitted.features[gaps.sum(axis=0).argmax()]
        raise InvalidInput(
            f"every row has a missing value, most often in {worst!r}; leave that feature out, or set missing to median",
            "preprocess.missing",
        )
    warning = (
        f"Left out {affected} with missing values, first at {first}; their labels are null. "
        "Set preprocess.missing to median to keep them."
    )
    return values[~incomplete], rows[~incomplete], [warning]


def _typical(column: Column, name: str) -> float:
    present = column.values[~column.missing()]
    if not len(present):
        raise InvalidInput(f"column {name!r} has no values, so no median; leave it out of features", "features")
    return float(np.median(present) if column.levels is None else np.bincount(present).argmax())


def _fit(values: Floats, rows: Ints, fitted: Fitted, recipe: Recipe) -> Space:
    """Fits each step to the output of the one before."""
    preprocess = recipe.preprocess
    is_number = np.array([name not in fitted.levels for name in fitted.features])
    wide = [name for name, levels in fitted.levels.items() if len(levels) > _MOST_LEVELS]
    if wide and recipe.metric not in ("hamming", "jaccard"):
        raise InvalidInput(
            f"{listing(wide)}: more than {_MOST_LEVELS:,} different values are too many for a category; "
            "leave it out, or use the hamming metric",
            "features",
        )
    fitted.check_degrees(values, rows)
    values = fitted.take_logs(values, rows)
    if preprocess.snr_db is not None:
        values = add_noise(values, is_number, preprocess.snr_db, recipe.seed)
    scale = "minmax" if recipe.metric == "gower" else preprocess.scale
    if scale != "none":
        fits = [location_and_scale(values[:, at], scale) if number else (0, 1) for at, number in enumerate(is_number)]
        fitted.shifts, fitted.divisors = [float(fit[0]) for fit in fits], [float(fit[1]) or 1.0 for fit in fits]
    values = fitted.encode(fitted.rescale(values))
    if preprocess.components:
        fitted.components = principal_components(values, preprocess.components)
    values = fitted.project(values)
    if recipe.metric == "mahalanobis":
        fitted.whitening = whitening(values)
    points = np.ascontiguousarray(fitted.embed(values, rows))
    metric = _metric(recipe)
    _check_span(points, metric)
    return Space(points, metric)


def _metric(recipe: Recipe) -> Metric:
    if recipe.metric == "gower":
        return Metric(metrics.MANHATTAN, unit=1 / len(recipe.features or []))
    if recipe.minkowski_p is None:
        return _METRICS[recipe.metric]
    plainer = {1.0: _METRICS["manhattan"], 2.0: _METRICS["euclidean"]}
    return plainer.get(recipe.minkowski_p, Metric(metrics.MINKOWSKI, float(recipe.minkowski_p)))


def _check_span(points: Floats, metric: Metric) -> None:
    """Refuses data whose differences, raised to the metric's power, would vanish or overflow."""
    smallest = math.pow(_SMALLEST_SPAN, 2 / max(2.0, metric.power))
    if metric.kind != metrics.MINKOWSKI and np.ptp(points[:64], axis=0).max() > smallest:
        return
    span = np.ptp(points, axis=0).max()
    if span and not smallest <= span <= 10 / smallest:
        raise InvalidInput(f"the features span {span:g}, too extreme to compute distances; change their unit", "data")
