"""Labels new rows by a finished job: by its model where it has one, and otherwise by the nearest of its rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering
from kume.algorithms.compute.arithmetic import SLACK
from kume.algorithms.compute.meter import measure
from kume.algorithms.geometry.splits import leaves_of
from kume.algorithms.graph.svc import outside_contours
from kume.algorithms.neighbors.many_centers import nearest_of_many
from kume.algorithms.neighbors.metrics import MATRIX, Metric, Space, lengths
from kume.algorithms.neighbors.nearest import nearest_allowed
from kume.algorithms.neighbors.nearest_center import make_tiles, nearest_centers
from kume.algorithms.neighbors.tree import build_tree
from kume.algorithms.partitional.gaussian_mixture import likeliest_components
from kume.algorithms.preparation.fitted import Fitted
from kume.algorithms.preparation.prepare import prepare_again
from kume.algorithms.report import Outcome, report
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import NOISE, Summary
from kume.algorithms.specs.table import Table

NOT_NEEDED = ("cophenetic", "edges", "kept", "lengths", "linkage", "memberships", "values")


class Model(NamedTuple):
    """What a finished job left."""

    summary: Summary
    arrays: dict[str, np.ndarray]
    fitted: Fitted
    table: Callable[[], Table]


def predict(model: Model, table: Table, recipe: Recipe) -> Outcome:
    """The recipe is the finished job's, with the new table's names for its features."""
    prepared = prepare_again(table, recipe.features or [], model.fitted, recipe)
    space, known = prepared.space, None
    if not {"centers", "subcluster_centers", "splits"} & model.arrays.keys() and space.metric.kind != MATRIX:
        old = prepare_again(model.table(), model.fitted.features, model.fitted, recipe)
        known = np.zeros((old.total_rows, space.points.shape[1]))
        known[old.rows] = old.space.points
    measured = measure(lambda: _labels(model, space, known))
    clustering = Clustering(measured.answer, model.summary.params, {"fitted_job": model.summary.job_id})
    return report(table, recipe, prepared, clustering, measured.cost, renumber=False)


def _labels(model: Model, space: Space, known: Floats | None) -> Ints:
    summary, arrays, points = model.summary, model.arrays, space.points
    if "splits" in arrays:
        return np.take(arrays["leaf_labels"], leaves_of(points, arrays["splits"]))
    if "subcluster_centers" in arrays:
        return np.take(arrays["subcluster_labels"], nearest_of_many(points, arrays["subcluster_centers"]))
    if "centers" in arrays:
        # Centres past the last label hold no row, or too few for `min_cluster_size`.
        rivals = slice(None if summary.min_cluster_size > 1 else summary.n_clusters)
        if "covariances" in arrays:
            found = likeliest_components(
                points, *(arrays[name][rivals] for name in ("weights", "centers", "covariances"))
            )
        else:
            found = nearest_centers(make_tiles(points), arrays["centers"][rivals])
        return np.where(found < summary.n_clusters, found, NOISE).astype(np.int32)

    labels, params = arrays["labels"], summary.model.get("resolved", summary.params)
    candidates = arrays.get("medoids", arrays.get("core_rows", np.flatnonzero(labels >= NOISE)))
    if params.get("outliers") == "noise":
        candidates = np.setdiff1d(candidates, arrays["bounded_support_vectors"])
    if not len(candidates):
        return np.full(len(points), NOISE, np.int32)
    nearest: np.ndarray
    if known is None:
        nearest, distances = points[:, candidates].argmin(axis=1), points[:, candidates].min(axis=1)
    else:
        nearest, distances = _nearest_among(known[candidates], points, space.metric)
    found = labels[candidates[nearest]]
    if "core_rows" in arrays:
        found[distances > params["eps"] * SLACK] = NOISE
    if "reaches" in arrays:
        found[distances > arrays["reaches"][found]] = NOISE
    if params.get("outliers") == "noise":
        supports = arrays["support_points"], arrays["support_weights"]
        found[outside_contours(*supports, params["q"], summary.model["rho"], points)] = NOISE
    return np.asarray(found)


def _nearest_among(known: Floats, points: Floats, metric: Metric) -> tuple[Ints, Floats]:
    tree = build_tree(Space(np.vstack([known, points]), metric))
    is_new = (tree.order >= len(known)).astype(np.int32)
    found = nearest_allowed(tree, 1, is_new, is_new, np.ones_like(is_new))  # the known points ignore everything
    positions = np.argsort(tree.order)[len(known) :]
    return tree.order[found.positions[positions, 0]], lengths(metric, found.keys[positions, 0])
