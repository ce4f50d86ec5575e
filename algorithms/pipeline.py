"""Runs jobs: prepare, build, cut, and report. Jobs that differ only in their cut share the first two."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from kume.algorithms.clustering import Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.meter import Measured, measure
from kume.algorithms.evaluation.plausibility.evidence import Survey
from kume.algorithms.evaluation.plausibility.judge import plausibility
from kume.algorithms.neighbors.distinct import require_distinct
from kume.algorithms.preparation.matrices import require_euclidean
from kume.algorithms.preparation.prepare import Prepared, prepare
from kume.algorithms.report import Outcome, report
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Table


def start(table: Table, recipe: Recipe) -> Callable[[Recipe], Outcome]:
    """Does what a batch's recipes share, and gives what finishes each."""
    entry = CATALOG[recipe.algorithm]
    stage = import_module(entry.module).Auto if entry.family == "automatic" else Build
    return stage(table, recipe).finish


def points_of(prepared: Prepared, recipe: Recipe) -> Points:
    return Points(prepared.space, prepared.rows, recipe.seed, prepared.fitted.apply)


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
        self._survey = cache(lambda: Survey(prepared.space, recipe.seed))
        self._built: Measured[Any] = measure(lambda: self._module.build(data, params))

    def finish(self, recipe: Recipe) -> Outcome:
        measured = self._built
        if self._algorithm.cut_params:
            self._check_k(recipe)
            params = self._algorithm.params.model_validate(recipe.params)
            measured = measured.then(measure(lambda: self._module.cut(self._built.answer, params)))
        with progress.step(1, 1):
            outcome = report(self._table, recipe, self._prepared, measured.answer, measured.cost)
            if outcome.summary.n_clusters > 1:
                labels = outcome.arrays["labels"][self._prepared.rows]
                outcome.summary.scores.plausibility = plausibility(self._survey().evidence(labels))
        return outcome

    def _check_k(self, recipe: Recipe) -> None:
        if k := recipe.params.get("k"):
            require_distinct(self._prepared.space.points, k)
