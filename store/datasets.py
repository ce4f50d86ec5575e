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

# Numbers or vectors; or codes, the levels that they stand for, how missing values were spelled, and the levels' times.
StoredColumn = tuple[np.ndarray, list[str] | None, Sequence[str], np.ndarray | None]

_INSERT = insert(datasets).values(created_at=Now()).returning(datasets)
_GET = select(datasets).where(datasets.c.id == bindparam("id"))


def files_of(compressed_original: bytes, columns: Sequence[StoredColumn]) -> dict[str, bundles.Pieces]:
    files: dict[str, bundles.Pieces] = {ORIGINAL: [memoryview(compressed_original)]}
    for index, (values, levels, marks, times) in enumerate(columns):
        files[f"{index}.npy"] = npy.encode(values)
        if levels is not None:
            spelling = {"levels": levels, "marks": marks, "times": None if times is None else times.tolist()}
            files[f"{index}.levels.json"] = [orjson.dumps(spelling)]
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
        name: f"{places[name]}.levels.json"
        for name in names
        if dataset.columns[places[name]]["type"] not in ("number", "vector")
    }
    files = bundles.read(database, dataset.bundle_id, [*value_files.values(), *level_files.values()])

    def column(name: str) -> StoredColumn:
        values = npy.decode(files[value_files[name]])
        if name not in level_files:
            return values, None, (), None
        spelling = orjson.loads(files[level_files[name]])
        times = spelling.get("times")
        return values, spelling["levels"], spelling.get("marks", ()), None if times is None else np.array(times, float)

    return {name: column(name) for name in names}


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
