"""Takes a table through a recipe's preprocessing and into its metric's space: in one way, to fit and to predict."""

import math
from dataclasses import dataclass, field

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.neighbors import metrics
from kume.algorithms.neighbors.metrics import Metric, Space
from kume.algorithms.preparation.matrices import as_distances
from kume.algorithms.preparation.rows import LARGEST, largest_magnitude, row_weights, stacked, usable_rows
from kume.algorithms.preparation.statistics import Learner, typical_value
from kume.algorithms.preparation.steps import Preparation
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import InvalidInput, listing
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
    preparation: Preparation
    original: Floats  # the features of the rows kept, in their own units
    rows: Ints  # each point's row in the input
    total_rows: int
    weights: Floats | None = None  # of the points, all above 0
    warnings: list[str] = field(default_factory=list)

    def is_whole(self) -> bool:
        """False for new rows given by their distances to fitted ones, which say nothing of their own."""
        return self.space.metric.kind != metrics.MATRIX or self.original is self.space.points


def prepare(table: Table, recipe: Recipe, learned: Preparation | None = None) -> Prepared:
    """Learns each step from these rows, unless the steps are `learned` already; then no noise is added either."""
    names, as_items = recipe.features or [], CATALOG[recipe.algorithm].reads_items
    columns = [table[name].as_categories() if as_items else table[name] for name in names]
    weights = None if learned else row_weights(table, recipe)
    preparation = learned or _begin(columns, weights, recipe)
    values = stacked(_recoded(columns, names, learned) if learned else columns)
    total, is_plain = len(values), largest_magnitude(values) <= LARGEST  # and so nothing is missing
    if recipe.kind != "table" and not learned:
        return _whole_matrix(values, weights, preparation, recipe)

    policy = "keep" if is_plain or (as_items and recipe.preprocess.missing == "drop") else recipe.preprocess.missing
    values, rows, warnings = usable_rows(values, weights, preparation, policy)
    weights = None if weights is None else weights[rows]
    if not is_plain:
        preparation.refuse(np.abs(values) > LARGEST, values, rows, "is beyond ±1e100; use a larger unit")
    if recipe.kind != "table":  # each new row holds its distances or similarities to the fitted rows
        distances = values.copy() if preparation.shifts is None else preparation.shifts[0] - values
        return Prepared(Space(distances, Metric(metrics.MATRIX)), preparation, values, rows, total, None, warnings)
    learner = None if learned else Learner(recipe, weights)
    space = Space(np.ascontiguousarray(preparation.apply(values, rows, learner)), _metric(recipe))
    if not learned:
        _check_span(space)
    return Prepared(space, preparation, values, rows, total, weights, warnings)


def _begin(columns: list[Column], weights: Floats | None, recipe: Recipe) -> Preparation:
    """What is learned from the columns as they stand."""
    named = dict(zip(recipe.features or [], columns, strict=True))
    levels = {name: column.levels for name, column in named.items() if column.levels is not None}
    wide = [name for name, own in levels.items() if len(own) > _MOST_LEVELS]
    if wide and recipe.metric not in ("hamming", "jaccard"):
        raise InvalidInput(
            f"{listing(wide)}: more than {_MOST_LEVELS:,} different values are too many for a category; "
            "leave it out, or use the hamming metric",
            "features",
        )
    preparation = Preparation(features=list(named), levels=levels, metric=recipe.metric, logged=recipe.preprocess.log)
    if recipe.preprocess.missing == "median":
        preparation.fills = [typical_value(column, name, weights) for name, column in named.items()]
    return preparation


def _recoded(columns: list[Column], names: list[str], learned: Preparation) -> list[Column]:
    """With the fitted rows' codes. A value that those never had matches none of theirs."""

    def recode(column: Column, name: str, feature: str) -> Column:
        if (levels := learned.levels.get(feature)) is None:
            if column.levels is not None:
                raise InvalidInput(f"column {name!r} must hold numbers, as it did in the fitted job", "data")
            return column
        column, codes = column.as_categories(), {level: code for code, level in enumerate(levels)}
        recoded = np.array([*(codes.get(level, len(levels)) for level in column.levels or []), -1], np.int32)
        return Column(recoded[np.maximum(column.values, -1)], levels)

    return list(map(recode, columns, names, learned.features, strict=True))


def _whole_matrix(values: Floats, weights: Floats | None, preparation: Preparation, recipe: Recipe) -> Prepared:
    preparation.shifts = [float(values.max())] if recipe.kind == "similarities" else None
    space = Space(as_distances(values, recipe.kind), Metric(metrics.MATRIX))
    _, rows, warnings = usable_rows(np.empty((len(values), 0)), weights, preparation, "keep")
    space = space.subset(rows)
    weights = None if weights is None else weights[rows]
    return Prepared(space, preparation, space.points, rows, len(values), weights, warnings)


def _metric(recipe: Recipe) -> Metric:
    if recipe.metric == "gower":
        return Metric(metrics.MANHATTAN, unit=1 / len(recipe.features or []))
    if recipe.minkowski_p is None:
        return _METRICS[recipe.metric]
    plainer = {1.0: _METRICS["manhattan"], 2.0: _METRICS["euclidean"]}
    return plainer.get(recipe.minkowski_p, Metric(metrics.MINKOWSKI, float(recipe.minkowski_p)))


def _check_span(space: Space) -> None:
    """Refuses data whose differences, raised to the metric's power, would vanish or overflow."""
    points, metric = space
    smallest = math.pow(_SMALLEST_SPAN, 2 / max(2.0, metric.power))
    if metric.kind != metrics.MINKOWSKI and np.abs(points[0] - points[-1]).max() > smallest:
        return
    span = np.ptp(points, axis=0).max()
    if span and not smallest <= span <= 10 / smallest:
        raise InvalidInput(f"the features span {span:g}, too extreme to compute distances; change their unit", "data")
