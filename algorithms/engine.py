"""The way in to fitting, for a worker and for Python alike. Call it within a `Run`."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

from kume.algorithms.fit import Fit
from kume.algorithms.fitting import Build
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.features import unused_categories
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Dataset


def start(dataset: Dataset, recipe: Recipe) -> Callable[[Recipe], Fit]:
    """Does what resolved recipes that differ only in their cut share, and gives what finishes each."""
    entry = CATALOG[recipe.algorithm]
    stage = import_module(entry.module).Build if entry.runs_others else Build
    built, remarks = stage(dataset.read(recipe.columns()), recipe), unused_categories(recipe, dataset.columns)

    def finish(cut: Recipe) -> Fit:
        fit: Fit = built.finish(cut)
        return replace(fit, remarks=[*fit.remarks, *remarks])

    return finish
