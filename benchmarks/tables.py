"""Reading a large table, and what scoring and describing add to a job."""

import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kume
from benchmarks.data import blobs
from benchmarks.measuring import best_of, timed
from benchmarks.peer_process import call_peer
from benchmarks.peers.calls import csv_seconds
from benchmarks.races.partitional import from_first_rows
from benchmarks.report import Line, Options, Section, against
from kume.algorithms.arrays import Floats
from tests.support.service import STACKS, service_on


def _upload(stack: str, content: bytes, options: Options) -> Iterator[Line]:
    with TemporaryDirectory() as folder:
        (file := Path(folder, "table.csv")).write_bytes(content)
        theirs = call_peer(options, csv_seconds, file)
    with TemporaryDirectory() as folder, service_on(stack, folder) as service:
        api, done = service.start("api"), threading.Event()
        sizes = [api.memory_info().rss]

        def watch() -> None:
            while not done.wait(0.01):
                sizes.append(api.memory_info().rss)

        def upload() -> Any:
            return service.upload(content[start : start + (1 << 20)] for start in range(0, len(content), 1 << 20))

        threading.Thread(target=watch).start()
        ours, dataset = best_of(lambda: timed(upload), patience=10)
        done.set()
    assert dataset["rows"] == 10**6
    task = f"{stack}: a 1M × 8 CSV of {len(content) / 1e6:.0f} MB"
    yield against(f"{task}, uploaded and stored in {ours:.2f} s", ours / theirs, "× pandas' reading", at_most=3)
    yield against(f"{task}, the API's peak memory", max(sizes) / len(content), "× the file", at_most=4)


def _scoring(points: Floats, threads: int) -> tuple[float, object]:
    """A report needs the whole summary, which a new result has yet to work out."""
    return timed(kume.cluster(points, "kmeans", threads=threads, **from_first_rows(50, points)).report)


def _lines(options: Options) -> Iterator[Line]:
    if options.wants("tables", "upload"):
        rows = (",".join(map(repr, row)) for row in blobs(10**6, 8).tolist())
        content = "\n".join(["a,b,c,d,e,f,g,h", *rows, ""]).encode()
        for stack in STACKS:
            yield from _upload(stack, content, options)
    if options.wants("tables", "scores"):
        seconds, _ = best_of(partial(_scoring, blobs(10**6, 2, 50), options.threads), most=4)
        yield against("Scores and descriptions of 1M × 2, k=50", seconds, "s", at_most=0.2)


SECTION = Section("tables", ["Tables and scores", "Measured", "Target", "Met"], _lines)
