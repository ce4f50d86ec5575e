"""A dataset is a row of metadata and a bundle: the compressed original, and one .npy a column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection, Row, bindparam, delete, insert, select

from kume.store import bundles, idempotency, jobs, models, npy
from kume.store.database import Database, Now, may_see, owner_of
from kume.store.models import datasets
from kume.store.paging import Page, page
from kume.store.problem import NotFound, Problem

ORIGINAL = "original.zst"

# Numbers; or codes, the levels that they stand for, and how missing values were spelled.
StoredColumn = tuple[np.ndarray, list[str] | None, Sequence[str]]

_INSERT = insert(datasets).values(created_at=Now()).returning(datasets)
_GET = select(datasets).where(datasets.c.id == bindparam("id"))


def files_of(compressed_original: bytes, columns: Sequence[StoredColumn]) -> dict[str, bundles.Pieces]:
    files: dict[str, bundles.Pieces] = {ORIGINAL: [memoryview(compressed_original)]}
    for index, (values, levels, marks) in enumerate(columns):
        files[f"{index}.npy"] = npy.encode(values)
        if levels is not None:
            files[f"{index}.levels.json"] = [orjson.dumps({"levels": levels, "marks": marks})]
    return files


def add(connection: Connection, fields: dict[str, Any]) -> Row[Any]:
    return connection.execute(_INSERT, fields | {"owner": owner_of(connection)}).one()


def get(database: Database, dataset_id: str) -> Row[Any]:
    with database.read() as connection:
        if (row := connection.execute(_GET, {"id": dataset_id}).first()) and (row.built_in or may_see(connection, row)):
            return row
    raise NotFound("dataset", dataset_id)


def list_page(database: Database, limit: int, cursor: str | None) -> Page:
    return page(
        database,
        datasets,
        select(datasets).where((datasets.c.owner == database.owner) | datasets.c.built_in),
        limit,
        cursor,
    )


def read_columns(database: Database, dataset: Row[Any], names: Sequence[str]) -> dict[str, StoredColumn]:
    places = {column["name"]: index for index, column in enumerate(dataset.columns)}
    value_files = {name: f"{places[name]}.npy" for name in names}
    level_files = {
        name: f"{places[name]}.levels.json" for name in names if dataset.columns[places[name]]["type"] != "number"
    }
    files = bundles.read(database, dataset.bundle_id, [*value_files.values(), *level_files.values()])
    spellings = {name: orjson.loads(files[file]) for name, file in level_files.items()}
    return {
        name: (npy.decode(files[file]), spellings.get(name, {}).get("levels"), spellings.get(name, {}).get("marks", ()))
        for name, file in value_files.items()
    }


def remove(database: Database, dataset_id: str, cascade: bool = False) -> None:
    get(database, dataset_id)
    with database.write() as connection:
        dataset = connection.execute(_GET.with_for_update(), {"id": dataset_id}).first()
        if dataset is None:
            raise NotFound("dataset", dataset_id)
        if dataset.built_in:
            raise Problem(409, f"{dataset_id} is built in, and cannot be deleted")
        using = models.jobs.c.dataset_id == dataset_id
        if not cascade and connection.scalar(select(models.jobs.c.id).where(using).limit(1)):
            raise Problem(409, "jobs use this dataset; delete them first, or add ?cascade=true to delete them with it")
        jobs.remove_where(connection, using)
        idempotency.forget(connection, [dataset_id])
        connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
        bundles.discard(connection, [dataset.bundle_id])
    bundles.sweep(database)


def hold(connection: Connection, dataset_id: str) -> None:
    """Keeps a dataset from being deleted until this transaction ends."""
    holding = select(datasets.c.id).where(datasets.c.id == dataset_id).with_for_update(read=True, key_share=True)
    if connection.scalar(holding) is None:
        raise NotFound("dataset", dataset_id)
