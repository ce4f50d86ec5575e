"""Runs jobs: prepare, build, cut, and report. Jobs that differ only in their cut share the first two."""

from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from algorithms.compute import progress
from algorithms.compute.meter import Measured, measure
from algorithms.geometry.distinct import require_distinct
from algorithms.preparation.matrices import require_euclidean
from algorithms.preparation.prepare import prepare
from algorithms.problem import Problem
from algorithms.report import Outcome, report
from algorithms.specs.algorithm import Params
from algorithms.specs.catalog import CATALOG
from algorithms.specs.errors import InvalidInput
from algorithms.specs.recipe import Recipe
from algorithms.specs.table import Table

_WARM_UP_ROWS = 600
_warm: set[tuple[Any, ...]] = set()


class Build:
    """The part of a resolved recipe that comes before its cut, done and measured."""

    def __init__(self, table: Table, recipe: Recipe) -> None:
        self._table = table
        self._algorithm = CATALOG[recipe.algorithm]
        self._module = import_module(self._algorithm.module)
        self._prepared = prepared = prepare(table, recipe)
        problem = Problem(prepared.space, prepared.rows, recipe.seed, prepared.fitted.apply)
        params = self._algorithm.params.model_validate(recipe.params)
        if recipe.kind != "table" and (self._algorithm.needs_euclidean_matrix or params.euclidean_only()):
            require_euclidean(prepared.space.points, params.euclidean_only() or recipe.algorithm)
        if "k" not in self._algorithm.cut_params:
            self._check_k(recipe)
        self._warm_up(problem, params)
        self._built: Measured[Any] = measure(lambda: self._module.build(problem, params))

    def finish(self, recipe: Recipe) -> Outcome:
        measured = self._built
        if self._algorithm.cut_params:
            self._check_k(recipe)
            params = self._algorithm.params.model_validate(recipe.params)
            measured = measured.then(measure(lambda: self._module.cut(self._built.answer, params)))
        with progress.step(1, 1):
            return report(self._table, recipe, self._prepared, measured.answer, measured.cost)

    def _check_k(self, recipe: Recipe) -> None:
        if k := recipe.params.get("k"):
            require_distinct(self._prepared.space.points, k)

    def _warm_up(self, problem: Problem, params: Params) -> None:
        """Loads the kernels on a sample: the meter repeats any run that has to, and a large one is slow to repeat."""
        count, features = problem.space.points.shape
        choices = (value for _, value in params if isinstance(value, str))
        path = (self._algorithm.name, problem.space.metric.kind, min(features, 3), *choices)
        if count < 4 * _WARM_UP_ROWS or path in _warm or (getattr(params, "k", 0) or 0) > _WARM_UP_ROWS:
            return
        _warm.add(path)
        rows = np.linspace(0, count - 1, _WARM_UP_ROWS, dtype=np.int32)
        with suppress(InvalidInput), progress.step(0, 0):
            built = self._module.build(
                replace(problem, space=problem.space.subset(rows), rows=problem.rows[rows]), params
            )
            if self._algorithm.cut_params:
                self._module.cut(built, params)
