"""Compiles every algorithm into the disk cache, so that no job has to: `python -m algorithms.precompile`."""

from typing import Any, get_args

import numpy as np

from algorithms.pipeline import start
from algorithms.specs.algorithm import Algorithm
from algorithms.specs.catalog import CATALOG
from algorithms.specs.recipe import Recipe
from algorithms.specs.table import Column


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


def precompile() -> None:
    columns = np.random.default_rng(0).integers(1, 100, (3, 100)).astype(np.float64)
    for entry in CATALOG.values():
        for features in (2, 3):
            table = {str(index): Column(values) for index, values in enumerate(columns[:features])}
            for params in _variants(entry):
                recipe = Recipe(algorithm=entry.name, params=params, features=list(table), metric=entry.metrics[0])
                start(table, recipe)(recipe)


if __name__ == "__main__":
    precompile()
