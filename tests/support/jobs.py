"""Runs recipes in this process, through the same validation and engine as a worker."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.compute.run import Run
from kume.algorithms.engine import start
from kume.algorithms.fit import Fit
from kume.algorithms.prediction import Predictor
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import Summary
from kume.algorithms.specs.table import Column, ColumnInfo, Dataset
from kume.algorithms.specs.validation import resolve, resolve_prediction


class Outcome(NamedTuple):
    summary: Summary
    arrays: dict[str, np.ndarray]
    fit: Fit
    progress: float


def table_of(rows):
    if isinstance(rows, dict):
        return rows
    values = np.asarray(rows, float).reshape(len(rows), -1)
    return {f"column_{index + 1}": Column(column) for index, column in enumerate(values.T)}


def dataset_of(rows, kind="table"):
    table = table_of(rows)
    columns = [
        ColumnInfo(name=name, type="number" if column.levels is None else "category", missing=0, feature=True)
        for name, column in table.items()
    ]
    return Dataset(kind, len(next(iter(table.values())).values), columns, lambda _: table)


def recipe_for(algorithm, table, params=None, **fields):
    recipe = Recipe.parse({"algorithm": algorithm, "params": params or {}, **fields})
    return resolve(recipe, dataset_of(table, recipe.kind), memory_limit=8e9)


def run(algorithm, rows, params=None, threads=2, **fields):
    table, own = table_of(rows), Run(threads)
    recipe = recipe_for(algorithm, table, params, **fields)

    def work():
        fit = start(dataset_of(table, recipe.kind), recipe)(recipe)
        reached = own.progress
        return Outcome(fit.summary(), dict(fit.arrays), fit, reached)

    return own.call(work)


def predicted(outcome, rows):
    trained, dataset = outcome.fit.trained(), dataset_of(rows)
    recipe = resolve_prediction(trained.recipe, None, dataset)
    return Run().call(lambda: Predictor(trained).predict(dataset, recipe)).arrays["labels"].tolist()


def labels_of(algorithm, rows, params=None, **fields):
    return run(algorithm, rows, params, **fields).arrays["labels"].tolist()


def canonical(labels):
    """Renumbers clusters by first appearance, so that equal partitions are equal lists."""
    names = {}
    return [int(label) if label < 0 else names.setdefault(label, len(names)) for label in np.asarray(labels).tolist()]


def sizes_of(outcome):
    return sorted((cluster.size for cluster in outcome.summary.clusters), reverse=True)
