"""Stored datasets and results, in the engine's terms. Each file is read when it is first asked for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Row

from kume.algorithms.specs.outcome import LazyArrays
from kume.algorithms.specs.table import Column, ColumnInfo, Dataset, Table
from kume.store import datasets, jobs
from kume.store.database import Database


def dataset_of(database: Database, row: Row[Any]) -> Dataset:
    def read(names: Sequence[str]) -> Table:
        return {name: Column(*column) for name, column in datasets.read_columns(database, row, names).items()}

    columns = [ColumnInfo(**column) for column in row.columns]
    return Dataset(row.kind, row.rows, columns, read, row.truth, row.warnings)


def arrays_of(database: Database, job: Row[Any]) -> Mapping[str, np.ndarray]:
    """`job` is a row with its result."""
    return LazyArrays(job.summary["arrays"], lambda name: jobs.read_arrays(database, job, [name])[name])
