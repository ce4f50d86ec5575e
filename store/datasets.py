"""A dataset is a row of metadata and a bundle: the compressed original, the reading options given, and the columns."""

from typing import Any

import orjson
from sqlalchemy import Connection, Row, bindparam, delete, insert, select

from kume.store import bundles, idempotency, jobs, models
from kume.store.database import Database, Now, may_see, owner_of
from kume.store.models import datasets
from kume.store.paging import Page, page
from kume.store.problem import NotFound, Problem

ORIGINAL = "original.zst"
OPTIONS = "options.json"

_INSERT = insert(datasets).values(created_at=Now()).returning(datasets)
_GET = select(datasets).where(datasets.c.id == bindparam("id"))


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


def read_original(database: Database, dataset: Row[Any]) -> bytearray:
    return bundles.read(database, dataset.bundle_id, [ORIGINAL])[ORIGINAL]


def read_options(database: Database, dataset: Row[Any]) -> dict[str, Any] | None:
    """The reading options that the user gave; None for a dataset from a release that did not keep them."""
    first_byte = bundles.Span(OPTIONS, 0, 1)
    if not bundles.read_spans(database, dataset.bundle_id, [first_byte])[first_byte]:
        return None
    return dict(orjson.loads(bundles.read(database, dataset.bundle_id, [OPTIONS])[OPTIONS]))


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
