"""The service at its two ends: a first job with nothing compiled, and ten million rows."""

import io
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from benchmarks.data import blobs
from benchmarks.measuring import timed
from benchmarks.report import Line, Options, Section, against
from kume.algorithms.specs.catalog import CATALOG
from tests.support.data import npy_bytes
from tests.support.service import service_on


def _first_job(name: str) -> tuple[float, float]:
    """The seconds to start a new service with an empty compile cache, and then to cluster iris."""
    with TemporaryDirectory() as folder, service_on("embedded", folder, cache_dir=f"{folder}/kernels") as service:
        request = {"algorithm": name, "params": {"k": 3} if CATALOG[name].needs_k else {}, "dataset": "iris"}
        return timed(service.start)[0], timed(partial(service.result, **request))[0]


def _cold_lines(options: Options) -> Iterator[Line]:
    if names := [name for name in CATALOG if options.wants("extremes", f"cold {name}")]:
        starts, jobs = zip(*map(_first_job, names), strict=True)
        yield against("`kume serve` answers, on a new database: median", float(np.median(starts)), "s", at_most=3)
        yield against("A first job with an empty compile cache: median algorithm", float(np.median(jobs)), "s")
        yield against(f"The slowest, `{names[int(np.argmax(jobs))]}`", max(jobs), "s", at_most=20)


def _large_lines(options: Options) -> Iterator[Line]:
    requests: list[dict[str, Any]] = [
        {"algorithm": name, "params": params}
        for name, params in (("kmeans", {"k": 20}), ("mst", {}), ("dbscan", {}))
        if options.wants("extremes", f"large {name}")
    ]
    for request in requests:
        with TemporaryDirectory() as folder, service_on("embedded", folder) as service:
            server, sizes, done = service.start(), [0], threading.Event()
            service.result(**request, data=blobs(500, 2).tolist())
            threading.Thread(target=_watch, args=(server, sizes, done), daemon=True).start()
            seconds, labels = timed(partial(_cluster, service, npy_bytes(blobs(10**7, 2)), request))
            done.set()
        assert len(labels) == 10**7 and labels.max() > 0
        task = f"`{request['algorithm']}` on 10M × 2, from upload to labels in {seconds:.1f} s: all processes' peak"
        yield against(task, max(sizes) / 1e9, "GB", at_most=8)


def _cluster(service: Any, file: bytes, request: dict[str, Any]) -> Any:
    dataset = service.upload(file[start : start + (1 << 20)] for start in range(0, len(file), 1 << 20))
    job = service.submit(dataset=dataset["id"], **request)
    return np.load(io.BytesIO(service.http.get(f"/jobs/{job['id']}/arrays/labels.npy?wait=300").content))


def _watch(server: psutil.Process, sizes: list[int], done: threading.Event) -> None:
    family = [server, *server.children(recursive=True)]
    while not done.wait(0.02):
        with suppress(psutil.NoSuchProcess):
            sizes.append(sum(process.memory_info().rss for process in family))


def _lines(options: Options) -> Iterator[Line]:
    yield from _cold_lines(options)
    yield from _large_lines(options)


SECTION = Section("extremes", ["Cold and large", "Measured", "Target", "Met"], _lines)
