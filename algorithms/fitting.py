"""Fits one algorithm: prepare, build, then cut. Recipes that differ only in their cut share the first two."""

from functools import cache
from importlib import import_module
from typing import Any

from kume.algorithms.arrays import copy_weight
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute.meter import Measured, measure
from kume.algorithms.evaluation.advice import advice
from kume.algorithms.evaluation.labels import by_first_appearance
from kume.algorithms.evaluation.plausibility.evidence import Survey
from kume.algorithms.fit import Fit
from kume.algorithms.neighbors.distinct import require_distinct
from kume.algorithms.preparation.matrices import require_euclidean
from kume.algorithms.preparation.prepare import Prepared, prepare
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Table


def points_of(prepared: Prepared, recipe: Recipe) -> Points:
    return Points(prepared.space, prepared.rows, recipe.seed, prepared.preparation.apply, prepared.weights)


class Build:
    """The part of a resolved recipe that comes before its cut, done and measured."""

    def __init__(self, table: Table, recipe: Recipe) -> None:
        self._table = table
        self._algorithm = CATALOG[recipe.algorithm]
        self._module = import_module(self._algorithm.module)
        self._prepared = prepared = prepare(table, recipe)
        data = points_of(prepared, recipe)
        params = self._algorithm.params.model_validate(recipe.params)
        if recipe.kind != "table" and (self._algorithm.needs_euclidean_matrix or params.euclidean_only()):
            require_euclidean(prepared.space.points, params.euclidean_only() or recipe.algorithm)
        if "k" not in self._algorithm.cut_params:
            self._check_k(recipe)
        self._survey = cache(lambda: Survey(prepared.space, recipe.seed, prepared.weights))
        self._built: Measured[Any] = measure(lambda: self._module.build(data, params))

    def finish(self, recipe: Recipe) -> Fit:
        measured = self._built
        if self._algorithm.cut_params:
            self._check_k(recipe)
            params = self._algorithm.params.model_validate(recipe.params)
            measured = measured.then(measure(lambda: self._module.cut(self._built.answer, params)))
        clustering: Clustering = measured.answer
        numbering = by_first_appearance(clustering.labels, recipe.min_cluster_size, self._prepared.weights)
        remarks = advice(
            self._algorithm,
            recipe.params | clustering.resolved,
            clustering.details,
            numbering.sizes / copy_weight(self._prepared.weights),
            recipe.min_cluster_size,
        )
        model = clustering.model.saved(recipe.algorithm)
        return Fit(
            self._table, recipe, self._prepared, clustering, numbering, measured.cost, model, remarks, self._survey
        )

    def _check_k(self, recipe: Recipe) -> None:
        if k := recipe.params.get("k"):
            require_distinct(self._prepared.space.points, k)
