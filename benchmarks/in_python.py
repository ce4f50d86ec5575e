"""kume as a library: importing it, a small call, and what a large call takes beyond its reported cost."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas
from sklearn.datasets import load_iris

import kume
from benchmarks.data import blobs, size_name
from benchmarks.measuring import timed
from benchmarks.report import ROOT, Line, Options, Section, against

_FIRST_LABELS = "import kume, numpy; kume.cluster(numpy.random.default_rng(0).random((150, 4)), 'kmeans', k=3).labels"


class _Call(NamedTuple):
    algorithm: str
    rows: int
    features: int
    params: dict[str, Any]
    form: str = "float64"
    from_given_rows: bool = False

    def name(self, rows: int) -> str:
        words = [f"{name}={value}" for name, value in self.params.items()] + ["given rows"] * self.from_given_rows
        return ", ".join([f"`{self.algorithm}` on {size_name(rows, self.features)}", self.form, *words])


_FORMS: dict[str, Callable[[np.ndarray], Any]] = {
    "float64": np.asarray,
    "float32": partial(np.asarray, dtype=np.float32),
    "pandas": lambda points: pandas.DataFrame(points).add_prefix("x"),
}
_CALLS = [
    _Call("kmeans", 100_000, 384, {"k": 128, "max_iterations": 10}, "float32", from_given_rows=True),
    _Call("kmeans", 10**6, 2, {"k": 50, "max_iterations": 20}, from_given_rows=True),
    _Call("kmeans", 100_000, 8, {"k": 20}),
    _Call("kmeans", 500_000, 16, {"k": 64}, "pandas"),
    _Call("gaussian_mixture", 200_000, 8, {"k": 16}),
    _Call("birch", 200_000, 4, {"threshold": 1}),
    _Call("agglomerative", 100_000, 2, {"k": 20}),
    _Call("mst", 10**6, 2, {}),
    _Call("dbscan", 10**6, 2, {}),
    _Call("hdbscan", 200_000, 2, {"min_size": 50}, "pandas"),
    _Call("auto", 100_000, 2, {}),
]


def _median_seconds(run: Callable[[], object], repeats: int) -> float:
    run()  # compiles or loads the kernels
    return statistics.median(timed(run)[0] for _ in range(repeats))


def _process_seconds(program: str) -> float:
    """From its start to its exit, so Python's own start counts too."""
    return _median_seconds(partial(subprocess.run, [sys.executable, "-c", program], cwd=ROOT, check=True), 5)


def _whole_call(call: _Call, options: Options) -> Line:
    rows = options.scaled(call.rows)
    data = _FORMS[call.form](blobs(rows, call.features, call.params.get("k", 20)))
    params = call.params | ({"init": data[: call.params["k"]]} if call.from_given_rows else {})

    def labelled() -> float:
        result = kume.cluster(data, call.algorithm, threads=options.threads, **params)
        assert len(result.labels) == rows
        return result.cost.wall_seconds

    labelled()  # compiles or loads the kernels
    whole, cost = sorted((timed(labelled) for _ in range(3)), key=lambda pair: pair[0] / pair[1])[1]
    return against(f"{call.name(rows)}: the whole call, in {whole:.3g} s", whole / cost, "× its cost", at_most=1.25)


def _lines(options: Options) -> Iterator[Line]:
    if options.wants("python", "import"):
        yield against("`import kume`, in a new process", _process_seconds("import kume"), "s", at_most=0.3)
    if options.wants("python", "first labels"):
        yield against("A new process's first labels, with a warm kernel cache", _process_seconds(_FIRST_LABELS), "s")
    if options.wants("python", "iris"):
        iris = load_iris().data
        seconds = _median_seconds(lambda: kume.cluster(iris, "kmeans", k=3).labels, 300)
        yield against("k-means on iris, to its labels: median", 1000 * seconds, "ms", at_most=3)
    for call in _CALLS:
        if options.wants("python", f"whole {call.name(call.rows).replace('`', '')}"):
            yield _whole_call(call, options)


SECTION = Section("python", ["From Python", "Measured", "Target", "Met"], _lines)
