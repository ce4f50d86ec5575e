"""Turns an algorithm's answer into a job's result."""

import platform
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_name

from kume.algorithms.clustering import Clustering
from kume.algorithms.compute.gather import looked_up
from kume.algorithms.compute.threads import side_by_side
from kume.algorithms.evaluation.advice import advice
from kume.algorithms.evaluation.cophenetic import cophenetic_figures
from kume.algorithms.evaluation.descriptions import describe
from kume.algorithms.evaluation.labels import Numbering, by_first_appearance
from kume.algorithms.evaluation.scores import Truth, add_truth_scores, internal_scores
from kume.algorithms.preparation.fitted import Fitted
from kume.algorithms.preparation.prepare import Prepared
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import COPHENETIC_ROWS, DROPPED, NOISE, Cost, Scores, Summary
from kume.algorithms.specs.table import Table

_SIDE_BY_SIDE_ROWS = 50_000  # with fewer, describing and scoring would only contend for the interpreter


class Outcome(NamedTuple):
    summary: Summary
    arrays: dict[str, np.ndarray]
    fitted: Fitted


def report(
    table: Table, recipe: Recipe, prepared: Prepared, clustering: Clustering, cost: Cost, renumber: bool = True
) -> Outcome:
    """Without `renumber`, the labels are final already, as a prediction's are."""
    numbering = by_first_appearance(clustering.labels, recipe.min_cluster_size if renumber else 1)
    params, model, remarks, derived = recipe.params | clustering.resolved, clustering.model, [], []
    if renumber:
        arrays = _arrays(prepared, clustering, numbering)
        remarks = advice(CATALOG[recipe.algorithm], params, model, numbering.sizes, recipe.min_cluster_size)
    else:
        numbering = numbering._replace(shown=numbering.former)
        arrays = _arrays(prepared, clustering, numbering._replace(labels=clustering.labels))
    if clustering.linkage is not None:
        model = model | cophenetic_figures(prepared.space, clustering.linkage, recipe.seed)
        derived = ["cophenetic"] if len(prepared.rows) <= COPHENETIC_ROWS else []

    tasks: tuple[Callable[[], Any], ...] = (
        lambda: describe(prepared, numbering, clustering.cluster_values),
        lambda: internal_scores(prepared.space, numbering, recipe.seed) if prepared.is_whole() else Scores(),
    )
    is_large = len(prepared.rows) > _SIDE_BY_SIDE_ROWS
    (clusters, rule_agreement), scores = side_by_side(*tasks) if is_large else [task() for task in tasks]
    truth = _truth(table, recipe)
    confusion = add_truth_scores(scores, numbering, Truth(truth.codes[prepared.rows], truth.classes)) if truth else None
    summary = Summary(
        algorithm=recipe.algorithm,
        params=params,
        features=prepared.fitted.features,
        metric=recipe.metric,
        minkowski_p=recipe.minkowski_p,
        preprocess=recipe.preprocess,
        min_cluster_size=recipe.min_cluster_size,
        n_clusters=len(numbering.sizes),
        n_noise=len(prepared.rows) - int(numbering.sizes.sum()),
        n_dropped=prepared.total_rows - len(prepared.rows),
        clusters=clusters,
        rule_agreement=rule_agreement,
        model=model,
        scores=scores,
        confusion=confusion,
        cost=cost,
        arrays=[*arrays, *derived],
        warnings=[*prepared.warnings, *clustering.warnings, *remarks],
        provenance={"seed": recipe.seed, **_environment()},
    )
    return Outcome(summary, arrays, prepared.fitted)


def _arrays(prepared: Prepared, clustering: Clustering, numbering: Numbering) -> dict[str, np.ndarray]:
    """The algorithm's arrays, by input rows and final labels. Clusters that got no label come after the others."""

    def by_input_row(values: np.ndarray, filler: float) -> np.ndarray:
        if len(values) == prepared.total_rows:
            return values
        spread = np.full((prepared.total_rows, *values.shape[1:]), filler, values.dtype)
        spread[prepared.rows] = values
        return spread

    def label_order(count: int) -> np.ndarray:
        return np.concatenate([numbering.former, np.setdiff1d(np.arange(count), numbering.former)])

    arrays = {"labels": by_input_row(numbering.labels, DROPPED), **clustering.arrays}
    arrays |= {name: looked_up(prepared.rows, indices) for name, indices in clustering.point_indices.items()}
    arrays |= {name: array[label_order(len(array))] for name, array in clustering.cluster_arrays.items()}
    for name, labels in clustering.label_arrays.items():
        renamed = np.full(max(labels.max(), clustering.labels.max()) + 2, NOISE, np.int32)
        renamed[numbering.former] = np.arange(len(numbering.former))
        arrays[name] = renamed[labels]
    if (memberships := clustering.memberships) is not None:
        arrays["memberships"] = by_input_row(memberships.take(label_order(memberships.shape[1]), axis=1), np.nan)
    if clustering.linkage is not None:
        arrays["linkage"] = clustering.linkage
    return arrays


def _truth(table: Table, recipe: Recipe) -> Truth | None:
    if recipe.truth is None:
        return None
    if isinstance(recipe.truth, list):
        classes: dict[Any, int] = {}
        codes = [-1 if each is None else classes.setdefault(each, len(classes)) for each in recipe.truth]
        return Truth(np.array(codes, np.int32), list(map(str, classes)))
    column = table[recipe.truth].as_categories()
    return Truth(column.values, column.levels or [])


@cache
def _environment() -> dict[str, Any]:
    versions = {package: version(package) for package in ("kume", "numba", "numpy", "scipy")}
    return {"versions": versions | {"python": platform.python_version()}, "processor": get_host_cpu_name()}
