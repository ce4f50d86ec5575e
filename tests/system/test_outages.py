"""Whatever the broker and the database do, the service says how it is, and goes on afterwards with no restart."""

import psutil
import pytest

from tests.conftest import need
from tests.support.servers import eventually, frozen, pgbouncer_program
from tests.system.test_lifecycle import QUICK, slow, under_way

pytestmark = pytest.mark.parametrize("stack", ["servers"], indirect=True)


def test_a_worker_takes_work_while_the_broker_is_frozen_and_after(idle):
    idle.configure(worker_slots=1, lease_seconds=15)
    idle.start("api")
    worker = idle.start("worker")
    job_id = under_way(idle, slow(idle))
    with frozen([psutil.Process(idle.redis.process.pid)]):
        idle.http.post(f"/jobs/{job_id}/cancel").raise_for_status()
        assert idle.result(**QUICK)["n_clusters"] == 2
    assert idle.result(**QUICK)["n_clusters"] == 2
    worker.terminate()
    eventually(lambda: idle.http.get("/health").json()["workers"] == 0)


def test_a_read_only_or_frozen_database_gives_503_and_work_goes_on_afterwards(idle):
    idle.start()

    def statuses():
        answers = idle.http.post("/jobs", json=QUICK, timeout=20), idle.http.get("/health", timeout=20)
        return [answer.status_code for answer in answers]

    def until_ready():
        eventually(lambda: idle.http.get("/health/ready").status_code == 200)

    until_ready()
    with idle.postgres.read_only():
        assert statuses() == [503, 503] and idle.http.get("/jobs").status_code == 200
        eventually(lambda: "kume_live_workers 0.0" in idle.http.get("/metrics").text)
    until_ready()
    with frozen(idle.postgres.processes()):
        assert statuses() == [503, 503]
    until_ready()
    assert idle.result(**QUICK)["n_clusters"] == 2 and "Traceback" not in idle.log()


def test_jobs_run_behind_pgbouncer_in_transaction_mode(idle):
    need(pgbouncer_program(), "pgbouncer is")
    with idle.postgres.behind_pgbouncer(idle.env["KUME_DATABASE_URL"].rpartition("/")[2]) as url:
        idle.configure(database_url=url, worker_slots=1, lease_seconds=15)
        idle.start()
        job_ids = [idle.submit(**QUICK)["id"] for _ in range(15)]
        ended = [idle.job(job_id, wait=100) for job_id in job_ids]
        assert {(job["status"], job["attempts"]) for job in ended} == {("succeeded", 1)}
        assert "Traceback" not in idle.log()
        idle.stop()
