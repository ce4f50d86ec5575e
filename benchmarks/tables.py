"""Reading a large table, and what scoring and describing add to a job."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import kume
from benchmarks.data import blobs
from benchmarks.measuring import best_of, timed
from benchmarks.peer_process import call_peer
from benchmarks.peers.calls import csv_seconds
from benchmarks.races.partitional import from_first_rows
from benchmarks.report import Line, Options, Section, against
from kume.algorithms.arrays import Floats
from tests.support.service import STACKS, service_on

_UNQUOTED = csv.WriteOptions(quoting_style="none", quoting_header="none")


class _Cost(NamedTuple):
    seconds: float
    peak: int  # the API's resident bytes
    rise: int  # above what it held before


def _write_words(file: Path, rows: int) -> None:
    words = np.random.default_rng(0).choice(["red", "green", "blue", "amber"], (3000, rows))
    csv.write_csv(pa.table({f"question_{index}": each for index, each in enumerate(words)}), file, _UNQUOTED)


def _write_numbers(file: Path, rows: int) -> None:
    csv.write_csv(pa.table(dict(zip("abcdefgh", blobs(rows, 8).T, strict=True))), file, _UNQUOTED)


def _write_vectors(file: Path, rows: int) -> None:
    values = np.random.default_rng(0).standard_normal(rows * 384, np.float32)
    parquet.write_table(pa.table({"embedding": pa.FixedSizeListArray.from_arrays(values, 384)}), file)


def _upload(stack: str, write: Callable[[Path, int], None], file: Path, rows: int) -> _Cost:
    """To a new service, which has read a few rows of the same kind so that its libraries are loaded."""
    with TemporaryDirectory() as folder, service_on(stack, folder) as service:
        api, done = service.start("api"), threading.Event()

        def upload() -> Any:
            with file.open("rb") as source:
                return service.upload(iter(partial(source.read, 1 << 20), b""))

        write(file, 20)
        upload()
        write(file, rows)
        sizes = [api.memory_info().rss]

        def watch() -> None:
            while not done.wait(0.01):
                sizes.append(api.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        seconds, dataset = best_of(partial(timed, upload), patience=10)
        done.set()
    assert dataset["rows"] == rows
    return _Cost(seconds, max(sizes), max(sizes) - sizes[0])


def _growth(task: str, tenth: _Cost, whole: _Cost) -> Iterator[Line]:
    yield against(f"{task}, time", whole.seconds / tenth.seconds, "× that of a tenth", at_most=12)
    yield against(f"{task}, the rise in memory", whole.rise / tenth.rise, "× that of a tenth", at_most=12)


def _uploads(stack: str, file: Path, options: Options) -> Iterator[Line]:
    if options.wants("tables", "upload words"):
        seconds = _upload(stack, _write_words, file, 50).seconds
        yield against(f"{stack}: 50 × 3,000 words, uploaded and stored", seconds, "s", at_most=1)
    if options.wants("tables", "upload csv"):
        tenth, whole = (_upload(stack, _write_numbers, file, rows) for rows in (10**5, 10**6))
        size, ratio = file.stat().st_size, whole.seconds / call_peer(options, csv_seconds, file)
        task = f"{stack}: a 1M × 8 CSV of {size / 1e6:.0f} MB"
        yield against(f"{task}, uploaded and stored in {whole.seconds:.2f} s", ratio, "× pandas' reading", at_most=4)
        yield against(f"{task}, the API's peak memory", whole.peak / size, "× the file", at_most=4)
        yield from _growth(task, tenth, whole)
    if options.wants("tables", "upload parquet"):
        tenth, whole = (_upload(stack, _write_vectors, file, rows) for rows in (10**4, 10**5))
        task = f"{stack}: 100,000 × 384 float32 vectors in Parquet"
        yield against(f"{task}, uploaded and stored", whole.seconds, "s", at_most=2)
        yield from _growth(task, tenth, whole)


def _scoring(points: Floats, threads: int) -> tuple[float, object]:
    """A report needs the whole summary, which a new result has yet to work out."""
    return timed(kume.cluster(points, "kmeans", threads=threads, **from_first_rows(50, points)).report)


def _lines(options: Options) -> Iterator[Line]:
    with TemporaryDirectory() as folder:
        for stack in STACKS:
            yield from _uploads(stack, Path(folder, "table"), options)
    if options.wants("tables", "scores"):
        seconds, _ = best_of(partial(_scoring, blobs(10**6, 2, 50), options.threads), most=4)
        yield against("Scores and descriptions of 1M × 2, k=50", seconds, "s", at_most=0.2)


SECTION = Section("tables", ["Tables and scores", "Measured", "Target", "Met"], _lines)
