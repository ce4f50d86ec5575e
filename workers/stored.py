"""Stored datasets and results, in the engine's terms. Each file is read when it is first asked for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Row

from kume.algorithms.specs.outcome import LazyArrays, Outcome, SavedModel, Trained, reference_table
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import Summary
from kume.algorithms.specs.table import Column, ColumnInfo, Dataset, Table
from kume.store import datasets, jobs
from kume.store.columns import read_columns
from kume.store.database import Database


def dataset_of(database: Database, row: Row[Any]) -> Dataset:
    def read(names: Sequence[str]) -> Table:
        stored = read_columns(database, row, names)
        return {name: Column(*column)._replace(stand_ins=stand_ins[name]) for name, column in stored.items()}

    columns = [ColumnInfo(**column) for column in row.columns]
    stand_ins = {each.name: each.stand_ins for each in columns}
    return Dataset(row.kind, row.rows, columns, read, row.truth, row.warnings)


def arrays_of(database: Database, job: Row[Any]) -> Mapping[str, np.ndarray]:
    """`job` is a row with its result."""
    return LazyArrays(job.summary["arrays"], lambda name: jobs.read_arrays(database, job, [name])[name])


def outcome_of(database: Database, job: Row[Any]) -> Outcome:
    """`job` is a row with its result, and is not a prediction."""
    summary, model = Summary.model_validate(job.summary), SavedModel.model_validate(job.model)
    recipe, arrays = Recipe.model_validate(jobs.recipe_of(database, job.id)), arrays_of(database, job)

    def references() -> Table:
        return reference_table(dataset_of(database, datasets.get(database, job.dataset_id)).read, recipe, model, arrays)

    preparation = jobs.read_preparation(database, job).decode()
    return Outcome(
        summary, Trained(recipe, summary.params, summary.n_clusters, preparation, model, arrays, references, job.id)
    )
