"""Every change of a job's status.

Jobs are queued in batches. A worker claims a batch by compare-and-set and holds it on a lease; each of its writes is
fenced by the attempt number. So a job may run twice, but it ends once. Transactions lock a batch before its jobs.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, exists, insert, select, update

from kume.store import bundles, changes, recipes
from kume.store.database import Database, Now, check_disk, owner_of
from kume.store.jobs import SHOWN, get
from kume.store.models import UNFINISHED, batches, jobs, new_id, results
from kume.store.problem import Problem

# Each key has a queue of each kind, so a single job never waits for a whole comparison.
JOBS_QUEUE = "kume.jobs"
COMPARISONS_QUEUE = "kume.comparisons"

log = logging.getLogger(__name__)


class NewJob(NamedTuple):
    dataset_id: str
    recipe: dict[str, Any]
    name: str | None = None
    fitted_job_id: str | None = None


class ClaimedJob(NamedTuple):
    id: str
    dataset_id: str
    fitted_job_id: str | None
    recipe: dict[str, Any]


class Lease(NamedTuple):
    batch_id: str
    attempt: int
    seconds: float


class Superseded(Exception):
    """The job was cancelled or deleted, or another attempt has it now."""


_unfinished = jobs.c.status.in_(UNFINISHED)
_in_batch = jobs.c.batch_id == bindparam("batch")
_this_batch = batches.c.id == bindparam("batch")
_held = _this_batch & batches.c.running & (batches.c.attempt == bindparam("fence"))
_ENDED = {"finished_at": Now(), "compiling": False}

# The statements of an ordinary job are built once: building one takes longer than running it.
_ADD_BATCH = insert(batches).values(running=False, attempt=0, failures=0, due_at=Now())
_ADD_JOB = (
    insert(jobs).values(status="queued", progress=0, compiling=False, attempts=0, created_at=Now()).returning(*SHOWN)
)
_CLAIM = (
    update(batches)
    .where(_this_batch, ~batches.c.running)
    .values(running=True, attempt=batches.c.attempt + 1, due_at=Now() + bindparam("seconds"))
    .returning(batches.c.attempt)
)
_START = (
    update(jobs)
    .where(_in_batch, _unfinished)
    .values(status="running", attempts=jobs.c.attempts + 1, started_at=Now())
    .returning(jobs.c.id, jobs.c.dataset_id, jobs.c.fitted_job_id, jobs.c.algorithm, jobs.c.params, jobs.c.recipe)
)
_RENEW = update(batches).where(_held).values(due_at=Now() + bindparam("seconds"))
_SUCCEED = (
    update(jobs).where(jobs.c.id == bindparam("job"), _unfinished).values(status="succeeded", progress=1, **_ENDED)
)
_ADD_RESULT = insert(results)
_RETIRE = delete(batches).where(_this_batch, ~exists().where(_in_batch, _unfinished))
_emptied = select(batches.c.id).where(
    ~batches.c.running, ~exists().where(jobs.c.batch_id == batches.c.id, jobs.c.finished_at.is_(None))
)
_RETIRE_EMPTIED = delete(batches).where(batches.c.id.in_(_emptied.with_for_update(skip_locked=True)))


def enqueue(connection: Connection, queue: str, new_jobs: Sequence[NewJob]) -> list[Row[Any]]:
    """Adds one batch. The caller wakes the workers once the transaction has committed."""
    check_disk(connection)
    batch_id = new_id()
    connection.execute(_ADD_BATCH, {"id": batch_id, "queue": f"{queue}/{owner_of(connection)}"})
    return [_add(connection, job, batch_id) for job in new_jobs]


def queue_owner(queue: str) -> str:
    return queue.partition("/")[2]


def refuse(connection: Connection, job: NewJob, problem: Problem) -> str:
    """Adds a job that has failed before it could be queued, and gives its id."""
    job_id: str = _add(connection, job, new_id()).id
    _end(connection, jobs.c.id == job_id, "failed", problem)
    return job_id


def claim(database: Database, batch_id: str, seconds: float) -> tuple[Lease, list[ClaimedJob]] | None:
    """None if another worker was first, or nothing in the batch is left to do."""
    with database.write() as connection:
        attempt = connection.scalar(_CLAIM, {"batch": batch_id, "seconds": seconds})
        if attempt is None:
            return None
        started = sorted(connection.execute(_START, {"batch": batch_id}), key=lambda row: row.id)
        if not started:
            connection.execute(_RETIRE, {"batch": batch_id})
            connection.execute(_RETIRE_EMPTIED)  # a cancelled comparison leaves thousands
            return None
        whole = recipes.whole(connection, started)
    return Lease(batch_id, attempt, seconds), [
        ClaimedJob(row.id, row.dataset_id, row.fitted_job_id, recipe)
        for row, recipe in zip(started, whole, strict=True)
    ]


def still_wanted(database: Database, lease: Lease) -> set[str]:
    """The jobs that this lease should still be working on."""
    with database.read() as connection:
        return set(
            connection.scalars(select(jobs.c.id).where(_in_batch, _unfinished, exists().where(_held)), _keys(lease))
        )


def renew(database: Database, lease: Lease, progress: float, compiling: bool) -> None:
    with database.write() as connection:
        if _extend(connection, lease):
            reporting = update(jobs).where(_in_batch, _unfinished).values(progress=progress, compiling=compiling)
            connection.execute(reporting, {"batch": lease.batch_id})


def succeed(
    database: Database,
    lease: Lease,
    job_id: str,
    fields: dict[str, Any],
    files: Mapping[str, bundles.Pieces],
    borrowed: Mapping[str, str] = {},
) -> str:
    """Gives the result's bundle. `borrowed` names the bundle of each file that is stored already."""
    own = {name: pieces for name, pieces in files.items() if name not in borrowed}
    with bundles.writing(database, own) as (connection, bundle_id):
        if not _extend(connection, lease) or not connection.execute(_SUCCEED, {"job": job_id}).rowcount:
            raise Superseded
        bundles.hold(connection, set(borrowed.values()))
        result = {"job_id": job_id, "bundle_id": bundle_id, "borrowed": borrowed, **fields}
        connection.execute(_ADD_RESULT, result)
        connection.execute(_RETIRE, {"batch": lease.batch_id})
        changes.announce(connection)
    return bundle_id


def fail(database: Database, lease: Lease, job_ids: Sequence[str], problem: Problem) -> None:
    with database.write() as connection:
        if _extend(connection, lease):
            _end(connection, jobs.c.id.in_(job_ids), "failed", problem)
            connection.execute(_RETIRE, {"batch": lease.batch_id})
            for job_id in job_ids:
                log.info("job failed", extra={"job_id": job_id, "status": problem.status})


def cancel(database: Database, job_id: str) -> None:
    get(database, job_id)
    with database.write() as connection:
        cancel_in(connection, jobs.c.id == job_id)


def cancel_in(connection: Connection, condition: ColumnElement[bool]) -> int:
    return _end(connection, condition, "cancelled")


def release(database: Database, lease: Lease, failure: str | None = None) -> bool:
    """Hands a batch back, spending an attempt if it failed. True if it is waiting again."""
    with database.write() as connection:
        batch = connection.execute(select(batches).where(_held).with_for_update(), _keys(lease)).first()
        return _requeue(connection, batch, failure, database.max_attempts) if batch else False


def requeue_expired(database: Database) -> list[str]:
    """Takes back the batches whose leases have run out. Gives the ids of those that are waiting again."""
    expired = select(batches).where(batches.c.running, batches.c.due_at < Now())
    with database.read() as connection:
        if not connection.execute(expired.limit(1)).first():
            return []
    with database.write() as connection:
        found = connection.execute(expired.with_for_update(skip_locked=True)).all()
        failure = "its worker stopped answering"
        return [batch.id for batch in found if _requeue(connection, batch, failure, database.max_attempts)]


def _add(connection: Connection, job: NewJob, batch_id: str) -> Row[Any]:
    recipe = dict(job.recipe)
    fields = {"algorithm": recipe.pop("algorithm"), "params": recipe.pop("params"), "recipe": recipe}
    return connection.execute(
        _ADD_JOB, job._asdict() | fields | {"id": new_id(), "owner": owner_of(connection), "batch_id": batch_id}
    ).one()


def _keys(lease: Lease) -> dict[str, Any]:
    return {"batch": lease.batch_id, "fence": lease.attempt}


def _extend(connection: Connection, lease: Lease) -> bool:
    return bool(connection.execute(_RENEW, _keys(lease) | {"seconds": lease.seconds}).rowcount)


def _end(connection: Connection, condition: ColumnElement[bool], status: str, problem: Problem | None = None) -> int:
    error = problem.body() if problem else None
    changes.announce(connection)
    ending = update(jobs).where(condition, _unfinished).values(status=status, error=error, **_ENDED)
    return connection.execute(ending).rowcount


def _requeue(connection: Connection, batch: Row[Any], failure: str | None, max_attempts: int) -> bool:
    members = jobs.c.batch_id == batch.id
    failures = batch.failures + bool(failure)
    if failures >= max_attempts:
        _end(connection, members, "failed", Problem(500, f"gave up after {failures} attempts; in the last, {failure}"))
    if connection.execute(_RETIRE, {"batch": batch.id}).rowcount:
        return False
    waiting = {"running": False, "failures": failures, "due_at": Now()}
    connection.execute(update(batches).where(batches.c.id == batch.id).values(waiting))
    queued = {"status": "queued", "progress": 0, "compiling": False, "attempts": failures}
    connection.execute(update(jobs).where(members, _unfinished).values(queued))
    return True
