import resource
import sqlite3
from contextlib import closing

import pytest

from tests.support.data import groups, npy_bytes
from tests.support.servers import eventually, free_port
from tests.support.service import KUME, runners
from tests.system.faults import weather
from tests.system.test_lifecycle import QUICK, slow, under_way

EMBEDDED = pytest.mark.parametrize("stack", ["embedded"], indirect=True)


def test_no_job_is_lost_repeated_or_wrong_whatever_dies(idle):
    assert weather(idle, job_count=200, fault_count=9 if idle.redis else 7).startswith("200 jobs")


@EMBEDDED
def test_a_job_that_keeps_killing_its_runner_fails_with_the_reason(idle):
    idle.configure(worker_slots=1, max_attempts=2)
    idle.start("api")
    worker = idle.start("worker")
    job_id = idle.submit(**slow(idle))["id"]
    for attempt in (1, 2):
        eventually(
            lambda attempt=attempt: (job := idle.job(job_id))["attempts"] == attempt and job["status"] == "running"
        )
        runners(worker)[0].kill()
    job = idle.job(job_id, wait=60)
    assert (
        job["status"] == "failed"
        and "2 attempts" in job["error"]["detail"]
        and "exit code -9" in job["error"]["detail"]
    )
    assert idle.result(**QUICK)["n_clusters"] == 2


@EMBEDDED
@pytest.mark.parametrize(("setting", "value"), [("job_time_limit", 6), ("job_memory_limit", "700MB")])
def test_a_limit_fails_its_job_by_name_and_the_neighbours_go_on(idle, setting, value):
    idle.start("api")
    idle.configure(**{setting: value})  # for the worker alone, so that the API does not refuse on its estimate
    idle.start("worker")
    large = {"algorithm": "pam", "params": {"k": 50}, "dataset": idle.upload(npy_bytes(groups(16_000)[0]))["id"]}
    job_id = idle.submit(**slow(idle) if setting == "job_time_limit" else large)["id"]
    assert idle.result(**QUICK)["n_clusters"] == 2
    assert f"KUME_{setting.upper()}" in idle.job(job_id, wait=200)["error"]["detail"]
    assert idle.result(**QUICK)["n_clusters"] == 2


@EMBEDDED
@pytest.mark.parametrize("room", [200_000, 3_000_000], ids=["for the upload", "for the database"])
def test_a_full_disk_gives_503_and_damages_nothing(idle, room):
    api = idle.start("api")
    content = npy_bytes(groups(150_000)[0])
    api.rlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    response = idle.http.post("/datasets", content=content)
    assert (response.status_code, response.headers["retry-after"]) == (503, "2")
    api.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert idle.upload(content)["rows"] == 150_000 and len(idle.http.get("/datasets").json()["items"]) == 4
    with closing(sqlite3.connect(idle.folder / "data/kume.db")) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("stack", ["servers"], indirect=True)
def test_an_unreachable_database_gives_503_while_the_process_lives(idle):
    idle.start("api")
    idle.postgres.stop()
    statuses = [idle.http.post("/jobs", json=QUICK), *map(idle.http.get, ["/jobs", "/health", "/health/live"])]
    assert [response.status_code for response in statuses] == [503, 503, 503, 200]
    idle.postgres.start()
    assert idle.submit(**QUICK)["status"] == "queued"


def test_two_apis_start_and_migrate_at_once(idle):
    port = free_port()
    other = idle.spawn(KUME, "api", "--port", str(port))
    idle.start("api")
    job_id = idle.submit(**QUICK)["id"]
    assert "no worker" in idle.job(job_id)["notice"].lower() and idle.http.get("/health/ready").status_code == 503
    idle.start("worker")
    idle.http.base_url = f"http://127.0.0.1:{port}"
    idle.until_healthy(other)
    assert idle.job(job_id, wait=200)["status"] == "succeeded" and idle.http.get("/health/ready").json()["workers"] == 1
    assert len(idle.http.get("/datasets").json()["items"]) == 4 and "Traceback" not in idle.log()


@EMBEDDED
def test_deleting_a_dataset_in_use_stops_its_job_and_frees_its_space(idle):
    server = idle.start()

    def pages():
        with closing(sqlite3.connect(idle.folder / "data/kume.db")) as file:
            return file.execute("PRAGMA page_count").fetchone()[0]

    before, request = pages(), slow(idle)
    job_id, family = under_way(idle, request), server.children(recursive=True)
    assert pages() > before + 100  # of 16 KB
    assert idle.http.delete(f"/datasets/{request['dataset']}?cascade=true").status_code == 204
    assert idle.http.get(f"/jobs/{job_id}").status_code == 404 and pages() <= before + 5
    eventually(lambda: not all(process.is_running() for process in family), seconds=10)


def test_retention_deletes_what_is_old_and_keeps_the_built_in_datasets(idle):
    idle.configure(retention_days=4 / 86400)
    idle.start()
    idle.result(**QUICK)
    idle.compare(datasets=["iris"], algorithms=[{"algorithm": "kmeans", "params": {"k": 2}}])

    def left():
        return [len(idle.http.get(path).json()["items"]) for path in ("/jobs", "/comparisons", "/datasets")]

    assert left()[1] == 1
    eventually(lambda: left() == [0, 0, 3])
