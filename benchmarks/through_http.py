"""The service as a client sees it, on both stacks."""

import http.client
import io
import json
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from benchmarks.data import blobs
from benchmarks.measuring import best_of, timed
from benchmarks.peer_process import call_peer, npy_files
from benchmarks.peers.calls import measure
from benchmarks.peers.partitional import scikit_kmeans
from benchmarks.races.partitional import from_first_rows
from benchmarks.report import Line, Options, Section, against
from tests.support.data import npy_bytes
from tests.support.servers import eventually
from tests.support.service import STACKS, service_on

_IRIS_JOB = json.dumps({"algorithm": "kmeans", "params": {"k": 3}, "dataset": "iris"})


def _waiting_jobs(port: int, count: int) -> list[float]:
    """Each job's seconds. The standard library's client leaves the most processor time to the service."""
    times = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for _ in range(count):
            started = time.perf_counter()
            connection.request("POST", "/jobs?wait=120", _IRIS_JOB.encode())
            assert json.load(connection.getresponse())["status"] == "succeeded"
            times.append(time.perf_counter() - started)
    return times


def jobs_a_second(port: int, clients: int, each: int) -> float:
    with ThreadPoolExecutor(clients) as pool:
        return clients * each / timed(lambda: list(pool.map(_waiting_jobs, [port] * clients, [each] * clients)))[0]


def _large_job(service: Any, stack: str, options: Options) -> Line:
    points = blobs(10**6, 2, 50)
    dataset = service.upload(npy_bytes(points))["id"]

    def submit_and_fetch() -> Any:
        job = service.submit(algorithm="kmeans", params=from_first_rows(50, points), dataset=dataset)
        return np.load(io.BytesIO(service.http.get(f"/jobs/{job['id']}/arrays/labels.npy?wait=120").content))

    submit_and_fetch()
    ours, labels = best_of(lambda: timed(submit_and_fetch))
    with npy_files(points) as (file,):
        theirs, _, expected = call_peer(options, measure, partial(scikit_kmeans, 50), file, [], np.asarray)
    assert len(set(zip(labels.tolist(), expected.tolist(), strict=True))) == 50
    return against(f"{stack}: 1M × 2 k-means and its labels, against scikit-learn's `fit`", ours, "s", at_most=theirs)


def _pictures(service: Any) -> Iterator[Line]:
    dataset = service.upload(npy_bytes(blobs(10**6, 2)))["id"]
    for request, view in (
        ({"algorithm": "mst"}, "scatter"),
        ({"algorithm": "mst"}, "graph"),
        ({"algorithm": "genie", "params": {"k": 9}}, "dendrogram"),
    ):
        job = service.job(service.submit(dataset=dataset, **request)["id"], wait=120)
        path = f"/jobs/{job['id']}/plot.png?view={view}"
        yield against(f"The {view} picture of 1M rows", timed(partial(service.http.get, path))[0], "s", at_most=2)
    yield against(
        "`kume --help`", 1000 * best_of(lambda: timed(lambda: service.command("--help")))[0], "ms", at_most=300
    )


def _cancelling(service: Any, server: Any, stack: str) -> Line:
    dataset = service.upload(npy_bytes(blobs(19_000, 8)))["id"]
    job_id = service.submit(algorithm="kmeans", params={"k": 100, "restarts": 1000}, dataset=dataset)["id"]
    eventually(lambda: service.job(job_id)["progress"] > 0.02)
    family = server.children(recursive=True)
    [process.cpu_percent() for process in family]
    time.sleep(0.3)
    busiest = max(family, key=psutil.Process.cpu_percent)
    seconds, _ = timed(
        lambda: (service.http.post(f"/jobs/{job_id}/cancel"), eventually(lambda: not busiest.is_running()))
    )
    return against(f"{stack}: cancelling frees the processor", seconds, "s", at_most=1)


def _lines(options: Options) -> Iterator[Line]:
    for stack in STACKS:
        if options.wants("http", stack):
            with TemporaryDirectory() as folder, service_on(stack, folder) as service:
                server = service.start()
                jobs_a_second(service.port, 8, 10)
                median = 1000 * statistics.median(_waiting_jobs(service.port, 200))
                yield against(f"{stack}: a waiting iris job, median", median, "ms", at_most=30)
                yield against(f"{stack}: 8 clients", jobs_a_second(service.port, 8, 60), "jobs/s", at_least=80)
                yield _large_job(service, stack, options)
                yield _cancelling(service, server, stack)
                yield from _pictures(service) if stack == "embedded" else ()


SECTION = Section("http", ["Through HTTP", "Measured", "Target", "Met"], _lines)
