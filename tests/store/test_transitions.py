from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from kume.store import bundles, jobs, models, transitions

EXPIRED = -1


def enqueue(database, count=1):
    with database.write() as connection:
        new = [transitions.NewJob("iris", {"algorithm": "mst", "params": {}})] * count
        rows = transitions.enqueue(connection, "queue", new)
    return rows[0].batch_id, *(row.id for row in rows)


def count(database, table):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_migrations_produce_the_declared_tables(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), models.metadata) == []


def test_only_one_of_many_claims_wins(database):
    batch, _ = enqueue(database)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: transitions.claim(database, batch, 60), range(8)))
    assert sum(claim is not None for claim in claims) == 1


def test_a_late_worker_is_fenced_out_and_leaves_nothing_behind(database):
    batch, job = enqueue(database)
    late, _ = transitions.claim(database, batch, EXPIRED)
    assert transitions.requeue_expired(database) == [batch]
    current, _ = transitions.claim(database, batch, 60)
    chunks = count(database, models.chunks)
    with pytest.raises(transitions.Superseded):
        transitions.succeed(database, late, job, {"summary": {"by": "late"}}, {"large": [bytes(10 << 20)]})
    assert count(database, models.chunks) == chunks
    assert (transitions.still_wanted(database, late), transitions.still_wanted(database, current)) == (set(), {job})
    transitions.succeed(database, current, job, {"summary": {"by": "current"}}, {})
    row = jobs.get(database, job, with_result=True)
    assert (row.status, row.attempts, row.summary, count(database, models.batches)) == (
        "succeeded",
        2,
        {"by": "current"},
        0,
    )


def test_a_cancelled_job_stays_cancelled_and_its_batch_goes_on(database):
    batch, first, second = enqueue(database, 2)
    lease, _ = transitions.claim(database, batch, 60)
    transitions.cancel(database, first)
    with pytest.raises(transitions.Superseded):
        transitions.succeed(database, lease, first, {"summary": {}}, {})
    transitions.succeed(database, lease, second, {"summary": {}}, {})
    assert [jobs.get(database, job).status for job in (first, second)] == ["cancelled", "succeeded"]


def test_attempts_are_capped_and_handing_back_spends_none(database):
    batch, job = enqueue(database)
    for failure in [None] * 6 + ["it broke"] * 4:
        assert transitions.release(database, transitions.claim(database, batch, 60)[0], failure)
    assert transitions.release(database, transitions.claim(database, batch, 60)[0], "it broke") is False
    row = jobs.get(database, job)
    assert (row.status, row.attempts) == ("failed", 5) and "it broke" in row.error["detail"]


@pytest.mark.parametrize("size", [0, 1, bundles.CHUNK_BYTES, 21 * bundles.CHUNK_BYTES + 5])
def test_files_come_back_whole_and_deleting_frees_them(database, size):
    batch, job = enqueue(database)
    before, content = count(database, models.chunks), (bytes(range(251)) * (size // 251 + 1))[:size]
    transitions.succeed(
        database, transitions.claim(database, batch, 60)[0], job, {"summary": {}}, {"file": [content[:7], content[7:]]}
    )
    bundle_id = jobs.get(database, job, with_result=True).bundle_id
    assert bundles.read(database, bundle_id, ["file"]) == {"file": content}
    jobs.remove(database, job)
    assert count(database, models.chunks) == before
    with pytest.raises(bundles.Gone):
        bundles.read(database, bundle_id, ["file"])
