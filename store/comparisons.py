"""A comparison is a list of ordinary jobs. Its status follows from theirs."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, case, delete, exists, func, insert, select, update

from kume.store import bundles, idempotency, transitions
from kume.store import jobs as job_rows
from kume.store.database import Database, Now, may_see, owner_of
from kume.store.models import UNFINISHED, comparisons, datasets, jobs, new_id, results, runs
from kume.store.paging import Page, page
from kume.store.problem import NotFound


class NewRun(NamedTuple):
    job_id: str
    snr_db: float | None
    repeat: int | None
    baseline_job_id: str | None  # for a noisy run, the same setting's clean one


def _of_jobs(aggregate: Any, name: str) -> Any:
    return (
        select(aggregate)
        .select_from(runs.join(jobs))
        .where(runs.c.comparison_id == comparisons.c.id)
        .scalar_subquery()
        .label(name)
    )


def _having(*statuses: str) -> Any:
    return func.count(case((jobs.c.status.in_(statuses), 1)))


_WITH_STATUS = select(
    comparisons,
    _of_jobs(func.count(), "total"),
    _of_jobs(_having("queued"), "queued"),
    _of_jobs(_having("running"), "running"),
    _of_jobs(_having("succeeded"), "succeeded"),
    _of_jobs(func.avg(case((jobs.c.status.in_(UNFINISHED), jobs.c.progress), else_=1.0)), "progress"),
    _of_jobs(func.min(jobs.c.started_at), "started_at"),
    _of_jobs(func.max(jobs.c.finished_at), "finished_at"),
)


# Holds for a job that no comparison started.
IS_NO_RUN = ~exists().where(
    runs.c.job_id == jobs.c.id, runs.c.comparison_id == comparisons.c.id, comparisons.c.owns_jobs
)


def status_of(comparison: Row[Any]) -> str:
    if comparison.queued or comparison.running:
        return "queued" if comparison.started_at is None else "running"
    return "cancelled" if comparison.cancelled else "succeeded" if comparison.succeeded else "failed"


def add(connection: Connection, name: str | None, owns_jobs: bool, new_runs: Sequence[NewRun]) -> Row[Any]:
    comparison_id = new_id()
    connection.execute(
        insert(comparisons).values(
            id=comparison_id,
            owner=owner_of(connection),
            name=name,
            owns_jobs=owns_jobs,
            cancelled=False,
            created_at=Now(),
        )
    )
    connection.execute(
        insert(runs),
        [{"comparison_id": comparison_id, "position": at, **run._asdict()} for at, run in enumerate(new_runs)],
    )
    return connection.execute(_WITH_STATUS.where(comparisons.c.id == comparison_id)).one()


def get(database: Database, comparison_id: str) -> Row[Any]:
    with database.read() as connection:
        row = connection.execute(_WITH_STATUS.where(comparisons.c.id == comparison_id)).first()
        if row and may_see(connection, row):
            return row
    raise NotFound("comparison", comparison_id)


def list_page(database: Database, limit: int, cursor: str | None) -> Page:
    return page(database, comparisons, _WITH_STATUS.where(comparisons.c.owner == database.owner), limit, cursor)


def unfinished_among(database: Database, ids: Collection[str]) -> set[str]:
    has_work = exists().where(
        jobs.c.status.in_(UNFINISHED), runs.c.job_id == jobs.c.id, runs.c.comparison_id == comparisons.c.id
    )
    with database.read() as connection:
        found = connection.execute(select(comparisons).where(comparisons.c.id.in_(ids), has_work))
        return {row.id for row in found if may_see(connection, row)}


def runs_of(database: Database, comparison_id: str) -> Sequence[Row[Any]]:
    """Each run with its job, and its result if it has one."""
    own = runs.c.snr_db, runs.c.repeat, runs.c.baseline_job_id, runs.c.robustness
    query = select(*own, jobs, *job_rows.RESULT, datasets.c.hash, datasets.c.rows, datasets.c.read_as)
    query = query.select_from(runs.join(jobs).join(datasets).outerjoin(results, results.c.job_id == jobs.c.id))
    with database.read() as connection:
        return connection.execute(query.where(runs.c.comparison_id == comparison_id).order_by(runs.c.position)).all()


def datasets_of(database: Database, comparison_id: str) -> Sequence[Row[Any, Any]]:
    """The rows and the bundle of each dataset that its runs use."""
    used = select(jobs.c.dataset_id).join(runs).where(runs.c.comparison_id == comparison_id)
    with database.read() as connection:
        return connection.execute(select(datasets.c.rows, datasets.c.bundle_id).where(datasets.c.id.in_(used))).all()


def keep_robustness(database: Database, comparison_id: str, by_job: dict[str, float]) -> None:
    keeping = update(runs).where(runs.c.comparison_id == comparison_id, runs.c.job_id == bindparam("job"))
    with database.write() as connection:
        connection.execute(
            keeping.values(robustness=bindparam("value")),
            [{"job": job, "value": value} for job, value in by_job.items()],
        )


def cancel(database: Database, comparison_id: str) -> None:
    """Jobs that were only picked for comparing belong to whoever started them, and go on."""
    get(database, comparison_id)
    with database.write() as connection:
        if transitions.cancel_in(connection, jobs.c.id.in_(_own_jobs(comparison_id))):
            connection.execute(update(comparisons).where(comparisons.c.id == comparison_id).values(cancelled=True))


def remove(database: Database, comparison_id: str) -> None:
    get(database, comparison_id)
    with database.write() as connection:
        job_rows.remove_where(connection, jobs.c.id.in_(_own_jobs(comparison_id)))
        idempotency.forget(connection, [comparison_id])
        if not connection.execute(delete(comparisons).where(comparisons.c.id == comparison_id)).rowcount:
            raise NotFound("comparison", comparison_id)
    bundles.sweep(database)


def _own_jobs(comparison_id: str) -> Any:
    return select(runs.c.job_id).join(comparisons).where(comparisons.c.id == comparison_id, comparisons.c.owns_jobs)
