"""The embedded service under load."""

import http.client
import sqlite3
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.crowding import BUDGET_MB, while_crowded
from benchmarks.data import blobs
from benchmarks.measuring import timed
from benchmarks.report import Line, Options, Section, against
from benchmarks.through_http import jobs_a_second
from tests.support.data import npy_bytes
from tests.support.servers import eventually
from tests.support.service import service_on


def _while_busy(service: Any, server: Any) -> Iterator[Line]:
    long_job = {
        "algorithm": "kmeans",
        "params": {"k": 100, "restarts": 1000},
        "dataset": service.upload(npy_bytes(blobs(19_000, 8)))["id"],
    }
    job_ids = [service.submit(**long_job)["id"] for _ in range(3)]
    eventually(lambda: service.job(job_ids[1])["progress"] > 0)
    content = ("\n".join(",".join(map(repr, row)) for row in blobs(20_000, 8).tolist()) + "\n").encode()
    upload = threading.Thread(target=service.upload, args=(iter([content] * 100),))
    upload.start()
    times = []
    while upload.is_alive():
        times.append(timed(lambda: service.job(job_ids[0]))[0])
        time.sleep(0.01)
    yield against(
        "Status reads, every slot busy and 300 MB uploading: 99th percentile",
        1000 * statistics.quantiles(times, n=100)[98],
        "ms",
        at_most=100,
    )

    waiting = [http.client.HTTPConnection("127.0.0.1", service.port) for _ in range(500)]
    for connection in waiting:
        connection.request("GET", f"/jobs/{job_ids[2]}?wait=60")
    time.sleep(2)
    yield against("With 500 requests waiting: the API's threads", server.num_threads(), "threads", at_most=100)
    yield against(
        "With 500 requests waiting: a status read", 1000 * timed(lambda: service.job(job_ids[0]))[0], "ms", at_most=100
    )
    for job_id in job_ids[::-1]:
        service.http.post(f"/jobs/{job_id}/cancel")
    assert all(b'"cancelled"' in connection.getresponse().read() for connection in waiting)


def _over_many_jobs(service: Any, server: Any) -> Iterator[Line]:
    def resident() -> int:
        return sum(process.memory_info().rss for process in [server, *server.children(recursive=True)])

    jobs_a_second(service.port, 8, 60)
    before, most, largest_wal = resident(), 0, 0
    for _ in range(50):
        jobs_a_second(service.port, 8, 25)
        most = max(most, resident())
        largest_wal = max(largest_wal, (service.folder / "data/kume.db-wal").stat().st_size)
    yield against("All processes' memory over 10,000 jobs: most growth", 100 * (most / before - 1), "%", at_most=5)
    yield against("SQLite's write-ahead log at its largest", largest_wal / 1e6, "MB", at_most=32)

    with closing(sqlite3.connect(service.folder / "data/kume.db", timeout=30)) as file, file:
        others = ", ".join(row[1] for row in file.execute("PRAGMA table_info(jobs)") if row[1] != "id")
        copies = (
            f"SELECT id || copy.column1, {others} FROM jobs, (VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9)) copy"
        )
        file.execute(f"INSERT INTO jobs (id, {others}) {copies}")
    pages = ("/jobs", "/jobs?status=cancelled", "/jobs?algorithm=mst", "/jobs?dataset=iris&status=succeeded")
    slowest = max(statistics.median(timed(partial(service.http.get, path))[0] for _ in range(5)) for path in pages)
    yield against("The slowest kind of list page, with 100,000 jobs stored", 1000 * slowest, "ms", at_most=50)


def _lines(options: Options) -> Iterator[Line]:
    for name, measure in (("busy", _while_busy), ("many", _over_many_jobs), ("crowded", while_crowded)):
        if options.wants("load", name):
            with TemporaryDirectory() as folder, service_on("embedded", folder, worker_slots=2) as service:
                if measure is while_crowded:
                    service.configure(api_memory_budget=f"{BUDGET_MB}MB")
                yield from measure(service, service.start())


SECTION = Section("load", ["Under load", "Measured", "Target", "Met"], _lines)
