"""Reads and removes jobs and their results. Every change of status is in `transitions`."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, select

from kume.store import bundles, changes, idempotency, npy, recipes
from kume.store.database import Database, may_see, owner_of
from kume.store.models import UNFINISHED, jobs, results
from kume.store.paging import Page, page
from kume.store.problem import NotFound

SHOWN = [column for column in jobs.c if column.name != "recipe"]
RESULT = results.c.bundle_id, results.c.borrowed, results.c.summary, results.c.model
PREPARATION = "preparation.json"

_GET = select(*SHOWN).where(jobs.c.id == bindparam("id"))
_GET_WITH_RESULT = _GET.add_columns(*RESULT).outerjoin(results)
_COUNT_UNFINISHED = select(func.count()).where(jobs.c.status.in_(UNFINISHED), jobs.c.owner == bindparam("owner"))
_UNFINISHED = select(jobs.c.id, jobs.c.owner).where(
    jobs.c.id.in_(bindparam("ids", expanding=True)), jobs.c.status.in_(UNFINISHED)
)


def get(database: Database, job_id: str, with_result: bool = False) -> Row[Any]:
    with database.read() as connection:
        if (row := connection.execute(_GET_WITH_RESULT if with_result else _GET, {"id": job_id}).first()) and may_see(
            connection, row
        ):
            return row
    raise NotFound("job", job_id)


def recipe_of(database: Database, job_id: str) -> dict[str, Any]:
    with database.read() as connection:
        if (row := connection.execute(select(jobs).where(jobs.c.id == job_id)).first()) and may_see(connection, row):
            return recipes.whole(connection, [row])[0]
    raise NotFound("job", job_id)


def hold(connection: Connection, job_id: str) -> Row[Any]:
    """Keeps a job from being deleted until this transaction ends."""
    if (
        row := connection.execute(
            select(jobs).where(jobs.c.id == job_id).with_for_update(read=True, key_share=True)
        ).first()
    ) and may_see(connection, row):
        return row
    raise NotFound("job", job_id)


def list_page(database: Database, limit: int, cursor: str | None, *conditions: Any, **equal_to: str | None) -> Page:
    filters = [jobs.c[name] == value for name, value in equal_to.items() if value is not None]
    return page(
        database, jobs, select(*SHOWN).where(jobs.c.owner == database.owner, *conditions, *filters), limit, cursor
    )


def unfinished_among(database: Database, job_ids: Collection[str]) -> set[str]:
    with database.read() as connection:
        return {row.id for row in connection.execute(_UNFINISHED, {"ids": list(job_ids)}) if may_see(connection, row)}


def count_unfinished(connection: Connection) -> int:
    return connection.scalar(_COUNT_UNFINISHED, {"owner": owner_of(connection)}) or 0


def result_files(arrays: Iterable[tuple[str, np.ndarray]], preparation: bytes) -> dict[str, bundles.Pieces]:
    return {PREPARATION: [preparation]} | {f"{name}.npy": npy.encode(array) for name, array in arrays}


def read_preparation(database: Database, job: Row[Any]) -> bytearray:
    return _read_file(database, job, PREPARATION)


def read_array_file(database: Database, job: Row[Any], name: str) -> bytearray:
    return _read_file(database, job, f"{name}.npy")


def array_size(database: Database, job: Row[Any], name: str) -> int:
    file = f"{name}.npy"
    return bundles.sizes(database, job.borrowed.get(file, job.bundle_id), [file]).get(file, 0)


def read_arrays(database: Database, job: Row[Any], names: Sequence[str]) -> dict[str, np.ndarray]:
    return {name: npy.decode(read_array_file(database, job, name)) for name in names}


def _read_file(database: Database, job: Row[Any], name: str) -> bytearray:
    return bundles.read(database, job.borrowed.get(name, job.bundle_id), [name])[name]


def remove(database: Database, job_id: str) -> None:
    get(database, job_id)
    with database.write() as connection:
        if not remove_where(connection, jobs.c.id == job_id):
            raise NotFound("job", job_id)
    bundles.sweep(database)


def remove_where(connection: Connection, condition: ColumnElement[bool]) -> int:
    """A running job's worker notices that it is gone, and stops it."""
    chosen = select(jobs.c.id).where(condition)
    locking = select(jobs.c.recipe).where(condition).order_by(jobs.c.id).with_for_update()  # or one may gain a result
    lists = recipes.bundles_held_by(connection.scalars(locking))
    removing = delete(results).where(results.c.job_id.in_(chosen)).returning(results.c.bundle_id, results.c.borrowed)
    removed = connection.execute(removing).all()
    bundles.discard(connection, lists + [held for own, borrowed in removed for held in {own, *borrowed.values()}])
    idempotency.forget(connection, chosen)
    changes.announce(connection)
    return connection.execute(delete(jobs).where(condition)).rowcount
