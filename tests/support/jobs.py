"""Runs recipes in this process, through the same validation and pipeline as a worker."""

import numpy as np

from kume.algorithms.compute.threads import use_threads
from kume.algorithms.pipeline import start
from kume.algorithms.prediction import Model, predict
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Column, ColumnInfo, Dataset
from kume.algorithms.specs.validation import resolve


def table_of(rows):
    if isinstance(rows, dict):
        return rows
    values = np.asarray(rows, float).reshape(len(rows), -1)
    return {f"column_{index + 1}": Column(column) for index, column in enumerate(values.T)}


def recipe_for(algorithm, table, params=None, **fields):
    columns = [
        ColumnInfo(name=name, type="number" if column.levels is None else "category", missing=0, feature=True)
        for name, column in table.items()
    ]
    recipe = Recipe.parse({"algorithm": algorithm, "params": params or {}, **fields})
    rows = len(next(iter(table.values())).values)
    return resolve(recipe, Dataset(recipe.kind, rows, columns, lambda _: table), memory_limit=8e9)


def run(algorithm, rows, params=None, threads=2, **fields):
    table = table_of(rows)
    recipe = recipe_for(algorithm, table, params, **fields)
    use_threads(threads)
    return start(table, recipe)(recipe)


def predicted(outcome, fitted_rows, rows, **fields):
    summary = outcome.summary
    shared = summary.model_dump(include={"algorithm", "params", "features", "metric", "preprocess", "min_cluster_size"})
    model = Model(summary, outcome.arrays, outcome.fitted, lambda: table_of(fitted_rows))
    return predict(model, table_of(rows), Recipe(**shared, **fields)).arrays["labels"].tolist()


def labels_of(algorithm, rows, params=None, **fields):
    return run(algorithm, rows, params, **fields).arrays["labels"].tolist()


def canonical(labels):
    """Renumbers clusters by first appearance, so that equal partitions are equal lists."""
    names = {}
    return [int(label) if label < 0 else names.setdefault(label, len(names)) for label in np.asarray(labels).tolist()]


def sizes_of(outcome):
    return sorted((cluster.size for cluster in outcome.summary.clusters), reverse=True)
