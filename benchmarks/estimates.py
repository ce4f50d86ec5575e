"""Each algorithm's memory estimate against the peak resident size of the runner that does the job. Linux only."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.data import blobs, size_name
from benchmarks.measuring import high_water_mark
from benchmarks.report import Line, Options, Section
from kume.algorithms.specs.algorithm import Algorithm, Shape
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.memory import memory_needed
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import ColumnInfo, Dataset
from tests.support.data import npy_bytes
from tests.support.servers import eventually
from tests.support.service import alive, runners, service_on

_ROWS = (500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000, 200_000, 500_000)
_MOST_FLOPS, _MOST_BYTES = 2e10, 5e8
_PREPARATIONS: list[dict[str, Any]] = [
    {"preprocess": {"scale": "robust"}},
    {"preprocess": {"snr_db": 20, "scale": "standard", "components": [1, 2]}},
    {"metric": "mahalanobis"},
]


def _largest(entry: Algorithm, params: dict[str, Any], features: int, options: Options) -> Shape:
    """The largest table that the algorithm does in a few seconds."""

    def is_quick(rows: int) -> bool:
        flops, memory = entry.estimate(Shape(rows, features), entry.params.model_validate(params))
        return flops <= _MOST_FLOPS and memory <= _MOST_BYTES

    return Shape(options.scaled(max(filter(is_quick, _ROWS), default=_ROWS[0])), features)


def _cases(options: Options) -> Iterator[tuple[str, Shape, dict[str, Any]]]:
    for choices in _PREPARATIONS:
        name = f"`kmeans`, with {', '.join(choices.get('preprocess', choices))}"
        yield name, Shape(options.scaled(200_000), 50), {"algorithm": "kmeans", "params": {"k": 8}} | choices
    for name, entry in CATALOG.items():
        params = {"k": 8} if entry.needs_k else {}
        for features in (2, 3 if name == "delaunay" else 50):
            yield f"`{name}`", _largest(entry, params, features, options), {"algorithm": name, "params": params}


def _estimate(dataset: dict[str, Any], request: dict[str, Any]) -> float:
    columns = [ColumnInfo(**column) for column in dataset["columns"]]
    recipe = Recipe(**request, features=[column.name for column in columns])
    return memory_needed(recipe, Dataset("table", dataset["rows"], columns, lambda _: {}))


def _peak(service: Any, worker: psutil.Process, request: dict[str, Any]) -> int:
    """Read while the job runs too, since the worker may replace its runner as soon as the job ends."""
    for used in runners(worker):  # the job gets a new one, with no high-water mark
        with suppress(psutil.NoSuchProcess):
            used.kill()
        eventually(partial(_has_ended, used))
    job, peak = service.submit(**request), 0
    while job["finished_at"] is None:
        job = service.job(job["id"], wait=0.2)
        for runner in runners(worker):
            with suppress(OSError, IndexError):  # it has just ended
                peak = max(peak, high_water_mark(runner.pid))
    assert job["status"] == "succeeded", job
    return peak


def _has_ended(process: psutil.Process) -> bool:
    return not alive([process])


def _lines(options: Options) -> Iterator[Line]:
    if not (cases := [case for case in _cases(options) if options.wants("estimates", case[0])]):
        return
    with TemporaryDirectory() as folder, service_on("embedded", folder, worker_slots=1) as service:
        service.start("api")
        worker = service.start("worker")

        @cache
        def uploaded(shape: Shape, as_items: bool) -> Any:
            points = blobs(*shape)
            points -= points.min()  # `bond_energy` takes no negative value
            return service.upload(npy_bytes(points.round() if as_items else points))

        for name, shape, request in cases:
            dataset = uploaded(shape, CATALOG[request["algorithm"]].reads_items)
            estimate, peak = _estimate(dataset, request), _peak(service, worker, request | {"dataset": dataset["id"]})
            cells = [name, size_name(*shape), f"{estimate / 1e6:,.0f}", f"{peak / 1e6:,.0f}", f"{estimate / peak:.2f}"]
            yield Line(cells, peak <= estimate <= 3 * peak)


SECTION = Section("estimates", ["Algorithm", "Data", "Estimate, MB", "Peak, MB", "Ratio, from 1 to 3", "Met"], _lines)
