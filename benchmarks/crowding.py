"""One key asks too much of the embedded service, and another goes on using it."""

import json
import socket
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

import httpx
import numpy as np

from benchmarks.data import blobs
from benchmarks.measuring import high_water_mark, restart_high_water_mark, timed
from benchmarks.report import Line, against
from tests.support.data import npy_bytes

BUDGET_MB = 800
_KMEANS = {"algorithm": "kmeans", "params": {"k": 2, "restarts": 1}}


def _watched(server: Any, tasks: Sequence[Callable[[], Any]], look: Callable[[], Any]) -> tuple[float, list[float]]:
    """Runs the tasks at once. Gives the API's most resident MB, and the seconds that each `look` took meanwhile."""
    restart_high_water_mark(server.pid)
    times = []
    with ThreadPoolExecutor(len(tasks)) as pool:
        running = [pool.submit(task) for task in tasks]
        while not all(each.done() for each in running):
            times.append(timed(look)[0])
            time.sleep(0.01)
        for each in running:
            each.result()
    return high_water_mark(server.pid) / 1e6, times


def while_crowded(service: Any, server: Any) -> Iterator[Line]:
    greedy, other = (f"Bearer {service.command('keys', 'create', name).stdout.strip()}" for name in ("greedy", "other"))
    service.http.headers["Authorization"] = greedy

    def resident() -> float:
        return float(server.memory_info().rss / 1e6)

    def send(method: str, path: str, body: bytes | None = None) -> None:
        service.http.request(method, path, content=body).raise_for_status()

    def fitted(points: np.ndarray) -> str:
        return f"/jobs/{service.result(dataset=service.upload(npy_bytes(points))['id'], **_KMEANS)['job_id']}"

    with ExitStack() as cleanup:
        bystander = cleanup.enter_context(
            httpx.Client(base_url=service.url, headers={"Authorization": other}, timeout=330, trust_env=False)
        )
        own = bystander.post("/jobs?wait=200", json={"dataset": "iris", **_KMEANS}).raise_for_status().json()["id"]
        watched = partial(_watched, server, look=lambda: bystander.get(f"/jobs/{own}").raise_for_status())

        bystander.get(f"/jobs/{own}/plot.png").raise_for_status()  # loads matplotlib
        wide, idle = fitted(np.random.default_rng(0).normal(size=(50, 5000))), resident()
        seconds, (peak, _) = timed(lambda: watched([partial(send, "GET", f"{wide}/plot.png")]))
        yield against("A picture of 50 × 5,000", seconds, "s", at_most=2)
        yield against("A picture of 50 × 5,000: the API's growth", peak - idle, "MB", at_most=100)

        rows = blobs(130_000, 8).tolist()
        json_jobs = [partial(send, "POST", "/jobs", json.dumps({"data": rows, **_KMEANS}).encode())] * 8
        yield against("Eight JSON jobs of 20 MB: the API's peak", watched(json_jobs)[0], "MB", at_most=1000)

        def stall_download() -> None:
            connection = cleanup.enter_context(socket.create_connection(("127.0.0.1", service.port), 330))
            head = f"GET {long}/result.csv HTTP/1.1\r\nHost: localhost\r\nAuthorization: {greedy}\r\n\r\n"
            connection.sendall(head.encode())
            assert connection.recv(12) == b"HTTP/1.1 200"

        long, before = fitted(blobs(500_000, 10)), resident()
        watched([stall_download] * 10)
        yield against("Ten stalled downloads of 500,000 × 10: the API's growth", resident() - before, "MB", at_most=100)

        slow = {"algorithm": "kmeans", "params": {"restarts": 1000}, "grid": {"k": list(range(100, 1100))}}
        study = {"datasets": [service.upload(npy_bytes(blobs(19_000, 8)))["id"]], "algorithms": [slow]}
        queued = service.http.post("/comparisons", json=study).raise_for_status().json()["id"]
        table = "\n".join(",".join(map(repr, row)) for row in rows).encode()
        uploads = [partial(send, "POST", "/datasets", table)] * 4
        peak, times = watched([*json_jobs, *uploads, stall_download, stall_download])
        send("POST", f"/comparisons/{queued}/cancel")
        crowd = "One key's large bodies, files, stalled downloads and 1,000 queued jobs"
        yield against(f"{crowd}: the API's peak above idle", peak - idle, "MB", at_most=BUDGET_MB)
        slowest = 1000 * statistics.quantiles(times, n=100, method="inclusive")[98]
        yield against(f"{crowd}: another key's status reads, 99th percentile", slowest, "ms", at_most=100)
