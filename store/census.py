"""Counts across all owners, and the workers that are alive."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, delete, func, insert, inspect, select

from kume.store.database import Database, Now
from kume.store.models import jobs, workers

_LIVE = select(func.count()).select_from(workers).where(workers.c.alive_until > Now())


def has_tables(database: Database) -> bool:
    with database.read() as connection:
        return inspect(connection).has_table(workers.name)


def note_alive(database: Database, worker_id: str, seconds: float) -> None:
    with database.write() as connection:
        connection.execute(delete(workers).where((workers.c.id == worker_id) | (workers.c.alive_until < Now() - 3600)))
        connection.execute(insert(workers).values(id=worker_id, alive_until=Now() + seconds))


def live_workers(database: Database) -> int:
    with database.read() as connection:
        return connection.scalar(_LIVE) or 0


def jobs_by_status(database: Database) -> dict[str, int]:
    with database.read() as connection:
        return dict(connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status)).all())


def recent_timings(database: Database, count: int) -> Sequence[Row[Any, Any]]:
    """The seconds that the newest successful jobs waited, and ran."""
    query = select(jobs.c.started_at - jobs.c.created_at, jobs.c.finished_at - jobs.c.started_at).where(
        jobs.c.status == "succeeded"
    )
    with database.read() as connection:
        return connection.execute(query.order_by(jobs.c.created_at.desc()).limit(count)).all()
