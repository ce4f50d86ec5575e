"""Takes a table through a recipe's preprocessing and into its metric's space: in one way, to fit and to predict."""

import math
from dataclasses import dataclass, field

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.neighbors import metrics
from kume.algorithms.neighbors.metrics import Metric, Space
from kume.algorithms.preparation.columns import columns_to_fit, columns_to_predict
from kume.algorithms.preparation.matrices import as_distances
from kume.algorithms.preparation.rows import LARGEST, row_weights, stacked, usable_rows
from kume.algorithms.preparation.statistics import Learner, typical_values
from kume.algorithms.preparation.steps import Preparation
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Table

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
    if learned:
        weights, columns, preparation = None, columns_to_predict(table, recipe.features or [], learned), learned
    else:
        weights, (columns, preparation) = row_weights(table, recipe), columns_to_fit(table, recipe)
        if recipe.preprocess.missing == "median":
            preparation.fills = typical_values(columns, preparation.names, weights)
    values, largest = stacked(columns)
    total, is_plain = len(values), largest <= LARGEST  # and so nothing is missing
    if recipe.kind != "table" and not learned:
        return _whole_matrix(values, weights, preparation, recipe)

    as_items = CATALOG[recipe.algorithm].reads_items
    policy = "keep" if is_plain or (as_items and recipe.preprocess.missing == "drop") else recipe.preprocess.missing
    values, rows, warnings = usable_rows(values, weights, preparation, policy)
    weights = None if weights is None else weights[rows]
    if not is_plain:
        preparation.refuse(np.abs(values) > LARGEST, values, rows, "is beyond ±1e100; use a larger unit")
    if recipe.kind != "table":  # each new row holds its distances or similarities to the fitted rows
        distances = values.copy() if preparation.shifts is None else preparation.shifts[0] - values
        return Prepared(Space(distances, Metric(metrics.MATRIX)), preparation, values, rows, total, None, warnings)
    learner = None if learned else Learner(recipe, weights)
    space = Space(np.ascontiguousarray(preparation.apply(values, rows, learner)), _metric(recipe, values.shape[1]))
    if not learned:
        _check_span(space)
    return Prepared(space, preparation, values, rows, total, weights, warnings)


def _whole_matrix(values: Floats, weights: Floats | None, preparation: Preparation, recipe: Recipe) -> Prepared:
    preparation.shifts = [float(values.max())] if recipe.kind == "similarities" else None
    space = Space(as_distances(values, recipe.kind), Metric(metrics.MATRIX))
    _, rows, warnings = usable_rows(np.empty((len(values), 0)), weights, preparation, "keep")
    space = space.subset(rows)
    weights = None if weights is None else weights[rows]
    return Prepared(space, preparation, space.points, rows, len(values), weights, warnings)


def _metric(recipe: Recipe, width: int) -> Metric:
    if recipe.metric == "gower":
        return Metric(metrics.MANHATTAN, unit=1 / width)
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
