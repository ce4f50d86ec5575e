"""Stores the built-in datasets."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy.exc import IntegrityError

from kume.service.built_in import TRUTH_COLUMNS, built_in_csv
from kume.service.datasets.ingestion import from_file, store_dataset
from kume.store import datasets
from kume.store.database import Database
from kume.store.problem import NotFound
from kume.tables.options import ReadOptions


def add_built_in_datasets(database: Database) -> None:
    for name, truth in TRUTH_COLUMNS.items():
        try:
            datasets.get(database, name)
        except NotFound:
            with TemporaryDirectory() as folder, suppress(IntegrityError):  # another process may add it first
                path = Path(folder, name)
                path.write_text(built_in_csv(name))
                dataset = from_file(path, ReadOptions(), "table", id=name, name=name, truth=truth, built_in=True)
                store_dataset(database, dataset)
