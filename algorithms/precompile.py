"""Compiles every algorithm into the disk cache, so that no job has to: `kume precompile`."""

from typing import Any, get_args

import numpy as np

from kume.algorithms.compute.run import Run
from kume.algorithms.engine import start
from kume.algorithms.prediction import Predictor
from kume.algorithms.specs.algorithm import Algorithm
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Column, Dataset


def _variants(entry: Algorithm) -> list[dict[str, Any]]:
    """The defaults, and each named choice of each parameter."""
    required = {"k": 2} if entry.needs_k else {}
    choices = [
        {name: choice}
        for name, field in entry.params.model_fields.items()
        for choice in get_args(field.annotation)
        if isinstance(choice, str)
    ]
    return [entry.params.model_validate(required | choice).model_dump() for choice in [{}, *choices]]


def _run(entry: Algorithm, params: dict[str, Any], rows: int, features: int, weight: float | None = None) -> None:
    columns = np.random.default_rng(0).integers(1, 100, (features, rows)).astype(np.float64)
    table = {str(index): Column(values) for index, values in enumerate(columns)}
    recipe = Recipe(
        algorithm=entry.name,
        params=params,
        features=list(table),
        metric=entry.metrics[0],
        weights=[weight] * rows if weight else None,
    )
    dataset = Dataset("table", rows, [], lambda _: table)

    def fit_and_predict() -> None:
        fit = start(dataset, recipe)(recipe)
        fit.summary()
        Predictor(fit.trained()).predict(dataset, recipe)

    Run().call(fit_and_predict)


def precompile() -> None:
    for entry in CATALOG.values():
        for params in _variants(entry):
            _run(entry, params, 100, 2)
            _run(entry, params, 100, 3, 2.0 if entry.takes_weights else None)
            _run(entry, params, 100, 3)
    for name in ("kmeans", "mst"):  # large inputs are sampled, and wide ones screened
        _run(CATALOG[name], _variants(CATALOG[name])[0], 25_000, 8)
    _run(CATALOG["birch"], {"threshold": 1}, 2000, 3)  # many subclusters
