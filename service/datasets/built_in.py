"""Stores the built-in datasets."""

import hashlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy.exc import IntegrityError

from kume.service.built_in import TRUTH_COLUMNS, built_in_csv
from kume.service.datasets.ingestion import store_file
from kume.service.datasets.schemas import UploadOptions
from kume.service.datasets.uploads import Upload
from kume.store import datasets
from kume.store.database import Database
from kume.store.problem import NotFound


def add_built_in_datasets(database: Database) -> None:
    for name in TRUTH_COLUMNS:
        try:
            datasets.get(database, name)
        except NotFound:
            with suppress(IntegrityError):  # another process may add it first
                _add(database, name)


def _add(database: Database, name: str) -> None:
    content, fields = built_in_csv(name).encode(), {"id": name, "truth": TRUTH_COLUMNS[name], "built_in": True}
    with TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        upload = Upload(path, name, hashlib.sha256(content).hexdigest())
        store_file(database, upload, UploadOptions(), amend=lambda _: fields)
